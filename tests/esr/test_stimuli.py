"""Mixtures, bands and ablation."""

import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clarity_kit import InputError
from clarity_kit.esr.bands import Bands, masker_spectrum_db
from clarity_kit.esr.clips import SAMPLE_RATE, read_sentences, read_sounds
from clarity_kit.esr.mixing import excerpt, mixing_gains, render_mixture
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.stimuli import INTACT, Stimuli, draw_mixtures

PAPER = Bands(35, 125, 12000)


@pytest.fixture(scope="module")
def sounds(data):
    return read_sounds(data / "sounds" / "unseen")


@pytest.fixture(scope="module")
def sentences(speech):
    return read_sentences(speech / "test")


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


@given(tmr_db=st.floats(-40, 40), offset_s=st.floats(0, 3))
def test_a_mixture_has_its_tmr_and_level_in_16_bits(sounds, sentences, tmr_db, offset_s):
    sound, sentence = sounds["bell/unseen-1"], sentences["test-01"]
    mixture = render_mixture(sound, sentence, tmr_db=tmr_db, offset_s=offset_s)
    sources = np.c_[excerpt(sound.samples, offset_s, sentence.length), sentence.samples]
    target, masker = (sources * np.linalg.lstsq(sources.astype(float), mixture)[0]).T
    assert level_db(target) - level_db(masker) == pytest.approx(tmr_db, abs=0.01)
    assert level_db(mixture) == pytest.approx(-30, abs=0.01)
    assert np.array_equal(mixture * 32768, np.round(mixture * 32768))


def test_a_peaky_mixture_is_lowered_and_not_clipped(tmp_path, sentences):
    click = np.zeros(2 * SAMPLE_RATE)
    click[[0, -1]] = 0.5
    for label in "ab":
        (tmp_path / label).mkdir()
        soundfile.write(tmp_path / label / "x.wav", click, SAMPLE_RATE)
    mixture = render_mixture(read_sounds(tmp_path)["a/x"], sentences["test-01"], tmr_db=36)
    assert np.abs(mixture).max() == pytest.approx(0.9, abs=1e-4)


def test_a_short_sound_is_looped():
    assert excerpt(np.arange(3.0), 1 / SAMPLE_RATE, 7).tolist() == [1, 2, 0, 1, 2, 0, 1]


def test_band_centres_are_the_papers():
    assert PAPER.centres_hz[[6, 10, 15, 20, 32]].round().tolist() == [432, 774, 1460, 2615, 9700]


@pytest.mark.parametrize("band", [0, 15, 34])
def test_the_band_stop_has_zero_phase_and_is_6_db_down_at_its_edges(band):
    impulse = signal.unit_impulse(2 * SAMPLE_RATE, "mid")
    response = np.fft.rfft(np.fft.ifftshift(PAPER.without(band, impulse)))
    at = [*PAPER.edges_hz[band : band + 2], PAPER.centres_hz[band], 5000]
    gains = np.interp(at, np.arange(len(response)) / 2, response.real)
    assert gains == pytest.approx([0.5, 0.5, 0, 1], abs=0.005)
    assert np.abs(response.imag).max() < 1e-4


def test_mixture_lists_are_seeded_and_balanced(sounds, sentences, tiny):
    rows = draw_mixtures(sounds, sentences, 2400, tiny.tmr, seed=1)
    assert rows.equals(draw_mixtures(sounds, sentences, 2400, tiny.tmr, seed=1))
    assert set(rows["sound"].value_counts()) == {100}
    assert np.histogram(rows["tmr_db"], 4, (-70, 36))[0] == pytest.approx(600, abs=3)
    assert (rows["offset_s"] == 0).all()


def test_every_item_is_the_filtered_sound_at_its_intact_gains(sounds, sentences, tiny):
    stimuli = Stimuli.draw(sounds, sentences, 8, tiny, purpose="test")
    items, seen = stimuli.items(4), []
    for share in stimuli.shares(items):
        waveforms = [waveform for batch in share.waveforms() for waveform in batch]
        for (mixture, band), waveform in zip(items[share.positions], waveforms, strict=True):
            row = stimuli.mixtures.iloc[mixture]
            sound, sentence = sounds[row["sound"]], sentences[row["sentence"]]
            gains = mixing_gains(sound, sentence, tmr_db=row["tmr_db"])
            target = sound.samples
            if band != INTACT:
                edges = tiny.bands.edges_hz[band : band + 2]
                sections = signal.butter(4, edges, "bandstop", fs=SAMPLE_RATE, output="sos")
                target = signal.sosfiltfilt(sections, target, padtype=None)
            expected = gains[0] * np.resize(target, sentence.length) + gains[1] * sentence.samples
            assert np.abs(waveform - expected).max() < 0.51 / 32768
        seen += share.positions.tolist()
    assert sorted(seen) == list(range(8 + 4 * 5)) != seen


def test_the_tracks_own_models_get_one_sound_after_another(sounds, sentences, tiny, monkeypatch):
    monkeypatch.setattr("clarity_kit.esr.stimuli._SHARE_ITEMS", 24)
    stimuli = Stimuli.draw(sounds, sentences, 48, tiny, purpose="test")
    items = stimuli.items(48)
    shares, names = stimuli.shares(items), stimuli.mixtures["sound"].to_numpy()[items[:, 0]]
    assert sorted(np.concatenate([share.positions for share in shares])) == list(range(len(items)))
    assert max(len(share.positions) for share in shares) <= 26
    assert sum(len(set(names[share.positions])) for share in shares) < len(sounds) + len(shares)


@pytest.mark.parametrize("rate", [16000, 22050])
def test_a_narrow_masker_is_refused_until_the_bands_are_lowered(tmp_path, sentences, rate):
    samples = signal.resample_poly(sentences["test-01"].samples, rate, SAMPLE_RATE)
    soundfile.write(tmp_path / "narrow.wav", samples, rate)
    narrow = read_sentences(tmp_path).values()
    with pytest.raises(InputError, match=r"narrow\.wav have almost no energy") as error:
        masker_spectrum_db(narrow, PAPER)
    highest_hz = int(re.search(r"highest_hz=(\d+)", str(error.value))[1])
    assert 0.4 * rate < highest_hz < 0.5 * rate
    assert masker_spectrum_db(narrow, replace(PAPER, highest_hz=highest_hz)).max() == 0


def test_the_real_masker_is_some_30_db_down_at_the_top(real_data):
    levels_db = masker_spectrum_db(read_sentences(real_data / "esr/speech/test").values(), PAPER)
    assert levels_db[-1] == pytest.approx(-33, abs=4)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("training.fold=3", "Did you mean 'training.folds'"),
        ("training.folds=1", "from 2 to 10"),
        ("task.mixtures=1000000000", "from 1 to"),
        ("seed=-1", "0 or more"),
        ("tmr.low_db=50", "Swap them"),
        ("bands.lowest_hz=13000", "is not below"),
    ],
)
def test_bad_settings_are_refused(override, message):
    with pytest.raises(InputError, match=message):
        load_settings("paper", [override])
