"""Measures of level: RMS, BS.1770 loudness and true peak."""

import math

import numpy as np
import pyloudnorm
from scipy.signal import resample_poly

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError

_OVERSAMPLED_RATE = 176_400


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


def true_peak(audio: FloatArray, sample_rate: int) -> float:
    """Return the largest magnitude on or between samples, as an amplitude with full scale at 1.

    As in BS.1770-4, the audio is oversampled: four times at 44.1 and 48 kHz, more at lower rates.
    """
    channels = _finite_channels(audio)
    factor = math.ceil(_OVERSAMPLED_RATE / sample_rate)
    between = resample_poly(channels, factor, 1, axis=-1)
    return float(max(np.abs(channels).max(initial=0), np.abs(between).max(initial=0)))


def _finite_channels(audio: FloatArray) -> FloatArray:
    channels = np.atleast_2d(np.asarray(audio, dtype=np.float64))
    if not np.isfinite(channels).all():
        raise InputError("The audio has a NaN or infinite sample, so it has no level.")
    return channels
