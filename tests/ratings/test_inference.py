import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from clarity_kit import InputError, fit_ordered_beta
from clarity_kit.ratings import components
from clarity_kit.ratings.design import build_design
from clarity_kit.ratings.distribution import OrderedBeta
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.linear import fit_linear
from tests.ratings.conftest import RECORDED

MAIN = "y ~ Team * Severity + (1 | listener) + (1 | Song)"
MEASURES = ["icc", "r2_marginal", "r2_conditional", "rmse"]
EMPTY_CELL = "not (Team == 'system_c' and Severity == 'Moderate')"


@pytest.mark.parametrize(("case", "rows"), [("inference", "y >= 0"), ("empty_cell", EMPTY_CELL)])
def test_inference_matches_r_as_recorded(frame, answers, case, rows):
    expected = answers[case]
    fit = fit_ordered_beta(expected["formula"], frame.query(rows))
    assert_allclose(
        fit.wald_tests()[["chi_square", "df"]], [row[:2] for row in expected["wald"]], rtol=1e-3
    )
    means = fit.marginal_means("Team", by="Severity")[["interior_mean", "se", "low", "high"]]
    assert_allclose(means, np.array(expected["means"], float), atol=1e-4)
    for adjust in ("tukey", "bonferroni"):
        pairs = fit.pairs("Team", by="Severity", adjust=adjust)
        ours = pairs[["odds_ratio", "se", "low", "high", "p"]]
        assert_allclose(ours, np.array(expected[adjust], float), atol=2e-4)
    assert_allclose(
        [fit.performance()[name] for name in MEASURES], expected["performance"], atol=1e-4
    )
    assert ("cannot determine Teamsystem_c:SeverityModerate" in str(fit)) == (case == "empty_cell")


def test_the_linear_model_matches_lme4(frame, answers):
    linear, expected = fit_linear(fit_ordered_beta(MAIN, frame).design), answers["linear"]
    assert_allclose(linear.coefficients.estimate, expected["estimates"], atol=1e-5)
    assert_allclose(linear.coefficients.se, expected["errors"], rtol=1e-3)
    assert_allclose(
        [linear.performance[name] for name in MEASURES], expected["performance"], atol=1e-3
    )


@pytest.mark.parametrize("expected", json.loads((RECORDED / "lme4.json").read_text())["models"])
def test_the_linear_model_matches_lme4_with_slopes_and_nesting(frame, expected):
    linear = fit_linear(build_design(parse_formula(expected["formula"]), frame))
    assert_allclose(linear.coefficients.estimate, expected["estimates"], atol=1e-6)
    assert_allclose(linear.coefficients.se, expected["errors"], rtol=1e-4)
    assert linear.performance["rmse"] == pytest.approx(expected["rmse"], abs=1e-6)


def test_components_match_psych(frame, answers):
    expected = answers["components"]
    features = frame[expected["features"]]
    correlation = components.correlations(features)
    overall, each = components.sampling_adequacy(correlation)
    assert_allclose([overall, *each], [expected["adequacy"], *expected["each"]], atol=1e-8)
    bartlett = components.bartlett_test(correlation, len(features))
    assert bartlett["chi_square"] == pytest.approx(expected["bartlett"])
    rotated = components.principal_components(features, 2)
    assert_allclose(rotated.loadings, expected["loadings"], atol=1e-7)
    assert_allclose(rotated.scores[:6], expected["first_scores"], atol=1e-7)
    assert rotated.fit == pytest.approx(expected["fit"])


def test_parallel_analysis_finds_the_two_properties_behind_the_features(frame, answers):
    correlation = frame[answers["components"]["features"]].corr()
    table = components.parallel_analysis(correlation, len(frame), seed=0)
    noise = np.random.default_rng(0).normal(size=(300, len(correlation), len(frame)))
    drawn = np.mean([np.linalg.eigvalsh(np.corrcoef(each))[::-1] for each in noise], axis=0)
    assert table.retained.sum() == 2
    assert_allclose(table.random, drawn, atol=0.015)


def test_screening_keeps_the_component_of_a_cluster_of_near_copies():
    generator = np.random.default_rng(0)
    brightness, level = generator.normal(size=(2, 500, 1))
    noises = generator.normal(size=(500, 9)) * [0.6, 0.6, 0.6, 0.25, 0.25, 0.1, 0.2, 0.2, 0.3]
    features = pd.DataFrame(
        np.hstack([brightness] * 5 + [level] * 4) + noises, None, [*"abcdewxyz"]
    )
    dropped = components.screen(features.corr(), 0.9, 0.6)
    kept = features.drop(columns=list(dropped))
    assert len(set(dropped) & set("de")) == 1
    assert components.parallel_analysis(kept.corr(), len(kept), seed=0).retained.sum() == 2


def test_predictions_for_new_rows(frame):
    fit = fit_ordered_beta("y ~ Team + (1 + x | listener) + (1 | listener:Song)", frame)
    assert_allclose(fit.predict(frame.iloc[::-7]), fit.predict().iloc[::-7])
    stranger = frame.head(4).assign(listener="new")
    assert_allclose(fit.predict(stranger), fit.predict(stranger[["Team"]], random_effects=False))
    with pytest.raises(InputError, match="no level of Team 'other'"):
        fit.predict(frame.assign(Team="other"))
    with pytest.raises(InputError, match="no column 'Team'"):
        fit.predict(frame.drop(columns="Team"))
    with pytest.raises(InputError, match="random_effects=False"):
        fit.predict(frame.drop(columns="Song"))


@pytest.mark.parametrize(
    ("factor", "cause"), [("x", r"factor\(x\)"), (["Team"], "one factor"), ("team", "mean 'Team'")]
)
def test_only_one_factor_has_marginal_means(frame, factor, cause):
    with pytest.raises(InputError, match=cause):
        fit_ordered_beta("y ~ Team + x", frame).marginal_means(factor)


def test_draws_follow_the_likelihood():
    distribution, predictor = OrderedBeta(4, -0.5, 0.5), np.full(200_000, 0.3)
    draws = distribution.draw(predictor, np.random.default_rng(0))
    shares = 1 / (1 + np.exp([0.8, 0.2]))
    assert_allclose([np.mean(draws == 0), np.mean(draws == 1)], shares, atol=0.004)
    assert draws.mean() == pytest.approx(distribution.mean(predictor)[0], abs=0.004)


def test_simulation_is_seeded_and_redraws_the_random_effects(frame):
    fit = fit_ordered_beta("y ~ (1 | Song)", frame)
    sets = fit.simulate(300, seed=1)
    assert np.array_equal(sets[:2], fit.simulate(2, seed=1))
    song_means = pd.DataFrame(sets.T).groupby(frame.Song).mean()
    assert song_means.mean(axis=1).std() < 0.02 < 0.08 < song_means.std().mean()


def test_residual_checks_pass_the_model_and_catch_a_spike(frame):
    simulated = frame.assign(y=fit_ordered_beta("y ~ Team", frame).simulate(seed=3)[0])
    spiked = simulated.assign(y=simulated.y.mask(simulated.y.between(0.15, 0.85), 0.5))
    sound, unsound = (
        fit_ordered_beta("y ~ Team", f).check_residuals(200) for f in (simulated, spiked)
    )
    assert sound.tests.p.min() > 0.05
    assert unsound.tests.p["uniformity"] < 0.001


def test_residual_checks_match_dharma_within_simulation_error(frame):
    expected = json.loads((RECORDED / "dharma.json").read_text())
    check = fit_ordered_beta(expected["formula"], frame).check_residuals(expected["count"])
    interior = frame.y.between(0, 1, inclusive="neither")  # At the ends, ties are broken at random.
    assert_allclose(check.residuals[interior], np.array(expected["residuals"])[interior], atol=0.04)
    for name, (statistic, _) in expected["tests"].items():
        assert check.tests.statistic[name] == pytest.approx(statistic, abs=0.015)
    assert check.tests.p["dispersion"] == pytest.approx(
        expected["tests"]["dispersion"][1], abs=0.07
    )
