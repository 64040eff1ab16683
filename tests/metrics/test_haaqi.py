"""Expected values are pyclarity 0.9.0's."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.haaqi_cases import varied_cases
from clarity_kit import Audiogram, InputError, haaqi
from clarity_kit.metrics.haaqi import (
    InaudibleReferenceWarning,
    UnscorableReferenceError,
    haaqi_many,
)
from tests.metrics.signals import FREQUENCIES, NORMAL, SEVERE, SLOPING, check_pair, noise

SETTINGS = {"sample_rate": 24000, "audiogram": SLOPING}
REFERENCE, PROCESSED = check_pair()

CHECK_CASES = [
    (24000, NORMAL, True, 65, 1, [0.7469543, 0.929578, 0.911138, 0.920397, 0.847607], 0.74695),
    (24000, SLOPING, False, 65, 4, [0.5117578, 0.834267, 0.918995, 0.763308, 0.588819], 0.51176),
    (44100, SLOPING, False, 75, 4, [0.6428734, 0.904346, 0.925213, 0.766694, 0.602725], 0.64288),
    (16000, SLOPING, True, 90, 1, [0.7763947, 0.927927, 0.942959, 0.956336, 0.951592], 0.77639),
    (24000, SEVERE, False, 65, 10, [0.1074457, 0.278033, 0.183452, 0.776314, 0.697307], 0.11637),
]


@pytest.mark.parametrize(
    ("rate", "ear", "amplified", "level", "gain", "parts", "noisy"), CHECK_CASES
)
def test_check_cases(rate, ear, amplified, level, gain, parts, noisy):
    pair = check_pair(rate, gain)
    settings = {"sample_rate": rate, "audiogram": ear, "level_db_spl": level}
    score, _, _, *features = astuple(
        haaqi(*pair, reference_amplified=amplified, noise=False, **settings)
    )
    assert [score, *features] == pytest.approx(parts, abs=5e-5)
    with_noise = haaqi(*pair, reference_amplified=amplified, **settings).score
    assert with_noise == pytest.approx(noisy, abs=5e-4)


def test_real_music(real_data):
    recorded = pd.read_csv(Path(__file__).with_name("pyclarity_scores.csv"), index_col="case")
    ours = {case.name: (case.score(), case.score(noise=False)) for case in varied_cases(real_data)}
    assert list(ours) == list(recorded.index)
    differences = abs(recorded - np.array(list(ours.values())))
    assert differences["with_noise"].max() < 5e-4
    assert differences["with_noise"].median() < 1e-5
    assert differences["without_noise"].max() < 1e-4
    assert differences["without_noise"].median() < 1e-6


def test_a_batch_gives_exactly_the_single_results():
    lengths = [48000, 47999, 48001, 30000] + [48000] * 12
    signals = [np.resize(PROCESSED, n) + 0.1 * noise(n, seed) for seed, n in enumerate(lengths)]
    singles = [haaqi(REFERENCE, signal, **SETTINGS) for signal in signals]
    assert haaqi_many(REFERENCE, iter(signals), **SETTINGS) == singles
    assert len(set(singles)) == len(signals)
    assert haaqi_many(REFERENCE, [], **SETTINGS) == []


def test_the_longer_signal_is_cut():
    expected = haaqi(REFERENCE[:40000], PROCESSED[:40000], **SETTINGS)
    assert haaqi(REFERENCE, PROCESSED[:40000], **SETTINGS) == expected
    assert haaqi(REFERENCE[:40000], PROCESSED, **SETTINGS) == expected


def test_the_kind_of_array_does_not_matter():
    single = PROCESSED.astype(np.float32)
    locked = single.astype(float)
    locked.flags.writeable = False
    forms = [single, locked, np.repeat(locked, 2)[::2], locked.astype(">f8"), locked.tolist()]
    assert len({haaqi(REFERENCE, form, **SETTINGS) for form in forms}) == 1


def test_the_seed_sets_the_noise():
    def score(seed):
        return haaqi(*check_pair(gain=10), sample_rate=24000, audiogram=SEVERE, seed=seed).score

    assert score(1) == score(1) != score(2)


def test_the_caller_is_left_as_it_was():
    def state():
        denormal = np.float32(1e-38) * np.float32(0.01)
        legacy = np.random.get_state()  # noqa: NPY002
        return denormal, np.geterr(), random.getstate(), legacy[1].tolist(), legacy[2]

    before, reference, processed = state(), REFERENCE.copy(), PROCESSED.copy()
    haaqi(reference, processed, **SETTINGS)
    assert state() == before
    assert before[0] > 0
    assert (reference == REFERENCE).all()
    assert (processed == PROCESSED).all()


def test_threads_do_not_disturb_each_other():
    def score(gain):
        return haaqi(REFERENCE, gain * PROCESSED, **SETTINGS)

    gains = np.linspace(0.2, 2, 16)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, gains)) == [score(gain) for gain in gains]


@given(st.integers(-4000, 4000))
def test_any_delay_is_removed(delay):
    reference = np.pad(noise(6000), 4000)
    processed = np.tanh(reference)
    expected = haaqi(reference, processed, **SETTINGS)
    assert haaqi(reference, np.roll(processed, delay), **SETTINGS) == expected


@given(st.floats(-200, 20))
def test_only_the_level_at_the_ear_matters(gain_db):
    reference, gain = noise(5000), 10 ** (gain_db / 20)
    pair = np.array([reference, 3 * np.tanh(reference)])
    scaled = haaqi(*gain * pair, level_db_spl=65 - gain_db, noise=False, **SETTINGS)
    assert scaled.score == pytest.approx(haaqi(*pair, noise=False, **SETTINGS).score, abs=1e-4)


@pytest.mark.filterwarnings("ignore::clarity_kit.metrics.haaqi.InaudibleReferenceWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    seconds=st.floats(0.03, 1.5),
    rate=st.sampled_from([8000, 22050, 24000, 44100, 96000]),
    levels=st.lists(st.integers(0, 120), min_size=6, max_size=6),
    gains=st.tuples(*[st.sampled_from([1e-100, 1e-12, 1e-3, 1.0, 1e5, 1e30])] * 2),
    level_db_spl=st.floats(-100, 400),
)
def test_every_part_is_between_0_and_1(seconds, rate, levels, gains, level_db_spl):
    reference, other = noise((2, round(seconds * rate)))
    result = haaqi(
        gains[0] * reference,
        gains[1] * (reference + other) * (np.arange(len(other)) % 9000 < 3000),
        sample_rate=rate,
        audiogram=Audiogram(FREQUENCIES, levels),
        level_db_spl=level_db_spl,
    )
    assert all(0 <= part <= 1 + 1e-9 for part in astuple(result))


def test_more_noise_scores_lower():
    signals = [REFERENCE + level * noise(48000) for level in (0, 0.01, 0.1, 1)]
    scores = [
        each.score for each in haaqi_many(REFERENCE, signals, sample_rate=24000, audiogram=NORMAL)
    ]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > 0.9 > 0.3 > scores[-1]


@pytest.mark.parametrize("rate", [24000, 44100])
def test_a_silent_processed_signal_has_a_low_score(rate):
    reference, _ = check_pair(rate)
    result = haaqi(reference, 0 * reference, sample_rate=rate, audiogram=SLOPING)
    assert result.envelope == 0
    assert 0 < result.score < 0.15


def test_inaudible_signals_warn():
    with pytest.warns(InaudibleReferenceWarning, match="threshold"):
        result = haaqi(1e-4 * REFERENCE, 1e-4 * PROCESSED, **SETTINGS)
    assert astuple(result) == pytest.approx([0.162, 0, 1, 0, 0, 1, 1])


@pytest.mark.parametrize(("processed", "score"), [([], 1), (PROCESSED, 0)])
def test_an_empty_reference_warns(processed, score):
    with pytest.warns(InaudibleReferenceWarning, match="no samples"):
        assert haaqi([], processed, **SETTINGS).score == score


@pytest.mark.parametrize(
    ("reference", "processed", "message"),
    [
        (0 * REFERENCE, PROCESSED, "silent"),
        (np.pad(np.ones(575), 9000), PROCESSED, "24 ms"),
        (np.ones(9000), PROCESSED[:100], "both signals"),
        (REFERENCE, [], "both signals"),
    ],
)
def test_unscorable_references(reference, processed, message):
    with pytest.raises(UnscorableReferenceError, match=message):
        haaqi(reference, processed, **SETTINGS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"processed": np.append(PROCESSED, np.nan)}, "processed signal has a sample that is NaN"),
        ({"reference": np.append(REFERENCE, -np.inf)}, "reference has a sample that is NaN"),
        ({"processed": np.array([PROCESSED] * 2)}, "each ear separately"),
        ({"processed": PROCESSED.astype(np.int16)}, "32768"),
        ({"reference": np.broadcast_to(1.0, 24000 * 1801)}, "30 minutes"),
        ({"sample_rate": 44.1}, "in Hz"),
        ({"audiogram": [20, 20, 25, 35, 45, 50]}, "Audiogram"),
        ({"level_db_spl": np.inf}, "level_db_spl"),
        ({"level_db_spl": np.nan}, "level_db_spl"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        haaqi(**{"reference": REFERENCE, "processed": PROCESSED} | SETTINGS | change)
