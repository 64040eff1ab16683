import base64
import json
import re
import shutil

import pandas as pd
import pytest

from clarity_kit import InputError
from clarity_kit.challenge.leaderboard import write_leaderboard
from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.challenge.scoring import score_submissions
from clarity_kit.ratings.simulate import write_simulated_panel
from clarity_kit.runner import Execution
from tests.challenge.small_challenge import LEVELS, SONGS

AWKWARD = "=1+1 <img src=x onerror=alert(1)> $a_b$"


@pytest.fixture(scope="module")
def results(valid_submission, small_dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("systems")
    run_recipe(
        "baseline",
        small_dataset,
        folder / "E001",
        overrides=["separator=spectral"],
        execution=Execution(1),
    )
    run_recipe("do_nothing", small_dataset, folder / "do_nothing", execution=Execution(1))
    shutil.copytree(folder / "E001", folder / AWKWARD)
    shutil.rmtree(shutil.copytree(folder / "E001", folder / "partial") / "Lsevère")
    (folder / "broken.zip").touch()
    submissions, out = [valid_submission, *folder.iterdir()], tmp_path_factory.mktemp("results")
    score_submissions(submissions, small_dataset, out, execution=Execution(1))
    return out


@pytest.fixture(scope="module")
def site(results, tmp_path_factory):
    return write_leaderboard(results, tmp_path_factory.mktemp("site"), compare_with=["E001"])


def all_text(folder):
    """Every file of a site, with its figures decoded."""
    text = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    figures = re.compile(r"base64,([^\"]+)")
    decoded = "".join(base64.b64decode(each).decode() for each in figures.findall(text))
    return figures.sub("", text) + decoded


def test_only_complete_systems_without_true_stems_are_ranked(site):
    standings = site.music.set_index("system")
    unranked = standings[standings["rank"].isna()]["status"].to_dict()
    assert unranked == {"entry": "oracle", "partial": "incomplete", "broken": "unreadable"}
    assert standings.loc["E001", "rank"] == standings.loc[AWKWARD, "rank"]
    assert standings.loc[["E001", "do_nothing"], "separator"].tolist() == ["spectral", "none"]


def test_the_standings_agree_with_the_scores(site, results):
    scores = {name: pd.read_csv(results / name / "scores.csv") for name in ("E001", "do_nothing")}
    means = {name: table["remix_score"].mean() for name, table in scores.items()}
    rows = json.loads((site.page.parent / "leaderboard.json").read_text())["music"]
    row = next(row for row in rows if row["system"] == "do_nothing")
    assert row["remix_low"] < row["remix_haaqi"] == pytest.approx(means["do_nothing"])
    assert row["minus_E001_haaqi"] == pytest.approx(means["do_nothing"] - means["E001"])
    mild = scores["do_nothing"].query("listener == 'Lmild'")["remix_score"].mean()
    assert (row["remix_mild"], row["stem_haaqi"]) == (pytest.approx(mild), None)


def test_a_name_is_text_in_the_csv(site):
    assert f"'{AWKWARD}" in pd.read_csv(site.page.parent / "leaderboard.csv")["system"].tolist()


def test_listeners_are_published_only_on_request_and_can_be_withdrawn(results, tmp_path):
    write_leaderboard(results, tmp_path, show_listeners=True)
    assert all(name in all_text(tmp_path) for name in LEVELS)
    write_leaderboard(results / "E001", tmp_path)
    text = all_text(tmp_path)
    assert not any(name in text for name in LEVELS)
    assert "Threshold (dB HL)" not in text  # each group is one person


def test_unlike_results_are_ranked_apart(results, valid_submission, small_dataset, tmp_path):
    for name in ("E001", "do_nothing"):
        shutil.copytree(results / name, tmp_path / "r" / name)
    record = tmp_path / "r" / "do_nothing" / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"metric_version": "0"}))
    subset = small_dataset.subset(max_listeners=2)
    score_submissions(valid_submission, subset, tmp_path / "r", execution=Execution(1))
    assert write_leaderboard(tmp_path / "r", tmp_path / "site").music["board"].nunique() == 3


def test_a_half_scored_system_is_not_passed_over(results, tmp_path):
    (shutil.copytree(results, tmp_path / "r") / "E001" / "record.json").unlink()
    with pytest.raises(InputError, match="E001 has not been scored to the end"):
        write_leaderboard(tmp_path / "r", tmp_path / "site")


def test_someone_elses_page_is_not_replaced(results, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match=r"index\.html"):
        write_leaderboard(results, tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_rated_quality_stands_beside_haaqi(results, tmp_path):
    panel = write_simulated_panel(tmp_path / "panel.csv", systems=["e001", "do_nothing"])
    site = write_leaderboard(results, tmp_path / "site", ratings=panel)
    assert site.music.dropna(subset="quality")["system"].sort_values().tolist() == [
        "E001",
        "do_nothing",
    ]
    assert "ratings are simulated" in site.page.read_text()


def test_the_site_works_offline_on_a_phone(site, browser):
    page = browser.new_page(viewport={"width": 375, "height": 700})
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(site.page.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    standings = page.locator("table").first
    standings.get_by_role("button", name="Remix HAAQI").click()
    *scores, unreadable = standings.locator("td:nth-child(4)").all_inner_texts()
    assert (scores, unreadable) == (sorted(scores), "")

    standings.get_by_role("link", name=AWKWARD).click()
    assert page.locator("h1").inner_text() == AWKWARD
    assert page.get_by_role("cell", name=SONGS[1]).count() > 0
    assert page.get_by_text("separator.name").is_visible()
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert errors == []
