"""The CAD1 systems, and the promise that an excerpt is the same as in the whole song."""

from dataclasses import replace

import numpy as np
import pytest
import soxr

from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.recipes import find_recipe, load_function, read_recipe_file
from clarity_kit.data.songs import Segment
from clarity_kit.dsp.nalr import nalr_filter
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.enhance.slot import SongSlot
from tests.enhance.support import (
    CAD1,
    LISTENERS,
    RATE,
    gain_db,
    noise,
    read_signal,
    run,
    tone,
    write_recipe,
    write_song,
)

SYSTEMS = ["e005", "e012", "e014", "e016", "e017", "e022"]
SEGMENTS = {
    "objective_evaluation": Segment(start=1.01, end=2.01),
    "subjective_evaluation": Segment(start=16.57, end=17.07),
}


@pytest.fixture(scope="module")
def long_song(tmp_path_factory):
    return write_song(tmp_path_factory.mktemp("song"), seconds=19)


def signals(recipe, song, *overrides, listener="worse"):
    slot = SongSlot(load_recipe(recipe, overrides), song, CAD1, with_stems=True)
    return dict(slot.signals(LISTENERS[listener], remix_rate=RATE, stem_rate=RATE))


def test_the_baseline_follows_cad1s_definition(long_song, out):
    song = replace(long_song, name="first", segments=SEGMENTS)
    run_recipe(
        "baseline", Dataset(None, {"first": song}, LISTENERS), out, overrides=["separator=oracle"]
    )
    stem_cut, remix_cut = (
        slice(int(each.start * RATE), int(each.end * RATE)) for each in SEGMENTS.values()
    )
    for channel, ear in enumerate(("left", "right")):
        taps = nalr_filter(LISTENERS["worse"].audiograms[channel], sample_rate=RATE, order=220)
        stems = {
            name: np.convolve(song.read(name, sample_rate=RATE)[channel], taps)
            for name in CAD1.stems
        }
        for name, stem in stems.items():
            expected = soxr.resample(stem[stem_cut], RATE, 24_000, "HQ")
            step = np.abs(expected).max() / 32768
            np.testing.assert_allclose(read_signal(out, f"{ear}_{name}"), expected, atol=1.1 * step)
        remix = np.tanh(soxr.resample(sum(stems.values())[remix_cut], RATE, 32_000, "HQ"))
        np.testing.assert_allclose(read_signal(out, "remix")[channel], remix, atol=1.1 / 32768)


def test_do_nothing_only_resamples(data, out):
    run("do_nothing", data, out)
    mixture = write_song(data / "first").read("mixture", sample_rate=RATE)
    expected = soxr.resample(mixture.T, RATE, 32_000, "HQ").T
    np.testing.assert_allclose(read_signal(out, "remix"), expected, atol=1.01 / 32768)
    assert len(list((out / "worse" / "first").iterdir())) == 1


def test_nalr_only_is_the_baselines_remix_when_stems_sum_to_the_mixture(data, tmp_path):
    run("nalr_only", data, tmp_path / "a", max_songs=1)
    run("baseline", data, tmp_path / "b", "separator=spectral", max_songs=1)
    remixes = [read_signal(tmp_path / name, "remix") for name in "ab"]
    np.testing.assert_allclose(*remixes, atol=1.01 / 32768)


@pytest.mark.parametrize("recipe", [*SYSTEMS, "do_nothing", "nalr_only", "headroom"])
def test_every_recipe_takes_a_separator_and_gives_17_files(recipe, data, out):
    run(recipe, data, out, "separator=spectral", max_songs=1)
    assert len(list((out / "worse" / "first").iterdir())) == 17
    assert read_signal(out, "remix").shape == (2, 16_000)
    assert read_signal(out, "left_bass").shape == (12_000,)


@pytest.mark.parametrize("recipe", [*SYSTEMS, "baseline", "do_nothing"])
def test_every_system_says_what_is_published(recipe):
    notes = read_recipe_file(find_recipe(recipe))["notes"]
    assert all(
        part in notes for part in ("Published:", "Our choice:", "Differences from the entry:")
    )


def assert_excerpts_match_the_whole(recipe, song, *overrides):
    whole = signals(recipe, song, *overrides)
    for name, audio in signals(recipe, replace(song, segments=SEGMENTS), *overrides).items():
        output = CAD1.remix_output if name == "remix" else CAD1.stem_output
        expected = whole[name][:, replace(song, segments=SEGMENTS).cut(output, sample_rate=RATE)]
        np.testing.assert_allclose(audio, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("baseline", ["amplify.nalr.order=20000", "amplify.nalr.remove_delay=true"]),
        ("e012", []),
        ("e016", ["output.normalise_peak.enabled=false"]),
        ("e017", ["amplify.compressor.threshold=1.2"]),
    ],
)
def test_a_systems_excerpts_match_the_whole_song(recipe, overrides, long_song):
    assert_excerpts_match_the_whole(recipe, long_song, "separator=oracle", *overrides)


@pytest.mark.parametrize(
    "step",
    [
        "compressor: {threshold_db: -40, release_ms: 300}",
        "limiter: {ceiling: 0.02, release_ms: 100}",
        "band_pass: {low_hz: 20, high_hz: 40, order: 8}",
        "equaliser: {bands: [[0, 100, 20]]}",
        "normalise_peak: {}",
        "own: {step: 'own.py:cumulative'}",
    ],
)
def test_a_steps_excerpts_match_the_whole_song(step, long_song, tmp_path):
    code = "def cumulative(audio): return np.cumsum(audio, axis=-1)"
    recipe = write_recipe(tmp_path / "recipe", f"separator: oracle\namplify:\n  {step}", code)
    assert_excerpts_match_the_whole(recipe, long_song)


def test_cad1s_compressor_meets_its_check_values():
    compress = load_function(find_recipe("e017"), "cad1_compressor.py:cad1_compressor")
    audio = np.repeat([[0.8, 0.1]], 8820, axis=1)
    gain = compress(audio, sample_rate=RATE)[0] / audio[0]
    assert gain[[2204, 8819, 17639]] == pytest.approx(
        [0.66710506, 0.40846863, 0.46887301], abs=1e-8
    )


def test_e012_changes_only_the_remix_and_only_for_greater_losses(tmp_path):
    song = write_song(tmp_path / "song")
    for listener, is_changed in (("mild", False), ("worse", True)):
        ours, base = (
            signals(name, song, "separator=oracle", listener=listener)
            for name in ("e012", "baseline")
        )
        assert (gain_db(base["remix"], ours["remix"]) < -1) == is_changed
        assert np.array_equal(ours["other"], base["other"])


def test_e014_has_16_and_7_db_more_at_the_lowest_frequencies():
    ours, base = (load_recipe(name).amplify[0].arguments for name in ("e014", "baseline"))
    assert np.subtract(ours["corrections_db"], base["corrections_db"]).tolist() == [
        16,
        7,
        0,
        0,
        0,
        0,
    ]


def test_e022_has_the_papers_gains_and_its_rules_for_silence():
    (step,) = load_recipe("e022").remix
    weigh, audio, faint = step.code.function, tone(440), noise(1, level=1e-4)
    weighted = weigh(dict.fromkeys(CAD1.stems, audio), **step.arguments)
    gains_db = [gain_db(audio / 4, stem) for stem in weighted.values()]
    assert gains_db == pytest.approx([-4.4, -8.0, -4.4, 7.6], abs=0.05)
    silent = dict.fromkeys(CAD1.stems, faint)
    assert not weigh(silent | {"bass": audio}, **step.arguments)["vocals"].any()
    assert np.array_equal(weigh(silent, **step.arguments)["vocals"], faint / 4)
