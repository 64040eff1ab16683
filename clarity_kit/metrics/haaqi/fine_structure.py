"""The fine-structure feature: how alike the vibrations are, in 16 ms segments of each band."""

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import AUDIBLE_DB, CENTRES_HZ, EPSILON, audible_frames
from clarity_kit.metrics.haaqi.hair_cells import HOP, HairCells, transduce
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.filters import lagged_products
from clarity_kit.metrics.simd.functions import magnitude, maximum, minimum, vectors, zeros
from clarity_kit.metrics.simd.lanes import Lanes, any_above, sqrt, where_above
from clarity_kit.metrics.simd.memory import Vectors, scratch

HALF_SEGMENT = 2 * HOP
_SEGMENT = 2 * HALF_SEGMENT
_LONGEST_LAG = 24
_LAG_PAIRS = _LONGEST_LAG + 1
_MARGIN = _LONGEST_LAG // 2
_PADDED = _SEGMENT + 2 * _LONGEST_LAG
_PADDED_PAIRS = _PADDED // 2

_WINDOW = np.hanning(_SEGMENT).astype(np.float32)
_SYNCHRONY = (1 + (CENTRES_HZ / 3500) ** 10) ** -0.5


def _inverse_overlaps(window: FloatArray) -> FloatArray:
    """1 / Σ w[n] w[n + d] for d = −24 to 24."""
    return 1 / np.correlate(np.pad(window, _LONGEST_LAG), window)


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
def _half_segment(vibrations: FloatArray, index: int) -> Vectors:
    return vectors(vibrations[2 * index % len(vibrations)])


@inline
def _weighted_mean(vibrations: FloatArray, segment: int, window: FloatArray) -> Lanes:
    a = b = c = d = zeros()  # four sums, so that none waits for the one before
    for half in range(len(window) // HALF_SEGMENT):
        z, w = _half_segment(vibrations, segment + half), window[half * HALF_SEGMENT :]
        for i in range(HALF_SEGMENT // 4):
            n = 4 * i
            a, b = a + w[n] * z[n], b + w[n + 1] * z[n + 1]
            c, d = c + w[n + 2] * z[n + 2], d + w[n + 3] * z[n + 3]
    return (a + b + c + d) / len(window)


@inline
def _windowed(vibrations: FloatArray, segment: int, window: FloatArray, output: Vectors) -> Lanes:
    """Write s = w z − mean(w z), and return Σ s². Odd samples go `_PADDED_PAIRS` after the even."""
    mean, energy = _weighted_mean(vibrations, segment, window), zeros()
    for half in range(len(window) // HALF_SEGMENT):
        z, w = _half_segment(vibrations, segment + half), window[half * HALF_SEGMENT :]
        pair = output + half * HALF_SEGMENT // 2
        for n in range(HALF_SEGMENT // 2):
            even, odd = w[2 * n] * z[2 * n] - mean, w[2 * n + 1] * z[2 * n + 1] - mean
            pair[n], pair[_PADDED_PAIRS + n] = even, odd
            energy += even * even + odd * odd
    return energy


@inline
def _largest_covariance(
    first: Vectors, second: Vectors, pairs: int, weights: FloatArray, upcoming: Vectors
) -> Lanes:
    """Return max |weights[d] Σ a[n] b[n + d]| over the 49 lags. This overwrites a and b.

    Splitting both into even and odd samples, three half-length correlations (⋆) replace four:
    P = aₑ ⋆ bₑ, Q = aₒ ⋆ bₒ and R = (aₑ + aₒ) ⋆ (bₒ + next bₑ). Lag 2m is P[m] + Q[m], and lag
    2m + 1 is R[m] − P[m + 1] − Q[m].
    """
    p, q, r = scratch(_LAG_PAIRS), scratch(_LAG_PAIRS), scratch(_LAG_PAIRS)
    first_odd, second_odd = first + _PADDED_PAIRS, second + _PADDED_PAIRS
    lagged_products(first, second, pairs, _LAG_PAIRS, p, first)
    lagged_products(first_odd, second_odd, pairs, _LAG_PAIRS, q, first)
    for n in range(pairs):
        first_odd[n] += first[n]
    for n in range(pairs + _LONGEST_LAG - 1):
        second_odd[n] += second[n + 1]
    lagged_products(first_odd, second_odd, pairs, _LONGEST_LAG, r, upcoming)
    largest = magnitude(weights[2 * _LONGEST_LAG] * (p[_LONGEST_LAG] + q[_LONGEST_LAG]))
    for m in range(_LONGEST_LAG):
        even, odd = weights[2 * m] * (p[m] + q[m]), weights[2 * m + 1] * (r[m] - p[m + 1] - q[m])
        largest = maximum(largest, maximum(magnitude(even), magnitude(odd)))
    return largest


@inline
def _clear_margins(samples: Vectors, pairs: int) -> None:
    for parity in (samples, samples + _PADDED_PAIRS):
        for n in range(_MARGIN):
            parity[n] = parity[_MARGIN + pairs + n] = 0


@inline
def _correlation(covariance: Lanes, power: Lanes, other_power: Lanes) -> Lanes:
    correlation = minimum(covariance / (sqrt(power) * sqrt(other_power)), 1)
    return where_above(minimum(power, other_power), EPSILON, correlation, 0)


@kernel
def correlate_segments(
    reference: FloatArray, processed: HairCells, levels_db: FloatArray, correlations: FloatArray
) -> None:
    """Run the processed sound's hair cells, and compare each segment with the reference's.

    This fills in λ = √(2m) and ρ = min(1, max |r(d)| / √(m m′)), where m and m′ are the powers and
    r(d) is the covariance at lag d. The first segment has only the window's falling half, and the
    last only its rising half. ρ is left alone where no band of the reference is audible.
    """
    first, second = scratch(_PADDED), scratch(_PADDED)
    for segment in range(len(levels_db)):
        transduce(processed, 2 * segment + 2 if segment else 0, 2 * segment + 4)
        begin = HALF_SEGMENT if segment == 0 else 0
        window = _WINDOW[begin : HALF_SEGMENT if segment == len(levels_db) - 1 else _SEGMENT]
        weights, pairs = _INVERSE_OVERLAPS[len(window) // _SEGMENT], len(window) // 2
        power = weights[_LONGEST_LAG] * _windowed(reference, segment, window, first)
        vectors(levels_db)[segment] = sqrt(2 * power)
        if any_above(sqrt(2 * power), AUDIBLE_DB):
            _clear_margins(second, pairs)
            energy = _windowed(processed.vibrations, segment, window, second + _MARGIN)
            upcoming = _half_segment(reference, segment + 2)
            covariance = _largest_covariance(first, second, pairs, weights, upcoming)
            other_power = weights[_LONGEST_LAG] * energy
            vectors(correlations)[segment] = _correlation(covariance, power, other_power)
