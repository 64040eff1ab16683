"""The 32 auditory bands, and what a hearing loss does to each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import Audiogram
from clarity_kit.metrics.simd.lanes import LANES

MODEL_RATE = 24_000
BANDS = 32
GROUPS = tuple(slice(first, first + LANES) for first in range(0, BANDS, LANES))
"""The kernels take 16 bands at a time, one in each lane."""

EPSILON = 1e-30
DB_PER_DOUBLING = 20 * np.log10(2)
AUDIBLE_DB = 2.5
UPPER_KNEE_DB_SPL = 100.0
AUDIOGRAM_FREQUENCIES_HZ = (250, 500, 1000, 2000, 4000, 6000)

_EAR_Q = 9.26449
_NARROWEST_ERB_HZ = 24.7
_ERB_CORNER_HZ = _EAR_Q * _NARROWEST_ERB_HZ
CENTRES_HZ = np.geomspace(80 + _ERB_CORNER_HZ, 8000 + _ERB_CORNER_HZ, BANDS) - _ERB_CORNER_HZ
ERBS_HZ = _NARROWEST_ERB_HZ + CENTRES_HZ / _EAR_Q

_NORMAL_RATIOS = np.linspace(1.25, 3.5, BANDS)
_LARGEST_OUTER_LOSS_DB = 70 * (1 - 1 / _NORMAL_RATIOS)


def _widening(outer_loss_db: FloatArray) -> FloatArray:
    """β(o) = 1 + o/50 + 2 (o/50)⁶, the bandwidth relative to a normal ear's."""
    return 1 + outer_loss_db / 50 + 2 * (outer_loss_db / 50) ** 6


WIDEST_BANDWIDTHS = _widening(_LARGEST_OUTER_LOSS_DB)


@dataclass(frozen=True)
class HearingLoss:
    """The loss in each band, split between the outer and the inner hair cells."""

    outer_db: FloatArray
    inner_db: FloatArray

    @classmethod
    def from_audiogram(cls, audiogram: Audiogram) -> "HearingLoss":
        """Give 80% of the loss to the outer hair cells, up to the gain that they provide."""
        thresholds = audiogram.levels_at(AUDIOGRAM_FREQUENCIES_HZ)
        loss_db = np.maximum(0, np.interp(CENTRES_HZ, AUDIOGRAM_FREQUENCIES_HZ, thresholds))
        outer_db = np.minimum(0.8 * loss_db, _LARGEST_OUTER_LOSS_DB)
        return cls(outer_db, loss_db - outer_db)

    @property
    def lower_knee_db_spl(self) -> FloatArray:
        """K = 30 + O, the level at which compression starts."""
        return 30 + self.outer_db

    @property
    def compression_slope(self) -> FloatArray:
        """σ = 1 − 1/(C (1 − O/70)), the gain lost for each dB between the knees."""
        return 1 - 1 / (_NORMAL_RATIOS * (1 - self.outer_db / 70))

    def gain_db(self, control_db_spl: FloatArray) -> FloatArray:
        """Γ = −O − σ (clip(level, K, 100) − K)."""
        knee = self.lower_knee_db_spl
        above_knee = np.clip(control_db_spl, knee, UPPER_KNEE_DB_SPL) - knee
        return -self.outer_db - self.compression_slope * above_knee

    def bandwidths(self, control_db_spl: FloatArray) -> FloatArray:
        """Return relative bandwidths, which grow to the widest between 50 and 100 dB SPL."""
        narrowest = _widening(self.outer_db)
        return narrowest + (WIDEST_BANDWIDTHS - narrowest) * np.clip(control_db_spl / 50 - 1, 0, 1)


def audible_frames(levels_db: FloatArray) -> NDArray[np.bool_]:
    """Mark the rows of `(frames, bands)` in which 20 log10(mean 10^(level/20)) exceeds 2.5 dB."""
    nepers = np.minimum(levels_db, 100) * np.float32(np.log(10) / 20)  # 100 dB in one band is ample
    return np.einsum("fb->f", np.exp(nepers)) > BANDS * 10 ** (AUDIBLE_DB / 20)
