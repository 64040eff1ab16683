"""Listeners' trials, real and simulated, and the labels that are made from them."""

import numpy as np
import pytest

from clarity_kit import InputError
from clarity_kit.esr.clips import classes_of, read_sounds, read_speech
from clarity_kit.esr.listeners.simulation import simulate_trials
from clarity_kit.esr.listeners.trials import (
    named_classes,
    read_trials,
    with_own_classes,
    write_trials,
)
from clarity_kit.esr.measures.responses import Responses
from clarity_kit.esr.model.corpus import listener_corpus
from clarity_kit.esr.settings import load_settings

HEADER = "listener,sound,sentence,tmr_db,response\n"
ROWS = "".join(f"1,bell/closed_set-1,train-01,-20.5,{each}\n" for each in ("bell", "bell", "hiss"))


@pytest.fixture
def corpus_of(tmp_path, closed_set, speech, tiny):
    def make(text):
        (tmp_path / "trials.csv").write_text(text)
        trials = read_trials(tmp_path / "trials.csv")
        return listener_corpus(trials, read_sounds(closed_set), read_speech(speech), tiny)

    return make


def test_a_table_as_people_type_it_gives_the_same_corpus(corpus_of):
    typed = corpus_of(
        "Pilot\n\nParticipant;Sound;Sentence;TMR (dB);Response\n"
        "1;Bell;train-01.wav;−20,5;BELL\n1;bell\\closed_set-1.flac;train-01;-20,5;bell \n"
        "1;bell;train-01;-20,5;\n1;bell;train-01;-20,5;Hiss\n"
    )
    clean = corpus_of(HEADER + ROWS)
    assert typed.stimuli.fingerprint == clean.stimuli.fingerprint
    assert typed.labels.tolist() == clean.labels.tolist() == [1, 1, 4]
    assert clean.teacher == "listeners"


def test_soft_labels_come_from_the_training_folds_only(corpus_of):
    corpus = corpus_of(HEADER + ROWS + "1,bell,train-01,0,alarm\n")
    targets = corpus.targets(np.array([False, True, True, True]))[:, [0, 1, 4]]
    assert targets.tolist() == [[0, 1, 0], [0, 0.5, 0.5], [0, 0.5, 0.5], [1, 0, 0]]


def test_trials_on_test_sentences_do_not_bring_them_into_training(corpus_of, caplog):
    corpus = corpus_of(HEADER + ROWS.replace("train-01", "test-01"))
    assert corpus.stimuli.mixtures["sentence"].str.startswith("train").all()
    assert "3 trials used test sentences" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,bell,train-01,0,bel", "line 5: There is no class 'bel'. Did you mean 'bell'"),
        ("1,bell/other,train-01,0,bell", "line 5: There is no recording"),
        ("1,bell,nowhere,0,bell", "line 5: There is no sentence"),
        ("1,bell,train-01,,bell", "line 5: the trial needs both"),
        ("1,bell,train-01,999,bell", "line 5: the trial has a TMR beyond"),
        ("1,bell,train-01,loud,bell", "is not a number"),
    ],
)
def test_bad_trials_are_refused_by_line(corpus_of, row, message):
    with pytest.raises(InputError, match=message):
        corpus_of(HEADER + ROWS + row)


def test_trials_in_quiet_cannot_be_trained_on(corpus_of):
    with pytest.raises(InputError, match="Trials in quiet can only be reported"):
        corpus_of("listener,sound,response\n1,bell,bell\n")


def test_the_real_trials_in_quiet_give_their_published_accuracy(real_data):
    trials = with_own_classes(read_trials(real_data / "esr/human_esc50_trials.csv"), [])
    responses = Responses.of_trials(trials, named_classes(trials), draws=100, seed=0)
    assert responses.confusions().shape == (50, 50)
    assert responses.accuracy_draws[0] == pytest.approx(0.813, abs=0.001)


@pytest.mark.parametrize("threshold_db", [-37.5, -20])
def test_simulated_listeners_have_their_threshold_and_guess(
    closed_set, speech, tmp_path, threshold_db
):
    overrides = [f"simulation.threshold_db={threshold_db}", "simulation.trials=3000"]
    settings = load_settings("paper", [*overrides, "simulation.favourite=Hiss"])
    sounds = read_sounds(closed_set)
    trials = simulate_trials(sounds, read_speech(speech).train, settings)
    responses = Responses.of_trials(trials, classes_of(sounds), draws=100, seed=0)
    assert responses.scores()["threshold_db"] == pytest.approx(threshold_db, abs=2.5)
    assert responses.by_class().query("sink")["class"].tolist() == ["hiss"]
    assert 0.9 < responses.is_correct[responses.tmr_db > 20].mean() < 0.98

    write_trials(tmp_path / "trials.csv", trials, synthetic=True)
    assert read_trials(tmp_path / "trials.csv")["simulated"].all()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("Y", True), ("simulated", True), ("TRUE", True), ("No", False), ("0", False), ("", False)],
)
def test_any_mark_of_simulation_is_heeded(tmp_path, cell, expected):
    path = tmp_path / "trials.csv"
    path.write_text(f"listener,sound,response,simulated\nP1,bell,bell,{cell}\n")
    assert read_trials(path)["simulated"].tolist() == [expected]
