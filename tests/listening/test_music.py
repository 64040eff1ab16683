"""Building a music study."""

import shutil
import stat
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Audiogram, Listener
from clarity_kit.data.audio import read_audio, write_audio
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.listeners import write_listeners
from clarity_kit.data.tables import read_table
from clarity_kit.listening.matching import nearest_listeners
from clarity_kit.listening.music import create_music_study
from clarity_kit.listening.results import read_progress
from tests.listening.support import (
    FREQUENCIES,
    LISTENERS,
    RATE,
    SONGS,
    SYSTEM_GAINS_DB,
    flat_listener,
    noise,
    planned,
    remix_path,
    write_music,
)
from tests.support import clarity_kit


@pytest.fixture
def own_music(music, tmp_path):
    return shutil.copytree(music, tmp_path / "inputs")


def order(folder, participant, **options):
    return [(each["Team"], each["Song"]) for each, _ in planned(folder, participant, **options)]


def test_everyone_hears_every_system_and_song_in_their_own_seeded_order(music_study):
    (first, links), (again, other_links) = (
        music_study(),
        music_study(systems=("E021", "E014", "E001")),
    )
    reseeded, _ = music_study(seed=1)
    orders = [order(first, name) for name in LISTENERS]
    assert all(sorted(each) == sorted(product(SYSTEM_GAINS_DB, SONGS)) for each in orders)
    assert len(set(map(tuple, orders))) == len(LISTENERS)
    assert order(again, "L1") == orders[0] != order(reseeded, "L1")
    assert len({*links.values(), *other_links.values()}) == 2 * len(LISTENERS)


def test_stimuli_are_the_submitted_samples_and_their_size_hides_the_system(music, music_study):
    folder, _ = music_study()
    trials = planned(folder, "L2")
    for condition, path in trials:
        submitted = read_audio(remix_path(music, condition["Team"], "L2", condition["Song"]))
        np.testing.assert_array_equal(read_audio(path).samples, submitted.samples[:, : RATE // 2])
    assert {path.stat().st_size for _, path in trials} == {44 + 2 * RATE}


def test_a_whole_song_is_cut_to_its_middle(music_study, tmp_path):
    root = write_music(tmp_path / "long", seconds=3)
    folder, _ = music_study(root=root, systems=["E001"], changes={"longest_excerpt_seconds": 1})
    condition, path = planned(folder, "L1")[0]
    middle = read_audio(remix_path(root, "E001", "L1", condition["Song"])).samples[:, RATE:-RATE]
    excerpt = read_audio(path).samples
    np.testing.assert_array_equal(excerpt[:, 320:-320], middle[:, 320:-320])
    assert not excerpt[:, [0, -1]].any()


def test_one_submission_needs_no_list(music, tmp_path):
    dataset = load_dataset(music / "data")
    create_music_study(str(music / "E001"), dataset, tmp_path / "study", jobs=1)
    assert set(read_progress(tmp_path / "study")["total"]) == {len(SONGS)}


def test_practice_songs_are_never_rated(music_study):
    folder, _ = music_study(practice_songs=["Waltz"])
    assert [song for _, song in order(folder, "L1", is_practice=True)] == ["Waltz"] * 3
    assert sorted(order(folder, "L1")) == sorted(product(SYSTEM_GAINS_DB, SONGS[:2]))


@given(st.lists(st.lists(st.integers(0, 110), min_size=10, max_size=10), min_size=2, max_size=8))
def test_the_nearest_audiogram_is_scipys(rows):
    participant, *candidates = (
        Listener(str(at), Audiogram(FREQUENCIES, row[:5]), Audiogram(FREQUENCIES, row[5:]))
        for at, row in enumerate(rows, start=-1)
    )
    distances = cdist(rows[:1], rows[1:])[0]
    [match] = nearest_listeners([participant], candidates)
    assert match.distance_db == pytest.approx(distances.min(), abs=0.005)
    assert distances[int(match.audio_listener)] == pytest.approx(distances.min(), abs=0.01)


def test_a_participant_with_no_audio_gets_the_nearest_and_that_is_recorded(own_music, tmp_path):
    for system in SYSTEM_GAINS_DB:
        shutil.rmtree(own_music / system / "L3")
    sparse = Listener("New", Audiogram([500, 2000], [28, 28]), Audiogram([1000], [34]))
    write_listeners(tmp_path / "panel.json", [sparse, flat_listener("L3", 55, 70)])
    folder = tmp_path / "study"
    inputs = (own_music / "E001", "--data", own_music / "data", "--out", folder, "--jobs", 2)
    result = clarity_kit("listen", "create", *inputs, "--participants", tmp_path / "panel.json")
    assert "2 of 2 participants" in result.stderr
    progress = read_progress(folder)
    assert list(progress["audio_listener"]) == ["L1", "L2"]
    assert progress["audiogram_distance_db"][0] == pytest.approx(5 * 5**0.5, abs=0.01)
    condition, path = planned(folder, "L3")[0]
    heard = read_audio(remix_path(own_music, "E001", "L2", condition["Song"]))
    np.testing.assert_array_equal(read_audio(path).samples, heard.samples)


def test_of_equal_audiograms_a_participant_gets_their_own():
    twins = [flat_listener(name, 30, 30) for name in "AB"]
    assert [match.audio_listener for match in nearest_listeners(twins, twins)] == ["A", "B"]


def test_a_study_is_private_and_never_written_over(music, music_study):
    folder, links = music_study()
    assert dict(read_table(folder / "links.csv").cells[["listener", "path"]].values) == links
    for path in (folder, folder / "links.csv", folder / "study.sqlite"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    before = (folder / "study.sqlite").read_bytes()
    inputs = (music / "E001", "--data", music / "data", "--out", folder)
    assert "not empty" in clarity_kit("listen", "create", *inputs, status=1).stderr
    assert (folder / "study.sqlite").read_bytes() == before


def test_a_missing_pair_is_refused_rather_than_replaced(own_music, music_study):
    shutil.rmtree(own_music / "E014" / "L2" / "Waltz")
    with pytest.raises(InputError, match="E014/L2/Waltz"):
        music_study(root=own_music)


def test_a_song_that_no_system_processed_is_left_out_aloud(own_music, music_study, caplog):
    for listener in LISTENERS:
        shutil.rmtree(own_music / "E001" / listener / "Waltz")
    folder, _ = music_study(root=own_music, systems=["E001"])
    assert len(order(folder, "L1")) == 2
    assert "2 of the 3 songs" in caplog.text


def test_a_bad_remix_leaves_no_study_and_the_folder_can_be_used_again(own_music, tmp_path):
    path, folder = remix_path(own_music, "E014", "L3", "Waltz"), tmp_path / "study"
    command = ("listen", "create", own_music / "E014", "--data", own_music / "data", "--jobs", 1)
    write_audio(path, noise(0.3), sample_rate=RATE)
    assert "E014: L3/Waltz" in clarity_kit(*command, "--out", folder, status=1).stderr
    assert [each.name for each in folder.iterdir()] == [".clarity-kit"]
    write_audio(path, noise(0.5), sample_rate=RATE)
    clarity_kit(*command, "--out", folder)


def scale(column):
    return {"column": column, "label": "a", "definition": "b", "low": "c", "high": "d"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"systems": ["E001", "E001"]}, "two submissions"),
        ({"systems": []}, "at least one"),
        ({"practice_songs": ["Walz"]}, "Did you mean 'Waltz'"),
        ({"practice_songs": SONGS}, "No song is left"),
        ({"changes": {"practise_trials": 1}}, "practise_trials"),
        ({"changes": {"playback_gain_db": 10}}, "playback_gain_db"),
        ({"changes": {"scales": [scale("a"), scale("a")]}}, "already has a column 'a'"),
        ({"changes": {"scales": [scale("Team")]}}, "already has a column 'Team'"),
    ],
)
def test_bad_designs_are_refused(music_study, options, cause):
    with pytest.raises(InputError, match=cause):
        music_study(**options)
