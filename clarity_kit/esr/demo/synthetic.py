"""Synthetic sounds and speech-like maskers, for the demo. They are marked as synthetic."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.seeds import seed_for
from clarity_kit.data.audio import write_audio
from clarity_kit.data.dataset import SYNTHETIC_MARKER
from clarity_kit.data.files import write_text
from clarity_kit.esr.clips import SAMPLE_RATE

_RECORDINGS = {"closed_set": 1, "more_training": 2, "unseen": 3}
_SENTENCES = {"train": 24, "test": 6}
_SOUND_SECONDS = 1.5

# Each class's centre in Hz, whether it is tonal, its pulses a second, and their sharpness.
_CLASSES = {
    "alarm": (3000, True, 6.0, 2),
    "bell": (700, True, 1.5, 3),
    "birds": (6000, True, 9.0, 6),
    "engine": (200, False, 14.0, 1),
    "hiss": (9000, False, 1.0, 0),
    "knocking": (450, False, 4.0, 12),
    "rattle": (3500, False, 11.0, 8),
    "sea_waves": (1200, False, 0.5, 1),
}


def write_synthetic_data(folder: Path) -> None:
    """Write `sounds/{closed_set,more_training,unseen}` and `speech/{train,test}`."""
    write_text(folder / SYNTHETIC_MARKER, "These sounds and sentences are synthetic.\n")
    for part, count in _RECORDINGS.items():
        for label in _CLASSES:
            for number in range(1, count + 1):
                path = folder / "sounds" / part / label / f"{part}-{number}.flac"
                _write(path, partial(_sound, *_CLASSES[label]), label)
    for part, count in _SENTENCES.items():
        for number in range(1, count + 1):
            _write(folder / "speech" / part / f"{part}-{number:02}.flac", _sentence, part)


def _write(path: Path, make: Callable[[np.random.Generator], FloatArray], kind: str) -> None:
    samples = make(np.random.default_rng(seed_for(kind, path.stem)))
    write_audio(path, 0.7 * samples[None] / np.abs(samples).max(), sample_rate=SAMPLE_RATE)


def _sound(
    centre_hz: float, is_tonal: bool, rate_hz: float, sharpness: int, random: np.random.Generator
) -> FloatArray:
    """One recording of a class, with a pitch and a pace of its own."""
    time_s = np.arange(int(_SOUND_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    centre_hz, rate_hz = np.array([centre_hz, rate_hz]) * random.uniform(0.8, 1.25, 2)
    noise = _band(random.standard_normal(len(time_s)), centre_hz, width=1.5)
    tone = sum(np.sin(2 * np.pi * centre_hz * overtone * time_s) for overtone in (1, 1.5))
    envelope = 0.05 + np.abs(np.cos(np.pi * rate_hz * time_s)) ** (2 * sharpness)
    return envelope * (tone + 0.1 * noise if is_tonal else noise)


def _sentence(random: np.random.Generator) -> FloatArray:
    """Buzzing vowels and hissing consonants with dips between them, over a full-band floor."""
    syllables = []
    for _ in range(random.integers(5, 7)):
        length = int(random.uniform(0.15, 0.25) * SAMPLE_RATE)
        pitch_hz = np.linspace(random.uniform(100, 220), random.uniform(100, 220), length)
        buzz = signal.sawtooth(2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE)
        vowel = buzz + sum(_band(buzz, hz, width=1.2) for hz in random.uniform(300, 2500, 2)) / 2
        consonant = _band(random.standard_normal(length), random.uniform(3000, 9000), width=1.6)
        syllables.append(np.hanning(length) ** 2 * (vowel + random.uniform(0, 0.2) * consonant))
    speech = np.concatenate(syllables)
    return speech + 0.003 * random.standard_normal(len(speech))


def _band(samples: FloatArray, centre_hz: float, *, width: float) -> FloatArray:
    edges_hz = [centre_hz / width, centre_hz * width]
    passed = signal.sosfilt(
        signal.butter(2, edges_hz, "band", fs=SAMPLE_RATE, output="sos"), samples
    )
    return passed / passed.std()
