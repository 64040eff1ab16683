"""From the caller's signals to aligned sounds at 24 kHz."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.signal import cheby2, resample_poly, sosfilt

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.dsp.loudness import rms
from clarity_kit.metrics.haaqi.alignment import BroadbandSearch
from clarity_kit.metrics.haaqi.bands import EPSILON, MODEL_RATE
from clarity_kit.metrics.haaqi.middle_ear import Sound, middle_ear
from clarity_kit.metrics.simd.filters import correlate_taps

SHORTEST_SAMPLES = 576
_MODEL_KHZ = MODEL_RATE // 1000
_LEFT_LATE_SAMPLES = 48
_SILENCE_RATIO = 0.001


class UnscorableReferenceError(InputError):
    """The reference is silent or too short, so the pair has no HAAQI."""


def _whole_khz(sample_rate: float) -> int:
    """The index rounds the rate, so that 44.1 kHz is taken for 44."""
    return round(sample_rate / 1000)


def length_at_model_rate(signal: FloatArray, sample_rate: float) -> int:
    """Return the length of what `to_model_rate` would give."""
    return math.ceil(len(signal) * _MODEL_KHZ / _whole_khz(sample_rate))


def to_model_rate(signal: FloatArray, sample_rate: float) -> FloatArray:
    """Return float64 samples at 24 kHz, with the level below 10.5 kHz kept."""
    signal, khz = np.require(signal, float, ["C", "W", "A"]), _whole_khz(sample_rate)
    if khz == _MODEL_KHZ or len(signal) == 0:
        return signal
    converted = resample_poly(signal, _MODEL_KHZ, khz)
    if khz < _MODEL_KHZ:
        before, after = rms(signal), rms(converted)
    else:
        before, after = _in_band_rms(signal, khz), _in_band_rms(converted, _MODEL_KHZ)
    return converted * (before / after) if after else converted


def _in_band_rms(signal: FloatArray, khz: int) -> float:
    offset = EPSILON**2  # keeps the filter clear of slow denormals in silence
    return rms(sosfilt(cheby2(7, 30, 21 / khz, output="sos"), signal + offset))


def prepare(
    reference: FloatArray,
    signals: Iterable[FloatArray],
    nalr_taps: FloatArray | None,
    level_db_spl: float,
) -> list[Sound]:
    """Return the reference and each signal, aligned and trimmed to where the reference sounds."""
    first, stop = _sounding_range(reference)
    search, trimmed = BroadbandSearch(reference), reference[first:stop]
    if nalr_taps is not None:
        # The index drops the filter's whole order, twice its delay. Band alignment absorbs that.
        trimmed = correlate_taps(trimmed, nalr_taps[::-1], lead=0)
    sounds = [middle_ear(trimmed, level_db_spl)]
    for signal in signals:
        start = first + search.lag(signal) - _LEFT_LATE_SAMPLES
        sounds.append(middle_ear(_excerpt(signal, start, stop - first), level_db_spl))
    return sounds


def _excerpt(signal: FloatArray, start: int, length: int) -> FloatArray:
    """Cut out a stretch that may reach beyond either end, where the signal is zero."""
    excerpt = np.zeros(length)
    present = signal[max(0, start) : max(0, start + length)]
    excerpt[max(0, -start) :][: len(present)] = present
    return excerpt


def _sounding_range(reference: FloatArray) -> tuple[int, int]:
    """Return the range from the first to the last sample within 60 dB of the peak."""
    magnitudes = abs(reference)
    sounding = magnitudes > _SILENCE_RATIO * magnitudes.max(initial=0)
    if not sounding.any():
        raise UnscorableReferenceError(
            "The reference is silent for the time that both signals cover, so there is nothing to "
            "compare with. Leave this pair out."
        )
    first, stop = int(sounding.argmax()), len(reference) - int(sounding[::-1].argmax())
    if stop - first < SHORTEST_SAMPLES:
        raise UnscorableReferenceError(
            f"The reference sounds for only {1000 * (stop - first) / MODEL_RATE:.1f} ms of the "
            f"time that both signals cover. HAAQI needs {1000 * SHORTEST_SAMPLES // MODEL_RATE} ms."
        )
    return first, stop
