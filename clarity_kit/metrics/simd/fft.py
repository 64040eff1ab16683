"""A Fourier transform made for correlating real sequences.

A sequence of 2M samples is read as a polynomial modulo x^M − j, so its halves become the real and
imaginary parts of M points. Each butterfly splits a remainder modulo x^m − r into remainders
modulo the factors of x^m − r, until only the values at the M roots are left. These stay in the
order in which they fall: spectra are only multiplied together and transformed back.

The remainders form a binary tree in which node n has children 2n and 2n + 1, and x^M − j is node
2. A spectrum is an array of shape `(M / 16, 2, 16)`: vectors of real, then imaginary parts.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import conjugate, times_j, vectors
from clarity_kit.metrics.simd.lanes import LANES, Lanes, splat
from clarity_kit.metrics.simd.memory import (
    Vectors,
    aligned,
    as_complex,
    every_other,
    prefetch,
    transpose,
)

_LEAF = 4 * LANES  # vectors that are finished together, while they are in the nearest cache
SHORTEST = 2 * _LEAF * LANES

Powers = tuple[Lanes, Lanes, Lanes]
Upcoming = tuple[Vectors, Vectors]


class Twiddles(NamedTuple):
    """The fourth root of each node's r, by which it is split in four."""

    whole: NDArray[Any]
    """With its square and cube, for remainders that fill whole vectors."""
    per_tile: NDArray[Any]
    per_lane: FloatArray
    """For remainders that each have a lane, the root is the product of these two."""


def spectrum_shape(samples: int) -> tuple[int, int, int]:
    """Return the array shape for a power-of-two number of samples, at least `SHORTEST`."""
    return samples // (2 * LANES), 2, LANES


def _root(nodes: NDArray[Any]) -> NDArray[Any]:
    """Return √r for each node: exp(jπ f), where f is the node's bits mirrored at the point."""
    bits = range(int(nodes.max()).bit_length())
    return np.exp(1j * np.pi * sum((nodes >> bit & 1) / 2 ** (bit + 1) for bit in bits))


@functools.lru_cache(maxsize=8)
def twiddles(samples: int, dtype: type) -> Twiddles:
    """Return the roots that a transform of this length and precision needs."""
    tiles, lanes = samples // (2 * LANES * LANES), np.arange(LANES)
    whole = _root(2 * np.arange(12 * tiles))
    per_tile = _root(np.outer(2 * tiles + np.arange(tiles), [2 * LANES, 8 * LANES]))
    per_lane = _root(np.array([2 * lanes, *(8 * lanes + 2 * quarter for quarter in range(4))]))
    complex_type = np.result_type(dtype, np.complex64)
    return Twiddles(
        np.stack([whole, whole**2, whole**3], axis=1, dtype=complex_type),
        per_tile.astype(complex_type),
        aligned(np.stack([per_lane.real, per_lane.imag], axis=1), dtype),
    )


@inline
def _tabled(roots: NDArray[Any], node: int) -> Powers:
    return splat(roots[node, 0]), splat(roots[node, 1]), splat(roots[node, 2])


@inline
def _split_in_four(points: Vectors, quarter: int, roots: Powers) -> None:
    root, square, cube = roots
    second, third, fourth = points + quarter, points + 2 * quarter, points + 3 * quarter
    for i in range(quarter):
        a, b, c, d = points[i], root * second[i], square * third[i], cube * fourth[i]
        even, odd = a + c, b + d
        points[i], second[i] = even + odd, even - odd
        even, odd = a - c, times_j(b - d)
        third[i], fourth[i] = even + odd, even - odd


@inline
def _join_four(points: Vectors, quarter: int, roots: Powers) -> None:
    root, square, cube = conjugate(roots[0]), conjugate(roots[1]), conjugate(roots[2])
    second, third, fourth = points + quarter, points + 2 * quarter, points + 3 * quarter
    for i in range(quarter):
        a, b = points[i] + second[i], points[i] - second[i]
        c, d = third[i] + fourth[i], times_j(third[i] - fourth[i])
        points[i], third[i] = a + c, square * (a - c)
        second[i], fourth[i] = root * (b - d), cube * (b + d)


@inline
def _transpose_tiles(leaf: Vectors) -> None:
    """Give each lane a remainder of its own, so that the last splits need no shuffles."""
    for part in range(2 * _LEAF // LANES):
        tile = every_other(leaf + (part // 2 * 2 * LANES + part % 2))
        transpose(tile, tile)


@inline
def _largest_power_of_four(power_of_two: int) -> int:
    return power_of_two if power_of_two & 0x5555_5555 else power_of_two // 2


@inline
def _lane_powers(tables: Twiddles, tile: int, level: int, block: int) -> Powers:
    root = splat(tables.per_tile[tile, level]) * as_complex(vectors(tables.per_lane))[level + block]
    return root, root * root, root * root * root


@inline
def _fetch(upcoming: Upcoming, start: int, count: int) -> None:
    for i in range(count):
        prefetch(upcoming[0], start + i)
        prefetch(upcoming[1], start + i)


@inline
def _split_leaf(leaf: Vectors, node: int, tile: int, tables: Twiddles, upcoming: Upcoming) -> None:
    """Take the four quarters of a leaf down to single values."""
    points = as_complex(leaf)
    for block in range(4):
        _split_in_four(points + 16 * block, 4, _tabled(tables.whole, 4 * node + block))
        _fetch(upcoming, 8 * block, 8)
    for block in range(16):
        _split_in_four(points + 4 * block, 1, _tabled(tables.whole, 16 * node + block))
        _fetch(upcoming, 32 + 2 * block, 2)
    _transpose_tiles(leaf)
    for block in range(4):
        _split_in_four(points + 16 * block, 4, _lane_powers(tables, tile + block, 0, 0))
        _fetch(upcoming, 64 + 8 * block, 8)
    for block in range(16):
        _split_in_four(points + 4 * block, 1, _lane_powers(tables, tile + block // 4, 1, block % 4))
        _fetch(upcoming, 96 + 2 * block, 2)


@inline
def _join_leaf(leaf: Vectors, node: int, tile: int, tables: Twiddles) -> None:
    points = as_complex(leaf)
    for block in range(16):
        _join_four(points + 4 * block, 1, _lane_powers(tables, tile + block // 4, 1, block % 4))
    for block in range(4):
        _join_four(points + 16 * block, 4, _lane_powers(tables, tile + block, 0, 0))
    _transpose_tiles(leaf)
    for block in range(16):
        _join_four(points + 4 * block, 1, _tabled(tables.whole, 16 * node + block))
    for block in range(4):
        _join_four(points + 16 * block, 4, _tabled(tables.whole, 4 * node + block))


@kernel
def forward(spectrum: FloatArray, tables: Twiddles, one: FloatArray, other: FloatArray) -> None:
    """Transform in place, depth first. On entry the two parts hold the sequence's two halves.

    `one` and `other` are arrays of the same size that the caller needs next. They are brought into
    the cache meanwhile.
    """
    count, points, roots = len(spectrum), as_complex(vectors(spectrum)), tables.whole
    top = _largest_power_of_four(count)
    for i in range(count - top):
        a, b = points[i], splat(roots[1, 0]) * points[i + top]
        points[i], points[i + top] = a + b, a - b
    for start in range(0, count, _LEAF):
        size = top
        while size >= _LEAF:
            if start & (size - 1) == 0:
                _split_in_four(
                    points + start, size // 4, _tabled(roots, (2 * count + start) // size)
                )
            size //= 4
        upcoming = vectors(one) + 2 * start, vectors(other) + 2 * start
        leaf = vectors(spectrum) + 2 * start
        _split_leaf(leaf, (2 * count + start) // _LEAF, start // LANES, tables, upcoming)


@kernel
def inverse(spectrum: FloatArray, tables: Twiddles) -> None:
    """Undo `forward` in place, but for a factor of M."""
    count, points, roots = len(spectrum), as_complex(vectors(spectrum)), tables.whole
    top = _largest_power_of_four(count)
    for start in range(0, count, _LEAF):
        leaf = vectors(spectrum) + 2 * start
        _join_leaf(leaf, (2 * count + start) // _LEAF, start // LANES, tables)
        size, end = _LEAF, start + _LEAF
        while size <= top and end & (size - 1) == 0:
            _join_four(
                points + (end - size), size // 4, _tabled(roots, (2 * count + start) // size)
            )
            size *= 4
    for i in range(count - top):
        a, b = points[i], points[i + top]
        points[i], points[i + top] = a + b, conjugate(splat(roots[1, 0])) * (a - b)


@kernel
def add_cross_spectrum(first: FloatArray, second: FloatArray, total: FloatArray) -> None:
    """Add the spectrum of c(d) = Σ first[n] second[n + d] to `total`."""
    a, b = as_complex(vectors(first)), as_complex(vectors(second))
    sums = as_complex(vectors(total))
    for i in range(len(total)):
        sums[i] += conjugate(a[i]) * b[i]
