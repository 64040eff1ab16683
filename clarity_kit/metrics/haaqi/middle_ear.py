"""The middle ear, where float64 samples become the float32 that the cochlea works in."""

from dataclasses import dataclass

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import EPSILON
from clarity_kit.metrics.simd.compiler import kernel

_LOW_PASS_GAIN, _LOW_PASS_POLE = 0.434173751206, 0.131652497587
_HIGH_PASS_GAIN, _HIGH_PASS_A1, _HIGH_PASS_A2 = 0.93726039027, -1.87058064074, 0.878460920344
_PEAK = 1e9
_NEGLIGIBLE = 1e-20


@dataclass(frozen=True)
class Sound:
    """Samples scaled to a peak near 1e9, whatever their level.

    In float32, that leaves room above for powers and cross-spectra, and 480 dB below for decays.
    """

    samples: FloatArray
    scale: float
    """What the samples were divided by."""
    unit_db_spl: float
    """The level of an RMS of 1 in `samples`."""


def peak_of(signal: FloatArray) -> float:
    """Return the largest magnitude, kept above zero so that it can be divided by."""
    return float(max(signal.max(), -signal.min(), EPSILON))


def middle_ear(signal: FloatArray, level_db_spl: float) -> Sound:
    """Apply Butterworth filters: a first-order low-pass at 5 kHz, a second-order high at 350 Hz."""
    scale = peak_of(signal) / _PEAK
    samples = np.empty(len(signal), np.float32)
    _filter(signal, _LOW_PASS_GAIN * _HIGH_PASS_GAIN / scale, samples)
    return Sound(samples, scale, level_db_spl + 20 * np.log10(scale))


@kernel
def _filter(signal: FloatArray, gain: float, output: FloatArray) -> None:
    x1 = x2 = x3 = low = y1 = y2 = 0.0
    for n in range(len(signal)):
        x = gain * signal[n]
        # The zeros are (1 + 1/z)(1 − 1/z)². The offset keeps silence clear of slow denormals.
        low = (x - x1) - (x2 - x3) + _NEGLIGIBLE**2 + _LOW_PASS_POLE * low
        y = low - _HIGH_PASS_A2 * y2 - _HIGH_PASS_A1 * y1
        output[n] = y if abs(y) > _NEGLIGIBLE else 0.0
        x1, x2, x3, y1, y2 = x, x1, x2, y, y1
