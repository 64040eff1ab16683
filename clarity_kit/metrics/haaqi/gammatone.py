"""Gammatone filters, H(z) = g (1 + 2p/z)² / (1 − p/z)⁴, with one band in each lane.

Dividing sample n by pⁿ moves the pole to 1, so the filter becomes four running sums s₁ to s₄, and
its output is g pⁿ (9 s₄ − 12 s₃ + 4 s₂). The count n restarts after each tile of 16 samples.
"""

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import CENTRES_HZ, ERBS_HZ, GROUPS, MODEL_RATE
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import squared_magnitude, vectors, zeros
from clarity_kit.metrics.simd.lanes import LANES, Lanes, to_complex, where_above, widen
from clarity_kit.metrics.simd.memory import Vectors, aligned, as_complex

TILE = LANES
_DIED_AWAY = 1e-30  # a power below which the filter is reset, before it reaches slow denormals

Sums = tuple[Lanes, Lanes, Lanes, Lanes]


def _pole_radii(bandwidths: FloatArray) -> FloatArray:
    return np.exp(-2 * np.pi * 1.019 * bandwidths * ERBS_HZ / MODEL_RATE)


def design(bandwidths: FloatArray) -> list[FloatArray]:
    """Return, for each group of bands, the tables of 9g/pⁿ, pⁿ and |pⁿ|² for n = 1 to 16."""
    radius = _pole_radii(bandwidths)
    pole = radius * np.exp(2j * np.pi * CENTRES_HZ / MODEL_RATE)
    powers = np.cumprod(np.tile(pole, (TILE, 1)), axis=0)
    gain = 2 * (1 - radius) ** 4 / (1 + 2 * radius) ** 2
    tables = np.array([9 * gain / powers, powers, abs(powers) ** 2])
    parts = np.stack([tables.real, tables.imag], axis=2)
    return [aligned(parts[..., group]) for group in GROUPS]


def equalising_delays(bandwidths: FloatArray) -> NDArray[np.int64]:
    """Return the samples that bring each band's group delay, 4a/(1−a) + 4a/(1+2a), to the most."""
    radius = _pole_radii(bandwidths)
    delays = np.rint(4 * radius / (1 - radius) + 4 * radius / (1 + 2 * radius)).astype(np.int64)
    return delays.max() - delays


@inline
def step(sums: Sums, sample: float, tables: Vectors, n: int) -> tuple[Sums, Lanes, Lanes]:
    """Filter sample n of a tile. Return the new sums, the squared envelope and the vibration."""
    first = sums[0] + sample * tables[n]
    second = sums[1] + first
    third = sums[2] + second
    fourth = sums[3] + third
    output = fourth - 12 / 9 * third + 4 / 9 * second
    power = squared_magnitude(output) * tables[2 * TILE + n].real
    return (first, second, third, fourth), power, (output * tables[TILE + n]).real


@inline
def restart(sums: Sums, tables: Vectors) -> Sums:
    """Multiply the sums by p¹⁶, ready for the next tile."""
    power, turn = squared_magnitude(sums[3]), tables[2 * TILE - 1]
    turn = to_complex(
        where_above(power, _DIED_AWAY, turn.real, 0), where_above(power, _DIED_AWAY, turn.imag, 0)
    )
    return sums[0] * turn, sums[1] * turn, sums[2] * turn, sums[3] * turn


@inline
def resume(state: FloatArray) -> Sums:
    """Read the sums from an array of shape `(4, 2, 16)`."""
    stored = as_complex(vectors(state))
    return stored[0], stored[1], stored[2], stored[3]


@inline
def suspend(sums: Sums, state: FloatArray) -> None:
    """Keep the sums for `resume`."""
    stored = as_complex(vectors(state))
    stored[0], stored[1], stored[2], stored[3] = sums


@kernel
def add_energy(samples: FloatArray, bank: FloatArray, energy: FloatArray) -> None:
    """Add each band's squared envelope, over the whole signal, to `energy`."""
    tables, rest = as_complex(vectors(bank)), to_complex(zeros(), zeros())
    sums = (rest, rest, rest, rest)
    for start in range(0, len(samples), TILE):
        tile, tile_energy = samples[start : start + TILE], zeros()
        for n in range(len(tile)):
            sums, power, _ = step(sums, tile[n], tables, n)
            tile_energy += power
        sums = restart(sums, tables)
        vectors(energy)[0] += widen(tile_energy)
