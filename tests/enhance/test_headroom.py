import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, welch

from clarity_kit import run_recipe
from clarity_kit.challenge.scoring import score_submissions
from clarity_kit.core.listener import Audiogram, Listener
from clarity_kit.core.severity import SEVERITY_GROUPS
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol
from clarity_kit.dsp.loudness import true_peak
from clarity_kit.dsp.resample import resample
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.enhance.step import Item
from clarity_kit.enhance.steps import nalr
from clarity_kit.runner import Execution

SONG_RATE, FILE_RATE = 44100, 32000
BAND_EDGES_HZ = (20, 125, 250, 500, 1000, 2000, 4000, 8000, 14000)
RECIPE = load_recipe("headroom")


def listener_with(levels):
    ear = Audiogram([250, 500, 1000, 2000, 4000, 6000], levels)
    return Listener("L", ear, ear)


SEVERE = listener_with([60, 65, 70, 75, 80, 85])
listeners = st.lists(st.integers(0, 110), min_size=6, max_size=6).map(listener_with)


@st.composite
def drumming_noise(draw):
    """Noise, from bright to bass-heavy, with bursts four times a second."""
    samples = draw(st.integers(SONG_RATE * 3 // 10, SONG_RATE))
    noise = np.random.default_rng(draw(st.integers(0, 99))).normal(size=(2, samples))
    noise = lfilter([1], [1, -draw(st.floats(0, 0.95))], noise)
    noise *= 1 + draw(st.floats(0, 10)) * np.exp(-(np.arange(samples) % 11025) / 500)
    return noise / np.abs(noise).max() * draw(st.floats(0.01, 1))


def prescription(mixture, listener):
    amplified = nalr(mixture.astype(np.float32), listener=listener, sample_rate=SONG_RATE)
    return resample(amplified, from_rate=SONG_RATE, to_rate=FILE_RATE)


def fitted(prescribed, sample_rate=FILE_RATE):
    item = Item("song", SEVERE, sample_rate, lambda: prescribed)
    audio = prescribed.astype(np.float32)
    for step in RECIPE.output:
        audio = step(audio, item)
    return audio


def power_gain_db(before, after):
    return 10 * np.log10(np.mean(after**2, axis=-1) / np.mean(before**2, axis=-1))


def band_gains_db(before, after):
    frequencies, power = welch(np.stack([before, after]), FILE_RATE, nperseg=1024)
    edges = np.searchsorted(frequencies, BAND_EDGES_HZ)
    bands = np.add.reduceat(power, edges, axis=-1)[..., :-1]
    return 10 * np.log10(bands[1] / bands[0])


def assert_constraints(prescribed, remix, *, deepest_cut_db):
    overall_db, bands_db = power_gain_db(prescribed, remix), band_gains_db(prescribed, remix)
    assert np.abs(remix).max() <= 0.971
    assert overall_db.max() <= 0
    assert bands_db.max() <= 0.01
    assert (bands_db - overall_db[:, None]).min() > -deepest_cut_db
    # Clipping, hard or soft, piles samples up near the peak.
    assert np.mean(np.abs(remix) > 0.95) < 0.005


@given(drumming_noise(), listeners)
def test_constraints_hold_for_any_noise_and_audiogram(mixture, listener):
    prescribed = prescription(mixture, listener)
    assert_constraints(prescribed, fitted(prescribed), deepest_cut_db=12)


@given(
    st.sampled_from([8000, 22050, 32000, 44100, 96000]),
    st.integers(1, 5000),
    st.sampled_from(["click", "offset", "square"]),
    st.floats(0, 1e4),
)
def test_odd_signals_of_any_length_come_out_within_full_scale(rate, samples, kind, peak):
    time = np.arange(samples)
    shapes = {"click": time == samples // 2, "offset": time >= 0, "square": (-1) ** (time // 50)}
    audio = peak * np.stack([shapes[kind], np.zeros(samples)])
    remix = fitted(audio, rate)
    assert np.abs(remix).max() <= 0.971
    assert np.sum(remix**2) <= np.sum(audio**2) * 1.00001
    assert not remix[1].any()


def test_blocks_leave_no_seams(monkeypatch):
    audio = np.random.default_rng(0).standard_t(3, (2, 8 * FILE_RATE))
    blockwise = fitted(audio)
    monkeypatch.setitem(RECIPE.output[0].code.function.__globals__, "BLOCK_HOPS", 10_000)
    np.testing.assert_allclose(blockwise, fitted(audio), atol=1e-5)


def test_ear_that_fits_gets_the_prescription_exactly():
    audio = np.random.default_rng(0).normal(size=(2, FILE_RATE)).astype(np.float32)
    audio[0] *= 0.1
    np.testing.assert_array_equal(fitted(audio)[0], audio[0])


@pytest.mark.parametrize("frequency_hz", [40, 100, 1000, 10000])
@pytest.mark.parametrize("amplitude", [1.1, 30])
def test_overloaded_tone_stays_pure_and_loud(frequency_hz, amplitude):
    time = np.arange(2 * FILE_RATE) / FILE_RATE
    tone = amplitude * np.sin(2 * np.pi * frequency_hz * time) * np.sin(np.pi * time / 2) ** 0.1
    middle = fitted(np.stack([tone, tone]))[0, FILE_RATE // 2 : -FILE_RATE // 2]
    power = np.abs(np.fft.rfft(middle * np.hanning(FILE_RATE))) ** 2
    assert power[frequency_hz - 5 : frequency_hz + 6].sum() / power.sum() > 0.999
    assert np.abs(middle).max() > 0.9


def test_drum_hit_does_not_duck_the_music_around_it():
    time = np.arange(2 * FILE_RATE) / FILE_RATE
    held_note = 0.02 * np.sin(2 * np.pi * 440 * time)
    hit = 10 * np.random.default_rng(0).normal(size=len(time)) * (np.abs(time - 1) < 0.01)
    remix = fitted(np.stack([held_note + hit] * 2))[0]
    away = np.abs(time - 1) > 0.1
    np.testing.assert_allclose(remix[away], held_note[away], atol=0.001)


@pytest.fixture(scope="module")
def dataset(real_data):
    return load_dataset(real_data / "cadenza", "test")


@pytest.fixture(scope="module")
def submission(dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("submissions") / "headroom"
    return run_recipe("headroom", dataset, out, execution=Execution(jobs=1)).folder


def test_written_files_of_real_songs_keep_the_constraints(dataset, submission):
    for song in dataset.songs.values():
        cut = song.cut(load_protocol().remix_output, sample_rate=SONG_RATE)
        mixture = song.read("mixture", sample_rate=SONG_RATE, cut=cut)
        for listener in dataset.listeners.values():
            [path] = (submission / listener.name / song.name).iterdir()
            remix = soundfile.read(path, dtype="float32")[0].T
            assert_constraints(prescription(mixture, listener), remix, deepest_cut_db=9)
            assert true_peak(remix, FILE_RATE) < 1


def test_beats_the_baseline_with_true_stems_in_every_severity_group(dataset, submission, tmp_path):
    one_core = Execution(jobs=1)
    baseline = run_recipe(
        "baseline",
        dataset,
        tmp_path / "baseline",
        overrides=["separator=oracle"],
        remix_only=True,
        execution=one_core,
    ).folder
    results = score_submissions(
        [baseline, submission], dataset, tmp_path / "results", execution=one_core
    )
    before, after = (result.scores.set_index(["listener", "song"]) for result in results)
    gain = after.remix_score - before.remix_score
    severity = pd.Series({name: each.severity for name, each in dataset.listeners.items()})
    by_group = gain.groupby("listener").mean().groupby(severity).mean()
    assert gain.count() == dataset.pair_count
    assert gain.mean() >= 0.08
    assert (by_group[list(SEVERITY_GROUPS)] > 0).all()
