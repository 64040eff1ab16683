import shutil

import numpy as np
import pandas as pd
import psutil
import pytest
import soundfile

from clarity_kit import InputError, pack_submission
from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.challenge.scoring import read_result, references, score_submissions
from clarity_kit.data.dataset import load_dataset
from clarity_kit.runner import Execution
from tests.challenge.small_challenge import (
    LEVELS,
    SONGS,
    pair_file,
    song_folder,
    write_challenge,
    write_metadata,
)
from tests.support import clarity_kit

HEADER = (
    b"song,listener,score,left_bass,right_bass,left_drums,right_drums,left_other,right_other,"
    b"left_vocals,right_vocals,remix_score,remix_left,remix_right\r\n"
)


@pytest.fixture
def haaqi_calls(monkeypatch):
    """How many processed signals each call of the metric was given."""
    calls, real = [], references.haaqi_many

    def counted(reference, processed, **options):
        calls.append(len(processed))
        return real(reference, processed, **options)

    monkeypatch.setattr(references, "haaqi_many", counted)
    return calls


@pytest.mark.parametrize(
    ("name", "recipe", "overrides"),
    [("baseline_oracle", "baseline", ["separator=oracle"]), ("do_nothing", "do_nothing", [])],
)
def test_real_songs_score_as_in_pyclarity(real_data, tmp_path, score, name, recipe, overrides):
    dataset = load_dataset(real_data / "cadenza", "valid")
    run_recipe(recipe, dataset, tmp_path / name, overrides=overrides, execution=Execution(1))
    (result,) = score(tmp_path / name, dataset=dataset)
    expected = pd.read_csv(real_data / "cadenza" / "expected" / f"{name}.csv")
    actual = pd.read_csv(result.folder / "scores.csv")
    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=1e-3)
    assert result.record.silent_references == (6 if overrides else 0)


def test_scores_have_cad1s_columns_and_keep_names_as_text(valid_result):
    content = (valid_result.folder / "scores.csv").read_bytes()
    assert content.startswith(HEADER)
    assert b"\r\n'=1+1" in content
    assert list(valid_result.scores["song"].unique()) == SONGS


def test_references_are_cut_to_the_segments(valid_result):
    assert valid_result.scores["score"].min() > 0.7


def test_workers_and_other_systems_change_nothing(
    valid_submission, valid_result, small_dataset, tmp_path
):
    run_recipe("do_nothing", small_dataset, tmp_path / "plain", execution=Execution(1))
    plain, result = score_submissions(
        [tmp_path / "plain", valid_submission],
        small_dataset,
        tmp_path / "r",
        execution=Execution(2),
    )
    for name in ("scores.csv", "features.csv", "record.json"):
        assert (result.folder / name).read_bytes() == (valid_result.folder / name).read_bytes()
    assert plain.record.is_complete
    assert plain.scores["score"].isna().all()


def test_a_bad_file_empties_its_cells_and_stops_nothing(submission, valid_result, score):
    pair_file(submission, "left_drums.flac").write_bytes(b"")
    pair_file(submission, "remix.txt").write_text("0.01")
    (result,) = score(submission)
    expected = valid_result.scores.copy()
    expected.loc[0, ["score", "left_drums"]] = np.nan
    pd.testing.assert_frame_equal(result.scores, expected)
    assert result.record.faults == {"DAMAGED": 1, "UNUSED_SCALE": 1}


def test_the_command_scores_the_rest_and_exits_with_1(
    submission, valid_submission, small_root, tmp_path
):
    shutil.copytree(valid_submission, tmp_path / "whole")
    shutil.rmtree(submission / "Lmild")
    (tmp_path / "broken.zip").write_bytes(b"PK\x03\x04")
    arguments = ["--data", small_root, "--split", "test", "--out", tmp_path / "r", "--jobs", 1]
    entries = [tmp_path / "broken.zip", submission, tmp_path / "whole"]
    result = clarity_kit("score", *entries, *arguments, status=1)
    assert "cut short" in result.stderr
    assert "unreadable" in result.stdout
    assert "Missing pairs (2)" in result.stderr
    scored = {
        name: pd.read_csv(tmp_path / "r" / name / "scores.csv")["remix_score"].count()
        for name in ("broken", "entry", "whole")
    }
    assert scored == {"broken": 0, "entry": 4, "whole": 6}


def test_only_what_changed_is_scored_again(
    submission, small_root, tmp_path, score, haaqi_calls, monkeypatch
):
    root = shutil.copytree(small_root, tmp_path / "data")

    def signals_scored():
        haaqi_calls.clear()
        score(submission, dataset=load_dataset(root, "test"))
        return sum(haaqi_calls)

    assert signals_scored() == 60
    assert signals_scored() == 0
    pair_file(submission, "left_bass.txt").write_text("0.01")
    assert signals_scored() == 1
    write_metadata(root, levels=LEVELS | {"Lmild": 25})
    assert signals_scored() == 20
    shutil.copy(song_folder(root, SONGS[1]) / "bass.wav", song_folder(root, SONGS[0]))
    assert signals_scored() == 6
    monkeypatch.setattr(references, "METRIC_VERSION", "another")
    assert signals_scored() == 60


def test_systems_share_each_reference(submission, valid_submission, score, haaqi_calls):
    score(submission.rename(submission.with_name("copy")), valid_submission)
    assert haaqi_calls == [2] * 60


def test_a_silent_reference_leaves_the_mean_of_the_rest(submission, small_root, tmp_path, score):
    root = shutil.copytree(small_root, tmp_path / "data")
    soundfile.write(song_folder(root, SONGS[0]) / "vocals.wav", np.zeros((66150, 2)), 44100)
    (result,) = score(submission, dataset=load_dataset(root, "test"))
    row = result.scores.iloc[0]
    assert row[["left_vocals", "right_vocals"]].isna().all()
    assert row["score"] == pytest.approx(row["left_bass":"right_other"].mean())
    assert (result.record.silent_references, result.record.is_complete) == (6, True)


@pytest.mark.parametrize("scale", ["1e-40", "1e6"])
def test_extreme_scales_give_finite_scores(submission, score, scale):
    pair_file(submission, "left_bass.txt").write_text(scale)
    assert 0 <= score(submission)[0].scores.loc[0, "left_bass"] < 0.9


def test_two_submissions_cannot_share_a_name(submission, valid_submission, score):
    with pytest.raises(InputError, match="two submissions are named 'entry'"):
        score(submission, valid_submission)


def test_results_are_never_written_into_a_submission(submission, small_dataset):
    with pytest.raises(InputError, match="would be written into"):
        score_submissions(submission, small_dataset, submission.parent)


def test_submissions_may_come_from_a_glob(submission, small_dataset, tmp_path):
    dataset, out = small_dataset.subset(max_songs=1, max_listeners=1), tmp_path / "r"
    results = score_submissions(tmp_path.glob("ent*"), dataset, out, execution=Execution(1))
    assert [result.name for result in results] == ["entry"]


def test_a_very_long_problem_can_be_read_back(submission, score):
    record = (submission / "record.json").read_text()
    (submission / "record.json").write_text(
        record.replace("{", '{"' + "\x7f" * 15_000 + '": 1,', 1)
    )
    (problem,) = score(submission)[0].problems
    assert problem.detail.isprintable()
    assert "…" in problem.detail


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("remix_score", "remix"),
        lambda text: text.replace("Lmoderate", "Lmild"),
        lambda text: text.rpartition(",")[0],
        lambda text: text.rpartition(",")[0] + "\n",
        lambda text: text.replace("Lmild,", "Lmild,0.5,", 1),
    ],
)
def test_a_damaged_table_of_scores_is_refused(valid_result, tmp_path, edit):
    path = shutil.copytree(valid_result.folder, tmp_path / "entry") / "scores.csv"
    path.write_text(edit(path.read_text()))
    with pytest.raises(InputError, match=r"scores\.csv"):
        _ = read_result(path.parent).scores


def test_a_subset_does_not_replace_the_whole(submission, small_dataset, score, tmp_path):
    one_song = small_dataset.subset(max_songs=1)
    score(submission, dataset=one_song)
    whole = (score(submission)[0].folder / "scores.csv").read_bytes()
    with pytest.raises(InputError, match="3 pairs that are not among these"):
        score(submission, dataset=one_song)
    assert (tmp_path / "results/entry/scores.csv").read_bytes() == whole
    (result,) = score_submissions(submission, one_song, tmp_path / "results", replace=True)
    assert len(result.scores) == 3


def test_one_teams_upload_does_not_replace_anothers(submission, small_dataset, score, tmp_path):
    score(submission)
    pack_submission(submission, small_dataset, tmp_path / "entry.zip")
    score(tmp_path / "entry.zip")
    run_recipe("do_nothing", small_dataset, tmp_path / "other/entry", execution=Execution(1))
    with pytest.raises(InputError, match=r"holds the scores of .*entry\.zip"):
        score(tmp_path / "other/entry")
    assert read_result(tmp_path / "results/entry").record.run.recipe == "baseline"


def test_an_inbox_is_not_taken_for_a_system(valid_submission, score, tmp_path):
    (tmp_path / "inbox").mkdir()
    for name in ("a.zip", "b.zip"):
        (tmp_path / "inbox" / name).touch()
    with pytest.raises(InputError, match=r"inbox/\*"):
        score(tmp_path / "inbox")
    assert not (tmp_path / "results").exists()
    statuses = [result.record.status for result in score(tmp_path / "inbox", valid_submission)]
    assert statuses == ["unreadable", "complete"]


def test_default_workers_fit_the_memory(valid_submission, small_dataset, tmp_path, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=1e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setattr("joblib.Parallel", lambda *_, **__: pytest.fail("Only one worker fits."))
    assert score_submissions(valid_submission, small_dataset, tmp_path)[0].record.is_complete


def test_names_that_look_like_numbers_or_gaps_are_read_back_as_names(tmp_path, score):
    root = write_challenge(tmp_path / "data", ["NA", "1e3"], {"007": 20, "null": 40})
    dataset = load_dataset(root, "test")
    run_recipe("do_nothing", dataset, tmp_path / "plain", execution=Execution(1))
    scores = score(tmp_path / "plain", dataset=dataset)[0].scores
    assert (set(scores["song"]), set(scores["listener"])) == ({"NA", "1e3"}, {"007", "null"})
