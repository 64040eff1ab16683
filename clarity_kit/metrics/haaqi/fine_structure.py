"""The fine-structure feature: how alike the vibrations are, in 16 ms segments of each band."""

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import AUDIBLE_DB, CENTRES_HZ, EPSILON, audible_frames
from clarity_kit.metrics.haaqi.hair_cells import HOP
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.filters import lagged_products
from clarity_kit.metrics.simd.functions import maximum, minimum, vectors, zeros
from clarity_kit.metrics.simd.lanes import LANES, Lanes, sqrt, where_above
from clarity_kit.metrics.simd.memory import Vectors, every_other, scratch

HALF_SEGMENT = 2 * HOP
_SEGMENT = 2 * HALF_SEGMENT
_LONGEST_LAG = 24
_LAG_PAIRS = _LONGEST_LAG + 1
_PADDED = _SEGMENT + 2 * _LAG_PAIRS
_PADDED_PAIRS = _PADDED // 2

_WINDOW = np.hanning(_SEGMENT).astype(np.float32)
_SYNCHRONY = (1 + (CENTRES_HZ / 3500) ** 10) ** -0.5


def _inverse_overlaps(window: FloatArray) -> FloatArray:
    """1 / Σ w[n] w[n + d] for d = −24 to 24, and a zero for the unwanted lag 25."""
    return np.append(1 / np.correlate(np.pad(window, _LONGEST_LAG), window), 0)


_INVERSE_OVERLAPS = np.array(
    [_inverse_overlaps(np.hanning(_SEGMENT)[:length]) for length in (HALF_SEGMENT, _SEGMENT)],
    np.float32,
)


def fine_structure_feature(levels_db: FloatArray, correlations: FloatArray) -> float:
    """Average ρ over the reference's audible `(segments, bands)`, weighted by neural synchrony."""
    audible = audible_frames(levels_db)
    if audible.sum() < 2:
        return 0.0
    counted = (levels_db > AUDIBLE_DB) & audible[:, None]
    totals = np.einsum("sb,sb->b", counted, correlations, dtype=float)
    return float(totals @ _SYNCHRONY / (counted.sum(axis=0) @ _SYNCHRONY))


@inline
def _windowed(vibrations: FloatArray, segment: int, window: FloatArray, output: Vectors) -> Lanes:
    """Write s = w z − mean(w z), and return Σ s²."""
    mean = energy = odd_mean = odd_energy = zeros()
    for half in range(len(window) // HALF_SEGMENT):
        z = vectors(vibrations[2 * (segment + half) % len(vibrations)])
        w = window[half * HALF_SEGMENT :]
        for n in range(0, HALF_SEGMENT, 2):
            mean, odd_mean = mean + w[n] * z[n], odd_mean + w[n + 1] * z[n + 1]
    mean = (mean + odd_mean) / len(window)
    for half in range(len(window) // HALF_SEGMENT):
        z = vectors(vibrations[2 * (segment + half) % len(vibrations)])
        w, s = window[half * HALF_SEGMENT :], output + half * HALF_SEGMENT
        for n in range(0, HALF_SEGMENT, 2):
            even, odd = w[n] * z[n] - mean, w[n + 1] * z[n + 1] - mean
            s[n], s[n + 1] = even, odd
            energy, odd_energy = energy + even * even, odd_energy + odd * odd
    return energy + odd_energy


@inline
def _largest_covariance(first: Vectors, second: Vectors, length: int, weights: FloatArray) -> Lanes:
    """Return max |weights[d] Σ first[n] second[n + d]| over 50 lags.

    With a and b split into even and odd samples, three half-length correlations (⋆) replace four:
    even lags are (aₑ + aₒ) ⋆ bₒ + aₑ ⋆ (bₑ − bₒ), and odd (aₑ + aₒ) ⋆ bₒ + aₒ ⋆ (next bₑ − bₒ).
    """
    pairs, combined = length // 2, scratch(_PADDED_PAIRS)
    shared, even, odd = scratch(_LAG_PAIRS), scratch(_LAG_PAIRS), scratch(_LAG_PAIRS)
    for n in range(pairs):
        combined[n] = first[2 * n] + first[2 * n + 1]
    lagged_products(combined, every_other(second + 1), pairs, _LAG_PAIRS, shared)
    for n in range(pairs + _LONGEST_LAG):
        combined[n] = second[2 * n] - second[2 * n + 1]
    lagged_products(every_other(first), combined, pairs, _LAG_PAIRS, even)
    for n in range(pairs + _LONGEST_LAG):
        combined[n] = second[2 * n + 2] - second[2 * n + 1]
    lagged_products(every_other(first + 1), combined, pairs, _LAG_PAIRS, odd)
    largest = zeros()
    for n in range(_LAG_PAIRS):
        a, b = weights[2 * n] * (shared[n] + even[n]), weights[2 * n + 1] * (shared[n] + odd[n])
        largest = maximum(largest, maximum(maximum(a, -1 * a), maximum(b, -1 * b)))
    return largest


@kernel
def correlate_segments(
    reference: FloatArray,
    processed: FloatArray,
    levels_db: FloatArray,
    correlations: FloatArray,
    start: int,
    stop: int,
) -> None:
    """Fill in λ = √(2m) and ρ = min(1, max |r(d)| / √(m m′)) for segments `start` to `stop`.

    m and m′ are the segment's powers, and r(d) its covariance at lag d. The first segment has only
    the window's falling half, and the last only its rising half.
    """
    first, second = scratch(_SEGMENT), scratch(_PADDED)
    for n in range(_LONGEST_LAG):
        second[n] = 0
    for segment in range(start, stop):
        begin = HALF_SEGMENT if segment == 0 else 0
        window = _WINDOW[begin : HALF_SEGMENT if segment == len(levels_db) - 1 else _SEGMENT]
        weights = _INVERSE_OVERLAPS[len(window) // _SEGMENT]
        power = weights[_LONGEST_LAG] * _windowed(reference, segment, window, first)
        vectors(levels_db)[segment] = sqrt(2 * power)
        if not _any_audible(levels_db[segment]):
            continue
        other = weights[_LONGEST_LAG] * _windowed(processed, segment, window, second + _LONGEST_LAG)
        for n in range(len(window) + _LONGEST_LAG, len(window) + 2 * _LAG_PAIRS):
            second[n] = 0
        covariance = _largest_covariance(first, second, len(window), weights)
        correlation = minimum(covariance / (sqrt(power) * sqrt(other)), 1)
        vectors(correlations)[segment] = where_above(minimum(power, other), EPSILON, correlation, 0)


@inline
def _any_audible(levels_db: FloatArray) -> bool:
    audible = False
    for lane in range(LANES):
        audible |= levels_db[lane] > AUDIBLE_DB
    return audible
