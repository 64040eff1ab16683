import pytest

from clarity_kit import InputError
from clarity_kit.data.files import PARTIAL_SUFFIX
from clarity_kit.runner import Checkpoints, claim_folder


def test_a_folder_is_held_by_one_command_at_a_time(tmp_path):
    with claim_folder(tmp_path, kind="result") as scratch:
        with pytest.raises(InputError, match="Another"), claim_folder(tmp_path, kind="result"):
            pass
        assert scratch.is_dir()
    with claim_folder(tmp_path, kind="result"):
        pass


def test_leftovers_are_cleared_and_nothing_else(tmp_path):
    (tmp_path / f".half{PARTIAL_SUFFIX}").touch()
    (tmp_path / "notes.txt").touch()
    with claim_folder(tmp_path, kind="result") as scratch:
        (scratch / "temporary").touch()
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"lock", "notes.txt"}
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("record.json", '{"kind": "submission"}', "already holds a submission"),
        ("record.json", '{"kind": ["mine"]}', "is not part of a result"),
        ("scores.csv", "mine", "is not part of a result"),
    ],
)
def test_someone_elses_files_are_left_alone(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    claim = claim_folder(tmp_path, kind="result", writes=["scores.csv"])
    with pytest.raises(InputError, match=cause), claim:
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_checkpoint_serves_only_its_own_item_and_key(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(["a", "b/c"], {"score": 0.1}, key="first")
    assert checkpoints.load(["a", "b/c"], key="first") == {"score": 0.1}
    assert checkpoints.load(["a", "b/c"], key="second") is None
    assert checkpoints.load(["a/b", "c"], key="first") is None


def test_a_checkpoint_emptied_by_a_power_cut_is_absent(tmp_path):
    Checkpoints(tmp_path).save(["a"], 1, key="first")
    next(tmp_path.rglob("*.json")).write_bytes(b"")
    assert Checkpoints(tmp_path).load(["a"], key="first") is None
