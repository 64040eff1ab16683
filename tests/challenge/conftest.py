import shutil

import pytest

from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.challenge.scoring import score_submissions
from clarity_kit.data.dataset import load_dataset
from clarity_kit.runner import Execution
from tests.challenge.small_challenge import write_challenge


@pytest.fixture(scope="session")
def small_root(tmp_path_factory):
    return write_challenge(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def small_dataset(small_root):
    return load_dataset(small_root, "test")


@pytest.fixture(scope="session")
def valid_submission(small_dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("valid") / "entry"
    run_recipe(
        "baseline", small_dataset, out, overrides=["separator=oracle"], execution=Execution(1)
    )
    return out


@pytest.fixture
def submission(valid_submission, tmp_path):
    """A valid submission that a test may damage."""
    return shutil.copytree(valid_submission, tmp_path / "entry")


@pytest.fixture(scope="session")
def valid_result(valid_submission, small_dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    return score_submissions(valid_submission, small_dataset, out, execution=Execution(1))[0]


@pytest.fixture
def score(small_dataset, tmp_path):
    def score_into_tmp(*submissions, dataset=small_dataset):
        return score_submissions(submissions, dataset, tmp_path / "results", execution=Execution(1))

    return score_into_tmp
