"""Making a task, entering it, and scoring the entries."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import clarity_kit.esr
from clarity_kit import InputError, check_entry
from clarity_kit.esr.entry.workflow import run_entry
from clarity_kit.esr.scoring.leaderboard import esr_leaderboard
from clarity_kit.esr.scoring.workflow import score_entries
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.task.workflow import make_task
from clarity_kit.report import Page, write_page
from tests.support import clarity_kit as command

STARTER = Path(clarity_kit.esr.__file__).parent / "starter"


@pytest.fixture
def answers(task):
    table = pd.read_csv(task.folder / "private/answers.csv")
    return table.assign(prediction=table["label"])


def entry(folder, name, table):
    table[["item", "prediction"]].to_csv(folder / f"{name}.csv", index=False)
    return folder / f"{name}.csv"


def recipe(folder, body):
    folder.mkdir(exist_ok=True)
    (folder / "recipe.yaml").write_text("track: esr\ndescription: test\nfunction: m.py:predict\n")
    (folder / "m.py").write_text(
        "import numpy as np, pathlib\nHERE = pathlib.Path(__file__).parent\n"
        f"def predict(waveforms, *, sample_rate, classes):\n    {body}\n"
    )
    return folder


def test_the_public_part_tells_nothing(task, answers):
    public = task.folder / "public"
    items = pd.read_csv(public / "items.csv")
    assert list(items) == ["item", "synthetic"]
    assert items["item"].tolist() == sorted(answers["item"])
    assert len(items) == 2 * 48 + 16 * 5
    assert {path.stem for path in public.rglob("*.flac")} == set(items["item"])
    record = (public / "record.json").read_text()
    assert task.answers.secret not in record
    assert "unseen" not in record


def test_an_items_neighbours_do_not_give_its_class_away(task):
    mixtures = pd.concat([task.stimuli.mixtures.query("set == 'closed_set'")] * 400)
    columns = mixtures.to_dict("list")
    large = replace(task, answers=task.answers.model_copy(update={"mixtures": columns}))
    truth = large.stimuli.true_classes(task.record.classes)[large.items[:, 0]]
    shares = large.shares()
    assert len(shares) > 1
    for share in shares:
        spread = pd.Series(truth[share.positions]).value_counts(normalize=True)
        assert spread.tolist() == pytest.approx([1 / 8] * 8, abs=0.05)


def test_a_task_is_repeatable_and_is_never_overwritten(task, data, speech, tiny, tmp_path):
    sets = [data / "sounds/unseen", data / "sounds/closed_set"]
    assert make_task(sets, speech, tmp_path, settings=tiny).item_names == task.item_names
    with pytest.raises(InputError, match="holds another task"):
        make_task(sets, speech, tmp_path, settings=replace(tiny, seed=1))
    with pytest.raises(InputError, match="--render"):
        run_entry("esr_chance", tmp_path / "public", tmp_path / "entry")


def test_a_task_with_no_seed_cannot_be_made_again_from_its_recordings(closed_set, speech, tmp_path):
    task, guess = (make_task(closed_set, speech, tmp_path / n, settings="quick") for n in "ab")
    assert set(task.item_names).isdisjoint(guess.item_names)
    assert (task.stimuli.mixtures["sound"] == guess.stimuli.mixtures["sound"]).mean() < 0.3
    seed = str(task.answers.settings.seed)
    assert len(seed) > 25
    assert seed not in repr(task)
    entry = run_entry("esr_chance", task.folder, tmp_path / "entry").parent
    score_entries(entry, task.folder, tmp_path / "results")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if seed.encode() in path.read_bytes()] == [
        task.folder / "private/record.json"
    ]
    assert (task.folder / "private").stat().st_mode & 0o077 == 0


def test_a_secret_seed_is_taken_up_again_even_after_a_stop(closed_set, speech, tiny, tmp_path):
    secret = replace(tiny, seed=None)
    first = make_task(closed_set, speech, tmp_path / "a", settings=secret)
    assert make_task(closed_set, speech, tmp_path / "a", settings=secret) == first
    (tmp_path / "a/record.json").unlink()
    assert make_task(closed_set, speech, tmp_path / "a", settings=secret) == first
    kept = load_settings("quick", [f"seed={first.answers.settings.seed}"]).seed
    rebuilt = make_task(closed_set, speech, tmp_path / "b", settings=replace(tiny, seed=kept))
    assert rebuilt.item_names == first.item_names
    shutil.rmtree(tmp_path / "b/private")
    with pytest.raises(InputError, match="holds another task"):
        make_task(closed_set, speech, tmp_path / "b", settings=secret)


def test_a_guessable_seed_is_not_passed_off_as_secret(closed_set, speech, tiny, tmp_path):
    make_task(closed_set, speech, tmp_path, settings=replace(tiny, seed=0))
    with pytest.raises(InputError, match="can be guessed"):
        make_task(closed_set, speech, tmp_path, settings=replace(tiny, seed=None))


def test_a_task_outlasts_a_change_in_how_mixtures_are_drawn(
    closed_set, speech, tiny, tmp_path, monkeypatch
):
    first = make_task(closed_set, speech, tmp_path, settings=tiny)
    monkeypatch.setattr("clarity_kit.core.seeds.seed_for", lambda *_: 7)
    assert make_task(closed_set, speech, tmp_path, settings=tiny) == first


def test_a_long_seed_is_not_cut_to_32_bits(closed_set, speech, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("clarity_kit.core.seeds.seed_for", lambda *_: 7)
    first, second = (
        make_task(closed_set, speech, tmp_path / str(bits), settings=replace(tiny, seed=2**bits))
        for bits in (100, 101)
    )
    assert not first.stimuli.mixtures.equals(second.stimuli.mixtures)


def test_an_entrant_can_check_an_entry_without_the_answers(task, answers, tmp_path):
    public = task.folder / "public"
    assert check_entry(entry(tmp_path, "whole", answers), public).empty
    short = entry(tmp_path, "short", answers[9:])
    assert (
        "Missing predictions (9)"
        in command("esr", "check", short, "--task", public, status=1).stdout
    )


def test_a_list_of_items_that_was_cut_short_is_refused(task, tmp_path):
    public = shutil.copytree(task.folder / "public", tmp_path / "public")
    pd.read_csv(public / "items.csv")[:-1].to_csv(public / "items.csv", index=False)
    with pytest.raises(InputError, match="176 items once each"):
        run_entry("esr_chance", public, tmp_path / "entry")


def test_a_ranked_recording_cannot_be_in_another_set(closed_set, speech, tiny, tmp_path):
    unseen = shutil.copytree(closed_set, tmp_path / "unseen")
    with pytest.raises(InputError, match="is ranked, but is also"):
        make_task([closed_set, unseen], speech, tmp_path / "task", settings=tiny)


def test_rendered_files_are_the_waveforms_made_on_demand(task, tmp_path):
    """The chance baseline answers by checksum, so one changed bit would show."""
    public = shutil.copytree(task.folder / "public", tmp_path / "handed out")
    organisers = run_entry("esr_chance", task.folder, tmp_path / "a")
    assert run_entry("esr_chance", public, tmp_path / "b").read_text() == organisers.read_text()


def test_the_template_matcher_wins_only_the_closed_set(task, closed_set, tmp_path):
    with pytest.raises(InputError, match=r"Add sounds=\.\.\."):
        run_entry("esr_template", task.folder, tmp_path / "t")
    run_entry("esr_template", task.folder, tmp_path / "t", overrides={"sounds": closed_set})
    [result] = score_entries(tmp_path / "t", task.folder, tmp_path / "results")
    assert result.record.scores("closed_set")["accuracy"] > 0.9
    assert result.record.scores("unseen")["accuracy"] < 0.4


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return np.ones(len(classes))", r"returned the shape \(8,\)"),
        ("return np.full((len(waveforms), len(classes)), np.nan)", "NaN"),
        ("return np.ones((len(waveforms), len(classes)))", "do not sum to 1"),
        ("return 1 / 0", r"ZeroDivisionError.*m\.py, line 4"),
    ],
)
def test_a_faulty_recipe_is_explained(task, tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        run_entry(recipe(tmp_path / "recipe", body), task.folder, tmp_path / "entry")
    assert not (tmp_path / "entry/predictions.csv").exists()


def test_a_bare_function_is_told_to_go_in_a_recipe(task, tmp_path):
    with pytest.raises(InputError, match="--track esr"):
        run_entry(lambda waveforms: None, task.folder, tmp_path)


def test_a_run_resumes_only_while_it_is_unfinished(task, tmp_path, monkeypatch):
    monkeypatch.setattr("clarity_kit.esr.stimuli._SHARE_ITEMS", 40)
    calls = tmp_path / "calls"
    folder = recipe(
        tmp_path / "recipe",
        "print(len(waveforms), file=open(HERE.parent / 'calls', 'a'), flush=True); "
        "assert len((HERE.parent / 'calls').read_text().split()) != 3; "
        "return np.eye(len(classes))[[0] * len(waveforms)]",
    )
    with pytest.raises(InputError, match="AssertionError"):
        run_entry(folder, task.folder, tmp_path / "entry")
    for _ in range(2):
        run_entry(folder, task.folder, tmp_path / "entry")
    sizes = [int(size) for size in calls.read_text().split()]
    assert sum(sizes) - sizes[2] == 2 * task.record.items


def test_a_stopped_run_is_not_resumed_with_other_weights(task, tmp_path, monkeypatch):
    monkeypatch.setattr("clarity_kit.esr.stimuli._SHARE_ITEMS", 40)
    folder = recipe(
        tmp_path / "recipe",
        "pick = int((HERE / 'weights/pick.json').read_text()); "
        "stop = HERE.parent / 'stop'; assert pick or not stop.exists(); stop.touch(); "
        "return np.eye(len(classes))[[pick] * len(waveforms)]",
    )
    (folder / "weights").mkdir()
    (folder / "weights/pick.json").write_text("0")
    with pytest.raises(InputError, match="AssertionError"):
        run_entry(folder, task.folder, tmp_path / "entry")
    (folder / "weights/pick.json").write_text("1")
    predictions = pd.read_csv(run_entry(folder, task.folder, tmp_path / "entry"))
    assert set(predictions["prediction"]) == {task.record.classes[1]}


def test_an_entry_can_be_named_after_its_baseline(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = run_entry("esr_chance", task.folder, "esr_chance").read_text()
    assert run_entry("esr_chance", task.folder, "esr_chance").read_text() == first


def test_scores_and_importance_follow_from_the_predictions(task, answers, tmp_path):
    third_band = answers["removed_hz"] == round(task.record.bands.centres_hz[2])
    is_wrong = third_band | ((answers["set"] == "closed_set") & (answers["tmr_db"] < -30))
    answers.loc[is_wrong, "prediction"] = answers["label"].map(
        lambda label: "Bell" if label != "bell" else "Sea waves"
    )
    score_entries(entry(tmp_path, "mine", answers), task.folder, tmp_path)
    summary = json.loads((tmp_path / "mine/summary.json").read_text())
    assert (summary["accuracy"], summary["macro_f1"], summary["threshold_db"]) == (1, 1, None)
    assert summary["sets"]["closed_set"]["threshold_db"] == pytest.approx(-30, abs=3)
    assert pd.read_csv(tmp_path / "mine/bif.csv")["importance"].tolist() == [0, 0, 1, 0, 0]


def test_every_fault_is_listed_and_counts_as_wrong(task, answers, tmp_path):
    faulty = pd.concat([answers[2:], answers[5:6], answers[:1].assign(item="m0")])
    faulty.loc[7, "prediction"] = "kazoo"
    path = entry(tmp_path, "faulty", faulty)
    result = command("esr", "score", path, "--task", task.folder, "--out", tmp_path, status=1)
    for fault in ("Missing predictions (2)", "more than once (1)", "'kazoo'", "'m0'"):
        assert fault in result.stderr
    record = json.loads((tmp_path / "faulty/record.json").read_text())
    assert record["sets"]["unseen"]["scores"]["accuracy"] == pytest.approx(44 / 48)


def test_leaving_out_the_hard_items_gains_nothing(task, answers, tmp_path):
    is_kept = answers["label"] == "bell"
    [result] = score_entries(entry(tmp_path, "few", answers[is_kept]), task.folder, tmp_path)
    scores, classes = result.record.scores("unseen"), pd.read_csv(tmp_path / "few/classes.csv")
    assert (scores["accuracy"], scores["macro_f1"]) == pytest.approx((1 / 8, 1 / 8))
    assert classes["recall"].tolist() == (classes["class"] == "bell").tolist()
    assert pd.read_csv(tmp_path / "few/confusions.csv")["count"].sum() == 2 * 48 / 8


def test_every_table_says_that_it_is_synthetic_and_replaces_nobodys(task, answers, tmp_path):
    path = entry(tmp_path, "mine", answers)
    [result] = score_entries(path, task.folder, tmp_path / "results")
    tables = list(result.folder.glob("*.csv"))
    assert len(tables) == 5
    assert "synthetic" in answers
    predictions = run_entry("esr_chance", task.folder, tmp_path / "chance")
    assert set(pd.read_csv(predictions)["synthetic"]) == {"yes"}
    for table in tables:
        assert "synthetic" in pd.read_csv(table)
        own = tmp_path / table.stem / "mine" / table.name
        own.parent.mkdir(parents=True)
        own.write_text("my own")
        with pytest.raises(InputError, match="is not part of"):
            score_entries(path, task.folder, tmp_path / table.stem)


def test_an_entry_for_another_task_is_refused(task, answers, tmp_path):
    other = entry(tmp_path, "other", answers.assign(item="x" + answers["item"]))
    with pytest.raises(InputError, match="none of the items"):
        score_entries(other, task.folder, tmp_path / "results")
    with pytest.raises(InputError, match="has no answers"):
        score_entries(other, task.folder / "public", tmp_path / "results")
    assert not (tmp_path / "results").exists()


def test_likeness_to_trials_and_to_a_reference(task, answers, tmp_path):
    is_hard = (answers["tmr_db"] < -30) | (answers["removed_hz"] == 12000)
    like = answers.assign(prediction=answers["prediction"].mask(is_hard, "hiss"))
    unlike = answers.assign(prediction=answers["prediction"].mask(~is_hard, "bell"))
    trials = like[like["set"] == "closed_set"].assign(listener=1, response=like["prediction"])
    trials.to_csv(tmp_path / "trials.csv", index=False)
    paths = [entry(tmp_path, "like", like), entry(tmp_path, "unlike", unlike)]
    same, other = score_entries(
        paths, task.folder, tmp_path, trials=tmp_path / "trials.csv", reference=paths[0]
    )
    assert same.record.likeness == pytest.approx(
        {"psychometric_r": 1, "psychometric_rms": 0, "confusions_r": 1, "bif_r": 1}
    )
    assert max(other.record.likeness[name] for name in ("psychometric_r", "bif_r")) < 0
    assert "48 trials of listeners, on closed_set" in same.record.compared_with


def test_the_leaderboard_ranks_each_task_apart(task, answers, closed_set, speech, tiny, tmp_path):
    nearly = answers.copy()
    nearly.loc[0, "prediction"] = "bell" if answers["label"][0] == "hiss" else "hiss"
    tables = {
        "<b>best": answers,
        "twin": nearly,
        "worst": answers.assign(prediction="bell"),
        "partial": answers[answers["set"] == "closed_set"],
    }
    paths = [entry(tmp_path, name, table) for name, table in tables.items()]
    results = score_entries(paths, task.folder, tmp_path / "results")
    make_task(closed_set, speech, tmp_path / "task", settings=tiny)
    run_entry("esr_chance", tmp_path / "task", tmp_path / "elsewhere")
    results += score_entries(tmp_path / "elsewhere", tmp_path / "task", tmp_path / "results")

    tab, rows = esr_leaderboard([result.folder for result in results])
    ranks = dict(zip(rows["system"], rows["rank"].fillna(0), strict=True))
    assert ranks == {"<b>best": 1, "twin": 1, "worst": 3, "partial": 0, "elsewhere": 1}
    page = write_page(tmp_path / "index.html", Page("Test", [tab])).read_text()
    assert "&lt;b&gt;best" in page
    assert "are synthetic" in page


def test_the_starter_goes_from_task_to_leaderboard_without_torch(data, speech, tmp_path):
    sounds = [str(data / "sounds" / name) for name in ("closed_set", "unseen")]
    making = ["--sounds", *sounds, "--speech", str(speech), "task.ablated_mixtures=2"]
    commands = [
        ["esr", "task", *making, "--preset", "quick", "--out", "task"],
        ["esr", "run", str(STARTER), "--task", "task", "--out", "mine", "highest_hz=4000"],
        ["esr", "score", "mine", "--task", "task", "--out", "results"],
        ["leaderboard", "results", "--out", "site"],
        ["esr", "train", *making, "--out", "model"],
    ]
    script = (
        "import sys\n"
        "class NoTorch:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, NoTorch)\n"
        "from clarity_kit import *\n"
        "from clarity_kit.cli import app\n"
        f"for arguments in {commands}: app(arguments, standalone_mode=False)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert 'pip install "clarity-kit[torch]"' in result.stderr
    assert "Accuracy on closed_set" in (tmp_path / "site/index.html").read_text()
