"""Simulated quantile residuals and their tests, as in R's DHARMa package."""

from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.seeds import seed_for

if TYPE_CHECKING:
    from clarity_kit.ratings.model import OrderedBetaFit


@dataclass(frozen=True)
class ResidualCheck:
    """How the ratings compare with ratings simulated from the fit."""

    residuals: FloatArray = field(repr=False)
    """Each rating's quantile among its simulations. Uniform on 0 to 1 if the model is right."""
    tests: pd.DataFrame
    """`statistic` and `p` for `uniformity` (Kolmogorov-Smirnov distance), `dispersion` (observed
    over simulated variance) and `outliers` (share of residuals beyond every simulation)."""


def check_residuals(fit: "OrderedBetaFit", count: int, seed: int) -> ResidualCheck:
    """See `OrderedBetaFit.check_residuals`."""
    if count < 2:
        raise InputError(f"{count} simulations are too few to check residuals. Ask for 1000.")
    observed = fit.design.response
    predicted = expit(fit.linear_predictor(random_effects=False))
    below, tied, variances = np.zeros(fit.n_obs), np.zeros(fit.n_obs), []
    for simulated in islice(fit.simulations(seed), count):
        below += simulated < observed
        tied += simulated == observed
        variances.append(np.var(simulated - predicted))
    jitter = np.random.default_rng(seed_for("ties", seed)).random(fit.n_obs)
    residuals = (below + jitter * tied) / count
    tests = {
        "uniformity": tuple(scipy.stats.kstest(residuals, "uniform")),
        "dispersion": _dispersion_test(float(np.var(observed - predicted)), np.array(variances)),
        "outliers": _outlier_test(residuals, count),
    }
    table = pd.DataFrame.from_dict(tests, orient="index", columns=["statistic", "p"])
    return ResidualCheck(residuals, table.rename_axis("test"))


def _dispersion_test(observed: float, simulated: FloatArray) -> tuple[float, float]:
    smaller_tail = min(np.mean(simulated >= observed), np.mean(simulated <= observed))
    return observed / simulated.mean(), min(2 * float(smaller_tail), 1)


def _outlier_test(residuals: FloatArray, count: int) -> tuple[float, float]:
    margin = 1 / (count + 1)
    outliers = int(np.sum((residuals < margin) | (residuals > 1 - margin)))
    test = scipy.stats.binomtest(outliers, len(residuals), 2 * margin)
    return test.statistic, test.pvalue
