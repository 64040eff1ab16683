"""The measures, against values worked out by hand or by SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from clarity_kit.esr.bands import Bands
from clarity_kit.esr.measures.importance import (
    accuracy_drops,
    band_importance,
    crossover_hz,
    peak_share,
    peaks,
)
from clarity_kit.esr.measures.responses import (
    Responses,
    bootstrap_weights,
    correlation,
    mixture_weights,
    threshold_db,
)
from clarity_kit.esr.pages.tables import scores_table
from clarity_kit.esr.scoring.results import SCORE_NAMES

BANDS = Bands(5, 250, 4000)


def responses(truth, response, tmr_db=None, weights=None):
    truth, response = np.array(truth), np.array(response)
    tmr_db = np.zeros(len(truth)) if tmr_db is None else tmr_db
    weights = bootstrap_weights(np.arange(len(truth)), 1000, seed=0) if weights is None else weights
    return Responses(list("abcd"), truth, response, tmr_db, weights)


def test_accuracy_macro_f1_precision_and_recall():
    result = responses([0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 3, 0])
    assert result.scores()["accuracy"] == 0.5
    assert result.scores()["macro_f1"] == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)
    assert result.by_class()["precision"].tolist() == pytest.approx(
        [2 / 3, 0.5, np.nan, 0], nan_ok=True
    )
    assert result.by_class()["recall"][:3].tolist() == pytest.approx([2 / 3, 0.5, 0])


def test_the_interval_of_accuracy_is_the_binomial_one():
    scores = responses([0] * 1000, [0] * 700 + [1] * 300).scores()
    expected = stats.binomtest(700, 1000).proportion_ci(method="wilson")
    assert [scores["accuracy_low"], scores["accuracy_high"]] == pytest.approx(expected, abs=0.004)


def test_several_recordings_of_a_class_widen_the_interval():
    sounds = pd.Series(np.repeat([f"a/{number}" for number in range(20)], 50))
    weights = mixture_weights(sounds, 1000, seed=0)
    scores = responses([0] * 1000, [0] * 500 + [1] * 500, weights=weights).scores()
    assert scores["accuracy_high"] - scores["accuracy_low"] == pytest.approx(0.42, abs=0.05)


def test_the_interval_of_macro_f1_is_about_its_estimate():
    truth = np.repeat(range(4), 200)
    sounds = pd.Series([f"{label}/{row % 2}" for row, label in enumerate(truth)])
    response = np.where(np.arange(800) % 200 < 100, truth, np.arange(800) // 2 % 4)
    scores = responses(truth, response, weights=mixture_weights(sounds, 1000, seed=0)).scores()
    assert scores["macro_f1_low"] < scores["macro_f1"] - 0.01 < scores["macro_f1_high"] - 0.02


def test_the_threshold_of_a_logistic_listener_is_recovered():
    random = np.random.default_rng(0)
    tmr_db = random.uniform(-70, 36, 5000)
    is_wrong = random.random(5000) > special.expit((tmr_db + 37.5) / 5)
    scores = responses([0] * 5000, is_wrong.astype(int), tmr_db).scores()
    assert scores["threshold_low_db"] < -37.5 < scores["threshold_high_db"]
    assert scores["threshold_high_db"] - scores["threshold_low_db"] < 4


@pytest.mark.parametrize(
    ("accuracy", "expected"),
    [
        ([0, 0.4, 0.8, 1], 12.5),
        ([0, 0.6, 0.2, 0.9], 22),
        ([0, 0.1, 0.2, 0.4], np.inf),
        ([0.6, 0.7, 1, 1], -np.inf),
    ],
)
def test_thresholds_are_interpolated_and_never_extrapolated(accuracy, expected):
    found = threshold_db(np.arange(4) * 10.0, np.array(accuracy), np.ones(4))
    assert found == pytest.approx(expected)


def test_a_sink_has_high_recall_and_low_precision():
    truth = np.repeat(range(4), 10)
    guessing = responses(truth, np.where(np.arange(40) % 2, truth, 2))
    assert guessing.by_class()["sink"].tolist() == [False, False, True, False]
    assert not responses(truth, truth).by_class()["sink"].any()


def test_correlations_are_scipys():
    first, second = np.random.default_rng(0).random((2, 35))
    assert correlation(first, second) == pytest.approx(stats.pearsonr(first, second)[0])
    assert correlation(first, second, "spearman") == pytest.approx(
        stats.spearmanr(first, second)[0]
    )
    assert np.isnan(correlation(first, np.zeros(35)))


def test_importance_is_intact_accuracy_less_ablated_accuracy():
    truth, intact = np.array([0, 0, 1, 1]), np.array([0, 0, 1, 0])
    ablated = np.tile(intact[:, None], 5)
    ablated[:, 1], ablated[3, 4] = 2, 1
    drops = accuracy_drops(truth, intact, ablated)
    table = band_importance(drops, bootstrap_weights(np.arange(4), 200, seed=0), BANDS)
    assert table["importance"].tolist() == [0, 0.75, 0, 0, -0.25]
    assert table["low"][1] < 0.75 < table["high"][1]
    assert table["high"][4] == 0  # One changed answer is no evidence.


def test_peaks_and_crossover():
    importance = np.array([0.3, 0.1, -0.2, 0.1, 0.3])
    assert peaks(importance).tolist() == [0, 4]
    assert peak_share(importance) == pytest.approx(0.75)
    assert crossover_hz(np.array([0, 0, 0, 1.0, 0]), BANDS) == pytest.approx(BANDS.centres_hz[3])
    assert crossover_hz(np.array([1.0, 1, 0, 0, 0]), BANDS) == pytest.approx(BANDS.edges_hz[1])
    assert np.isnan(crossover_hz(np.zeros(5), BANDS))


def test_a_threshold_that_does_not_exist_shows_no_interval():
    scores = pd.DataFrame(0.5, range(2), list(SCORE_NAMES))
    scores["threshold_db"], scores["threshold_high_db"] = [np.nan, 30.0], np.nan
    intervals = scores_table(scores, {}, {}, "").frame.iloc[:, -1]
    assert intervals.tolist() == ["", "0.5\u00a0to\u00a0out of range"]
