"""The basilar membrane: a control bank sets the bandwidth and the gain of a signal bank.

Its output is never held whole. It passes through a ring of shape `(2, 16, span + 16)`: envelopes,
then vibrations, each band contiguous in time, with time t at position t mod span. The first tile
is repeated at the end, so that any 16 consecutive samples can be read at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi import gammatone
from clarity_kit.metrics.haaqi.bands import (
    BANDS,
    DB_PER_DOUBLING,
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
from clarity_kit.metrics.simd.lanes import LANES, sqrt, widen
from clarity_kit.metrics.simd.memory import (
    Vectors,
    aligned,
    aligned_zeros,
    as_complex,
    scratch,
    strided,
    transpose,
)

RING_ROWS = 2 * LANES

_CONTROL_BANKS = gammatone.design(WIDEST_BANDWIDTHS)
_SMOOTHING_GAIN, _SMOOTHING_POLE = 0.0951079834025, 0.809784033195  # Butterworth at 800 Hz


class Response(NamedTuple):
    """One group of bands, part of the way through a sound. `respond` moves it on."""

    samples: FloatArray
    control_bank: FloatArray
    signal_bank: FloatArray
    compression: FloatArray
    control_state: FloatArray
    signal_state: FloatArray
    smoothing_state: FloatArray
    clock: NDArray[np.int64]
    energy: FloatArray
    """The signal bank's squared envelope so far, before compression."""
    ring: FloatArray


class Cochlea:
    """One ear's filters, tuned by the long-term level of one sound."""

    def __init__(self, sound: Sound, loss: HearingLoss) -> None:
        self.sound, self.loss = sound, loss
        control_energy = np.zeros(BANDS)
        for group, bank in zip(GROUPS, _CONTROL_BANKS, strict=True):
            gammatone.add_energy(sound.samples, bank, control_energy[group])
        self._control_db_spl = self._level_db_spl(control_energy)
        self.bandwidths = loss.bandwidths(self._control_db_spl)
        self._signal_banks = gammatone.design(self.bandwidths)
        self._compression = self._compression_law()

    def response(self, group: int, ring: FloatArray) -> Response:
        """Return a group's response at rest, before the sound's first sample."""
        control_state, signal_state, smoothing_state = aligned_zeros((3, 4, 2, LANES))
        return Response(
            self.sound.samples,
            _CONTROL_BANKS[group],
            self._signal_banks[group],
            aligned(self._compression[:, GROUPS[group]]),
            control_state,
            signal_state,
            smoothing_state,
            clock=np.zeros(1, np.int64),
            energy=np.zeros(LANES),
            ring=ring,
        )

    def long_term_levels_db(self, signal_energy: FloatArray) -> FloatArray:
        """Λ = max(0, max(0, level) + Γ(control level) − I), in dB above threshold."""
        level_db_spl = np.maximum(0, self._level_db_spl(signal_energy))
        gain_db = self.loss.gain_db(self._control_db_spl)
        return np.maximum(0, level_db_spl + gain_db - self.loss.inner_db)

    def _level_db_spl(self, energy: FloatArray) -> FloatArray:
        mean_square = np.maximum(energy / len(self.sound.samples), EPSILON**2)
        return self.sound.unit_db_spl + 10 * np.log10(mean_square)

    def _compression_law(self) -> FloatArray:
        """Restate Γ for `_compressive_gain`: from log2 of the control's power to log2 of gain."""
        loss = self.loss
        knees_db_spl = np.array([loss.lower_knee_db_spl, np.full(BANDS, UPPER_KNEE_DB_SPL)])
        lower, upper = 2 * (knees_db_spl - self.sound.unit_db_spl) / DB_PER_DOUBLING
        slope = -loss.compression_slope / 2
        offset = np.log2(_SMOOTHING_GAIN) - loss.outer_db / DB_PER_DOUBLING - slope * lower
        return np.array([lower, upper, slope, offset])


@kernel
def respond(response: Response, until: int) -> None:
    """Fill the ring up to this time at least. It holds zeros beyond the sound's end."""
    gains, output = scratch(TILE), scratch(RING_ROWS)
    for time in range(response.clock[0], until, TILE):
        tile = response.samples[time : time + TILE]
        _control_power(response, tile, gains)
        _compressive_gain(vectors(response.compression), gains)
        _compressed_signal(response, tile, gains, output)
        _write_to_ring(output, response.ring, time)
        response.clock[0] = time + TILE


@inline
def _control_power(response: Response, tile: FloatArray, powers: Vectors) -> None:
    """Run the control bank, whose filters are the widest, and write its squared envelope."""
    tables, sums = (
        as_complex(vectors(response.control_bank)),
        gammatone.resume(response.control_state),
    )
    for n in range(len(tile)):
        sums, powers[n], _ = gammatone.step(sums, tile[n], tables, n)
    for n in range(len(tile), TILE):
        powers[n] = 0
    gammatone.suspend(gammatone.restart(sums, tables), response.control_state)


@inline
def _compressive_gain(law: Vectors, powers: Vectors) -> None:
    """Turn control powers into 10^(Γ/20) in place: a power law, held constant beyond two knees."""
    lower, upper, slope, offset = law[0], law[1], law[2], law[3]
    for n in range(TILE):
        powers[n] = minimum(maximum(log2(powers[n]), lower), upper)
    for n in range(TILE):
        powers[n] = exp2(offset + slope * powers[n])


@inline
def _compressed_signal(
    response: Response, tile: FloatArray, gains: Vectors, output: Vectors
) -> None:
    """Run the signal bank. Write its envelope, then its vibration, times the smoothed gain.

    The smoothing is y[n] = x[n] + x[n−1] + pole y[n−1], its scale being already in x.
    """
    tables, sums = (
        as_complex(vectors(response.signal_bank)),
        gammatone.resume(response.signal_state),
    )
    smoothing, energy = vectors(response.smoothing_state), zeros()
    previous, gain = smoothing[0], smoothing[1]
    for n in range(len(tile)):
        previous, gain = gains[n], gains[n] + previous + _SMOOTHING_POLE * gain
        sums, power, vibration = gammatone.step(sums, tile[n], tables, n)
        output[n], output[TILE + n] = gain * sqrt(power), gain * vibration
        energy += power
    for n in range(len(tile), TILE):
        output[n] = output[TILE + n] = 0
    smoothing[0], smoothing[1] = previous, gain
    vectors(response.energy)[0] += widen(energy)
    gammatone.suspend(gammatone.restart(sums, tables), response.signal_state)


@inline
def _write_to_ring(output: Vectors, ring: FloatArray, time: int) -> None:
    width = ring.shape[-1]
    position = time & (width - TILE - 1)
    rows = strided(ring, position, width)
    for first in (0, LANES):
        transpose(output + first, rows + first)
    if position == 0:
        for row in range(RING_ROWS):
            strided(ring, width - TILE, width)[row] = rows[row]


@inline
def read_ring(ring: FloatArray, offsets: NDArray[np.int64], time: int, tiles: Vectors) -> None:
    """Read a tile of envelopes, then one of vibrations, each band at its own offset in time."""
    width = ring.shape[-1]
    for row in range(RING_ROWS):
        position = (time + offsets[row]) & (width - TILE - 1)
        tiles[row] = strided(ring, position, width)[row]
    for first in (0, LANES):
        transpose(tiles + first, tiles + first)
