"""From the caller's signals to aligned sounds at 24 kHz."""

import numpy as np
from scipy.signal import cheby2, resample_poly, sosfilt

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.dsp.loudness import rms
from clarity_kit.metrics.haaqi.alignment import BroadbandSearch
from clarity_kit.metrics.haaqi.bands import MODEL_RATE
from clarity_kit.metrics.haaqi.middle_ear import Sound, middle_ear
from clarity_kit.metrics.simd.filters import correlate_taps

SHORTEST_SAMPLES = 576
_MODEL_KHZ = MODEL_RATE // 1000
_LEFT_LATE_SAMPLES = 48
_SILENCE_RATIO = 0.001


class UnscorableReferenceError(InputError):
    """The reference is silent or too short, so the pair has no HAAQI."""


def to_model_rate(signal: FloatArray, sample_rate: float) -> FloatArray:
    """Resample to 24 kHz and keep the level below 10.5 kHz.

    The index rounds the rate to whole kHz, so that 44.1 kHz is taken for 44.
    """
    khz = round(sample_rate / 1000)
    if khz == _MODEL_KHZ or len(signal) == 0:
        return signal
    converted = resample_poly(signal, _MODEL_KHZ, khz)
    if khz < _MODEL_KHZ:
        before, after = rms(signal), rms(converted)
    else:
        before, after = _in_band_rms(signal, khz), _in_band_rms(converted, _MODEL_KHZ)
    return converted * (before / after) if after else converted


def _in_band_rms(signal: FloatArray, khz: int) -> float:
    return rms(sosfilt(cheby2(7, 30, 21 / khz, output="sos"), signal))


class Preparation:
    """Aligns processed signals with a reference, and trims all to where the reference sounds."""

    def __init__(
        self, reference: FloatArray, nalr_taps: FloatArray | None, level_db_spl: float
    ) -> None:
        self._length, self._level_db_spl = len(reference), level_db_spl
        self._first, self._stop = _sounding_range(reference)
        self._search = BroadbandSearch(reference)
        trimmed = reference[self._first : self._stop]
        if nalr_taps is not None:
            # The index drops the filter's whole order, twice its delay. Band alignment absorbs it.
            trimmed = correlate_taps(trimmed, nalr_taps[::-1], lead=0)
        self.reference = middle_ear(trimmed, level_db_spl)

    def processed(self, signal: FloatArray) -> Sound:
        """Shift a signal as long as the reference so that it is 2 ms late, as the index wants."""
        start = self._first + self._search.lag(signal) - _LEFT_LATE_SAMPLES
        shifted = np.zeros(self._stop - self._first)
        present = signal[max(0, start) : max(0, start + len(shifted))]
        shifted[max(0, -start) :][: len(present)] = present
        return middle_ear(shifted, self._level_db_spl)


def _sounding_range(reference: FloatArray) -> tuple[int, int]:
    """Return the range from the first to the last sample within 60 dB of the peak."""
    magnitudes = abs(reference)
    sounding = magnitudes > _SILENCE_RATIO * magnitudes.max()
    if not sounding.any():
        raise UnscorableReferenceError(
            "The reference is silent, so there is nothing to compare with. Leave this pair out."
        )
    first, stop = int(sounding.argmax()), len(reference) - int(sounding[::-1].argmax())
    if stop - first < SHORTEST_SAMPLES:
        raise UnscorableReferenceError(
            f"The reference sounds for only {1000 * (stop - first) / MODEL_RATE:.1f} ms of the "
            f"time that both signals cover. HAAQI needs {1000 * SHORTEST_SAMPLES // MODEL_RATE} ms."
        )
    return first, stop
