"""Every recorded R answer on the real data sets and the simulated full-size panel."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from clarity_kit import fit_ordered_beta
from clarity_kit.ratings import components
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.fit import fit_file
from clarity_kit.ratings.report import write_ratings_report

PAPER_DROPS = {"SpecKurt", "SpecRollOff", "SpecSpread", "Rms", "SpecSlope", "CrestFactor"}


def expected_for(real_data, name):
    expected = json.loads((real_data / f"ratings/expected/{name}.json").read_text())
    return expected, real_data / "ratings" / expected["data"]


def column(records, key):
    return np.array([record[key] for record in records], float)


def check_estimates(fit, expected):
    assert fit.n_obs == expected["n_obs"]
    assert list(fit.coefficients.index) == [row["term"] for row in expected["fixed"]]
    assert_allclose(fit.coefficients.estimate, column(expected["fixed"], "estimate"), atol=1e-4)
    assert_allclose(fit.coefficients.se, column(expected["fixed"], "se"), rtol=1e-3)
    assert fit.log_likelihood == pytest.approx(expected["logLik"], abs=1e-5)
    assert fit.bic == pytest.approx(expected["BIC"], abs=1e-4)
    used = fit.design.ends_used
    assert_allclose(
        fit.family.estimate[1:][used], np.array(expected["cutpoints_logit"])[used], atol=1e-4
    )
    assert_allclose(
        fit.family.se[1:][used], np.array(expected["cutpoints_logit_se"])[used], rtol=1e-3
    )
    theirs = expected["performance"] | {"icc": expected["performance"]["icc_adjusted"]}
    ours = {name: value for name, value in fit.performance().items() if name in theirs}
    assert ours == pytest.approx({name: theirs[name] for name in ours}, abs=1e-4)


def check_contrasts(fit, expected):
    assert_allclose(
        fit.wald_tests().chi_square, column(expected["anova_type2"], "chisq"), rtol=1e-3
    )
    for name, tables in expected.get("emmeans", {}).items():
        factor, *by = name.split("|")
        means = fit.marginal_means(factor, by=by)
        assert_allclose(means.interior_mean, column(tables["means"], "response"), atol=1e-4)
        for adjust in ("tukey", "bonferroni"):
            pairs = fit.pairs(factor, by=by, adjust=adjust)
            assert_allclose(pairs.low, column(tables["pairs"], f"lower_{adjust}"), rtol=1e-3)
            assert_allclose(pairs.p, column(tables["pairs"], f"p_{adjust}"), atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "cad1.attributes",
        "cad1.system_by_severity",
        "no_ones.system_by_severity",
        "small_empty_cell.system_by_severity",
        "small_unbalanced.system_by_severity",
        "real_cpc1.system",
        "real_sebass.condition",
        "real_sebass.condition_without_reference",
    ],
)
def test_models(real_data, name):
    expected, path = expected_for(real_data, name)
    reading = Reading({"system": "Condition"}, exclude=["orig"]) if "without" in name else None
    fit = fit_file(expected["formula"], path, reading)
    check_estimates(fit, expected)
    check_contrasts(fit, expected)
    assert fit.simulated == expected["simulated"]


def test_models_on_the_components(real_data):
    pca, path = expected_for(real_data, "cad1.pca")
    table = pd.read_csv(path).dropna()
    frame = table.join(components.principal_components(table[pca["final_8"]["features"]], 2).scores)
    ratings = table[["audio_quality_overall", "clarity", "distortion", "harshness"]] / 100
    balance = np.sin(np.pi * table.frequency_balance / 100)
    ratings = ratings.assign(frequency_balance=balance, frequency_balance_exact=balance.round(14))
    for rating, values in ratings.items():
        expected, _ = expected_for(real_data, f"cad1.components_{rating}")
        check_estimates(
            fit_ordered_beta(expected["formula"], frame.assign(**{rating: values})), expected
        )


@pytest.mark.parametrize("name", ["cad1", "no_ones", "small_unbalanced"])
def test_components(real_data, name):
    expected, path = expected_for(real_data, f"{name}.pca")
    table = pd.read_csv(path).dropna()
    for stage in (expected["all_14"], expected["nine"], expected["final_8"]):
        correlation = components.correlations(table[stage["features"]])
        overall, each = components.sampling_adequacy(correlation)
        assert_allclose([overall, *each], [stage["kmo_overall"], *stage["kmo"].values()], atol=1e-8)
        bartlett = components.bartlett_test(correlation, len(table))
        assert bartlett["chi_square"] == pytest.approx(stage["bartlett"]["chisq"])
    rotated = components.principal_components(table[stage["features"]], 2)
    theirs = expected["principal_varimax"]
    assert_allclose(
        rotated.loadings, pd.DataFrame(theirs["loadings"])[theirs["column_order"]], atol=1e-8
    )


def test_screening_drops_the_papers_features(real_data):
    expected, _ = expected_for(real_data, "cad1.pca")
    names = expected["all_14"]["features"]
    correlation = pd.DataFrame(expected["all_14"]["correlation"], names, names)
    assert set(components.screen(correlation, 0.9, 0.6)) == PAPER_DROPS


def test_the_report_as_published_gives_rs_answers(real_data, tmp_path):
    main, path = expected_for(real_data, "cad1.system_by_severity")
    write_ratings_report(path, tmp_path, reading=Reading(as_published=True))
    pairs = main["emmeans"]["Severity|Team"]["pairs"]
    table = pd.read_csv(tmp_path / "severity_contrasts.csv")
    assert_allclose(table.odds_ratio, column(pairs, "odds_ratio"), atol=1e-4)
    for row in pd.read_csv(tmp_path / "components_summary.csv").itertuples():
        name = row.rating.replace("quality", "audio_quality_overall")
        expected, _ = expected_for(real_data, f"cad1.components_{name}")
        assert row.log_likelihood == pytest.approx(expected["logLik"], abs=1e-5)


def test_on_real_ratings_listeners_tastes_widen_the_intervals(real_data, tmp_path):
    columns = {"song": "Trial", "system": "Condition", "quality": "Ratingscore"}
    path = real_data / "ratings/sebass_sisec08.csv"
    page = write_ratings_report(path, tmp_path, reading=Reading(columns))
    table = pd.read_csv(tmp_path / "by_listener_system_contrasts.csv")
    assert (table.p < 0.05).sum() < (table.p_intercepts_only < 0.05).sum()
    assert "SIMULATED" not in page.read_text()
