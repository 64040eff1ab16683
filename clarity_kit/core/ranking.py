"""Ranks that only separate systems which the data can tell apart."""

import numpy as np

from clarity_kit.core.arrays import FloatArray

INTERVAL_QUANTILES = (0.025, 0.975)
NEGLIGIBLE_DIFFERENCE = 1e-4
"""Rounding alone can give two versions of one system a steady difference below this."""


def shared_ranks(means: FloatArray, draws: FloatArray) -> list[int]:
    """Rank by mean, starting a new rank only where all above are clearly better than all below.

    One system is clearly better than another if the 95% interval of their paired difference lies
    above `NEGLIGIBLE_DIFFERENCE`. So two that cannot be told apart always share a rank.

    Parameters
    ----------
    means
        Each system's score; higher is better.
    draws
        Bootstrap draws of those scores, shaped (systems, draws), on the same resamples.
    """
    best_first = np.argsort(-np.asarray(means))
    draws = np.asarray(draws)[best_first]
    least_leads = np.array(
        [np.quantile(own - draws, INTERVAL_QUANTILES[0], axis=1) for own in draws]
    )
    ranks, rank = [0] * len(draws), 1
    for place, system in enumerate(best_first):
        if (least_leads[:place, place:] > NEGLIGIBLE_DIFFERENCE).all():
            rank = place + 1
        ranks[system] = rank
    return ranks
