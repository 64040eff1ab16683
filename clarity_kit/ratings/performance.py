"""Explained variance, as R's performance package defines it (Nakagawa and others, 2017)."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from clarity_kit.ratings.native import newton

if TYPE_CHECKING:
    from clarity_kit.ratings.model import OrderedBetaFit


def performance(fit: "OrderedBetaFit") -> dict[str, float]:
    """Return the ICC, both R² and the RMSE."""
    fixed = np.var(fit.linear_predictor(random_effects=False), ddof=1)
    random = sum(np.sum(g.values @ matrix * g.values, axis=1).mean() for g, matrix in fit.groupings)
    errors = fit.design.response - expit(fit.linear_predictor())
    shares = variance_shares(float(fixed), random, _distribution_variance(fit))
    return shares | {"rmse": float(np.sqrt(np.mean(errors**2)))}


def variance_shares(fixed: float, random: float, residual: float) -> dict[str, float]:
    """Return the ICC, and the marginal and conditional R², of three variances."""
    total = fixed + random + residual
    return {
        "icc": float(random / (random + residual)),
        "r2_marginal": float(fixed / total),
        "r2_conditional": float((fixed + random) / total),
    }


def _distribution_variance(fit: "OrderedBetaFit") -> float:
    """The log-normal approximation, at the mean of a model with no fixed predictors."""
    mean = expit(newton.estimate(fit.design.without_predictors()).coefficients[0])
    return np.log1p((1 - mean) / (mean * (1 + fit.distribution.dispersion)))
