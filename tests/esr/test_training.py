"""Training, the saved model, and the whole study."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

from clarity_kit import InputError
from clarity_kit.esr.clips import SAMPLE_RATE
from clarity_kit.esr.entry.workflow import run_entry
from clarity_kit.esr.model import cross_validation
from clarity_kit.esr.model.feature_files import FeatureFiles
from clarity_kit.esr.model.saved import load_model
from clarity_kit.esr.model.workflow import train_model
from clarity_kit.esr.scoring.workflow import score_entries
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.spectrogram import LEVEL_FRAMES, FrontEnd
from clarity_kit.esr.study.report import STUDY_FILES
from clarity_kit.esr.study.workflow import run_study
from clarity_kit.esr.task.workflow import make_task
from tests.support import clarity_kit


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory, data, closed_set, speech, tiny):
    folder = tmp_path_factory.mktemp("model")
    train_model([closed_set, data / "sounds/unseen"], speech, folder, settings=tiny, jobs=1)
    return folder


@pytest.fixture(scope="module")
def study(tmp_path_factory, closed_set, speech):
    folder = tmp_path_factory.mktemp("study")
    quiet = tmp_path_factory.mktemp("trials") / "quiet.csv"
    quiet.write_text("worker,recording,truth,response\n1,x,Dog,Dog\n1,y,Cat,Dog\n2,y,Cat,cat\n")
    sizes = ["simulation.trials=2400", "study.listener_test_mixtures=800"]
    settings = load_settings("quick", [*sizes, "bands.count=5", "study.ablated_mixtures=80"])
    run_study(closed_set, speech, folder, trials=quiet, settings=settings, jobs=1)
    return folder


def test_a_waveforms_probabilities_do_not_depend_on_its_batch(model_folder):
    model, random = load_model(model_folder), np.random.default_rng(0)
    waveforms = [0.03 * random.standard_normal(size) for size in (100, 20_000, 60_000, 200_000)]
    together = model.probabilities(waveforms, sample_rate=SAMPLE_RATE)
    alone = [model.probabilities([each], sample_rate=SAMPLE_RATE)[0] for each in waveforms]
    assert together == pytest.approx(np.array(alone), abs=1e-4)
    assert together.sum(axis=1) == pytest.approx(1)


def test_features_read_back_from_disk_in_any_order(tmp_path):
    front_end, random = FrontEnd(8000), np.random.default_rng(0)
    features = front_end([0.03 * random.standard_normal(size) for size in (40_000, 200_000)])
    files = FeatureFiles(tmp_path, front_end.channels)
    files.create()
    files.write(np.array([5, 0]), features)
    read = files.read(np.array([0, 5]))
    assert read.frames.tolist() == [LEVEL_FRAMES, features.frames[0]]
    np.testing.assert_array_equal(read.detail, features.detail[::-1].astype(np.float16))
    np.testing.assert_array_equal(
        read.levels, features.levels[::-1, :LEVEL_FRAMES].astype(np.float16)
    )


def test_a_model_is_a_record_and_weights_and_damage_is_noticed(model_folder, tmp_path):
    for name in ("record.json", "weights.safetensors"):
        shutil.copy(model_folder / name, tmp_path)
    assert len(load_model(tmp_path).networks) == 2
    weights = tmp_path / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(InputError, match="is damaged"):
        load_model(tmp_path)


def test_training_resumes_to_the_same_weights(
    model_folder, data, closed_set, speech, tiny, tmp_path, monkeypatch
):
    calls, fit = [], cross_validation.fit

    def interrupted_once(*arguments, **options):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return fit(*arguments, **options)

    monkeypatch.setattr(cross_validation, "fit", interrupted_once)
    arguments = ([closed_set, data / "sounds/unseen"], speech, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train_model(*arguments, settings=tiny, jobs=1)
    assert train_model(*arguments, settings=tiny, jobs=1).record == load_model(model_folder).record
    assert len(calls) == 3
    train_model(*arguments, settings=replace(tiny, seed=1), jobs=1)
    assert len(calls) == 5


def test_a_model_that_heard_the_ranked_recordings_is_flagged(model_folder, task, tmp_path):
    predictions = run_entry(model_folder, task.folder, tmp_path / "entry", jobs=1)
    for path in (predictions, predictions.parent):
        [result] = score_entries(path, task.folder, tmp_path / "results")
        assert (result.record.recordings_heard, result.record.sentences_heard) == (24, 0)
    assert "synthetic" in result.record.description


def test_a_few_trials_train_through_the_baseline_recipe(task, closed_set, speech, tmp_path):
    rows = [f"P1,bell,train-0{number},{-10 * number},hiss" for number in range(1, 6)]
    (tmp_path / "few.csv").write_text("\n".join(["listener,sound,sentence,tmr_db,response", *rows]))
    given = [f"sounds={closed_set}", f"speech={speech}", f"trials={tmp_path / 'few.csv'}"]
    where = ["--task", task.folder, "--out", tmp_path / "entry", "--jobs", 2]
    clarity_kit("esr", "run", "esr_listener_trained", *where, *given, "preset=quick")
    assert load_model(tmp_path / "entry/model").record.trained_on == "listeners"
    assert pd.read_csv(tmp_path / "entry/predictions.csv")["prediction"].mode()[0] == "hiss"


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_a_missing_gpu_is_refused_before_any_work(closed_set, speech, tmp_path):
    with pytest.raises(InputError, match="no CUDA device"):
        train_model(closed_set, speech, tmp_path / "model", device="cuda")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("planted", [12, 27])
def test_the_bif_peaks_in_the_one_band_where_the_sounds_differ(speech, tmp_path, planted):
    sizes = ["seed=0", "training.mixtures=500", "task.mixtures=24", "tmr.low_db=-20"]
    settings = load_settings("quick", [*sizes, "bands.count=35"])
    time_s = np.arange(int(1.5 * SAMPLE_RATE)) / SAMPLE_RATE
    background = np.random.default_rng(0).standard_normal(len(time_s))
    tone = np.sin(2 * np.pi * settings.bands.centres_hz[planted] * time_s)
    for rate_hz in (2, 3, 5, 7):
        path = tmp_path / "sounds" / f"{rate_hz} Hz" / "sound.wav"
        path.parent.mkdir(parents=True)
        pulses = np.sin(np.pi * rate_hz * time_s) ** 2
        soundfile.write(path, 0.1 * (background + pulses * tone), SAMPLE_RATE)
    train_model(tmp_path / "sounds", speech, tmp_path / "model", settings=settings, jobs=1)
    make_task(tmp_path / "sounds", speech, tmp_path / "task", settings=settings)
    run_entry(tmp_path / "model", tmp_path / "task", tmp_path / "entry", jobs=1)
    score_entries(tmp_path / "entry", tmp_path / "task", tmp_path / "results")
    bif = pd.read_csv(tmp_path / "results/entry/bif.csv")
    assert bif["importance"].idxmax() == planted
    assert bif["low"][planted] > bif["high"].drop(planted).max()


def test_a_model_learns_the_simulated_listeners_threshold_and_guess(study):
    scores = pd.read_csv(study / "scores.csv").query("fold == 'all'").set_index("system")
    listeners, learnt = scores.loc["Simulated listeners"], scores.iloc[1]
    assert learnt.name == "Trained on simulated listeners"
    assert learnt["threshold_db"] == pytest.approx(listeners["threshold_db"], abs=4)
    assert learnt["sinks"] == listeners["sinks"] == "sea_waves"
    assert "sea_waves" not in str(scores.loc["Ground truth", "sinks"])
    assert scores.loc["Ground truth", "accuracy"] > listeners["accuracy"]


def test_the_report_has_every_figure_and_says_what_is_simulated(study):
    page = (study / "index.html").read_text()
    assert all(f"Figure {number}." in page for number in range(1, 8))
    assert "no evidence about people" in page
    assert not re.search(r"\bhuman\b(?![+/])", page, re.IGNORECASE)
    assert "Listeners in quiet" in page
    assert "0.667 (95% interval" in page
    assert json.loads((study / "summary.json").read_text())["listeners"] == "simulated listeners"


def test_every_table_of_the_study_is_labelled_and_guarded(study):
    names = {path.name for path in study.glob("*.csv")} - {"simulated_trials.csv"}
    assert names < set(STUDY_FILES)
    assert "synthetic" in pd.read_csv(study / "simulated_trials.csv")
    for name in names:
        table = pd.read_csv(study / name)
        assert set(table["synthetic"]) == {"yes"}
        assert ("simulated_listeners" in table) == (name != "quiet_confusions.csv")


def test_class_specific_bifs_average_to_the_whole_bif_in_every_fold(study):
    keys = ["system", "fold", "centre_hz"]
    whole, by_class = (pd.read_csv(study / name) for name in ("bif.csv", "class_bif.csv"))
    assert len(by_class) == 8 * len(whole) == 8 * 2 * 3 * 5
    expected = whole.set_index(keys)["importance"].sort_index()
    assert by_class.groupby(keys)["importance"].mean().to_numpy() == pytest.approx(expected)
