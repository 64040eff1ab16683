"""The NAL-R prescription (Byrne and Dillon, 1986), and the filter that Cadenza builds from it."""

from collections.abc import Sequence

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Audiogram

FREQUENCIES_HZ = (250, 500, 1000, 2000, 4000, 6000)
CORRECTIONS_DB = (-17.0, -8.0, 1.0, -1.0, -2.0, -2.0)
_SHORTEST_GRID = 512


def nalr_gains_db(
    audiogram: Audiogram, corrections_db: Sequence[float] = CORRECTIONS_DB
) -> FloatArray:
    """Return the prescribed gain at each of `FREQUENCIES_HZ`: max(0, X + 0.31 H + k)."""
    if len(corrections_db) != len(FREQUENCIES_HZ):
        raise InputError(f"NAL-R needs one correction for each of {FREQUENCIES_HZ} Hz.")
    thresholds = audiogram.levels_at(FREQUENCIES_HZ)
    if thresholds.max() <= 0:
        return np.zeros(len(FREQUENCIES_HZ))
    speech_loss = thresholds[1:4].sum()
    overall = 0.05 * speech_loss if speech_loss <= 180 else 9 + 0.116 * (speech_loss - 180)
    return np.maximum(0, overall + 0.31 * thresholds + np.asarray(corrections_db))


def nalr_filter(
    audiogram: Audiogram,
    *,
    sample_rate: int,
    order: int,
    corrections_db: Sequence[float] = CORRECTIONS_DB,
) -> FloatArray:
    """Return `order + 1` linear-phase taps for NAL-R, with a delay of `order / 2` samples.

    The taps are those of the Cadenza challenges. At their orders (220 at 44.1 kHz, 140 at 24 kHz)
    the filter is too short to meet the prescription at 250 and 500 Hz.
    """
    if order < 2 or order % 2:
        raise InputError(f"The NAL-R filter's order must be even and positive, not {order}.")
    frequencies_hz = np.linspace(0, sample_rate / 2, order + 1)
    gains_db = np.interp(frequencies_hz, FREQUENCIES_HZ, nalr_gains_db(audiogram, corrections_db))
    response = _ramped_grid(10 ** (gains_db / 20))
    zero_phase = np.fft.irfft(response)
    return np.roll(zero_phase, order // 2)[: order + 1] * np.hamming(order + 1)


def _ramped_grid(amplitudes: FloatArray) -> FloatArray:
    """Spread amplitudes over an FFT grid in ramps that each include both of their ends.

    Plain interpolation, as in `scipy.signal.firwin2`, is over 1 dB away at 250 to 500 Hz.
    """
    order = len(amplitudes) - 1
    points = max(_SHORTEST_GRID, 1 << (2 * order - 1).bit_length()) + 1
    edges = points * np.arange(order + 1) // order
    lengths = np.diff(edges)
    ramp = np.repeat(np.arange(order), lengths)
    progress = (np.arange(points) - edges[ramp]) / (lengths[ramp] - 1)
    return amplitudes[ramp] + np.diff(amplitudes)[ramp] * progress
