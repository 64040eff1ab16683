import json
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy import stats

from clarity_kit import InputError, Reading, fit_ordered_beta
from clarity_kit.ratings.plan import load_plan
from clarity_kit.ratings.quality import rated_quality
from clarity_kit.ratings.report import write_ratings_report
from clarity_kit.ratings.simulate import write_simulated_panel
from tests.support import clarity_kit

BARE = ["participant_id", "Song", "Team", "audio_quality_overall"]


def test_the_command_writes_the_whole_report(panel, panel_file, answers, saved, tmp_path):
    names = panel.participant_id.unique()
    levels = np.repeat(np.tile([25, 40, 60], 4), 2)
    ears = pd.DataFrame({"listener": names.repeat(2), "ear": ["l", "r"] * 12, "1000": levels})
    out = tmp_path / "report"
    result = clarity_kit("ratings", "report", panel_file, "--out", out, "--listeners", saved(ears))
    page = (out / "index.html").read_text()
    assert (result.stdout.strip(), result.stderr) == (str(out / "index.html"), "")
    assert "SIMULATED DATA" in page
    assert "eft out" not in page
    for item in [*(f"Table {n}" for n in range(3, 9)), *(f"Figure {n}" for n in range(2, 9))]:
        assert item in page

    coefficients = pd.read_csv(out / "systems_coefficients.csv")
    assert_allclose(coefficients.estimate, answers["models"][1]["estimates"], atol=1e-4)
    means = panel.groupby("Team").clarity.mean() / 100
    assert_allclose(pd.read_csv(out / "means.csv").clarity[:4], means)
    rows = panel[panel.Team == "system_a"]
    expected = stats.spearmanr(rows.audio_quality_overall, rows.remix_score).statistic
    assert pd.read_csv(out / "quality_against_haaqi.csv").spearman[0] == pytest.approx(expected)
    assert len(pd.read_csv(out / "components_summary.csv")) == 5


def test_the_fit_command_prints_a_summary_or_json(panel_file, answers):
    formula = "audio_quality_overall ~ Team * Severity + (1 | participant_id) + (1 | Song)"
    command, expected = ("ratings", "fit", panel_file, "--formula"), answers["models"][1]
    printed = json.loads(clarity_kit(*command, formula, "--json").stdout)
    assert printed["n_obs"] == 288
    assert printed["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-5)
    assert [row["term"] for row in printed["coefficients"]] == expected["terms"]
    summary = clarity_kit(*command, "quality ~ system", "--exclude", "system_a").stdout
    assert all(word in summary for word in ("SIMULATED", "216 ratings", "dispersion", "upper_cut"))
    refused = clarity_kit(*command, "quality ~ log(clarity)", status=1)
    assert (refused.stdout, "calls log()" in refused.stderr) == ("", True)


def test_the_fit_command_compares_levels(panel, answers, saved):
    expected = answers["inference"]
    formula = "quality ~ Team * Severity + clarity + (1 | listener) + (1 | Song)"
    command = ("ratings", "fit", saved(panel), "--formula", formula, "--by", "Severity")
    printed = json.loads(clarity_kit(*command, "--compare", "Team", "--json").stdout)
    means, pairs = pd.DataFrame(printed["marginal_means"]), pd.DataFrame(printed["pairs"])
    assert_allclose(means[["interior_mean", "se", "low", "high"]], expected["means"], atol=1e-4)
    assert_allclose(pairs[["odds_ratio", "se", "low", "high", "p"]], expected["tukey"], atol=2e-4)
    summary = clarity_kit(*command, "--compare", "Team", "--adjust", "bonferroni").stdout
    assert "against Team = system_a and Severity = Mild" in summary
    assert f"{expected['bonferroni'][0][3]:.3f}" in summary
    assert "--compare" in clarity_kit(*command, status=2).stderr


def test_what_is_left_out_is_listed_once_and_leaves_no_empty_tab(panel, saved, tmp_path, caplog):
    path, reading = saved(panel[BARE]), Reading(exclude=["system_d"])
    page = write_ratings_report(path, tmp_path / "out", reading=reading).read_text()
    assert re.findall(r'href="#tab-\d">(\w+)', page) == ["Panel", "Systems", "Diagnostics"]
    assert page.count("signal features that vary") == 1
    assert "Excluded: system_d." in page
    assert not caplog.text
    write_ratings_report(saved(panel[BARE][:4]), tmp_path / "out")
    assert caplog.text.count("did not converge") == 1


@pytest.mark.parametrize(
    ("rows", "columns", "reasons"),
    [
        (slice(0, 72), [*BARE, "Severity"], ["two listeners in each of two", "panel is small"]),
        (slice(0, 4), slice(None), ["did not converge", "more than once", "are singular"]),
        (slice(0, None, 4), BARE, ["no system term", "no remix_score column", "none of these"]),
    ],
)
def test_a_partial_study_still_gives_a_report(panel, saved, tmp_path, rows, columns, reasons):
    page = write_ratings_report(saved(panel[rows].loc[:, columns]), tmp_path / "out").read_text()
    assert [reason for reason in reasons if reason not in page] == []
    assert (tmp_path / "out/means.csv").is_file()


def test_names_stay_text_and_a_hidden_reference_is_set_aside(panel, saved, tmp_path):
    panel = panel[BARE].replace({"system_a": "=1+1", "system_b": "<b>x</b>", "system_c": "$a_{$"})
    panel.loc[panel.Team == "system_d", "audio_quality_overall"] = 100
    page = write_ratings_report(saved(panel.assign(synthetic="yes")), tmp_path / "out").read_text()
    assert "SYNTHETIC AUDIO" in page
    assert "<b>x" not in page
    assert "system_d, whose ratings are all at one end" in page
    assert "'=1+1" in (tmp_path / "out/system_contrasts.csv").read_text()


def test_a_reference_with_one_lower_rating_is_pointed_out(panel, saved, tmp_path):
    panel.loc[panel.Team == "system_d", "audio_quality_overall"] = [99] + [100] * 71
    page = write_ratings_report(saved(panel[BARE]), tmp_path / "out").read_text()
    assert "Nearly every rating of system_d" in page
    smallest = pd.read_csv(tmp_path / "out/system_contrasts.csv").odds_ratio.min()
    assert f">{smallest:.1e}<" in page


def test_a_report_replaces_an_earlier_report_and_nothing_else(panel, saved, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(InputError, match=r"means\.csv is not part of a ratings report"):
        write_ratings_report(saved(panel[BARE][:8], "means.csv"), tmp_path)
    write_ratings_report(saved(panel[[*BARE, "remix_score"]][:8]), out)
    (out / "mine.csv").write_text("kept")
    write_ratings_report(saved(panel[BARE][:8]), out)
    assert not (out / "quality_against_haaqi.csv").exists()
    assert (out / "mine.csv").read_text() == "kept"


def test_a_plan_of_ones_own_is_used_and_checked(panel, saved, tmp_path):
    plan, path = load_plan().model_dump(mode="json"), tmp_path / "plan.yaml"
    path.write_text(yaml.safe_dump(plan | {"adjustment": "none"}))
    write_ratings_report(saved(panel[BARE]), tmp_path / "out", plan=path)
    pairs = pd.read_csv(tmp_path / "out/system_contrasts.csv")
    assert_allclose(pairs.p, 2 * stats.norm.sf(pairs.z.abs()))
    path.write_text(
        yaml.safe_dump(plan | {"models": plan["models"] | {"systems": "quality ~ Team"}})
    )
    with pytest.raises(InputError, match="no column role 'Team'"):
        load_plan(path)


@pytest.mark.parametrize(
    ("fixed", "compared"), [("system * severity + song", True), ("system", False)]
)
def test_two_models_of_a_plan_are_compared_only_pair_for_pair(
    panel, saved, tmp_path, fixed, compared
):
    plan, path = load_plan().model_dump(mode="json"), tmp_path / "plan.yaml"
    plan["models"]["systems_by_listener"] = f"quality ~ {fixed} + (1 | listener / system)"
    path.write_text(yaml.safe_dump(plan))
    page = write_ratings_report(saved(panel[[*BARE, "Severity"]]), tmp_path / "out", plan=path)
    assert (tmp_path / "out/by_listener_system_contrasts.csv").exists() == compared
    assert ("the same fixed factors" in page.read_text()) != compared


def test_rated_quality_is_the_mean_rating_in_a_balanced_panel(tmp_path):
    path = write_simulated_panel(tmp_path / "panel.csv", seed=2)
    table = rated_quality(path)
    assert_allclose(
        table.quality, pd.read_csv(path).groupby("Team").audio_quality_overall.mean(), atol=1e-9
    )
    assert ((table.low < table.quality) & (table.quality < table.high)).all()
    assert (list(table.ratings), table.simulated.all()) == ([96] * 4, True)


def test_rated_quality_allows_for_who_rated_what(panel, saved):
    harsh = panel.Severity == "Moderately severe"
    uneven = panel[(panel.Team != "system_a") | harsh]
    whole, part = (rated_quality(saved(rows)).quality["system_a"] for rows in (panel, uneven))
    assert abs(part - whole) < abs(
        uneven.groupby("Team").audio_quality_overall.mean()["system_a"] - whole
    )


def test_rated_quality_of_a_hidden_reference_has_no_interval(panel, saved):
    panel.loc[panel.Team == "system_d", "audio_quality_overall"] = 100
    row = rated_quality(saved(panel)).loc["system_d"]
    assert (row.quality, np.isnan(row.low)) == (100, True)


def test_rated_quality_of_too_few_ratings_is_the_plain_mean(panel, saved, caplog):
    table = rated_quality(saved(panel[:4]))
    assert_allclose(table.quality, panel.audio_quality_overall[:4])
    assert table.low.isna().all()
    assert "no interval" in caplog.text


def test_a_factor_named_like_a_column_of_results_is_refused(tmp_path):
    panel = pd.read_csv(write_simulated_panel(tmp_path / "panel.csv"))
    frame = panel.assign(quality=panel["clarity"] / 100, first=panel["Severity"])
    with pytest.raises(InputError, match="named 'first'"):
        fit_ordered_beta("quality ~ Team + first", frame).pairs("Team", by="first")
