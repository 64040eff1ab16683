import os
import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from clarity_kit import ClarityKitError, InputError, fit_ordered_beta
from clarity_kit.ratings.distribution import OrderedBeta
from clarity_kit.ratings.estimates import ConvergenceError
from tests.support import skip_outside_ci

MAIN = "y ~ Team * Severity + (1 | listener) + (1 | Song)"


@pytest.fixture
def _r():
    if not find_spec("rpy2") or not (os.environ.get("R_HOME") or shutil.which("R")):
        skip_outside_ci("R and rpy2 are not installed: see .ci/setup-r.sh")


@pytest.mark.parametrize("position", range(5))
def test_fit_matches_glmmtmb_as_recorded(frame, answers, position):
    expected = answers["models"][position]
    fit = fit_ordered_beta(expected["formula"], frame)
    assert list(fit.coefficients.index) == expected["terms"]
    assert_allclose(fit.coefficients.estimate, expected["estimates"], atol=1e-4)
    assert_allclose(fit.coefficients.se, expected["errors"], rtol=1e-3)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-5)
    assert_allclose([fit.aic, fit.bic], [expected["aic"], expected["bic"]], atol=1e-4)
    assert_allclose(fit.family.estimate, expected["family"], atol=2e-4)
    assert_allclose(sorted(fit.random_effects.sd), sorted(expected["deviations"]), atol=1e-3)
    assert_allclose(fit.predict().interior_mean[:6], expected["first_predictions"], atol=1e-4)


@pytest.mark.usefixtures("_r")
@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        (MAIN, "y < 1 and not (Team == 'system_c' and Severity == 'Moderate')"),
        ("y ~ Team + (1 + x | listener) + (1 + remix_score || Song)", "y >= 0"),
        ("y ~ 1", "y >= 0"),
    ],
)
def test_the_engines_agree(frame, formula, rows):
    native, in_r = (
        fit_ordered_beta(formula, frame.query(rows), engine=name) for name in ("native", "glmmtmb")
    )
    assert native.log_likelihood == pytest.approx(in_r.log_likelihood, abs=1e-5)
    assert_allclose(native.coefficients.estimate, in_r.coefficients.estimate, atol=1e-4)
    assert_allclose(native.coefficients.se, in_r.coefficients.se, rtol=1e-3)
    assert_allclose(native.family, in_r.family, rtol=1e-3)
    assert_allclose(native.predict(), in_r.predict(), atol=1e-4)
    assert native.performance() == pytest.approx(in_r.performance(), abs=1e-3)


@pytest.mark.usefixtures("_r")
def test_glmmtmb_ignores_units_and_the_working_folder(frame, monkeypatch, tmp_path):
    (tmp_path / ".Rprofile").write_text("logLik <- function(...) 42\n")
    monkeypatch.chdir(tmp_path)
    formula = "y ~ Team + remix_score + (1 + x | listener) + (1 | Song)"
    frame[["x", "remix_score"]] *= [1e4, 1e-8]
    native, in_r = (fit_ordered_beta(formula, frame, engine=name) for name in ("native", "glmmtmb"))
    assert native.log_likelihood == pytest.approx(in_r.log_likelihood, abs=1e-5)
    assert_allclose(native.coefficients[["estimate", "se"]], in_r.coefficients.iloc[:, :2], 1e-3)
    assert_allclose(native.random_effects.sd, in_r.random_effects.sd, rtol=1e-3)


def test_glmmtmb_without_r_says_what_to_install(frame, monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(ClarityKitError, match=r"clarity-kit\[r\]"):
        fit_ordered_beta(MAIN, frame, engine="glmmtmb")


def test_reversing_the_scale_mirrors_the_fit(frame):
    fit, mirrored = (fit_ordered_beta(MAIN, frame.assign(y=y)) for y in (frame.y, 1 - frame.y))
    assert_allclose(mirrored.coefficients.estimate, -fit.coefficients.estimate, atol=1e-6)
    assert mirrored.distribution.lower_cut == pytest.approx(-fit.distribution.upper_cut)


def test_units_and_row_order_do_not_matter(frame):
    formula = "y ~ x + (1 + x | listener) + (1 | Song)"
    fit = fit_ordered_beta(formula, frame)
    other = fit_ordered_beta(formula, frame.assign(x=frame.x * 1e-7).sample(frac=1, random_state=0))
    assert other.log_likelihood == pytest.approx(fit.log_likelihood, abs=1e-8)
    assert_allclose(other.coefficients.z, fit.coefficients.z, atol=1e-4)


def test_numbers_that_name_groups_are_labels(frame):
    numbered = frame.assign(listener=pd.factorize(frame.listener)[0] * 1.0)
    fit = fit_ordered_beta("y ~ factor(n) + (1 | listener)", numbered.assign(n=frame.index % 3 + 9))
    assert list(fit.coefficients.index) == ["(Intercept)", "n10", "n11"]
    assert list(fit.conditional_modes["listener"].index) == [str(n) for n in range(12)]


def test_a_categorical_column_chooses_the_reference_level(frame):
    order = ["Moderate", "unused", "Mild", "Moderately severe"]
    fit = fit_ordered_beta(
        "y ~ Severity", frame.assign(Severity=pd.Categorical(frame.Severity, order))
    )
    assert list(fit.coefficients.index[1:]) == ["SeverityMild", "SeverityModerately severe"]


def test_blank_rows_are_dropped_and_counted(frame):
    frame.loc[:2, "y"], frame.loc[2:4, "Song"], frame.loc[9, "x"] = np.nan, None, np.nan
    fit = fit_ordered_beta(MAIN, frame)
    assert fit.n_obs == len(frame) - 5
    assert "rows left out for a blank cell: 5" in str(fit)


def test_an_unused_end_is_said_plainly(frame):
    fit = fit_ordered_beta(MAIN, frame.query("0 < y < 1"))
    assert list(fit.family.estimate[1:]) == [-np.inf, np.inf]
    assert "No rating is at the top of the scale" in str(fit)
    assert_allclose(fit.predict().expected, fit.predict().interior_mean)


def test_a_coarse_scale_and_numbers_that_may_be_labels_are_pointed_out(frame):
    coarse = frame.assign(y=(frame.y * 4).round() / 4, **{"no. 1": frame.index % 4 + 101})
    first, second = fit_ordered_beta("y ~ x + `no. 1`", coarse).notes
    assert "only 5 values" in first
    assert "write factor(`no. 1`)" in second


def test_a_file_is_not_a_frame(panel_file):
    with pytest.raises(InputError, match="use fit_file"):
        fit_ordered_beta(MAIN, panel_file)


def test_a_zero_variance_is_said_plainly(frame):
    twice = pd.concat([frame.assign(copy=1), frame.assign(copy=2)])
    fit, without = (fit_ordered_beta(MAIN + extra, twice) for extra in (" + (1 | copy)", ""))
    assert "over copy is estimated as zero" in str(fit)
    assert_allclose(fit.coefficients, without.coefficients, atol=1e-4)


@pytest.mark.parametrize(
    ("formula", "change", "cause"),
    [
        (MAIN, {"y": lambda f: f.y * 100}, "Rescale"),
        (MAIN, {"y": 0.5}, "ratings that vary"),
        (MAIN, {"y": "good"}, "must hold numbers"),
        (MAIN, {"y": np.nan}, "No row"),
        (MAIN, {"Song": "one"}, "only one level"),
        (MAIN, {"y": lambda f: f.y.mask(f.Team == "system_b", 1)}, "'system_b' is at the top"),
        ("y ~ Teams", {}, "Did you mean 'Team'"),
        ("y ~ x", {"x": np.inf}, "infinite"),
        ("y ~ (1 | Song) + (x | Song)", {}, "Give each once"),
        ("y ~ factor(x) * listener * Song", {}, "the limit is"),
    ],
)
def test_unusable_input_is_refused(frame, formula, change, cause):
    with pytest.raises(InputError, match=cause):
        fit_ordered_beta(formula, frame.assign(**change))


@pytest.mark.parametrize(
    "change",
    [
        {"x": lambda f: (f.y == 1) * 1.0},
        {"y": lambda f: 1 / (1 + np.exp(-f.x))},
    ],
)
def test_a_fit_with_no_maximum_is_refused(frame, change):
    with pytest.raises(ConvergenceError, match="did not converge"):
        fit_ordered_beta("y ~ x + (1 | Song)", frame.assign(**change))


@settings(max_examples=15)
@given(
    seed=st.integers(0, 10_000),
    deviation=st.sampled_from([0, 0.3, 1.5]),
    dispersion=st.sampled_from([1, 5, 100]),
    cut=st.sampled_from([1, 3]),
)
def test_simulated_effects_are_recovered(seed, deviation, dispersion, cut):
    generator = np.random.default_rng(seed)
    group, x = np.arange(600) % 30, generator.normal(size=600)
    predictor = 0.5 * x + generator.normal(0, deviation, 30)[group]
    y = OrderedBeta(dispersion, -cut, cut).draw(predictor, generator).round(12)
    fit = fit_ordered_beta("y ~ x + (1 | g)", pd.DataFrame({"y": y, "x": x, "g": group}))
    assert abs(fit.coefficients.estimate["x"] - 0.5) < 5 * fit.coefficients.se["x"]
