"""A template matcher: it correlates a mixture's whitened spectra with each known recording's.

It nearly solves a closed set and fails on any other recording, which is why tasks rank on
recordings that entrants have not had.
"""

from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from clarity_kit.data.files import as_paths
from clarity_kit.esr.clips import loose_name, read_sounds
from clarity_kit.esr.mixing import excerpt
from clarity_kit.esr.spectrogram import FRAME, HOP, spectra

FRAMES = 240
BINS = 220


def predict(
    waveforms: list[np.ndarray], *, sample_rate: int, classes: list[str], sounds: str | list[str]
) -> np.ndarray:
    """Give all the probability to the class of the best-matching recording."""
    columns, templates, powers = _templates(tuple(as_paths(sounds)), tuple(classes))
    whitened = np.zeros((len(waveforms), FRAMES, BINS), np.complex64)
    weights = np.zeros(whitened.shape, np.float32)
    for row, waveform in enumerate(waveforms):
        cells = spectra(waveform)[:FRAMES, :BINS]
        weights[row, : len(cells)] = weight = 1 / _local_power(cells)
        whitened[row, : len(cells)] = cells * weight
    matches = _flat(whitened).view(np.float32) @ templates.T
    scores = matches / np.sqrt(_flat(weights) @ powers.T)
    return np.eye(len(classes))[columns[scores.argmax(axis=1)]]


@cache
def _templates(folders: tuple, classes: tuple[str, ...]) -> tuple[np.ndarray, ...]:
    """Return each recording's class, its spectra as real numbers, and their power."""
    column_of = {loose_name(label): column for column, label in enumerate(classes)}
    known = [clip for clip in read_sounds(folders).values() if loose_name(clip.label) in column_of]
    if not known:
        raise ValueError("none of the known recordings is of a class of the task")
    length = FRAME + (FRAMES - 1) * HOP
    cells = _flat(np.array([spectra(excerpt(clip.samples, 0, length))[:, :BINS] for clip in known]))
    columns = np.array([column_of[loose_name(clip.label)] for clip in known])
    return columns, cells.view(np.float32), np.abs(cells) ** 2


def _local_power(cells: np.ndarray) -> np.ndarray:
    """Average each cell's power with its neighbours' in frequency."""
    return uniform_filter1d(np.abs(cells) ** 2, 7) + np.float32(1e-8)


def _flat(cells: np.ndarray) -> np.ndarray:
    return cells.reshape(len(cells), -1)
