"""Checks on the arrays that callers pass to a metric."""

import numpy as np
from numpy.typing import ArrayLike

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import SAMPLE_RATE_RANGE

_LARGEST_SAMPLE = float(np.finfo(np.float32).max)


def check_sample_rate(sample_rate: float) -> None:
    """Refuse a rate that no music has."""
    lowest, highest = SAMPLE_RATE_RANGE
    if not lowest <= sample_rate <= highest:
        raise InputError(
            f"The sample rate is {sample_rate:g}, outside {lowest} to {highest}. Give it in Hz."
        )


def checked_audio(audio: ArrayLike, name: str) -> FloatArray:
    """Return an array of finite floating-point samples, without copying."""
    samples = np.asarray(audio)
    if samples.dtype.kind != "f":
        raise InputError(
            f"The {name} has samples of type {samples.dtype}. Give floating-point samples with "
            "full scale at 1: divide 16-bit integers by 32768."
        )
    extremes = float(samples.max(initial=0)), -float(samples.min(initial=0))
    if not all(extreme <= _LARGEST_SAMPLE for extreme in extremes):
        raise InputError(
            f"The {name} has a sample that is NaN, infinite or beyond 3e38. "
            "Correct the step that made it."
        )
    return samples
