import json
import unicodedata
from collections import Counter

import numpy as np
import pytest
import soundfile

from clarity_kit import InputError
from clarity_kit.data.bundled import evaluation_files
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol
from clarity_kit.data.records import Record, read_record, write_record
from tests.challenge.small_challenge import SONGS, write_metadata

CAD1 = load_protocol()
LISTENERS = "listener,ear,500,4000\nme,left,20,50\nme,right,25,55\n"


def write_song(folder, seconds=1.5, part="mixture"):
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / f"{part}.wav", np.zeros(int(8000 * seconds)), 8000)


def test_the_real_splits(real_data):
    valid, test = (load_dataset(real_data / "cadenza", split) for split in ("valid", "test"))
    assert {song.folder.parent.name for song in valid.songs.values()} == {"train"}
    assert set(Counter(each.severity for each in test.listeners.values()).values()) == {4}
    song = test.songs["Music Delta - Britpop"]
    assert song.cut(CAD1.stem_output, sample_rate=44100) == slice(138474, 579474)


@pytest.mark.parametrize(("parent", "split"), [(".", None), (".", "test"), ("test", "test")])
def test_a_plain_folder_needs_only_a_listeners_file(tmp_path, parent, split):
    write_song(tmp_path / parent / unicodedata.normalize("NFD", "Café"))
    (tmp_path / "listeners.csv").write_text(LISTENERS)
    dataset = load_dataset(tmp_path, split)
    assert [(song.name, each.name) for song, each in dataset.pairs()] == [("Café", "me")]
    assert dataset.songs["Café"].read("mixture", sample_rate=16000).shape == (2, 24000)


def test_misspelt_splits_and_songs_get_suggestions(tmp_path):
    write_metadata(tmp_path, songs=["Morning", "Evening"])
    with pytest.raises(InputError, match="Did you mean 'test'"):
        load_dataset(tmp_path, "tset")
    with pytest.raises(InputError, match="Did you mean 'Evening'"):
        load_dataset(tmp_path, "test").subset(songs=["evening"])


def test_a_song_name_cannot_be_a_path(tmp_path):
    write_metadata(tmp_path, songs=["AC/DC"])
    with pytest.raises(InputError, match="cannot be a folder's name"):
        load_dataset(tmp_path, "test")


def test_a_song_without_segments_is_refused(tmp_path):
    write_metadata(tmp_path)
    (tmp_path / "metadata" / "musdb18.segments.test.json").write_text(json.dumps({}))
    with pytest.raises(InputError, match="has no segments"):
        load_dataset(tmp_path, "test")


@pytest.mark.parametrize(
    ("mixture_seconds", "bass_seconds", "cause"),
    [(1.2, 1.2, "past the song's end"), (1.5, 1.4, "same range")],
)
def test_audio_that_is_too_short_is_refused(tmp_path, mixture_seconds, bass_seconds, cause):
    write_metadata(tmp_path)
    song = load_dataset(tmp_path, "test").songs[SONGS[0]]
    for part in ("mixture", *CAD1.stems):
        write_song(song.folder, bass_seconds if part == "bass" else mixture_seconds, part)
    with pytest.raises(InputError, match=cause):
        song.check_audio(CAD1, with_stems=True)


def test_a_record_from_a_later_format_is_refused(tmp_path):
    class Example(Record):
        kind: str = "example"

    write_record(tmp_path, Example(format_version=2))
    with pytest.raises(InputError, match="Upgrade"):
        read_record(tmp_path, Example)


def test_a_split_is_read_whatever_its_case(tmp_path):
    write_metadata(tmp_path)
    path = tmp_path / "metadata" / "musdb18.test.json"
    path.write_text(path.read_text().replace('"test"', '"Test "'))
    assert load_dataset(tmp_path, "test").songs[SONGS[0]].folder.parent.name == "test"


@pytest.mark.parametrize("end", ["0.1", "0.2100001", "810000", "1e308"])
def test_an_impossible_segment_is_refused(tmp_path, end):
    write_metadata(tmp_path)
    path = tmp_path / "metadata" / "musdb18.segments.test.json"
    path.write_text(path.read_text().replace("0.81", end))
    with pytest.raises(InputError, match="objective_evaluation"):
        load_dataset(tmp_path, "test")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[bass,", "[Bass,", "stems"),
        ("[bass,", "[vocals,", "each stem once"),
        ("[bass,", "[remix,", "each stem once"),
        ("sample_rate: 44100", "sample_rate: 48", "sample_rate"),
        ("reference_level_db_spl: 65", "reference_level_db_spl: -20", "reference_level"),
        ("version: 1", "version: 1\nlength_tolerance_ms: 50", "repeats 'length_tolerance_ms'"),
        ("version: 1", "version: 2024-31-01", "not valid YAML"),
    ],
)
def test_a_slip_in_a_protocol_is_refused(tmp_path, old, new, cause):
    text = evaluation_files("protocols")["cad1"].read_text()
    (tmp_path / "mine.yaml").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_protocol(tmp_path / "mine.yaml")
