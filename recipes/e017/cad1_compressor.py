"""The CAD1 compressor, kept for E017 alone.

Its target is a level used directly as a gain. So the gain drops by 9 dB at the threshold and then
rises with the level. For a conventional compressor, use the library's `compressor` step.
"""

import itertools

import numpy as np
from pydantic import PositiveFloat
from scipy.signal import lfilter

from clarity_kit.core.arrays import FloatArray


def cad1_compressor(
    audio: FloatArray,
    *,
    sample_rate: int,
    threshold: PositiveFloat = 0.35,
    attenuation: float = 0.1,
    attack_ms: PositiveFloat = 50,
    release_ms: PositiveFloat = 1000,
    window_ms: PositiveFloat = 64,
) -> FloatArray:
    """Compress each channel on its own. The threshold is an RMS amplitude."""
    window = max(1, int(window_ms / 1000 * sample_rate))
    attack, release = (min(1, 1000 / (ms * sample_rate)) for ms in (attack_ms, release_ms))
    compressed = np.empty_like(audio)
    for channel, output in zip(audio, compressed, strict=True):
        level = _running_rms(channel, window)
        is_loud = level > threshold
        target = np.where(is_loud, attenuation * level + (1 - attenuation) * threshold, 1)
        output[:] = channel * _followed(target, is_loud, attack, release)
    return compressed


def _running_rms(channel: FloatArray, window: int) -> FloatArray:
    energy = np.cumsum(np.square(np.pad(channel, (window, 0)), dtype=np.float64))
    return np.sqrt((energy[window:] - energy[:-window]) / window + 1e-8)


def _followed(target: FloatArray, is_loud: np.ndarray, attack: float, release: float) -> FloatArray:
    """Move a gain from 1 toward its target. Within each loud or quiet run, that is one filter."""
    gain, last = np.empty_like(target), 1.0
    changes = np.flatnonzero(np.diff(is_loud)) + 1
    for start, stop in itertools.pairwise([0, *changes, len(target)]):
        share = attack if is_loud[start] else release
        run, _ = lfilter([share], [1, share - 1], target[start:stop], zi=[(1 - share) * last])
        gain[start:stop], last = run, run[-1]
    return gain
