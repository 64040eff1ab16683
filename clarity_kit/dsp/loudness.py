"""Measures of level: RMS, BS.1770 loudness and true peak."""

import math

import numpy as np
import pyloudnorm
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import i0

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError

_ABSOLUTE_GATE_LUFS = -70
_OVERSAMPLED_RATE = 176_400
_REACH = 10  # samples on each side that an interpolated point depends on
_STRIDE = 16
_STRETCHES_AT_ONCE = 1024


def rms(audio: FloatArray) -> float:
    """Return the root mean square over all samples and channels; 0 if there are none."""
    samples = np.asarray(audio, dtype=np.float64).ravel()
    return math.sqrt(np.einsum("i,i", samples, samples) / max(samples.size, 1))


def loudness_lufs(audio: FloatArray, sample_rate: int) -> float | None:
    """Return the integrated loudness of ITU-R BS.1770-4, for mono or `(channels, samples)`.

    It is `None` for audio shorter than one 0.4 s block, or wholly below the -70 LUFS gate.
    """
    meter = pyloudnorm.Meter(sample_rate)
    channels = _finite_channels(audio)
    if channels.shape[-1] < meter.block_size * sample_rate:
        return None
    loudness = float(meter.integrated_loudness(channels.T))
    return loudness if math.isfinite(loudness) else None


def momentary_powers(channel: FloatArray, sample_rate: int) -> FloatArray:
    """Return 10^(LUFS/10) for each 0.4 s block of one channel. The channels' powers add."""
    meter = pyloudnorm.Meter(sample_rate)
    shortfall = max(0, math.ceil(meter.block_size * sample_rate) - len(channel))
    meter.integrated_loudness(np.pad(channel, (0, shortfall)))
    return 10 ** (np.array(meter.blockwise_loudness) / 10)


def gated_power(powers: FloatArray) -> float:
    """Return the mean of the momentary powers that pass BS.1770's two gates, or 0."""
    audible = powers[powers >= 10 ** (_ABSOLUTE_GATE_LUFS / 10)]
    return float(audible[audible > audible.mean() / 10].mean()) if audible.size else 0.0


def true_peak(audio: FloatArray, sample_rate: int) -> float:
    """Return the largest magnitude on or between samples, as an amplitude with full scale at 1.

    As in BS.1770-4, the audio is oversampled: four times at 44.1 and 48 kHz, more at lower rates.
    """
    channels = _finite_channels(audio)
    peak = float(max(channels.max(initial=0), -channels.min(initial=0)))
    factor = math.ceil(_OVERSAMPLED_RATE / sample_rate)
    if peak == 0 or factor == 1:
        return peak
    interpolator = _interpolator(factor)
    return peak * max(1, *(_peak_between(channel, peak, interpolator) for channel in channels))


def _interpolator(factor: int) -> FloatArray:
    """Return the Kaiser-windowed sincs that take a stretch to the points between its middle."""
    points = np.arange(_STRIDE * factor)
    times = points[points % factor > 0] / factor + _REACH
    distances = np.arange(_STRIDE + 2 * _REACH)[:, None] - times
    window = i0(5 * np.sqrt(np.maximum(0, 1 - (distances / _REACH) ** 2))) / i0(5)
    return np.where(abs(distances) < _REACH, np.sinc(distances) * window, 0).astype(np.float32)


def _peak_between(signal: FloatArray, scale: float, interpolator: FloatArray) -> float:
    padded = np.zeros(len(signal) + _STRIDE + 2 * _REACH, np.float32)
    np.divide(signal, scale, out=padded[_REACH : _REACH + len(signal)], casting="same_kind")
    stretches = sliding_window_view(padded, len(interpolator))[::_STRIDE]
    parts = np.array_split(stretches, math.ceil(len(stretches) / _STRETCHES_AT_ONCE))
    between = (part.copy() @ interpolator for part in parts)
    return float(max(max(values.max(), -values.min()) for values in between))


def _finite_channels(audio: FloatArray) -> FloatArray:
    channels = np.atleast_2d(np.asarray(audio, dtype=np.float64))
    if not np.isfinite(channels).all():
        raise InputError("The audio has a NaN or infinite sample, so it has no level.")
    return channels
