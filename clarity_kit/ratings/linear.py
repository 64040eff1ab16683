"""The linear mixed model that the CAD1 authors compared against, by REML in statsmodels."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr
from statsmodels.regression.mixed_linear_model import MixedLM, VCSpec

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.ratings.coding import INTERCEPT
from clarity_kit.ratings.contrasts import z_tests
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.estimates import ConvergenceError
from clarity_kit.ratings.performance import variance_shares

MAX_DESIGN_ENTRIES = 20_000_000


@dataclass(frozen=True)
class LinearFit:
    """Its `coefficients` and `performance` have the form of an ordered beta fit's."""

    coefficients: pd.DataFrame
    performance: dict[str, float]


def fit_linear(design: Design) -> LinearFit:
    """Fit a design with crossed random intercepts as if the ratings were normal."""
    indicators = _indicators(design)
    matrix = design.fixed.cells[:, design.fixed.kept][design.fixed.cell_of_row]
    result = _reml(design.response, matrix, indicators)
    fixed = matrix @ result.fe_params
    relative = np.sqrt(result.vcomp / result.scale)
    effects = sparse.hstack(
        [part * scale for part, scale in zip(indicators, relative, strict=True)]
    )
    modes = lsqr(effects, design.response - fixed, damp=1, atol=1e-10, btol=1e-10)[0]
    rmse = np.sqrt(np.mean((design.response - fixed - effects @ modes) ** 2))
    shares = variance_shares(np.var(fixed, ddof=1), result.vcomp.sum(), result.scale)
    # Given the variances, as in lme4. statsmodels' own errors fail when one of those is zero.
    cross = effects.T @ matrix
    curvature = (effects.T @ effects).toarray() + np.eye(effects.shape[1])
    information = (matrix.T @ matrix - cross.T @ np.linalg.solve(curvature, cross)) / result.scale
    table = z_tests(result.fe_params, np.sqrt(np.diag(np.linalg.inv(information))))
    terms = pd.Index(list(design.fixed.coding.columns), name="term")
    return LinearFit(table.set_axis(terms[design.fixed.kept]), shares | {"rmse": float(rmse)})


def _indicators(design: Design) -> list[sparse.csr_matrix]:
    groupings = design.groupings
    if not groupings or any(grouping.effects != [INTERCEPT] for grouping in groupings):
        raise InputError("The linear model needs random intercepts, and no random slopes.")
    if len(design.response) * sum(len(g.levels) for g in groupings) > MAX_DESIGN_ENTRIES:
        raise InputError(
            "The panel is too large for statsmodels: ratings times listeners and songs is over "
            f"{MAX_DESIGN_ENTRIES:,}. Fit the linear model with lme4."
        )
    ones, rows = np.ones(len(design.response)), np.arange(len(design.response) + 1)
    return [sparse.csr_matrix((ones, grouping.level_of_row, rows)) for grouping in groupings]


def _reml(
    response: FloatArray, matrix: FloatArray, indicators: list[sparse.csr_matrix]
) -> "MixedLM":
    """statsmodels crosses factors as variance components within one group of all the rows."""
    names = [str(number) for number in range(len(indicators))]
    levels = [[list(range(part.shape[1]))] for part in indicators]
    components = VCSpec(names, levels, [[part] for part in indicators])
    no_slopes = np.empty((len(response), 0))
    model = MixedLM(response, matrix, np.zeros(len(response)), no_slopes, components)
    with warnings.catch_warnings():
        # It warns of any variance under 0.01, which is usual for ratings on 0 to 1.
        warnings.simplefilter("ignore")
        try:
            # Its gradient costs as much as dozens of values, and there are only a few variances.
            result = model.fit(method="nm", maxiter=1000, start_params=np.full(len(names), 0.2))
        except np.linalg.LinAlgError as error:
            raise ConvergenceError(f"statsmodels reports {str(error)!r}") from error
    if not result.converged:
        raise ConvergenceError("statsmodels found no maximum")
    return result
