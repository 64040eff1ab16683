"""Sample-rate conversion as the Cadenza challenges do it: libsoxr at its HQ setting."""

import numpy as np
import soxr

from clarity_kit.core.arrays import FloatArray


def resample(audio: FloatArray, *, from_rate: int, to_rate: int) -> FloatArray:
    """Resample along the last axis. The length is scaled by the ratio and rounded to nearest."""
    if from_rate == to_rate:
        return audio
    channels = np.ascontiguousarray(audio.reshape(-1, audio.shape[-1]))
    converted = soxr.resample(channels.T, from_rate, to_rate, quality="HQ").T
    return np.ascontiguousarray(converted).reshape(*audio.shape[:-1], -1)
