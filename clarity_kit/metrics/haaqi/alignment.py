"""Finding the processed signal's lag: once for the whole signal, then in each band.

Every lag is searched, through cross-spectra. Forward transforms are float32, but the inverse is
float64, because the peak of two envelopes' correlation is flatter than float32 can resolve.
"""

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.middle_ear import peak_of
from clarity_kit.metrics.simd import fft
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import vectors
from clarity_kit.metrics.simd.lanes import LANES, widen

LONGEST_LAG = 2400
SPAN = 32_768
"""The samples in one transform: a block of the reference, and the longest lag on each side."""
BLOCK = SPAN - 2 * LONGEST_LAG


class BroadbandSearch:
    """Finds the d that maximises |Σ x[n] y[n + d]|, means removed, for signals as long as x."""

    def __init__(self, reference: FloatArray) -> None:
        self._length = len(reference)
        self._span = max(fft.SHORTEST, 1 << (2 * self._length - 1).bit_length())
        self._reference = self._spectrum(reference, half=0)

    def _spectrum(self, signal: FloatArray, half: int) -> FloatArray:
        spectrum = fft.empty_spectra(samples=self._span)
        _standardise(signal, signal.mean(), 1 / peak_of(signal), spectrum, half)
        fft.forward(spectrum, fft.twiddles(self._span, np.float32))
        return spectrum

    def lag(self, processed: FloatArray) -> int:
        """Return the lag of one processed signal; the largest, on a tie."""
        cross = fft.empty_spectra(samples=self._span)
        fft.add_cross_spectrum(self._reference, self._spectrum(processed, half=1), cross)
        correlation = fft.empty_spectra(samples=self._span, dtype=np.float64)
        middle, tables = self._span // 2, fft.twiddles(self._span, np.float64)
        first, stop = middle - self._length + 1, middle + self._length
        return _peak(cross, correlation, tables, first, stop, True) - middle


class BandSearch:
    """Finds the d that maximises Σ u[n] u′[n + d] in each row of the cochleas' rings.

    The first ring is the reference's. Its transforms serve all the others.
    """

    def __init__(self, rings: FloatArray) -> None:
        self._rows = rings.reshape(len(rings), 2 * LANES, -1)
        self._cross = fft.empty_spectra(len(rings) - 1, 2 * LANES, samples=SPAN)
        self._work = fft.empty_spectra(2, samples=SPAN)

    def add_block(self, start: int) -> None:
        """Take in `BLOCK` samples. The rings must reach `LONGEST_LAG` beyond them."""
        _add_block(self._rows, start, self._work, fft.twiddles(SPAN, np.float32), self._cross)

    def lags(self, length: int) -> NDArray[np.int64]:
        """Return `(processed, 2, 16)` lags of envelopes and vibrations; the largest, on a tie."""
        work = fft.empty_spectra(samples=SPAN, dtype=np.float64)
        tables = fft.twiddles(SPAN, np.float64)
        first, stop = max(0, LONGEST_LAG - length + 1), LONGEST_LAG + min(length, LONGEST_LAG)
        peaks = [
            _peak(row, work, tables, first, stop, False) for rows in self._cross for row in rows
        ]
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
    for row in range(2 * LANES):
        _unroll(rows[0, row], start, BLOCK, reference)
        fft.forward(reference, tables)
        for index in range(len(cross)):
            _unroll(rows[1 + index, row], start - LONGEST_LAG, SPAN, processed)
            fft.forward(processed, tables)
            fft.add_cross_spectrum(reference, processed, cross[index, row])


@kernel
def _peak(
    cross: FloatArray, work: FloatArray, tables: fft.Twiddles, first: int, stop: int, rectify: bool
) -> int:
    """Transform a cross-spectrum back, and return the last position of its largest value."""
    for i in range(2 * len(cross)):
        vectors(work)[i] = widen(vectors(cross)[i])
    fft.inverse(work, tables)
    half, best, largest = len(work) * LANES, first, -np.inf
    for position in range(first, stop):
        within = position & (half - 1)
        value = work[within // LANES, int(position >= half), within % LANES]
        value = abs(value) if rectify else value
        if value >= largest:
            best, largest = position, value
    return best
