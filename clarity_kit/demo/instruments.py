"""Synthetic instruments. Each function returns one mono note."""

import numpy as np
from scipy import signal

from clarity_kit.core.arrays import FloatArray

SAMPLE_RATE = 44_100

VOWEL_FORMANTS_HZ = ((730, 1090, 2440), (530, 1840, 2480), (570, 840, 2410), (300, 2290, 3010))
_HIGHEST_HARMONIC_HZ = 7000


def kick() -> FloatArray:
    """A sine whose pitch falls quickly."""
    time = _time(0.3)
    return np.sin(_phase(48 + 110 * np.exp(-time / 0.025))) * np.exp(-time / 0.07)


def snare(random: np.random.Generator) -> FloatArray:
    """A drum head's tone under the rattle of its wires."""
    time = _time(0.25)
    head = np.sin(2 * np.pi * 185 * time) * np.exp(-time / 0.03)
    return 0.4 * head + 0.45 * _noise(random, len(time), (900, 8000)) * np.exp(-time / 0.05)


def hi_hat(random: np.random.Generator) -> FloatArray:
    """A short, bright burst of noise."""
    time = _time(0.1)
    return 0.16 * _noise(random, len(time), (6000, 15_000)) * np.exp(-time / 0.018)


def plucked(pitch: float, seconds: float, *, harmonics: int, decay_seconds: float) -> FloatArray:
    """A string at a MIDI pitch, whose upper harmonics die away first."""
    time, number = _time(seconds), np.arange(1, harmonics + 1)[:, None]
    partials = np.sin(2 * np.pi * _hertz(pitch) * number * time) / number
    decays = np.exp(-time * np.sqrt(number) / decay_seconds)
    return _faded((partials * decays).sum(axis=0), attack_seconds=0.004)


def sung(pitch: float, seconds: float, formants_hz: tuple[int, ...]) -> FloatArray:
    """A vowel at a MIDI pitch, which slides up to the note and gains vibrato."""
    time = _time(seconds)
    vibrato = 0.25 * np.minimum(time / 0.3, 1) * np.sin(2 * np.pi * 5.5 * time)
    phase = _phase(_hertz(pitch + vibrato - 0.7 * np.exp(-time / 0.03)))
    number = np.arange(1, int(_HIGHEST_HARMONIC_HZ / _hertz(pitch)) + 1)[:, None]
    detuning = (number * _hertz(pitch) - np.array(formants_hz)) / 130
    weights = (0.08 + (1 / (1 + detuning**2)).sum(axis=1, keepdims=True)) / number
    return _faded((weights * np.sin(number * phase)).sum(axis=0), attack_seconds=0.04)


def _hertz(pitch: float | FloatArray) -> FloatArray:
    return 440 * 2 ** ((np.asarray(pitch) - 69) / 12)


def _time(seconds: float) -> FloatArray:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def _phase(frequency_hz: FloatArray) -> FloatArray:
    return 2 * np.pi * np.cumsum(frequency_hz) / SAMPLE_RATE


def _noise(random: np.random.Generator, length: int, band_hz: tuple[int, int]) -> FloatArray:
    sections = signal.butter(2, band_hz, "bandpass", fs=SAMPLE_RATE, output="sos")
    return signal.sosfilt(sections, random.standard_normal(length))


def _faded(note: FloatArray, *, attack_seconds: float) -> FloatArray:
    time = np.arange(len(note)) / SAMPLE_RATE
    return note * np.minimum(time / attack_seconds, 1) * np.minimum(time[::-1] / 0.03, 1)
