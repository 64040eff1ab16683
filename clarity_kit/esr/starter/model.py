"""A sound recognition entry. Replace the body of `predict` with your model."""

import numpy as np


def predict(
    waveforms: list[np.ndarray], *, sample_rate: int, classes: list[str], highest_hz: float
) -> np.ndarray:
    """Return probabilities shaped (waveforms, classes).

    Each waveform is one sound mixed with one sentence: mono float32, of its own length. This is
    called once for each batch, so load any weights in a function under `functools.cache`.
    """
    probabilities = np.zeros((len(waveforms), len(classes)))
    for row, waveform in enumerate(waveforms):
        part = waveform[:16384]
        power = np.abs(np.fft.rfft(part)) ** 2 + 1e-12
        centre_hz = np.average(np.fft.rfftfreq(len(part), 1 / sample_rate), weights=power)
        column = min(int(centre_hz / highest_hz * len(classes)), len(classes) - 1)
        probabilities[row, column] = 1
    return probabilities
