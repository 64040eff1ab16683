"""Equalisers, band-pass filters and band splitting, for `(channels, time)` audio."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.dsp.fir import fir_filter

FILTER_SECONDS = 0.1
"""The length of the linear-phase filters. Their edges are about 35 Hz wide."""


def equalise(
    audio: FloatArray, bands: Sequence[tuple[float, float, float]], *, sample_rate: int
) -> FloatArray:
    """Apply `(low_hz, high_hz, gain_db)` bands with no delay. Overlapping gains add in dB."""
    if not bands:
        return audio
    for low_hz, high_hz, _ in bands:
        _check_rising((low_hz, high_hz))
    edges_hz = sorted({0, sample_rate / 2, *(edge for band in bands for edge in band[:2])})
    taps = np.zeros(_order(sample_rate) + 1)
    for low_hz, high_hz in itertools.pairwise(edges_hz):
        gain_db = sum(gain for low, high, gain in bands if low <= low_hz < high)
        band = _low_pass(high_hz, sample_rate) - _low_pass(low_hz, sample_rate)
        taps += 10 ** (gain_db / 20) * band
    return fir_filter(audio, taps, advance=len(taps) // 2)


def split_bands(
    audio: FloatArray, crossovers_hz: Sequence[float], *, sample_rate: int
) -> Iterator[FloatArray]:
    """Yield the bands between the crossovers, lowest first. They sum to the audio."""
    _check_rising((0, *crossovers_hz, sample_rate / 2))
    below = np.zeros_like(audio)
    for crossover_hz in crossovers_hz:
        taps = _low_pass(crossover_hz, sample_rate)
        low = fir_filter(audio, taps, advance=len(taps) // 2)
        yield low - below
        below = low
    yield audio - below


def band_pass(
    audio: FloatArray, low_hz: float, high_hz: float, *, sample_rate: int, order: int
) -> FloatArray:
    """Apply a Butterworth band-pass of the given design order, in one forward pass."""
    from scipy.signal import butter, sosfilt  # Slow to import, and most recipes do without it.

    _check_rising((0, low_hz, high_hz, sample_rate / 2))
    sections = butter(order, (low_hz, high_hz), "bandpass", fs=sample_rate, output="sos")
    return sosfilt(sections, audio).astype(audio.dtype)


def _order(sample_rate: int) -> int:
    return 2 * round(FILTER_SECONDS * sample_rate / 2)


def _low_pass(cutoff_hz: float, sample_rate: int) -> FloatArray:
    """Return a windowed sinc: nothing at a cutoff of 0, and an impulse from half the rate up."""
    order, width = _order(sample_rate), min(2 * cutoff_hz / sample_rate, 1)
    return width * np.sinc(width * (np.arange(order + 1) - order // 2)) * np.hamming(order + 1)


def _check_rising(edges_hz: Sequence[float]) -> None:
    if any(low >= high for low, high in itertools.pairwise(edges_hz)):
        shown = ", ".join(f"{edge:g}" for edge in edges_hz)
        raise InputError(f"Band edges must rise, within half the sample rate, but are {shown} Hz.")
