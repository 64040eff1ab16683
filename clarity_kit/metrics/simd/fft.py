"""A Fourier transform made for correlating real sequences.

A sequence of 2M samples is read as a polynomial modulo x^M − j, so its halves become the real and
imaginary parts of M points. Each butterfly splits a remainder modulo x^m − r into remainders
modulo the factors of x^m − r, until only the values at the M roots are left. These stay in the
order in which they fall: spectra are only multiplied together and transformed back.

The remainders form a binary tree in which node n has children 2n and 2n + 1, and x^M − j is node
2. A spectrum is an array of shape `(M / 16, 2, 16)`: vectors of real, then imaginary parts.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import conjugate, times_j, vectors
from clarity_kit.metrics.simd.lanes import LANES, Lanes, splat
from clarity_kit.metrics.simd.memory import (
    Vectors,
    aligned,
    aligned_zeros,
    as_complex,
    every_other,
    transpose,
)

_LEAF = 4 * LANES  # vectors that are finished together, while they are in the nearest cache
SHORTEST = 2 * _LEAF * LANES

Twiddles = tuple[NDArray[Any], NDArray[Any], FloatArray]


def empty_spectra(*shape: int, samples: int, dtype: DTypeLike = np.float32) -> FloatArray:
    """Return zeroed spectra for a power-of-two number of samples, at least `SHORTEST`."""
    return aligned_zeros((*shape, samples // (2 * LANES), 2, LANES), dtype)


def _root(nodes: NDArray[Any]) -> NDArray[Any]:
    """Return √r for each node: exp(jπ f), where f is the node's bits mirrored at the point."""
    bits = np.arange(32)
    return np.exp(1j * np.pi * ((nodes[..., None] >> bits & 1) * 0.5 ** (bits + 1)).sum(-1))


@functools.lru_cache(maxsize=8)
def twiddles(samples: int, dtype: type) -> Twiddles:
    """Return the roots for whole vectors, and two factors whose product gives those in a tile."""
    tiles = samples // (2 * LANES * LANES)
    lanes = np.arange(LANES)
    per_lane = _root(np.array([2 * lanes, *(8 * lanes + 2 * quarter for quarter in range(4))]))
    tile_nodes = 2 * tiles + np.arange(tiles)
    complex_type = np.result_type(dtype, np.complex64)
    return (
        _root(np.arange(12 * tiles) * 2).astype(complex_type),
        _root(np.outer(tile_nodes, [2 * LANES, 8 * LANES])).astype(complex_type),
        aligned(np.stack([per_lane.real, per_lane.imag], axis=1), dtype),
    )


@inline
def _split_in_four(points: Vectors, quarter: int, root: Lanes) -> None:
    square = root * root
    cube = square * root
    second, third, fourth = points + quarter, points + 2 * quarter, points + 3 * quarter
    for i in range(quarter):
        a, b, c, d = points[i], root * second[i], square * third[i], cube * fourth[i]
        even, odd = a + c, b + d
        points[i], second[i] = even + odd, even - odd
        even, odd = a - c, times_j(b - d)
        third[i], fourth[i] = even + odd, even - odd


@inline
def _join_four(points: Vectors, quarter: int, root: Lanes) -> None:
    root = conjugate(root)
    square = root * root
    cube = square * root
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
def _largest_power_of_four(count: int) -> int:
    return count if count & 0x5555_5555 else count // 2


@inline
def _split_leaf(leaf: Vectors, node: int, first_tile: int, tables: Twiddles) -> None:
    roots, tile_roots, lane_roots = tables[0], tables[1], as_complex(vectors(tables[2]))
    points = as_complex(leaf)
    for block in range(4):
        _split_in_four(points + 16 * block, 4, splat(roots[4 * node + block]))
    for block in range(16):
        _split_in_four(points + 4 * block, 1, splat(roots[16 * node + block]))
    _transpose_tiles(leaf)
    for tile in range(4):
        root = splat(tile_roots[first_tile + tile, 0]) * lane_roots[0]
        _split_in_four(points + 16 * tile, 4, root)
    for block in range(16):
        root = splat(tile_roots[first_tile + block // 4, 1]) * lane_roots[1 + block % 4]
        _split_in_four(points + 4 * block, 1, root)


@inline
def _join_leaf(leaf: Vectors, node: int, first_tile: int, tables: Twiddles) -> None:
    roots, tile_roots, lane_roots = tables[0], tables[1], as_complex(vectors(tables[2]))
    points = as_complex(leaf)
    for block in range(16):
        root = splat(tile_roots[first_tile + block // 4, 1]) * lane_roots[1 + block % 4]
        _join_four(points + 4 * block, 1, root)
    for tile in range(4):
        root = splat(tile_roots[first_tile + tile, 0]) * lane_roots[0]
        _join_four(points + 16 * tile, 4, root)
    _transpose_tiles(leaf)
    for block in range(16):
        _join_four(points + 4 * block, 1, splat(roots[16 * node + block]))
    for block in range(4):
        _join_four(points + 16 * block, 4, splat(roots[4 * node + block]))


@kernel
def forward(spectrum: FloatArray, tables: Twiddles) -> None:
    """Transform in place, depth first. On entry the two parts hold the sequence's two halves."""
    count, points, roots = len(spectrum), as_complex(vectors(spectrum)), tables[0]
    top = _largest_power_of_four(count)
    for i in range(count - top):
        a, b = points[i], splat(roots[1]) * points[i + top]
        points[i], points[i + top] = a + b, a - b
    for start in range(0, count, _LEAF):
        size = top
        while size >= _LEAF:
            if start & (size - 1) == 0:
                _split_in_four(points + start, size // 4, splat(roots[(2 * count + start) // size]))
            size //= 4
        leaf = vectors(spectrum) + 2 * start
        _split_leaf(leaf, (2 * count + start) // _LEAF, start // LANES, tables)


@kernel
def inverse(spectrum: FloatArray, tables: Twiddles) -> None:
    """Undo `forward` in place, but for a factor of M."""
    count, points, roots = len(spectrum), as_complex(vectors(spectrum)), tables[0]
    top = _largest_power_of_four(count)
    for start in range(0, count, _LEAF):
        leaf = vectors(spectrum) + 2 * start
        _join_leaf(leaf, (2 * count + start) // _LEAF, start // LANES, tables)
        size, end = _LEAF, start + _LEAF
        while size <= top and end & (size - 1) == 0:
            _join_four(points + (end - size), size // 4, splat(roots[(2 * count + start) // size]))
            size *= 4
    for i in range(count - top):
        a, b = points[i], points[i + top]
        points[i], points[i + top] = a + b, conjugate(splat(roots[1])) * (a - b)


@kernel
def add_cross_spectrum(first: FloatArray, second: FloatArray, total: FloatArray) -> None:
    """Add the spectrum of c(d) = Σ first[n] second[n + d] to `total`."""
    a, b = as_complex(vectors(first)), as_complex(vectors(second))
    sums = as_complex(vectors(total))
    for i in range(len(total)):
        sums[i] += conjugate(a[i]) * b[i]
