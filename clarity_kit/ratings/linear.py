"""The linear mixed model that the CAD1 authors compared against, by REML as in lme4."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.contrasts import z_tests
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.estimates import ConvergenceError
from clarity_kit.ratings.native.curvature import Curvature
from clarity_kit.ratings.native.matrices import Matrices
from clarity_kit.ratings.performance import measures

_TOLERANCE = 1e-6  # On the squared distance to the maximum, in standard errors.


@dataclass(frozen=True)
class LinearFit:
    """Its `coefficients` and `performance` have the form of an ordered beta fit's."""

    coefficients: pd.DataFrame
    performance: dict[str, float]


def fit_linear(design: Design) -> LinearFit:
    """Fit a design as if the ratings were normal."""
    matrices = Matrices(design)
    criterion = _Criterion(matrices, design.response)
    try:
        factors = matrices.effects.unpack(_minimise(criterion, matrices.effects.start(0.5)))
        _, solved, whitening = criterion.profile(factors)
    except np.linalg.LinAlgError:
        raise ConvergenceError("the linear model fits the ratings exactly") from None
    residual = whitening[:, -1] / whitening[-1, -1]  # y - Xβ, in terms of the columns of [X y].
    variance = 1 / (whitening[-1, -1] ** 2 * criterion.freedom)
    spherical, fixed = solved @ residual, matrices.fixed_part(-residual[:-1])
    relative, _ = matrices.effects.in_original_units(factors, spherical)
    errors = design.response - fixed - matrices.random_part(factors, spherical)
    performance = measures(design, fixed, [variance * each for each in relative], variance, errors)
    deviations = np.linalg.norm(matrices.to_coefficients @ whitening[:-1, :-1], axis=1)
    table = z_tests(matrices.to_coefficients @ -residual[:-1], np.sqrt(variance) * deviations)
    return LinearFit(table.set_axis(design.fixed.terms[design.fixed.kept]), performance)


class _Criterion:
    """The REML deviance in the relative covariance factors, with all else profiled out."""

    def __init__(self, matrices: Matrices, response: FloatArray) -> None:
        self._effects, self._weights = matrices.effects, np.ones(len(response))
        count, width = len(response), matrices.cells.shape[1]
        self.freedom = count - width
        mixed = matrices.fixed_sums(response)[:, None]
        self._products = np.block([[count * np.eye(width), mixed], [mixed.T, response @ response]])
        self._sums = np.column_stack(
            [matrices.crossed(self._weights), self._effects.transposed @ response]
        )
        self._overlaps = self._effects.transposed @ self._effects.matrix

    def profile(self, factors: list[FloatArray]) -> tuple[Curvature, FloatArray, FloatArray]:
        """Return H, H⁻¹ΛᵀZᵀ[X y], and the inverse Cholesky factor of [X y]ᵀV⁻¹[X y]."""
        curvature = Curvature(self._effects, factors, self._weights)
        sums = self._effects.scale([factor.T for factor in factors], self._sums)
        solved = curvature.solve(sums)
        triangle = np.linalg.cholesky(self._products - sums.T @ solved, upper=True)
        return curvature, solved, np.linalg.inv(triangle)

    def __call__(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return half the deviance, less a constant, and its gradient."""
        effects = self._effects
        factors = effects.unpack(parameters)
        curvature, solved, whitening = self.profile(factors)
        counts = np.append(np.ones(len(whitening) - 1), self.freedom)
        value = curvature.log_determinant / 2 - counts @ np.log(np.diag(whitening))
        left = self._sums - self._overlaps @ effects.scale(factors, solved)
        in_columns = effects.outer_gradient(left, solved @ (whitening * counts @ whitening.T))
        return value, curvature.parameter_gradient() - in_columns


def _minimise(criterion: _Criterion, start: FloatArray) -> FloatArray:
    if not start.size:
        return start
    result = minimize(criterion, start, jac=True, method="BFGS")
    if not result.jac @ result.hess_inv @ result.jac < _TOLERANCE:
        raise ConvergenceError("the linear model's variances were still moving")
    return result.x
