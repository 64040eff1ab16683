"""Rendering a sound and a sentence as one 16-bit mixture."""

import numba
import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import FULL_SCALE
from clarity_kit.dsp.loudness import rms
from clarity_kit.esr.clips import SAMPLE_RATE, Clip

MIXTURE_RMS_DB_FS = -30.0
MAX_PEAK = 0.9
TMR_LIMIT_DB = 120


def render_mixture(
    sound: Clip, sentence: Clip, *, tmr_db: float, offset_s: float = 0.0
) -> FloatArray:
    """Return a mixture as a listener or a model gets it: mono float32 on the 16-bit grid.

    The sound starts `offset_s` after its onset, and is cut or looped to the sentence's length.
    The mixture's RMS is `MIXTURE_RMS_DB_FS`, or lower if a peak would pass `MAX_PEAK`.

    Parameters
    ----------
    tmr_db
        The target-to-masker ratio: the sound's RMS over the sentence's, in dB.
    """
    gains = mixing_gains(sound, sentence, tmr_db=tmr_db, offset_s=offset_s)
    return mix(excerpt(sound.samples, offset_s, sentence.length), sentence.samples, *gains)


def mixing_gains(
    sound: Clip, sentence: Clip, *, tmr_db: float, offset_s: float = 0.0
) -> tuple[float, float]:
    """Return the gains of the sound and of the sentence in their mixture."""
    if not abs(tmr_db) <= TMR_LIMIT_DB:
        raise InputError(f"A TMR of {tmr_db} dB is not within ±{TMR_LIMIT_DB} dB. Correct it.")
    target, masker = excerpt(sound.samples, offset_s, sentence.length), sentence.samples
    if (target_rms := rms(target)) == 0:
        raise InputError(f"{sound.path} is silent from {offset_s} s on. Choose another offset.")
    ratio = 10 ** (tmr_db / 20) * rms(masker) / target_rms
    gain = presentation_gain(np.float32(ratio) * target + masker)
    return ratio * gain, gain


def presentation_gain(samples: FloatArray) -> float:
    """Return the gain that gives an RMS of `MIXTURE_RMS_DB_FS`, or less to keep to `MAX_PEAK`."""
    peak = float(np.abs(samples).max())
    return min(10 ** (MIXTURE_RMS_DB_FS / 20) / rms(samples), MAX_PEAK / peak)


def excerpt(samples: FloatArray, offset_s: float, length: int) -> FloatArray:
    """Return `length` samples from an offset, going round to the start as often as needed."""
    start = round(offset_s * SAMPLE_RATE) % len(samples)
    if start + length <= len(samples):
        return samples[start : start + length]
    return np.resize(np.roll(samples, -start), length)


@numba.njit(cache=True)
def mix(
    target: FloatArray, masker: FloatArray, target_gain: float, masker_gain: float
) -> FloatArray:
    """Add two float32 signals of one length, and round the sum to 16 bits."""
    scale = np.float32(FULL_SCALE)
    target_scale, masker_scale = np.float32(target_gain) * scale, np.float32(masker_gain) * scale
    mixture = np.empty(min(len(target), len(masker)), np.float32)
    for index in range(len(mixture)):
        steps = np.rint(target[index] * target_scale + masker[index] * masker_scale)
        # Adding zero turns -0 into 0, so that a file of the mixture reads back bit for bit.
        mixture[index] = min(max(steps, -scale), scale - np.float32(1)) / scale + np.float32(0)
    return mixture
