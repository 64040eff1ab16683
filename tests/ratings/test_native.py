"""The native engine's parts, against SciPy and against differences."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from clarity_kit import fit_ordered_beta
from clarity_kit.ratings.design import build_design
from clarity_kit.ratings.distribution import OrderedBeta
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.native.density import Density
from clarity_kit.ratings.native.laplace import Problem
from clarity_kit.ratings.native.polygamma import log_gamma_derivatives


def differences(function, at, step=1e-5):
    moves = step * np.eye(len(at))
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in moves])


def test_log_gamma_derivatives_match_scipy():
    x = np.geomspace(1e-8, 1e6, 500)
    expected = [special.gammaln(x), *(special.polygamma(order, x) for order in range(3))]
    np.testing.assert_allclose(log_gamma_derivatives(x), expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("count", [5000, 300])
def test_density_is_the_ordered_beta(count):
    generator, rows = np.random.default_rng(0), np.arange(5000) % count
    y, predictor = generator.uniform(-0.2, 1.2, 5000).clip(0, 1), generator.normal(0, 2, count)
    eta = predictor[rows]
    zero, one, mean = special.expit([-2 - eta, eta - 1.5, eta])
    interior = (1 - zero - one) * stats.beta.pdf(y.clip(1e-9, 1 - 1e-9), 4 * mean, 4 * (1 - mean))
    expected = np.log(np.select([y == 0, y == 1], [zero, one], interior)).sum()
    assert Density(y, rows)(
        predictor, np.array([np.log(4), -2, 1.5])
    ).log_likelihood == pytest.approx(expected)


@pytest.mark.parametrize(
    "random",
    [
        "(1 | Song)",
        "(1 | listener / Team)",
        "(x | listener:Team) + (x | Song) + (remix_score | listener) + (1 | Severity)",
        "(x | listener) + (x | Song) + (0 + remix_score | Song) + (1 | Team)",
    ],
)
def test_gradient_and_hessian_are_those_of_the_value(frame, random):
    frame = frame.assign(x=frame.x.round(1))  # So that some ratings share a row.
    problem = Problem(build_design(parse_formula(f"y ~ x + {random}"), frame))
    at = np.concatenate([[0.1, 0.3, 1.5, -3, 3], problem.effects.start(0.3) + 0.1])

    def point(parameters):
        return problem.at_mode(parameters, np.zeros(problem.effects.size))

    slopes = differences(lambda parameters: point(parameters).value, at)
    np.testing.assert_allclose(point(at).gradient, slopes, atol=1e-4)
    curvatures = differences(lambda parameters: point(parameters).gradient, at)
    np.testing.assert_allclose(point(at).hessian(exact=True), curvatures, rtol=1e-4, atol=2e-3)


def test_a_large_panel_may_have_an_effect_for_each_listener_and_system():
    generator = np.random.default_rng(0)
    listener, system, song = np.indices((1000, 12, 2)).reshape(3, -1)
    tastes, biases = generator.normal(0, 0.5, (1000, 12)), generator.normal(0, 0.3, 1000)
    y = OrderedBeta(20, -3, 3).draw(tastes[listener, system] + biases[listener], generator)
    frame = pd.DataFrame({"y": y, "listener": listener, "system": system, "song": song})
    fit = fit_ordered_beta("y ~ (1 | song) + (1 | listener / system)", frame)
    np.testing.assert_allclose(fit.random_effects.sd, [0, 0.3, 0.5], atol=0.03)
