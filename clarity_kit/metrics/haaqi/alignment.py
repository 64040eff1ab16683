"""Finding the processed signal's lag: once for the whole signal, then in each band.

Every lag is searched, through cross-spectra. Forward transforms are float32, but the inverse is
float64, because the peak of two envelopes' correlation is flatter than float32 can resolve.
"""

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.cochlea import RING_ROWS
from clarity_kit.metrics.haaqi.middle_ear import peak_of
from clarity_kit.metrics.simd import fft
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import magnitude, maximum, vectors
from clarity_kit.metrics.simd.lanes import LANES, splat, where_above, widen
from clarity_kit.metrics.simd.memory import aligned_empty, aligned_zeros

LONGEST_LAG = 2400
SPAN = 32_768
"""The samples in one transform: a block of the reference, and the longest lag on each side."""
BLOCK = SPAN - 2 * LONGEST_LAG
_SHAPE = fft.spectrum_shape(SPAN)


class BroadbandSearch:
    """Finds the d that maximises |Σ x[n] y[n + d]|, means removed, for signals as long as x."""

    def __init__(self, reference: FloatArray) -> None:
        self._length = len(reference)
        self._span = max(fft.SHORTEST, 1 << (2 * self._length - 1).bit_length())
        self._shape = fft.spectrum_shape(self._span)
        self._reference = self._spectrum(reference, half=0)

    def lag(self, processed: FloatArray) -> int:
        """Return the lag of one processed signal; the largest, on a tie."""
        cross = aligned_zeros(self._shape)
        fft.add_cross_spectrum(self._reference, self._spectrum(processed, half=1), cross)
        work, tables = aligned_empty(self._shape, float), fft.twiddles(self._span, np.float64)
        return min(_peak(cross, work, tables, self._span, True) - self._span // 2, self._length - 1)

    def _spectrum(self, signal: FloatArray, half: int) -> FloatArray:
        """Transform a signal that starts at the beginning, or half way, among zeros."""
        spectrum = aligned_zeros(self._shape)
        _standardise(signal, signal.mean(), 1 / peak_of(signal), spectrum, half)
        fft.forward(spectrum, fft.twiddles(self._span, np.float32), spectrum.ravel(), spectrum)
        return spectrum


class BandSearch:
    """Finds the d that maximises Σ u[n] u′[n + d] in each row of the cochleas' rings.

    The first ring is the reference's. Its transforms serve all the others.
    """

    def __init__(self, rings: FloatArray) -> None:
        self._rows = rings.reshape(len(rings), RING_ROWS, -1)
        self._cross = aligned_zeros((len(rings) - 1, RING_ROWS, *_SHAPE))
        self._work = aligned_empty((2, *_SHAPE))

    def add_block(self, start: int) -> None:
        """Take in `BLOCK` samples. The rings must reach `LONGEST_LAG` beyond them."""
        _add_block(self._rows, start, self._work, fft.twiddles(SPAN, np.float32), self._cross)

    def lags(self) -> NDArray[np.int64]:
        """Return `(processed, 2, 16)` lags of envelopes and vibrations; the largest, on a tie."""
        work, tables = aligned_empty(_SHAPE, float), fft.twiddles(SPAN, np.float64)
        rows = self._cross.reshape(-1, *_SHAPE)
        peaks = [_peak(row, work, tables, 2 * LONGEST_LAG, False) for row in rows]
        return np.reshape(peaks, (-1, 2, LANES)) - LONGEST_LAG


@kernel
def _standardise(
    signal: FloatArray, mean: float, gain: float, spectrum: FloatArray, half: int
) -> None:
    for start in range(0, len(signal), LANES):
        part = signal[start : start + LANES]
        for lane in range(len(part)):
            spectrum[start // LANES, half, lane] = (part[lane] - mean) * gain


@inline
def _unroll(row: FloatArray, start: int, length: int, spectrum: FloatArray) -> None:
    """Copy `length` samples of a ring's row into a transform's input, and pad it with zeros."""
    source, target, half = vectors(row), vectors(spectrum), SPAN // LANES // 2
    for i in range(half):
        target[2 * i] = source[(start // LANES + i) & (2 * half - 1)]
        target[2 * i + 1] = source[(start // LANES + half + i) & (2 * half - 1)]
    for i in range(length // LANES - half, half):
        target[2 * i + 1] = 0


@kernel
def _add_block(
    rows: FloatArray, start: int, work: FloatArray, tables: fft.Twiddles, cross: FloatArray
) -> None:
    reference, processed = work[0], work[1]
    for row in range(RING_ROWS):
        _unroll(rows[0, row], start, BLOCK, reference)
        fft.forward(reference, tables, rows[1, row], reference)
        for index in range(1, len(rows)):
            following = (
                rows[index + 1, row] if index + 1 < len(rows) else rows[0, (row + 1) % RING_ROWS]
            )
            _unroll(rows[index, row], start - LONGEST_LAG, SPAN, processed)
            fft.forward(processed, tables, following, cross[index - 1, row])
            fft.add_cross_spectrum(reference, processed, cross[index - 1, row])


@kernel
def _peak(
    cross: FloatArray, work: FloatArray, tables: fft.Twiddles, count: int, rectify: bool
) -> int:
    """Transform a cross-spectrum back. Return the last place of the largest of `count` values."""
    correlation = vectors(work)
    for i in range(2 * len(cross)):
        correlation[i] = widen(vectors(cross)[i])
    fft.inverse(work, tables)
    largest, where = splat(-np.inf), splat(0.0)
    for i in range(count // LANES):
        values = correlation[2 * i if i < len(work) else 2 * (i - len(work)) + 1]
        values = magnitude(values) if rectify else values
        largest, where = maximum(largest, values), where_above(largest, values, where, i)
    correlation[0], correlation[1] = largest, where
    best = (-np.inf, 0)
    for lane in range(LANES):
        candidate = work[0, 0, lane], int(work[0, 1, lane]) * LANES + lane
        if candidate > best:
            best = candidate
    return best[1]
