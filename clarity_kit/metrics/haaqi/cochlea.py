"""The basilar membrane: a control bank sets the bandwidth and the gain of a signal bank.

Its output is never held whole. It passes through a ring of shape `(2, 16, span + 16)`: envelopes,
then vibrations, each band contiguous in time, with time t at position t mod span. The first tile
is repeated at the end, so that any 16 consecutive samples can be read at once.
"""

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi import gammatone
from clarity_kit.metrics.haaqi.bands import (
    BANDS,
    EPSILON,
    GROUPS,
    UPPER_KNEE_DB_SPL,
    WIDEST_BANDWIDTHS,
    HearingLoss,
)
from clarity_kit.metrics.haaqi.gammatone import TILE
from clarity_kit.metrics.haaqi.middle_ear import Sound
from clarity_kit.metrics.simd.compiler import inline, kernel
from clarity_kit.metrics.simd.functions import exp2, log2, maximum, minimum, vectors, zeros
from clarity_kit.metrics.simd.lanes import LANES, Lanes, sqrt, widen
from clarity_kit.metrics.simd.memory import (
    Vectors,
    aligned,
    aligned_zeros,
    as_complex,
    scratch,
    strided,
    transpose,
)

DB_PER_DOUBLING = 20 * np.log10(2)

_CONTROL_BANKS = gammatone.design(WIDEST_BANDWIDTHS)
_SMOOTHING_GAIN, _SMOOTHING_POLE = 0.0951079834025, 0.809784033195  # Butterworth at 800 Hz
_CONTROL_STATE, _SIGNAL_STATE, _SMOOTHING_STATE, _STATE_VECTORS = 0, 8, 16, 18


class Cochlea:
    """One ear's filters, tuned by the long-term level of one sound."""

    def __init__(self, sound: Sound, loss: HearingLoss) -> None:
        self.sound, self.loss = sound, loss
        control_energy = np.zeros(BANDS)
        for group, bank in zip(GROUPS, _CONTROL_BANKS, strict=True):
            gammatone.add_energy(sound.samples, bank, control_energy[group])
        self.control_db_spl = self._level_db_spl(control_energy)
        self.bandwidths = loss.bandwidths(self.control_db_spl)
        self.banks = gammatone.design(self.bandwidths)
        self.compression = self._compression()

    def _level_db_spl(self, energy: FloatArray) -> FloatArray:
        mean_square = np.maximum(energy / len(self.sound.samples), EPSILON**2)
        return self.sound.unit_db_spl + 10 * np.log10(mean_square)

    def _compression(self) -> FloatArray:
        """Restate Γ for `_compressive_gain`: from log2 of the control's power to log2 of gain."""
        loss = self.loss
        knees_db_spl = np.array([loss.lower_knee_db_spl, np.full(BANDS, UPPER_KNEE_DB_SPL)])
        lower, upper = 2 * (knees_db_spl - self.sound.unit_db_spl) / DB_PER_DOUBLING
        slope = -loss.compression_slope / 2
        offset = np.log2(_SMOOTHING_GAIN) - loss.outer_db / DB_PER_DOUBLING - slope * lower
        return np.array([lower, upper, slope, offset])

    def long_term_levels_db(self, signal_energy: FloatArray) -> FloatArray:
        """Λ = max(0, max(0, level) + Γ(control level) − I), in dB above threshold."""
        level_db_spl = np.maximum(0, self._level_db_spl(signal_energy))
        gain_db = self.loss.gain_db(self.control_db_spl)
        return np.maximum(0, level_db_spl + gain_db - self.loss.inner_db)


class Response:
    """The compressed envelopes and vibrations of one group of bands, produced on demand."""

    def __init__(self, cochlea: Cochlea, group: int, ring: FloatArray) -> None:
        self.ring = ring
        self.time = 0
        self.energy = np.zeros(LANES)
        self._arguments = (
            cochlea.sound.samples,
            _CONTROL_BANKS[group],
            cochlea.banks[group],
            aligned(cochlea.compression[:, GROUPS[group]]),
            aligned_zeros((_STATE_VECTORS, LANES)),
            self.energy,
            ring,
        )

    def advance_to(self, time: int) -> None:
        """Fill the ring up to `time` at least. It holds zeros beyond the sound's end."""
        stop = max(self.time, -(-time // TILE) * TILE)
        _respond(*self._arguments, self.time, stop)
        self.time = stop


@inline
def _control_power(tile: FloatArray, tables: Vectors, state: Vectors, powers: Vectors) -> None:
    """Run the control bank, whose filters are the widest, and keep its squared envelope."""
    sums = state[0], state[1], state[2], state[3]
    for n in range(len(tile)):
        sums, powers[n], _ = gammatone.step(sums, tile[n], tables, n)
    state[0], state[1], state[2], state[3] = gammatone.restart(sums, tables)


@inline
def _compressive_gain(powers: Vectors, count: int, compression: Vectors) -> None:
    """Turn control powers into 10^(Γ/20) in place: linear in log-log between two knees."""
    lower, upper, slope, offset = compression[0], compression[1], compression[2], compression[3]
    for n in range(count):
        powers[n] = minimum(maximum(log2(powers[n]), lower), upper)
    for n in range(count):
        powers[n] = exp2(offset + slope * powers[n])


@inline
def _smooth(gains: Vectors, count: int, state: Vectors) -> None:
    """Low-pass the gain in place: y[n] = x[n] + x[n−1] + pole y[n−1], with x already scaled."""
    previous, smoothed = state[0], state[1]
    for n in range(count):
        previous, smoothed = gains[n], gains[n] + previous + _SMOOTHING_POLE * smoothed
        gains[n] = smoothed
    state[0], state[1] = previous, smoothed


@inline
def _compressed_signal(
    tile: FloatArray, tables: Vectors, state: Vectors, gains: Vectors, output: Vectors
) -> Lanes:
    """Write gain × envelope, then gain × vibration. Return the energy before the gain."""
    sums, energy = (state[0], state[1], state[2], state[3]), zeros()
    for n in range(len(tile)):
        sums, power, vibration = gammatone.step(sums, tile[n], tables, n)
        output[n], output[TILE + n] = gains[n] * sqrt(power), gains[n] * vibration
        energy += power
    for n in range(len(tile), TILE):
        output[n] = output[TILE + n] = 0
    state[0], state[1], state[2], state[3] = gammatone.restart(sums, tables)
    return energy


@inline
def _write_to_ring(output: Vectors, ring: FloatArray, time: int) -> None:
    width = ring.shape[-1]
    position = time & (width - TILE - 1)
    rows = strided(ring, position, width)
    for first in (0, LANES):
        transpose(output + first, rows + first)
    if position == 0:
        for row in range(2 * LANES):
            strided(ring, width - TILE, width)[row] = rows[row]


@kernel
def _respond(
    samples: FloatArray,
    control_bank: FloatArray,
    signal_bank: FloatArray,
    compression: FloatArray,
    states: FloatArray,
    energy: FloatArray,
    ring: FloatArray,
    start: int,
    stop: int,
) -> None:
    control, signal = as_complex(vectors(control_bank)), as_complex(vectors(signal_bank))
    state, gains, output = vectors(states), scratch(TILE), scratch(32)
    for time in range(start, stop, TILE):
        tile = samples[time : time + TILE]
        _control_power(tile, control, as_complex(state + _CONTROL_STATE), gains)
        _compressive_gain(gains, len(tile), vectors(compression))
        _smooth(gains, len(tile), state + _SMOOTHING_STATE)
        heard = _compressed_signal(tile, signal, as_complex(state + _SIGNAL_STATE), gains, output)
        vectors(energy)[0] += widen(heard)
        _write_to_ring(output, ring, time)
