"""Ranks that only separate systems which the data can tell apart."""

import numpy as np

from clarity_kit.core.arrays import FloatArray

INTERVAL_QUANTILES = (0.025, 0.975)
NEGLIGIBLE_DIFFERENCE = 1e-4
"""Rounding alone can give two versions of one system a steady difference below this."""


def shared_ranks(means: FloatArray, draws: FloatArray) -> list[int]:
    """Rank each system as 1 plus the number that are clearly better.

    One system is clearly better than another if the 95% interval of their paired difference lies
    above `NEGLIGIBLE_DIFFERENCE`. A system never ranks ahead of one with a higher mean.

    Parameters
    ----------
    means
        Each system's score; higher is better.
    draws
        Bootstrap draws of those scores, shaped (systems, draws), on the same resamples.
    """
    means, draws = np.asarray(means), np.asarray(draws)
    least_leads = np.array(
        [np.quantile(draws - own, INTERVAL_QUANTILES[0], axis=1) for own in draws]
    )
    clearly_better = np.sum(least_leads > NEGLIGIBLE_DIFFERENCE, axis=1)
    return [1 + int(clearly_better[means >= mean].max()) for mean in means]
