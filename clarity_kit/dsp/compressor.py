"""A conventional feed-forward compressor, whose steady output never falls as its input rises."""

import math
from dataclasses import dataclass

import numba
import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError

DETECTOR_SECONDS = 0.01
"""The time constant over which power is averaged to give the level."""


@dataclass(frozen=True)
class Compressor:
    """Above the threshold, the output rises by 1 dB for each `ratio` dB of input.

    Levels are RMS in dB, where a constant at full scale is 0 dB. The gain reduction follows its
    target with the attack time constant as it grows, and the release time constant as it shrinks.
    """

    threshold_db: float
    ratio: float
    attack_ms: float
    release_ms: float
    knee_db: float = 0.0

    def __post_init__(self) -> None:
        if self.ratio < 1 or min(self.attack_ms, self.release_ms, self.knee_db) < 0:
            raise InputError(
                "A compressor needs a ratio of 1 or more, and no negative time or knee."
            )

    def gain(self, key: FloatArray, *, sample_rate: int, linked: bool = True) -> FloatArray:
        """Return the gain at each sample for a `(channels, time)` key: the audio or a side chain.

        Linked channels share one gain, from their mean power.
        """
        power = np.square(key, dtype=np.float32)
        if linked:
            power = power.mean(axis=0, keepdims=True)
        detector, attack, release = (
            math.exp(-1 / (seconds * sample_rate)) if seconds else 0.0
            for seconds in (DETECTOR_SECONDS, self.attack_ms / 1000, self.release_ms / 1000)
        )
        curve = (float(self.threshold_db), 1 - 1 / self.ratio, float(self.knee_db))
        return np.array([_gain(channel, *curve, detector, attack, release) for channel in power])


@numba.njit(cache=True)
def _gain(
    power: FloatArray,
    threshold_db: float,
    slope: float,
    knee_db: float,
    detector: float,
    attack: float,
    release: float,
) -> FloatArray:
    gain = np.ones_like(power)
    knee_start = 10 ** ((threshold_db - knee_db / 2) / 10)
    mean_power = reduction_db = 0.0
    for at in range(len(power)):
        # The tiny offsets keep silence from decaying into slow subnormal numbers.
        mean_power = detector * mean_power + (1 - detector) * power[at] + 1e-30
        wanted_db = 1e-30
        if mean_power > knee_start:
            into_knee_db = 10 / math.log(10) * math.log(mean_power / knee_start)
            if into_knee_db >= knee_db:
                wanted_db = slope * (into_knee_db - knee_db / 2)
            else:
                wanted_db = slope * into_knee_db**2 / (2 * knee_db)
        memory = attack if wanted_db > reduction_db else release
        reduction_db = memory * reduction_db + (1 - memory) * wanted_db
        gain[at] = math.exp(-math.log(10) / 20 * reduction_db)
    return gain
