"""Maximise the Laplace approximation by Newton's method."""

import numpy as np
from scipy.special import logit

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.estimates import UNUSED_CUT_POINTS, ConvergenceError, Estimates
from clarity_kit.ratings.native.laplace import Point, Problem

_MAX_STEPS = 200
_APPROXIMATE_STEPS = 25
_MAX_HALVINGS = 25
_MAX_FACTOR_STEP = 0.3  # In logits, or as a share of the largest entry if that is over 1.
_TOLERANCE = 1e-10  # On the squared distance to the maximum, in standard errors.
_FLAT = 1e-3  # Less curvature than this is none: a standard error of 30 logits.
_SADDLE = -0.05
_MAX_LOG_DISPERSION = 14


def estimate(design: Design) -> Estimates:
    """Fit a design with the native engine."""
    problem = Problem(design)
    start = _starting_values(problem, design)
    free = np.ones(len(start), bool)
    free[problem.family][1:] = design.ends_used
    with np.errstate(all="ignore"):  # A trial step may overflow, and is then rejected.
        point = problem.at_mode(start, np.zeros(problem.effects.size))
        if point is None:
            raise ConvergenceError("the likelihood cannot be evaluated at the starting values")
        point, hessian = _minimise(point, free)
    covariances, modes = problem.effects.in_original_units(point.factors, point.spherical)
    return Estimates(
        coefficients=problem.to_coefficients @ point.parameters[problem.fixed],
        family=point.parameters[problem.family],
        covariance=_covariance(problem, hessian, free),
        random_covariances=covariances,
        modes=modes,
        log_likelihood=-point.value,
    )


def _starting_values(problem: Problem, design: Design) -> FloatArray:
    """Least squares on the logits, and the moments of the ratings."""
    response = design.response
    rows = problem.row_of_rating
    logits = np.bincount(rows, logit(0.1 + 0.8 * response)) / np.bincount(rows)
    coefficients = problem.fixed_sums(logits) / len(logits)
    interior = response[(response > 0) & (response < 1)]
    dispersion = np.clip(interior.mean() * (1 - interior.mean()) / interior.var(), 2, 50)
    shares = np.array([np.mean(response == 0), np.mean(response < 1)])
    cuts = np.where(design.ends_used, logits.mean() + logit(shares), UNUSED_CUT_POINTS)
    return np.concatenate([coefficients, [np.log(dispersion)], cuts, problem.effects.start(0.3)])


def _minimise(point: Point, free: np.ndarray) -> tuple[Point, FloatArray]:
    """Return the minimum, and the exact Hessian there."""
    exact = False
    for count in range(_MAX_STEPS):
        hessian = point.hessian(exact=exact)
        step = np.zeros(len(free))
        step[free], distance = _newton_step(point.gradient[free], hessian[np.ix_(free, free)])
        if distance < _TOLERANCE and exact:
            return point, hessian
        # Convergence is nearly quadratic, so the next point is probably the last.
        exact = distance < 1e3 * _TOLERANCE or count >= _APPROXIMATE_STEPS
        point = _line_search(point, step)
        if point.parameters[point.problem.family][0] > _MAX_LOG_DISPERSION:
            raise ConvergenceError("it fits the ratings exactly, which leaves no noise to estimate")
    raise ConvergenceError(f"the estimates were still moving after {_MAX_STEPS} steps")


def _newton_step(gradient: FloatArray, hessian: FloatArray) -> tuple[FloatArray, float]:
    """Return a step downhill whatever the curvature, and its squared length in standard errors."""
    if not np.isfinite(hessian).all():
        raise ConvergenceError("the likelihood's curvature is not finite")
    curvatures, directions = np.linalg.eigh(hessian)
    slopes = directions.T @ gradient
    lengths = -slopes / np.maximum(np.abs(curvatures), _FLAT)
    if curvatures[0] < _SADDLE and abs(lengths[0]) < 0.01:
        lengths[0] = np.copysign(0.01, lengths[0])
    distance = float(lengths**2 @ np.maximum(np.abs(curvatures), _FLAT))
    return directions @ np.clip(lengths, -1, 1), distance


def _line_search(point: Point, step: FloatArray) -> Point:
    """A long step in a covariance's factor overshoots zero, and leaves the mode hard to find."""
    random = point.problem.random
    reach = _MAX_FACTOR_STEP * np.abs(point.parameters[random]).max(initial=1)
    step = step * reach / np.abs(step[random]).max(initial=reach)
    for _ in range(_MAX_HALVINGS):
        guess = point.spherical + np.clip(point.mode_slopes @ step, -1, 1)
        trial = point.problem.at_mode(point.parameters + step, guess)
        if trial is not None and trial.value <= point.value + point.rounding:
            return trial
        step = step / 2
    raise ConvergenceError("no step improves the likelihood, though it is not at a maximum")


def _covariance(problem: Problem, hessian: FloatArray, free: np.ndarray) -> FloatArray:
    """Invert the Hessian for the coefficients and the family.

    A singular covariance leaves directions in which its factor turns with no effect. They are left
    out. A flat direction in the other parameters is an estimate running off to infinity.
    """
    size = problem.random.start
    curvatures, directions = np.linalg.eigh(hessian[size:, size:])
    links = hessian[:size, size:] @ directions[:, curvatures > _FLAT]
    information = hessian[:size, :size] - links / curvatures[curvatures > _FLAT] @ links.T
    used = np.ix_(free[:size], free[:size])
    if np.linalg.eigvalsh(information[used])[0] < _FLAT:
        raise ConvergenceError("an estimate is infinite, or the ratings do not determine it")
    covariance, transform = np.zeros((size, size)), np.eye(size)
    covariance[used] = np.linalg.inv(information[used])
    transform[problem.fixed, problem.fixed] = problem.to_coefficients
    return transform @ covariance @ transform.T
