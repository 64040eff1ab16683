"""Reading sounds and sentences."""

import shutil

import numpy as np
import pytest
import soundfile

from clarity_kit import InputError
from clarity_kit.esr.clips import SAMPLE_RATE, read_sounds, read_speech


def write(path, samples, rate=SAMPLE_RATE, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)


def noise(seconds=0.5, seed=0):
    return np.random.default_rng(seed).integers(-8000, 8000, int(seconds * SAMPLE_RATE)) / 32768


def test_silence_is_trimmed_from_the_ends_only(tmp_path):
    gap = np.zeros(4410)
    write(tmp_path / "a/x.wav", np.r_[gap, noise() / 200, noise(), gap, noise(), gap])
    write(tmp_path / "b/x.wav", noise())
    assert read_sounds(tmp_path)["a/x"].length == SAMPLE_RATE + len(gap)


def test_depth_channels_and_clutter_change_nothing(tmp_path):
    write(tmp_path / "犬 é/plain.flac", noise())
    write(tmp_path / "b/deep.WAV", noise(), subtype="PCM_24")
    write(tmp_path / "b/stereo.wav", np.c_[noise(), noise()], subtype="FLOAT")
    for clutter in ("b/._deep.wav", "b/notes.txt", ".DS_Store"):
        (tmp_path / clutter).write_text("not audio")
    sounds = read_sounds(tmp_path)
    assert list(sounds) == ["b/deep", "b/stereo", "犬 é/plain"]
    assert len({sound.digest for sound in sounds.values()}) == 1


def test_other_rates_are_resampled(tmp_path):
    write(tmp_path / "a/x.wav", noise(1), rate=22050)
    write(tmp_path / "b/x.wav", noise(1))
    assert read_sounds(tmp_path)["a/x"].length == 2 * SAMPLE_RATE


def test_esc50_is_read_as_distributed_and_by_fold(tmp_path):
    rows = ["filename,fold,target,category,esc10,src_file,take"]
    for fold in (1, 2):
        for target, category in enumerate(("dog", "sea_waves")):
            write(tmp_path / f"audio/{fold}-9-A-{target}.wav", noise(seed=fold))
            rows.append(f"{fold}-9-A-{target}.wav,{fold},{target},{category},True,9,A")
    (tmp_path / "meta").mkdir()
    (tmp_path / "meta/esc50.csv").write_text("\n".join(rows))
    assert len(read_sounds(tmp_path)) == 4
    assert list(read_sounds(f"{tmp_path}@2")) == ["dog/2-9-A-0", "sea_waves/2-9-A-1"]
    with pytest.raises(InputError, match="no fold '7'"):
        read_sounds(f"{tmp_path}@1,7")
    (tmp_path / "meta/esc50.csv").write_text("\n".join(rows).replace(".wav,2,", ".wav,2.0,"))
    assert len(read_sounds(f"{tmp_path}@2")) == 2
    (tmp_path / "meta/esc50.csv").write_text("\n".join(rows).replace(",dog,", ",,", 1))
    with pytest.raises(InputError, match="line 2, lacks its category"):
        read_sounds(tmp_path)


@pytest.mark.parametrize(
    ("name", "samples", "message"),
    [
        ("b/quiet.wav", np.zeros(9000), "quiet.wav is silent"),
        ("b/deeper/x.wav", noise(), "not directly in a class's folder"),
        ("a/x.flac", noise(seed=1), "have the same name"),
        ("a/y.wav", noise(), "all of one class"),
        ("a_/y.wav", noise(), "spell one class two ways"),
    ],
)
def test_bad_sounds_are_refused(tmp_path, name, samples, message):
    write(tmp_path / "a/x.wav", noise())
    write(tmp_path / name, samples)
    with pytest.raises(InputError, match=message):
        read_sounds(tmp_path)


def test_a_file_that_changes_after_reading_is_noticed(tmp_path):
    for label in "ab":
        write(tmp_path / label / "x.wav", noise())
    sound = read_sounds(tmp_path)["a/x"]
    write(sound.path, noise(seed=1))
    with pytest.raises(InputError, match="has changed"):
        _ = sound.samples


def test_test_sentences_are_never_training_sentences(speech, tmp_path):
    parted = read_speech(speech)
    assert read_speech(speech / "test").test == parted.test
    with pytest.raises(InputError, match="no sentences to train on"):
        read_speech(speech / "test").require("train")

    flat = read_speech(shutil.copytree(speech / "train", tmp_path / "flat"))
    assert (len(flat.train), len(flat.test)) == (20, 4)
    assert not set(flat.train) & set(flat.test)

    leaky = shutil.copytree(speech, tmp_path / "leaky")
    shutil.copy(leaky / "test/test-01.flac", leaky / "train/renamed.flac")
    with pytest.raises(InputError, match="same name or audio"):
        read_speech(leaky)
