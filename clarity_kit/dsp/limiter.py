"""A look-ahead peak limiter, which turns the level down smoothly and so never clips."""

import math

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d, uniform_filter1d

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.dsp.blocks import in_blocks

_RELEASE_STEP_NEPERS = math.log(10) / 2  # 10 dB
_INTERPOLATION_TAPS = 20
_MOST_OVERSHOOT = 4  # No point between samples is this many times the largest sample.
_SHORTEST_BLOCK = 1 << 15


def limit(
    audio: FloatArray,
    *,
    sample_rate: int,
    ceiling: float,
    lookahead_ms: float = 5.0,
    release_ms: float = 50.0,
    linked: bool = True,
    true_peak: bool = False,
) -> FloatArray:
    """Keep every sample within `ceiling` by a smooth gain that is never above 1.

    There is no delay, and audio that is already within the ceiling comes back unchanged.

    Parameters
    ----------
    audio
        Mono or `(..., channels, samples)`.
    ceiling
        The largest magnitude allowed, with full scale at 1.
    lookahead_ms
        How long before a peak the gain starts to fall. It takes at least as long to rise again.
    release_ms
        The shortest time in which the gain recovers by 10 dB. At 0 it rises as it fell.
    linked
        Give all channels one gain, which keeps the stereo image still. Otherwise each has its own.
    true_peak
        Also watch the waveform between samples, at four times the rate. Without this, playback
        or resampling can raise the peaks past the ceiling again by 2 dB or more.

    Returns
    -------
    FloatArray
        The limited audio, in the same shape.
    """
    _check_settings(ceiling, lookahead_ms, release_ms)
    peak = max(float(audio.max(initial=0)), -float(audio.min(initial=0)))
    if not math.isfinite(peak):
        raise InputError("The audio has a NaN or infinite sample, so it cannot be limited.")
    lookahead, release = (ms * sample_rate / 1000 for ms in (lookahead_ms, release_ms))

    def limited(block: FloatArray) -> FloatArray:
        magnitude = _true_magnitude(block) if true_peak else np.abs(block)
        if magnitude.max(initial=0) <= ceiling:
            return block
        if linked and block.ndim > 1:
            magnitude = magnitude.max(axis=-2, keepdims=True)
        excess = np.log(np.maximum(magnitude, ceiling, dtype=np.float64) / ceiling)
        reduction = _smoothed(_released(excess, release), lookahead)
        gain = np.exp(-reduction, dtype=np.result_type(block, np.float32))
        return np.clip(block * gain, -ceiling, ceiling)  # Only rounding error is left to remove.

    most_releases = math.log(max(_MOST_OVERSHOOT * peak / ceiling, 1)) / _RELEASE_STEP_NEPERS
    margin = math.ceil(lookahead + most_releases * release) + _INTERPOLATION_TAPS
    return in_blocks(limited, audio, block=max(_SHORTEST_BLOCK, 8 * margin), margin=margin)


def _check_settings(ceiling: float, lookahead_ms: float, release_ms: float) -> None:
    if not 0 < ceiling < math.inf:
        raise InputError(f"The limiter's ceiling is an amplitude above 0, not {ceiling}.")
    for name, value in (("lookahead_ms", lookahead_ms), ("release_ms", release_ms)):
        if not 0 <= value < math.inf:
            raise InputError(f"The limiter's {name} must be 0 or more, not {value}.")


def _true_magnitude(audio: FloatArray) -> FloatArray:
    """Return the largest magnitude at each sample and at the three quarter points before it."""
    magnitude = np.abs(audio)
    for fraction in (0.25, 0.5, 0.75):
        distance = np.arange(_INTERPOLATION_TAPS) - _INTERPOLATION_TAPS // 2 + fraction
        taps = np.sinc(distance) * np.cos(np.pi * distance / _INTERPOLATION_TAPS) ** 2
        np.maximum(magnitude, np.abs(correlate1d(audio, taps, mode="constant")), out=magnitude)
    return magnitude


def _released(reduction: FloatArray, release_samples: float) -> FloatArray:
    """Let the reduction fall no faster than a fixed slope: a running maximum on a tilted axis."""
    if release_samples < 1:
        return reduction
    tilt = np.arange(reduction.shape[-1]) * (_RELEASE_STEP_NEPERS / release_samples)
    return np.maximum.accumulate(reduction + tilt, axis=-1) - tilt


def _smoothed(reduction: FloatArray, lookahead_samples: float) -> FloatArray:
    """Hold each peak, then average over a triangle no wider than the hold, so that none is lost."""
    quarter = int(min(lookahead_samples / 4, reduction.shape[-1]))
    smooth = maximum_filter1d(reduction, 4 * quarter + 1)
    for _ in range(2):
        smooth = uniform_filter1d(smooth, 2 * quarter + 1, mode="nearest")
    return np.maximum(smooth, reduction, out=smooth)
