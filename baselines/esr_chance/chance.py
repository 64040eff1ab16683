"""Chance: the floor for every score, and the noise that a BIF has when no band matters."""

import zlib

import numpy as np


def predict(waveforms: list[np.ndarray], *, sample_rate: int, classes: list[str]) -> np.ndarray:
    """Pick a class by the waveform's checksum, so that order and resuming change nothing."""
    picks = [zlib.crc32(waveform.data) % len(classes) for waveform in waveforms]
    return np.eye(len(classes))[picks]
