"""The inner hair cells: sensation level, adaptation and threshold noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import BANDS, DB_PER_DOUBLING, EPSILON, GROUPS
from clarity_kit.metrics.haaqi.cochlea import RING_ROWS, Cochlea, Response, read_ring, respond
from clarity_kit.metrics.haaqi.gammatone import TILE
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import log2, maximum, vectors
from clarity_kit.metrics.simd.lanes import LANES, Lanes, integer_to_float, where_above
from clarity_kit.metrics.simd.memory import Vectors, aligned, aligned_zeros, prefetch, scratch

HOP = 96
"""Half the 8 ms window over which the envelope is smoothed."""

_WINDOW = np.hanning(2 * HOP).astype(np.float32)
_WINDOW_SUM = float(_WINDOW.sum(dtype=float))


def _adaptation_modes() -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return poles p and weights c such that u₁ = Σ c m, where each m[n] = p m[n−1] + S[n].

    The two-capacitor circuit, with time constants of 2 and 60 ms, is by backward differences:
    36.75 u₁[n] − 0.5 u₂[n] = 0.25 S[n] + 36 u₁[n−1] and −0.25 u₁[n] + 480.5 u₂[n] = 480 u₂[n−1].
    """
    inverse = np.linalg.inv([[36.75, -0.5], [-0.25, 480.5]])
    poles, modes = map(np.real, np.linalg.eig(inverse * [36, 480]))
    weights = modes[0] * np.linalg.solve(modes, 0.25 * inverse[:, 0])
    rounded = poles.astype(np.float32).astype(float)  # the weights keep the steady state exact
    return tuple(rounded), tuple(weights * (1 - rounded) / (1 - poles))


_POLES, _WEIGHTS = _adaptation_modes()
_FLOOR = 1e-27  # ε, raised enough that ε/E is never a slow denormal
_TRICKLE = 1e-20  # keeps the circuit clear of slow denormals in silence

_MULTIPLIER, _INCREMENT = 1_664_525, 1_013_904_223  # a linear congruential generator, modulo 2³²
_GENERATOR_DEVIATION = 2**32 / 12**0.5


class ThresholdNoise:
    """White uniform noise, with a generator for each band."""

    def __init__(self, deviation: float, seed: np.random.SeedSequence) -> None:
        self.gain = deviation / _GENERATOR_DEVIATION
        self.generators = seed.generate_state(BANDS).view(np.int32)


class HairCells(NamedTuple):
    """One group of bands, part of the way through a sound. `transduce` moves it on."""

    response: Response
    offsets: NDArray[np.int64]
    """How far ahead in time each row of the response's ring is read."""
    lead: int
    """The largest offset."""
    delays: FloatArray
    longest_delay: int
    unit_db: FloatArray
    """The sensation level of an envelope of 1."""
    envelope_floor: float
    """ε on the scale of the response's samples."""
    noise_gain: float
    generators: NDArray[np.int32]
    circuit: FloatArray
    half_sums: FloatArray
    """Each hop's adapted envelope, summed under the window's rising and falling halves."""
    vibrations: FloatArray
    """The adapted vibration, `(hops, HOP, 16)`. It is used as a ring if the sound has more hops."""

    def smoothed_envelopes(self) -> FloatArray:
        """Return P, `(hops, 16)`: Hann-weighted means, with half windows first and last."""
        rising, falling = self.half_sums[:, 0], self.half_sums[:, 1]
        sums = [2 * falling[:1], rising[1:-1] + falling[2:], 2 * rising[-1:]]
        return np.concatenate(sums) / _WINDOW_SUM


def hair_cells(
    cochlea: Cochlea,
    group: int,
    *,
    lags: NDArray[np.int64],
    delays: NDArray[np.int64],
    noise: ThresholdNoise,
    ring: FloatArray,
    vibrations: FloatArray,
) -> HairCells:
    """Return a group's cells at rest.

    Envelopes and vibrations are advanced by their `lags`, `(2, 16)`. Then `delays` samples of
    silence go in front of each band.
    """
    sound, bands, offsets = cochlea.sound, GROUPS[group], (lags - delays).ravel()
    return HairCells(
        cochlea.response(group, ring),
        offsets,
        lead=int(offsets.max()),
        delays=aligned(delays),
        longest_delay=int(delays.max()),
        unit_db=aligned(sound.unit_db_spl - cochlea.loss.inner_db[bands]),
        envelope_floor=max(_FLOOR / sound.scale, EPSILON),
        noise_gain=float(noise.gain),
        generators=noise.generators[bands].copy(),
        circuit=aligned_zeros((2, LANES)),
        half_sums=aligned_zeros((len(sound.samples) // HOP, 2, LANES)),
        vibrations=vibrations,
    )


@kernel
def transduce(cells: HairCells, first_hop: int, stop_hop: int) -> None:
    """Produce these hops, as far as the sound has them, running the cochlea as needed."""
    inputs, levels = scratch(RING_ROWS), scratch(TILE)
    for hop in range(first_hop, min(stop_hop, len(cells.half_sums))):
        respond(cells.response, (hop + 1) * HOP + cells.lead)
        output = vectors(cells.vibrations[hop % len(cells.vibrations)])
        for start in range(0, HOP, TILE):
            time = hop * HOP + start
            read_ring(cells.response.ring, cells.offsets, time, inputs)
            _sensation_levels(inputs, vectors(cells.unit_db)[0], levels)
            _silence_delays(cells, time, levels)
            _adapt_tile(cells, inputs, levels, _WINDOW[start:], hop, output + start)
            _silence_delays(cells, time, output + start)


@inline
def _sensation_levels(envelopes: Vectors, unit_db: Lanes, levels: Vectors) -> None:
    """S = max(0, L − I + 20 log10 E), in dB above the band's threshold."""
    for n in range(TILE):
        levels[n] = maximum(unit_db + DB_PER_DOUBLING * log2(envelopes[n]), 0)


@inline
def _silence_delays(cells: HairCells, time: int, tile: Vectors) -> None:
    for n in range(min(TILE, cells.longest_delay - time)):
        tile[n] = where_above(vectors(cells.delays)[0], time + n, 0, tile[n])


@inline
def _adapt(level: Lanes, modes: tuple[Lanes, Lanes]) -> tuple[Lanes, tuple[Lanes, Lanes]]:
    """D = max(0, 2 (S − u₁)), which overshoots at an onset and then settles to S."""
    one, other = _POLES[0] * modes[0] + level, _POLES[1] * modes[1] + level
    adapted = level + level - 2 * _WEIGHTS[0] * one - 2 * _WEIGHTS[1] * other
    return maximum(adapted, 0), (one, other)


@inline
def _adapt_tile(
    cells: HairCells,
    inputs: Vectors,
    levels: Vectors,
    window: FloatArray,
    hop: int,
    output: Vectors,
) -> None:
    """Sum D under the window, and write Z = V (D + ε)/(E + ε) + noise, whose amplitude is in dB."""
    circuit, sums = vectors(cells.circuit), vectors(cells.half_sums[hop])
    modes, rising, falling = (circuit[0], circuit[1]), sums[0], sums[1]
    random = vectors(cells.generators)[0]
    for n in range(TILE):
        adapted, modes = _adapt(levels[n], modes)
        rising, falling = rising + window[n] * adapted, falling + window[HOP + n] * adapted
        prefetch(output, n + HOP)
        random = random * _MULTIPLIER + _INCREMENT
        gain = (adapted + _FLOOR) / (inputs[n] + cells.envelope_floor)
        output[n] = inputs[TILE + n] * gain + cells.noise_gain * integer_to_float(random)
    circuit[0], circuit[1] = modes[0] + _TRICKLE, modes[1] + _TRICKLE
    sums[0], sums[1], vectors(cells.generators)[0] = rising, falling, random
