"""A bootstrap over both songs and listeners, for the mean of a songs × listeners table.

Songs and listeners are resampled separately, and the two errors of the mean are added. A plain
bootstrap is too narrow with few songs, so each error is stretched as Student's t is: n − 1 of the n
are drawn, and the error is divided by a draw of the variance's own uncertainty.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.ranking import INTERVAL_QUANTILES
from clarity_kit.core.seeds import seed_for

DRAWS = 4000


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval. NaN stands for what cannot be known."""

    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan


def mean_draws(table: FloatArray) -> FloatArray:
    """Return bootstrap draws of the mean. Tables of one shape get the same resamples."""
    songs, listeners = table.shape
    mean = table.mean()
    song_errors = _weights(songs, "songs") @ (table.mean(axis=1) - mean)
    listener_errors = _weights(listeners, "listeners") @ (table.mean(axis=0) - mean)
    return mean + song_errors + listener_errors


def estimate_mean(table: FloatArray, *, bounds: tuple[float, float]) -> Estimate:
    """Return the mean, with an interval unless cells are missing from some song that has others."""
    table = without_unscored_songs(table)
    if table.size == 0:
        return Estimate()
    if table.size == 1 or np.isnan(table).any():
        return Estimate(float(np.nanmean(table)))
    low, high = np.clip(np.quantile(mean_draws(table), INTERVAL_QUANTILES), *bounds)
    return Estimate(float(table.mean()), float(low), float(high))


def without_unscored_songs(table: FloatArray) -> FloatArray:
    """Drop the songs with no score at all, as when a reference is silent."""
    return table[~np.isnan(table).all(axis=1)]


@lru_cache(maxsize=8)
def _weights(count: int, factor: str) -> FloatArray:
    """Return each draw's weight on each song, or on each listener."""
    if count == 1:
        return np.zeros((DRAWS, 1))
    random = np.random.default_rng(seed_for(factor, count))
    drawn = random.multinomial(count - 1, np.full(count, 1 / count), size=DRAWS) / (count - 1)
    stretch = np.sqrt((count - 1) / random.chisquare(count - 1, size=(DRAWS, 1)))
    return drawn * stretch
