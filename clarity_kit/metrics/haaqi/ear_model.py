"""Runs a reference and processed sounds through the ear, and gathers what the features need.

The model takes three passes, because each needs a result from the whole of the one before:

1. The control bank's long-term level sets the signal bank's bandwidths (`Cochlea`).
2. The cochleas' outputs give each band's lag. The reference, which is not shifted, goes on
   through its hair cells.
3. Each processed sound goes through its cochlea again and, now aligned, through its hair cells.
   Running the filters twice is quicker than storing their output.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.alignment import BLOCK, LONGEST_LAG, SPAN, BandSearch
from clarity_kit.metrics.haaqi.bands import BANDS, GROUPS, HearingLoss
from clarity_kit.metrics.haaqi.cochlea import Cochlea, respond
from clarity_kit.metrics.haaqi.fine_structure import HALF_SEGMENT, correlate_segments
from clarity_kit.metrics.haaqi.gammatone import TILE, equalising_delays
from clarity_kit.metrics.haaqi.hair_cells import HOP, ThresholdNoise, hair_cells, transduce
from clarity_kit.metrics.haaqi.middle_ear import Sound
from clarity_kit.metrics.simd.lanes import LANES
from clarity_kit.metrics.simd.memory import aligned_empty, aligned_zeros


@dataclass(frozen=True)
class Percept:
    """What the ear makes of one sound. The last axis of each array is the band."""

    long_term_db: FloatArray
    envelopes_db: FloatArray
    """Smoothed, at 250 frames a second."""
    segments: FloatArray
    """Of the vibration, at 125 a second: the reference's level, or another's correlation to it."""


def hear(
    sounds: Sequence[Sound], loss: HearingLoss, noise_deviation: float, seed: int
) -> list[Percept]:
    """Return the percept of each sound. The first is the reference, and all have its length."""
    model = _Model(sounds, loss, noise_deviation, seed)
    for group in range(len(GROUPS)):
        lags = model.find_lags(group)
        for index, own_lags in enumerate(lags, start=1):
            model.compare(index, group, own_lags)
    return model.percepts()


class _Model:
    def __init__(
        self, sounds: Sequence[Sound], loss: HearingLoss, noise_deviation: float, seed: int
    ) -> None:
        self.length = len(sounds[0].samples)
        self.cochleas = [Cochlea(sound, loss) for sound in sounds]
        self.delays = equalising_delays(self.cochleas[0].bandwidths)
        seeds = np.random.SeedSequence(seed).spawn(2)
        self.reference_noise = ThresholdNoise(noise_deviation, seeds[0])
        self.processed_noise = ThresholdNoise(noise_deviation, seeds[1])
        self.rings = aligned_empty((len(sounds), 2, LANES, SPAN + TILE))
        self.reference_vibrations = aligned_empty((self.length // HOP, HOP, LANES))
        self.energies = np.zeros((len(sounds), BANDS))
        self.envelopes_db = np.empty((len(sounds), self.length // HOP, BANDS), np.float32)
        self.segments = aligned_zeros(
            (len(sounds), len(GROUPS), self.length // HALF_SEGMENT, LANES)
        )

    def find_lags(self, group: int) -> NDArray[np.int64]:
        """The second pass."""
        self.rings[..., -LONGEST_LAG - TILE :] = 0  # the time before the start
        reference = hair_cells(
            self.cochleas[0],
            group,
            lags=np.zeros((2, LANES), np.int64),
            delays=self.delays[GROUPS[group]],
            noise=self.reference_noise,
            ring=self.rings[0],
            vibrations=self.reference_vibrations,
        )
        others = zip(self.cochleas[1:], self.rings[1:], strict=True)
        responses = [reference.response, *(each.response(group, ring) for each, ring in others)]
        search = BandSearch(self.rings)
        for start in range(0, self.length, BLOCK):
            transduce(reference, start // HOP, (start + BLOCK) // HOP)
            for response in responses:
                respond(response, start + BLOCK + LONGEST_LAG)
            search.add_block(start)
        self.envelopes_db[0, :, GROUPS[group]] = reference.smoothed_envelopes()
        self.energies[:, GROUPS[group]] = [response.energy for response in responses]
        return search.lags()

    def compare(self, index: int, group: int, lags: NDArray[np.int64]) -> None:
        """The third pass, for one processed sound."""
        delays = self.delays[GROUPS[group]]
        reach = HOP + TILE + int(np.ptp(np.append(lags - delays, 0)))
        cells = hair_cells(
            self.cochleas[index],
            group,
            lags=lags,
            delays=delays,
            noise=self.processed_noise,
            ring=aligned_zeros((2, LANES, (1 << reach.bit_length()) + TILE)),
            vibrations=aligned_zeros((4, HOP, LANES)),
        )
        levels_db, correlations = self.segments[0, group], self.segments[index, group]
        correlate_segments(self.reference_vibrations, cells, levels_db, correlations)
        self.envelopes_db[index, :, GROUPS[group]] = cells.smoothed_envelopes()

    def percepts(self) -> list[Percept]:
        parts = zip(self.cochleas, self.energies, self.envelopes_db, self.segments, strict=True)
        return [
            Percept(cochlea.long_term_levels_db(energy), envelopes_db, np.hstack(segments))
            for cochlea, energy, envelopes_db, segments in parts
        ]
