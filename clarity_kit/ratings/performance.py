"""Explained variance, as R's performance package defines it (Nakagawa and others, 2017)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.native import newton


def measures(
    design: Design,
    fixed_part: FloatArray,
    random_covariances: Sequence[FloatArray],
    residual_variance: float,
    errors: FloatArray,
) -> dict[str, float]:
    """Return the ICC, both R² and the RMSE."""
    pairs = zip(design.groupings, random_covariances, strict=True)
    random = sum(np.sum(g.values @ matrix * g.values, axis=1).mean() for g, matrix in pairs)
    fixed = np.var(fixed_part, ddof=1)
    total = fixed + random + residual_variance
    return {
        "icc": float(random / (random + residual_variance)),
        "r2_marginal": float(fixed / total),
        "r2_conditional": float((fixed + random) / total),
        "rmse": float(np.sqrt(np.mean(errors**2))),
    }


def distribution_variance(design: Design, dispersion: float) -> float:
    """Return the log-normal approximation, at the mean of a model with no fixed predictors."""
    mean = expit(newton.estimate(design.without_predictors()).coefficients[0])
    return np.log1p((1 - mean) / (mean * (1 + dispersion)))
