"""Small synthetic data, and a task and a study on it, shared by the track's tests."""

import pytest

from clarity_kit.esr.demo.synthetic import write_synthetic_data
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.task.workflow import make_task


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("esr-data")
    write_synthetic_data(folder)
    return folder


@pytest.fixture(scope="session")
def closed_set(data):
    return data / "sounds" / "closed_set"


@pytest.fixture(scope="session")
def speech(data):
    return data / "speech"


@pytest.fixture(scope="session")
def tiny():
    return load_settings(
        "quick",
        [
            *("seed=0", "bands.count=5", "task.mixtures=48", "task.ablated_mixtures=16"),
            *("training.mixtures=100", "training.epochs=1", "training.channels=8"),
        ],
    )


@pytest.fixture(scope="session")
def task(tmp_path_factory, data, closed_set, speech, tiny):
    folder = tmp_path_factory.mktemp("esr-task")
    sets = [closed_set, data / "sounds" / "unseen"]
    return make_task(sets, speech, folder, settings=tiny, render=True, jobs=1)
