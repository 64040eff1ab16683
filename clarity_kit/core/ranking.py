"""Ranks that only separate systems which the data can tell apart."""

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray

INTERVAL_QUANTILES = (0.025, 0.975)
NEGLIGIBLE_DIFFERENCE = 1e-4
"""Rounding alone can give two versions of one system a steady difference below this."""


def clearly_better(draws: FloatArray) -> NDArray[np.bool_]:
    """Tell whether each row's system is clearly better than each column's.

    It is if the 95% interval of their paired difference lies above `NEGLIGIBLE_DIFFERENCE`.
    `draws` are bootstrap draws of the scores, shaped (systems, draws), on the same resamples.
    """
    least_leads = [np.quantile(own - draws, INTERVAL_QUANTILES[0], axis=1) for own in draws]
    return np.array(least_leads) > NEGLIGIBLE_DIFFERENCE


def shared_ranks(means: FloatArray, draws: FloatArray) -> list[int]:
    """Rank by mean, starting a new rank only where all above are `clearly_better` than all below.

    So two systems that cannot be told apart always share a rank. Higher means are better.
    """
    best_first = np.argsort(-np.asarray(means))
    is_better = clearly_better(np.asarray(draws)[best_first])
    ranks, rank = [0] * len(best_first), 1
    for place, system in enumerate(best_first):
        if is_better[:place, place:].all():
            rank = place + 1
        ranks[system] = rank
    return ranks
