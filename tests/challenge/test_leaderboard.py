import base64
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from clarity_kit import InputError
from clarity_kit.challenge.leaderboard import write_leaderboard
from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.challenge.scoring import score_submissions
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol
from clarity_kit.ratings.simulate import write_simulated_panel
from clarity_kit.runner import Execution
from tests.challenge.small_challenge import LEVELS, SONGS, song_folder, write_metadata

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


@pytest.fixture
def score_doing_nothing(tmp_path):
    def score(name, dataset, **options):
        run_recipe("do_nothing", dataset, tmp_path / name, execution=Execution(1))
        score_submissions(
            tmp_path / name, dataset, tmp_path / "r", execution=Execution(1), **options
        )

    return score


def test_other_stems_or_protocol_numbers_make_another_board(
    small_root, tmp_path, score_doing_nothing
):
    root = shutil.copytree(small_root, tmp_path / "data")
    dataset = load_dataset(root, "test").subset(max_songs=1, max_listeners=1)
    score_doing_nothing("first", dataset)
    lenient = load_protocol().model_copy(update={"length_tolerance_ms": 500})
    score_doing_nothing("same_name_and_version", dataset, protocol=lenient)
    shutil.copy(song_folder(root, SONGS[1]) / "bass.wav", song_folder(root, SONGS[0]))
    score_doing_nothing("other_bass", dataset)
    assert write_leaderboard(tmp_path / "r", tmp_path / "site").music["board"].nunique() == 3


def test_two_tabs_cannot_be_subtracted_to_give_one_audiogram(
    small_root, tmp_path, score_doing_nothing
):
    root = shutil.copytree(small_root, tmp_path / "data")
    write_metadata(root, SONGS[:1], {f"L{level}": level for level in range(20, 24)})
    score_doing_nothing("four", load_dataset(root, "test"))
    score_doing_nothing("three", load_dataset(root, "test").subset(max_listeners=3))
    write_leaderboard(tmp_path / "r", tmp_path / "site")
    assert all_text(tmp_path / "site").count(">Threshold (dB HL)<") == 1


def test_a_site_never_holds_the_results(results, tmp_path):
    with pytest.raises(InputError, match="would publish the listeners' audiograms"):
        write_leaderboard(shutil.copytree(results, tmp_path / "results"), tmp_path)
    assert not (tmp_path / "index.html").exists()


@pytest.mark.parametrize(("songs", "status", "rank"), [(2, "ranked", 1), (1, "unscored", 0)])
def test_a_silent_mixture_is_left_out_of_the_ranking(
    small_root, tmp_path, score_doing_nothing, songs, status, rank
):
    root = shutil.copytree(small_root, tmp_path / "data")
    soundfile.write(song_folder(root, SONGS[0]) / "mixture.wav", np.zeros((66150, 2)), 44100)
    dataset = load_dataset(root, "test").subset(max_songs=songs, max_listeners=1)
    score_doing_nothing("plain", dataset)
    run_recipe("nalr_only", dataset, tmp_path / "nalr", execution=Execution(1))
    score_submissions(tmp_path / "nalr", dataset, tmp_path / "r", execution=Execution(1))
    site = write_leaderboard(tmp_path / "r", tmp_path / "site")
    assert site.music["status"].tolist() == [status] * 2
    assert site.music["rank"].fillna(0).tolist() == [rank] * 2  # one pair tells none apart
    assert "only one song or listener" in site.page.read_text()


def test_what_a_submission_states_cannot_swamp_the_site(results, tmp_path):
    path = shutil.copytree(results / "E001", tmp_path / "r" / "E001") / "record.json"
    record = json.loads(path.read_text())
    settings = {"k" * 20_000: dict.fromkeys(map(str, range(3000)), 1)}
    record["run"] |= {"separator": "\x1b[2J" * 1000, "settings": settings}
    path.write_text(json.dumps(record))
    site = write_leaderboard(tmp_path / "r", tmp_path / "site")
    assert site.music["separator"][0].isprintable()
    assert len(all_text(tmp_path / "site")) < 1_000_000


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
    heading = standings.get_by_role("button", name="Remix HAAQI")
    assert heading.evaluate("button => button.getBoundingClientRect().right") <= 375
    heading.click()
    *scores, unreadable = standings.locator("td:nth-child(3)").all_inner_texts()
    assert (scores, unreadable) == (sorted(scores), "")

    standings.get_by_role("link", name=AWKWARD).click()
    assert page.locator("h1").inner_text() == AWKWARD
    assert page.get_by_role("cell", name=SONGS[1]).count() > 0
    assert page.get_by_text("1 of 3").is_visible()
    assert page.get_by_text("separator.name").is_visible()
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert errors == []


def test_a_steady_lead_ranks_first_and_is_counted(results, tmp_path):
    for name, loss in {"ahead": 0, "behind": 0.01}.items():
        path = shutil.copytree(results / "E001", tmp_path / "r" / name) / "scores.csv"
        pd.read_csv(path).eval(f"remix_score = remix_score - {loss}").to_csv(path, index=False)
    standings = write_leaderboard(tmp_path / "r", tmp_path / "site").music
    columns = ["system", "rank", "clearly_beats"]
    assert standings[columns].to_numpy().tolist() == [["ahead", 1, 1], ["behind", 2, 0]]


def test_an_entrants_folders_are_not_published(results, tmp_path):
    record = shutil.copytree(results / "E001", tmp_path / "E001") / "record.json"
    content = json.loads(record.read_text())
    content["run"]["separator"] = "../../home/jsmith/own.py:separate"
    content["run"]["settings"]["separator"] = {
        "weights": "C:\\Users\\J Smith\\best.pt",
        "command": "/home/jsmith/bin/tool -n 2 --model=/home/jsmith/m.th {input}",
        "tilt": "3 dB/octave",
    }
    record.write_text(json.dumps(content))
    write_leaderboard(record.parent, tmp_path / "site", compare_with="E001")
    text = all_text(tmp_path / "site")
    assert "smith" not in text.lower()
    kept = ("…/best.pt", "…/tool -n 2 --model=…/m.th {input}", "…/own.py", "3 dB/octave")
    assert all(each in text for each in kept)


def test_why_a_system_is_not_ranked_stands_beside_its_name(site):
    assert ">partial (incomplete)</a>" in site.page.read_text()
