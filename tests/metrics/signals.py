"""Synthetic signals and ears that the metric tests share."""

import numpy as np

from clarity_kit import Audiogram

FREQUENCIES = [250, 500, 1000, 2000, 4000, 6000]
NORMAL = Audiogram(FREQUENCIES, [0] * 6)
SLOPING = Audiogram(FREQUENCIES, [20, 20, 25, 35, 45, 50])
SEVERE = Audiogram(FREQUENCIES, [65, 70, 75, 80, 90, 95])


def chord(times):
    """Twelve modulated tones under a slow swell."""
    i = np.arange(1, 13)[:, None]
    modulation = 1 + 0.8 * np.sin(2 * np.pi * (3 + 7.3 * i) * times + i)
    tones = modulation * np.sin(2 * np.pi * 110 * i**1.7 * times) / i
    return np.sin(np.pi * times / 2) ** 2 * tones.sum(axis=0)


def check_pair(sample_rate=24000, gain=4):
    """Two seconds of the chord, and a late, clipped and amplified copy."""
    times = np.arange(2 * sample_rate) / sample_rate
    return chord(times), gain * np.clip(chord(times - 0.005), -1, 1)


def noise(samples, seed=0):
    return np.random.default_rng(seed).normal(size=samples)
