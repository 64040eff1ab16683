"""Band-importance functions (BIFs): the accuracy lost when the sound loses one band."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal

from clarity_kit.core.arrays import FloatArray
from clarity_kit.esr.bands import Bands
from clarity_kit.esr.measures.responses import interval, rate

PEAKS = 5


def split_items(
    responses: NDArray[np.intp], mixtures: int, bands: Bands
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Part the responses to `Stimuli.items`: intact, and ablated as (mixtures, bands, ...)."""
    return responses[:mixtures], responses[mixtures:].reshape(-1, bands.count, *responses.shape[1:])


def accuracy_drops(
    truth: NDArray[np.intp], intact: NDArray[np.intp], ablated: NDArray[np.intp]
) -> FloatArray:
    """Return 1 where removing a band spoils a right answer and -1 where it mends a wrong one."""
    return (intact == truth).astype(np.float32)[:, None] - (ablated == truth[:, None])


def band_importance(drops: FloatArray, weights: FloatArray, bands: Bands) -> pd.DataFrame:
    """Return `centre_hz`, `importance`, `low` and `high` from drops shaped (mixtures, bands)."""
    _, low, high = interval(rate(weights @ drops, weights.sum(axis=1, keepdims=True)))
    columns = {"importance": drops.mean(axis=0, dtype=float), "low": low, "high": high}
    return pd.DataFrame({"centre_hz": bands.centres_hz, **columns}, dtype=float)


def peaks(importance: FloatArray) -> NDArray[np.intp]:
    """Return the bands of the five highest local maxima above zero, in order of frequency."""
    positive = np.maximum(importance, 0)
    maxima = signal.find_peaks(np.pad(positive, 1))[0] - 1
    return np.sort(maxima[np.argsort(-positive[maxima], kind="stable")[:PEAKS]])


def peak_share(importance: FloatArray) -> float:
    """Return the peaks' share of all positive importance, or NaN if there is none."""
    total = np.maximum(importance, 0).sum()
    return float(importance[peaks(importance)].sum() / total) if total else np.nan


def crossover_hz(importance: FloatArray, bands: Bands) -> float:
    """Return the frequency with half of the positive importance on each side, or NaN if none."""
    cumulative = np.concatenate([[0], np.cumsum(np.maximum(importance, 0))])
    if cumulative[-1] == 0:
        return np.nan
    edge = np.interp(cumulative[-1] / 2, cumulative, np.arange(len(cumulative)))
    return float(bands.hz_at(edge - 0.5))
