"""Building a sound recognition study."""

import io
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import read_audio
from clarity_kit.dsp.loudness import rms
from clarity_kit.esr.clips import read_sentences, read_sounds
from clarity_kit.esr.mixing import render_mixture
from clarity_kit.listening.definition import RecognitionTest, load_test
from clarity_kit.listening.pictures import read_pictures
from clarity_kit.listening.session import Session
from clarity_kit.listening.study import open_study
from tests.listening.support import LABELS, planned, write_pictures
from tests.support import clarity_kit


def conditions(folder, name):
    return [condition for condition, _ in planned(folder, name)]


def test_the_panel_fills_every_cell_evenly_and_each_hears_every_tmr(sounds_study):
    folder, links = sounds_study(participants=5, changes={"trials_per_tmr": 5})
    assert list(links) == ["P01", "P02", "P03", "P04", "P05"]
    panel = [conditions(folder, name) for name in links]
    assert all(Counter(each["tmr_db"] for each in trials) == {-47: 5, 13: 5} for trials in panel)
    assert len({(each["label"], each["tmr_db"]) for trials in panel for each in trials}) == 50
    assert all(len({each["sentence"] for each in trials}) == 10 for trials in panel)


def test_without_a_seed_the_trials_cannot_be_foreseen(sounds_study):
    (folder, _), (guess, _) = sounds_study(seed=None), sounds_study(seed=None)
    assert conditions(folder, "P01") != conditions(guess, "P01")
    with open_study(folder) as study:
        seed, [participant] = study.record.test.seed, study.database.participants()
        assert str(seed) not in str(Session(study, participant).presentation())
    assert conditions(sounds_study(seed=seed)[0], "P01") == conditions(folder, "P01")


def test_the_seed_decides_the_trials(sounds_study):
    first, again, other = (conditions(sounds_study(seed=seed)[0], "P01") for seed in (4, 4, 5))
    assert first == again != other


def test_listeners_hear_what_a_model_will_be_trained_on(sounds, sounds_study):
    folder, _ = sounds_study()
    clips, sentences = read_sounds(sounds / "sounds"), read_sentences(sounds / "speech")
    for each, path in planned(folder, "P01"):
        sentence = sentences[each["sentence"]]
        mixture = render_mixture(clips[each["sound"]], sentence, tmr_db=each["tmr_db"])
        np.testing.assert_array_equal(read_audio(path).samples[0], mixture)
        assert path.stat().st_size == 44 + 2 * sentence.length


def test_familiarisation_has_every_sound_at_one_length_and_level(sounds_study):
    practice = planned(sounds_study()[0], "P01", is_practice=True)
    assert sorted(each["label"] for each, _ in practice) == LABELS
    assert len({path.stat().st_size for _, path in practice}) == 1
    levels_db = [20 * np.log10(rms(read_audio(path).samples)) for _, path in practice]
    np.testing.assert_allclose(levels_db, -30, atol=0.05)


def test_pictures_are_matched_loosely_and_made_small(tmp_path):
    folder = write_pictures(tmp_path / "pictures", ["Sea Waves", "dog"])
    pictures = [
        Image.open(io.BytesIO(each)) for each in read_pictures(folder, ["dog", "sea_waves"])
    ]
    assert [each.size for each in pictures] == [(320, 213)] * 2
    assert pictures[0].getpixel((0, 0))[0] > pictures[1].getpixel((0, 0))[0]


def test_missing_and_damaged_pictures_are_refused(tmp_path):
    folder = write_pictures(tmp_path / "pictures", ["dog"])
    with pytest.raises(InputError, match="no picture for cow"):
        read_pictures(folder, ["cow", "dog"])
    (folder / "cow.png").write_text("moo")
    with pytest.raises(InputError, match=r"cow\.png is not a readable picture"):
        read_pictures(folder, ["cow", "dog"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"participants": 0}, "needs participants"),
        ({"participants": 10**9}, "over the limit"),
        ({"participants": ["Ann", "ann"]}, "two listeners"),
        ({"participants": ["../x"]}, "cannot be"),
        ({"changes": {"tmrs_db": [0, 0]}}, "listed twice"),
        ({"changes": {"tmrs_db": []}}, "tmrs_db"),
        ({"test": "music_ratings"}, "`listen create`"),
    ],
)
def test_bad_designs_are_refused(sounds_study, options, cause):
    with pytest.raises(InputError, match=cause):
        sounds_study(**options)


def test_the_command_takes_names_and_an_edited_definition(sounds, tmp_path):
    printed = clarity_kit("listen", "definition", "sound_recognition").stdout
    (tmp_path / "own.yaml").write_text(printed.replace("per_tmr: 10", "per_tmr: 1"), "utf-8")
    inputs = ("--sounds", sounds / "sounds", sounds / "sounds", "--speech", sounds / "speech")
    options = ("--participants", "Ann, Bo", "--test", tmp_path / "own.yaml", "--jobs", 1)
    clarity_kit("listen", "create-sounds", *inputs, *options, "--out", tmp_path / "study")
    assert [len(conditions(tmp_path / "study", name)) for name in ("Ann", "Bo")] == [21, 21]


def test_the_bundled_test_has_the_papers_range_of_tmrs():
    tmrs_db = load_test("sound_recognition", RecognitionTest).tmrs_db
    assert (len(tmrs_db), min(tmrs_db), max(tmrs_db)) == (21, -70, 36)
