"""Short-time spectra, and the fixed front end that every network shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from clarity_kit.core.arrays import FloatArray
from clarity_kit.esr.clips import SAMPLE_RATE

FRAME = 768
HOP = 512
BIN_HZ = SAMPLE_RATE / FRAME
DETAIL_FRAMES = 258
"""How much of a mixture's start has its detail analysed: 3 s."""
LEVEL_FRAMES = DETAIL_FRAMES // 2
"""The same time in frames of levels, which are averaged in pairs."""
MIN_FRAMES = 32

_WINDOW = np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME).astype(np.float32) ** 2
_CHANNELS_PER_ERB = 3
_POWER_FLOOR = 1e-8  # Just under 16-bit quantisation noise.
_LEVEL_MEAN, _LEVEL_SCALE = -7.0, 4.0


def erb_number(frequency_hz: FloatArray) -> FloatArray:
    """Return the position on Glasberg and Moore's (1990) scale of auditory bandwidths."""
    return 21.4 * np.log10(1 + 0.00437 * frequency_hz)


def erb_to_hz(number: FloatArray) -> FloatArray:
    """Invert `erb_number`."""
    return (10 ** (number / 21.4) - 1) / 0.00437


def spectra(samples: FloatArray) -> NDArray[np.complex64]:
    """Return Hann-windowed spectra, shaped (frames, bins)."""
    if len(samples) < FRAME:
        samples = np.resize(samples, FRAME)
    return fft.rfft(_windowed(np.ascontiguousarray(samples, np.float32), _WINDOW))


def band_powers(samples: FloatArray, edges: NDArray[np.intp]) -> FloatArray:
    """Return the mean power of the bins between each pair of edges, shaped (frames, bands)."""
    return _mean_powers(spectra(samples).view(np.float32), edges)


@numba.njit(cache=True)
def _windowed(samples: FloatArray, window: FloatArray) -> FloatArray:
    frames = np.empty(((len(samples) - FRAME) // HOP + 1, FRAME), np.float32)
    for frame in range(len(frames)):
        part, row = samples[frame * HOP : frame * HOP + FRAME], frames[frame]
        for index in range(FRAME):
            row[index] = part[index] * window[index]
    return frames


@numba.njit(cache=True)
def _mean_powers(parts: FloatArray, edges: NDArray[np.intp]) -> FloatArray:
    """`parts` holds each bin's real and imaginary part in turn."""
    powers = np.empty((len(parts), len(edges) - 1), np.float32)
    for band in range(len(edges) - 1):
        share = np.float32(1 / (edges[band + 1] - edges[band]))
        start, stop = np.uintp(2 * edges[band]), np.uintp(2 * edges[band + 1])
        for frame in range(len(parts)):
            total = np.float32(0)
            for index in range(start, stop):
                total += parts[frame, index] * parts[frame, index]
            powers[frame, band] = total * share
    return powers


def erb_edges(top_hz: float, *, per_erb: float) -> NDArray[np.intp]:
    """Return the bins that part 0 to `top_hz` into auditory channels of one bin or more."""
    top = float(erb_number(np.array(top_hz)))
    edges_hz = erb_to_hz(np.linspace(0, top, round(top * per_erb) + 1))
    return np.unique(np.round(edges_hz / BIN_HZ).astype(np.intp))


@dataclass(frozen=True)
class Features:
    """A batch of mixtures as the networks see it, padded with zeros.

    Channels come last here, since that is the order in which CPUs convolve fastest.

    Attributes
    ----------
    levels
        Log power every 23 ms, at about unit size, shaped (mixtures, frames, channels).
    detail
        Each cell's level less its neighbours', weighted toward the masker's dips, and scaled to
        unit norm. Shaped (mixtures, `DETAIL_FRAMES`, channels).
    frames
        Each mixture's own number of frames of levels.
    """

    levels: FloatArray
    detail: FloatArray
    frames: NDArray[np.intp]


@dataclass(frozen=True)
class FrontEnd:
    """Auditory spectrograms up to `top_hz`. What lies above the top band cannot be heard."""

    top_hz: float

    @property
    def channels(self) -> int:
        """The number of frequency channels."""
        return len(self._edges) - 1

    def __call__(self, waveforms: Sequence[FloatArray]) -> Features:
        """Analyse waveforms of any lengths."""
        each = [self._levels(waveform) for waveform in waveforms]
        frames = np.array([max(len(levels) // 2, MIN_FRAMES) for levels in each])
        padded = np.zeros((len(each), frames.max(), self.channels), np.float32)
        detail = np.zeros((len(each), DETAIL_FRAMES, self.channels), np.float32)
        for row, levels in enumerate(each):
            looped = levels.take(np.arange(2 * frames[row]), axis=0, mode="wrap")
            paired = (looped[::2] + looped[1::2]) / 2
            padded[row, : frames[row]] = (paired - _LEVEL_MEAN) / _LEVEL_SCALE
            detail[row, : len(levels)] = self._detail(levels[:DETAIL_FRAMES])
        return Features(padded, detail, frames)

    def _levels(self, waveform: FloatArray) -> FloatArray:
        return np.log(band_powers(waveform, self._edges) + _POWER_FLOOR)

    def _detail(self, levels: FloatArray) -> FloatArray:
        across = levels @ self._neighbours
        around = across.copy()
        around[1:-1] = 0.6 * across[1:-1] + 0.2 * (across[:-2] + across[2:])
        dips = np.exp(0.5 * (around.min(axis=0) - around))
        contrast = np.clip(levels - around, -1, 1)
        steady = (contrast * dips).sum(axis=0) / dips.sum(axis=0)
        detail = (contrast - 0.8 * steady) * dips
        return detail / max(np.linalg.norm(detail), 1e-6)

    @cached_property
    def _edges(self) -> NDArray[np.intp]:
        return erb_edges(self.top_hz, per_erb=_CHANNELS_PER_ERB)

    @cached_property
    def _neighbours(self) -> FloatArray:
        channel = np.arange(self.channels)
        is_near = np.abs(channel[:, None] - channel) <= 3
        return (is_near / is_near.sum(axis=0)).astype(np.float32)
