"""Real music, spoilt in many ways, for real listeners. The tests replay the same cases."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from clarity_kit import Audiogram
from clarity_kit.core.arrays import FloatArray
from clarity_kit.data.audio import Audio, read_audio
from clarity_kit.data.listeners import read_listeners
from clarity_kit.dsp.loudness import rms
from clarity_kit.dsp.nalr import nalr_filter
from clarity_kit.metrics.haaqi import haaqi

PARTS = ("mixture", "bass", "drums", "other", "vocals")
RATES = (24_000, 24_000, 44_100, 24_000, 16_000, 48_000, 24_000, 32_000, 22_050)
SECONDS = (3, 5, 2, 4, 0.3, 5.9, 3, 1)
FAULTS = (
    "none",
    "unaided",
    "clipping",
    "noise",
    "delay",
    "early and inverted",
    "reverberation",
    "drop-outs",
    "low-pass",
    "leakage",
    "unrelated",
    "shorter",
    "very loud",
)


@dataclass(frozen=True)
class Case:
    """The arguments of one HAAQI call."""

    name: str
    reference: FloatArray
    processed: FloatArray
    sample_rate: int
    audiogram: Audiogram
    reference_amplified: bool = False

    @property
    def settings(self) -> dict:
        """The keywords for `haaqi`, with the reference at 65 dB SPL as in CAD1."""
        return {
            "sample_rate": self.sample_rate,
            "audiogram": self.audiogram,
            "reference_amplified": self.reference_amplified,
            "level_db_spl": 65 - 20 * np.log10(rms(self.reference)),
        }

    def score(self, *, noise: bool = True) -> float:
        """Return Clarity Kit's score."""
        return haaqi(self.reference, self.processed, noise=noise, **self.settings).score


def songs(data: Path) -> list[Path]:
    """Return every song's folder."""
    return sorted((data / "cadenza/audio/musdb18hq").glob("*/*"))


def audiograms(data: Path) -> list[Audiogram]:
    """Return real listeners' left ears."""
    listeners = read_listeners(data / "cadenza/metadata/listeners.train.json")
    return [listener.left for listener in listeners.values()]


def left_channel(song: Path, part: str, sample_rate: int) -> FloatArray:
    """Read one channel of a stem or mixture."""
    audio = read_audio(song / f"{part}.flac")
    return Audio(audio.samples[0], audio.sample_rate).at_rate(sample_rate)


def amplified(signal: FloatArray, audiogram: Audiogram, sample_rate: int) -> FloatArray:
    """Apply NAL-R."""
    return fftconvolve(signal, nalr_filter(audiogram, sample_rate=sample_rate, order=220), "same")


def varied_cases(data: Path) -> Iterator[Case]:
    """Yield each fault four times, with songs, parts, rates, lengths and ears all changing."""
    columns = (songs(data), PARTS, RATES, SECONDS, audiograms(data), FAULTS)
    rows = zip(*map(itertools.cycle, columns), strict=True)
    for number in range(4 * len(FAULTS)):
        song, part, rate, seconds, audiogram, fault = next(rows)
        whole = left_channel(song, part, rate)
        passage = _loudest_passage(whole, round(seconds * rate))
        clean, mixture = whole[passage], left_channel(song, "mixture", rate)[passage]
        aided = amplified(clean, audiogram, rate)
        processed = _spoilt(fault, clean, aided, mixture, rate, np.random.default_rng(number))
        name = f"{number}: {song.name}, {part}, {seconds} s at {rate} Hz, {fault}"
        is_amplified = number % 3 == 2
        yield Case(name, aided if is_amplified else clean, processed, rate, audiogram, is_amplified)


def _loudest_passage(signal: FloatArray, length: int) -> slice:
    starts = range(0, len(signal) - length + 1, length)
    start = max(starts, key=lambda start: rms(signal[start : start + length]))
    return slice(start, start + length)


def _spoilt(
    fault: str,
    clean: FloatArray,
    aided: FloatArray,
    mixture: FloatArray,
    rate: int,
    random: np.random.Generator,
) -> FloatArray:
    level, length = rms(aided), len(aided)
    room = random.normal(size=rate // 2) * np.exp(-np.arange(rate // 2) * 14 / rate)
    return {
        "none": aided,
        "unaided": clean,
        "clipping": np.clip(aided, -level, level),
        "noise": aided + 0.2 * level * random.normal(size=length),
        "delay": np.pad(aided, (rate // 9, 0)),
        "early and inverted": -np.pad(aided[rate // 30 :], (0, rate // 30)),
        "reverberation": aided + fftconvolve(aided, room / np.linalg.norm(room))[:length],
        "drop-outs": aided * (np.arange(length) * 7 // rate % 3 != 1),
        "low-pass": sosfilt(butter(8, 1500, fs=rate, output="sos"), aided),
        "leakage": aided + 0.5 * level / rms(mixture) * mixture,
        "unrelated": aided[::-1],
        "shorter": aided[:-1],
        "very loud": 1000 * aided,
    }[fault]
