"""Minus the Laplace log-likelihood, with its exact gradient and its Hessian.

The parameters are the coefficients, the three of the family, then those of the random effects.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.native.curvature import Curvature
from clarity_kit.ratings.native.density import Density, RowDerivatives
from clarity_kit.ratings.native.matrices import Matrices

_DIFFERENCE_STEP = 1e-6
_MODE_TOLERANCE = 1e-9
_MAX_MODE_STEPS = 50


class Problem(Matrices):
    """A design's matrices and ratings, with one row for ratings that share a predictor."""

    def __init__(self, design: Design) -> None:
        self.row_of_rating, examples = design.pooled_rows()
        super().__init__(design, examples)
        self.density = Density(design.response, self.row_of_rating)
        width = self.cells.shape[1]
        self.fixed, self.family = slice(width), slice(width, width + 3)
        self.random = slice(width + 3, None)

    def predictor(self, parameters: FloatArray, spherical: FloatArray) -> FloatArray:
        """Return η = Xβ + ZΛu."""
        factors = self.effects.unpack(parameters[self.random])
        return self.fixed_part(parameters[self.fixed]) + self.random_part(factors, spherical)

    def point(self, parameters: FloatArray, spherical: FloatArray) -> "Point":
        """Evaluate every row at the given parameters and random effects."""
        predictor = self.predictor(parameters, spherical)
        rows = self.density(predictor, parameters[self.family])
        return Point(self, parameters, spherical, predictor, rows)

    def at_mode(self, parameters: FloatArray, guess: FloatArray) -> "Point | None":
        """Find the most likely random effects by Newton's method, or None if that fails."""
        point = self.point(parameters, guess)
        for _ in range(_MAX_MODE_STEPS):
            if not np.isfinite(point.penalised) or not np.isfinite(point.rows.table[0]).all():
                return None
            step, is_concave = point.step_to_mode()
            if np.abs(step).max(initial=0) < _MODE_TOLERANCE:
                return point if is_concave else None
            ceiling = point.penalised + point.rounding
            while (
                not (trial := self.point(parameters, point.spherical + step)).penalised <= ceiling
            ):
                step = step / 2
            point = trial
        return None


@dataclass(frozen=True)
class Point:
    """The model at one value of the parameters and of the spherical random effects, u.

    The value and its derivatives hold only where u is the mode.
    """

    problem: Problem
    parameters: FloatArray
    spherical: FloatArray
    predictor: FloatArray
    rows: RowDerivatives

    @cached_property
    def factors(self) -> list[FloatArray]:
        """The factor of each grouping's covariance."""
        return self.problem.effects.unpack(self.parameters[self.problem.random])

    @cached_property
    def curvature(self) -> Curvature:
        """H, from the observed weights."""
        return Curvature(self.problem.effects, self.factors, self.rows.weights)

    @property
    def penalised(self) -> float:
        """Minus the log of the joint density of the ratings and u."""
        return float(self.spherical @ self.spherical / 2 - self.rows.log_likelihood)

    @property
    def value(self) -> float:
        """Minus the Laplace log-likelihood."""
        return self.penalised + self.curvature.log_determinant / 2

    @property
    def rounding(self) -> float:
        """A difference in value that is too small to trust."""
        return 1e-11 * len(self.problem.row_of_rating)

    def step_to_mode(self) -> tuple[FloatArray, bool]:
        """Return a step in u, and whether it is Newton's, as it is where H is positive definite."""
        ascent = self._to_spherical(self.rows.score) - self.spherical
        try:
            return self.curvature.solve(ascent), True
        except np.linalg.LinAlgError:
            weights = np.abs(self.rows.weights)
            return Curvature(self.problem.effects, self.factors, weights).solve(ascent), False

    @cached_property
    def gradient(self) -> FloatArray:
        """The gradient of `value`, including the change in log|H| as the mode moves."""
        problem, effects, table = self.problem, self.problem.effects, self.rows.table
        half_leverages = self.curvature.leverages() / 2
        determinant_slope = -half_leverages * table[0, 2]
        adjoint = self.curvature.solve(self._to_spherical(determinant_slope))
        row_adjoint = problem.random_part(self.factors, adjoint)
        in_predictor = determinant_slope + row_adjoint * table[0, 1] - table[0, 0]
        family = table[1:, 1] @ row_adjoint - table[1:, 2] @ half_leverages - table[1:, 0].sum(-1)
        random = (
            effects.outer_gradient(effects.transposed @ in_predictor, self.spherical)
            + effects.outer_gradient(self._summed_scores, adjoint)
            + self.curvature.parameter_gradient()
        )
        return np.concatenate([problem.fixed_sums(in_predictor), family, random])

    @cached_property
    def mode_slopes(self) -> FloatArray:
        """(random effects, parameters): how the mode moves with each parameter."""
        return self.curvature.solve(self._mode_forces)

    def hessian(self, *, exact: bool) -> FloatArray:
        """Return the Hessian of `value`, by differencing the gradient.

        If not `exact`, the block for the coefficients and the family leaves out log|H|, which
        changes little with them. That block has a closed form, and is close enough to step with.
        """
        size, start = len(self.parameters), 0 if exact else self.problem.random.start
        hessian = np.empty((size, size))
        for index in range(start, size):
            hessian[index] = (self._nudged(index).gradient - self.gradient) / _DIFFERENCE_STEP
        if not exact:
            hessian[:start, :start] = self._profiled_hessian()
            hessian[:start, start:] = hessian[start:, :start].T
        return (hessian + hessian.T) / 2

    def _nudged(self, index: int) -> "Point":
        """Move one parameter a little. First-order updates suffice for the mode and the rows."""
        problem = self.problem
        parameters = self.parameters.copy()
        parameters[index] += _DIFFERENCE_STEP
        spherical = self.spherical + _DIFFERENCE_STEP * self.mode_slopes[:, index]
        if problem.family.start <= index < problem.family.stop:
            return problem.point(parameters, spherical)
        predictor = problem.predictor(parameters, spherical)
        table = self._table_slopes * (predictor - self.predictor)
        table += self.rows.table
        return Point(problem, parameters, spherical, predictor, replace(self.rows, table=table))

    @cached_property
    def _table_slopes(self) -> FloatArray:
        family = self.parameters[self.problem.family]
        nudged = self.problem.density(self.predictor + _DIFFERENCE_STEP, family)
        return (nudged.table - self.rows.table) / _DIFFERENCE_STEP

    def _profiled_hessian(self) -> FloatArray:
        """The Hessian of `penalised` in the coefficients and the family, with u at its mode."""
        fixed = self.problem.fixed_products(self.rows.weights)
        mixed = -np.array([self.problem.fixed_sums(row) for row in self.rows.table[1:, 1]])
        joint = np.block([[fixed, mixed.T], [mixed, -self.rows.family_hessian]])
        return joint - self._mode_forces[:, : len(joint)].T @ self.mode_slopes[:, : len(joint)]

    @cached_property
    def _mode_forces(self) -> FloatArray:
        """(random effects, parameters): the derivatives of the mode's equation, ΛᵀZᵀscore - u."""
        problem, effects, table = self.problem, self.problem.effects, self.rows.table
        forces = [
            effects.scale([factor.T for factor in self.factors], problem.crossed(table[0, 1]))
        ]
        forces += [self._to_spherical(row) for row in table[1:, 1]]
        for direction in np.eye(len(self.parameters[problem.random])):
            change = effects.unpack(direction)
            shift = problem.random_part(change, self.spherical)
            direct = effects.scale([factor.T for factor in change], self._summed_scores)
            forces.append(direct + self._to_spherical(table[0, 1] * shift))
        return np.column_stack(forces)

    @cached_property
    def _summed_scores(self) -> FloatArray:
        return self.problem.effects.transposed @ self.rows.score

    def _to_spherical(self, values: FloatArray) -> FloatArray:
        """Return ΛᵀZᵀ times a value for each row."""
        effects = self.problem.effects
        return effects.scale([factor.T for factor in self.factors], effects.transposed @ values)
