"""The inner hair cells: sensation level, adaptation and threshold noise."""

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import EPSILON, GROUPS
from clarity_kit.metrics.haaqi.cochlea import DB_PER_DOUBLING, Cochlea, Response
from clarity_kit.metrics.haaqi.gammatone import TILE
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import log2, maximum, vectors, zeros
from clarity_kit.metrics.simd.lanes import LANES, Lanes, integer_to_float, where_above
from clarity_kit.metrics.simd.memory import (
    Vectors,
    aligned,
    aligned_zeros,
    scratch,
    strided,
    transpose,
)

HOP = 96
"""Half the 8 ms window over which the envelope is smoothed."""

_LONGEST_DELAY = 450  # the group delay of a normal ear at 80 Hz, rounded up
_WINDOW = np.hanning(2 * HOP).astype(np.float32)
_HALF_WINDOW_SUM = float(_WINDOW[:HOP].sum(dtype=float))

# The adaptation circuit, by backward differences:
#   36.75 u₁[n] − 0.5 u₂[n] = 0.25 S[n] + 36 u₁[n−1]
#   −0.25 u₁[n] + 480.5 u₂[n] = 480 u₂[n−1]
# solved for the steps of u₁ and u₂, which float32 holds better than poles so close to 1.
_FAST_STEP, _SLOW_STEP = map(
    tuple, np.linalg.solve([[36.75, -0.5], [-0.25, 480.5]], [[0.25, -0.75, 0.5], [0, 0.25, -0.5]])
)
_TRICKLE = 1e-20  # keeps the circuit clear of slow denormals in silence

_MULTIPLIER, _INCREMENT = 1_664_525, 1_013_904_223  # a linear congruential generator, modulo 2³²
_GENERATOR_DEVIATION = 2**32 / 12**0.5


class ThresholdNoise:
    """White uniform noise, independent across bands and between reference and processed."""

    def __init__(self, deviation: float, seed: np.random.SeedSequence) -> None:
        self.deviation = deviation
        self.generators = seed.generate_state(len(GROUPS) * LANES).view(np.int32)


class HairCells:
    """Adapted envelopes and vibrations for one group of bands, produced on demand.

    Parameters
    ----------
    lags
        Of the envelopes and of the vibrations, `(2, 16)`: how far ahead to read each.
    delays
        The samples of silence that go in front of each band.
    vibrations
        Where to write, `(hops, HOP, 16)`. It is used as a ring if the sound has more hops.
    """

    def __init__(
        self,
        cochlea: Cochlea,
        group: int,
        response: Response,
        *,
        lags: NDArray[np.int64],
        delays: NDArray[np.int64],
        noise: ThresholdNoise,
        vibrations: FloatArray,
    ) -> None:
        sound, bands = cochlea.sound, GROUPS[group]
        offsets = (lags - delays).ravel()
        constants = np.broadcast_arrays(
            sound.unit_db_spl - cochlea.loss.inner_db[bands],
            delays,
            EPSILON * min(sound.scale, 1 / EPSILON),
            noise.deviation / _GENERATOR_DEVIATION,
        )
        self.hops, self._done = len(sound.samples) // HOP, 0
        self.response, self._lead = response, int(offsets.max())
        self._half_sums = aligned_zeros((self.hops, 2, LANES))
        self._arguments = (
            response.ring,
            offsets,
            aligned(constants),
            aligned_zeros((2, LANES)),
            noise.generators[bands].copy(),
            self._half_sums,
            vibrations,
        )

    def advance_to(self, hop: int) -> None:
        """Produce every hop before this one, running the cochlea as far as that needs."""
        stop = min(hop, self.hops)
        self.response.advance_to(stop * HOP + self._lead)
        _transduce(*self._arguments, self._done, stop)
        self._done = stop

    def smoothed_envelopes(self) -> FloatArray:
        """Return P, `(hops, 16)`: Hann-weighted means, with half windows first and last."""
        rising, falling = self._half_sums[:, 0], self._half_sums[:, 1]
        frames = np.empty_like(rising)
        np.add(rising[1:-1], falling[2:], out=frames[1:-1])
        frames[0], frames[-1] = 2 * falling[0], 2 * rising[-1]
        return frames / np.float32(2 * _HALF_WINDOW_SUM)


@inline
def _read_shifted(ring: FloatArray, offsets: NDArray[np.int64], time: int, tiles: Vectors) -> None:
    """Read a tile of envelopes and one of vibrations, each band at its own offset."""
    width = ring.shape[-1]
    for row in range(2 * LANES):
        position = (time + offsets[row]) & (width - TILE - 1)
        tiles[row] = strided(ring, position, width)[row]
    for first in (0, LANES):
        transpose(tiles + first, tiles + first)


@inline
def _sensation_level(envelope: Lanes, unit_db: Lanes) -> Lanes:
    """S = max(0, L − I + 20 log10 E), in dB above the band's threshold."""
    return maximum(unit_db + DB_PER_DOUBLING * log2(envelope + EPSILON), 0)


@inline
def _adapt(level: Lanes, fast: Lanes, slow: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Step the circuit. Return D = max(0, 2 (S − u₁)), which overshoots at onsets, u₁ and u₂."""
    a, b = _FAST_STEP, _SLOW_STEP
    next_fast = _TRICKLE + a[0] * level + a[2] * slow + (1 + a[1]) * fast
    next_slow = slow + (b[0] * level + b[1] * fast + b[2] * slow)
    excess = level - next_fast
    return maximum(excess + excess, 0), next_fast, next_slow


@inline
def _silence_delays(tile: Vectors, time: int, delays: Lanes) -> None:
    for n in range(TILE):
        tile[n] = where_above(delays, time + n, 0, tile[n])


@kernel
def _transduce(
    ring: FloatArray,
    offsets: NDArray[np.int64],
    constants: FloatArray,
    circuit: FloatArray,
    generators: NDArray[np.int32],
    half_sums: FloatArray,
    vibrations: FloatArray,
    first_hop: int,
    stop_hop: int,
) -> None:
    given, state = vectors(constants), vectors(circuit)
    unit_db, delays, floor, noise_gain = given[0], given[1], given[2], given[3]
    fast, slow, random = state[0], state[1], vectors(generators)[0]
    inputs, levels = scratch(32), scratch(TILE)
    for hop in range(first_hop, stop_hop):
        rising = falling = zeros()
        output = vectors(vibrations[hop % len(vibrations)])
        for start in range(0, HOP, TILE):
            time = hop * HOP + start
            _read_shifted(ring, offsets, time, inputs)
            for n in range(TILE):
                levels[n] = _sensation_level(inputs[n], unit_db)
            if time < _LONGEST_DELAY:
                _silence_delays(levels, time, delays)
            for n in range(TILE):
                adapted, fast, slow = _adapt(levels[n], fast, slow)
                rising += _WINDOW[start + n] * adapted
                falling += _WINDOW[HOP + start + n] * adapted
                random = random * _MULTIPLIER + _INCREMENT
                gain = (adapted + floor) / (inputs[n] + EPSILON)
                output[start + n] = inputs[TILE + n] * gain + noise_gain * integer_to_float(random)
            if time < _LONGEST_DELAY:
                _silence_delays(output + start, time, delays)
        vectors(half_sums)[2 * hop], vectors(half_sums)[2 * hop + 1] = rising, falling
    state[0], state[1], vectors(generators)[0] = fast, slow, random
