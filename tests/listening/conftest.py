"""Synthetic inputs, and studies made from them."""

from itertools import count

import pytest

from clarity_kit.data.dataset import load_dataset
from clarity_kit.listening.music import create_music_study
from clarity_kit.listening.sounds import create_sounds_study
from tests.listening.support import SYSTEM_GAINS_DB, changed_test, write_music, write_sounds


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    return write_music(tmp_path_factory.mktemp("music"))


@pytest.fixture(scope="session")
def sounds(tmp_path_factory):
    return write_sounds(tmp_path_factory.mktemp("sounds"))


@pytest.fixture
def music_study(music, tmp_path):
    """Make a study. Return its folder and links."""
    numbers = count()

    def create(*, root=music, systems=tuple(SYSTEM_GAINS_DB), changes=None, **options):
        folder = tmp_path / f"music{next(numbers)}"
        test = changed_test(tmp_path, "music_ratings", **changes or {})
        paths, dataset = [root / system for system in systems], load_dataset(root / "data")
        options = {"test": test, "seed": 0, "jobs": 1} | options
        return folder, create_music_study(paths, dataset, folder, **options)

    return create


@pytest.fixture
def sounds_study(sounds, tmp_path):
    """Make a study. Return its folder and links."""
    numbers = count()

    def create(*, participants=1, changes=None, **options):
        folder = tmp_path / f"sounds{next(numbers)}"
        short = {"tmrs_db": [-47, 13], "trials_per_tmr": 3, "familiarisation_seconds": 0.5}
        test = changed_test(tmp_path, "sound_recognition", **short | (changes or {}))
        inputs = (sounds / "sounds", sounds / "speech", folder)
        options = {"participants": participants, "test": test, "seed": 0, "jobs": 1} | options
        return folder, create_sounds_study(*inputs, **options)

    return create
