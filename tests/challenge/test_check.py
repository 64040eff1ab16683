import json
import os
import shutil
import unicodedata

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit import InputError
from clarity_kit.challenge.check import check_submission
from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.submission.pair import MAX_SCALE, parse_scale
from clarity_kit.data.submission.problems import Fault, InvalidFileError
from clarity_kit.runner import Execution
from tests.challenge.small_challenge import SONGS, pair_file, pair_files, write_metadata
from tests.support import clarity_kit


def faults(submission, dataset):
    return [problem.fault for problem in check_submission(submission, dataset).problems]


def rewrite(path, change=lambda samples: samples, rate=None, subtype="PCM_16", format_="FLAC"):
    samples, own_rate = soundfile.read(path)
    soundfile.write(path, change(samples), rate or own_rate, subtype, format=format_)


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def test_a_valid_submission_needs_only_the_metadata(valid_submission, tmp_path):
    write_metadata(tmp_path)
    report = check_submission(valid_submission, load_dataset(tmp_path, "test"))
    assert (report.problems, report.pairs, report.has_stems) == ([], 6, True)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda path: rewrite(path, lambda samples: samples[:-241]), Fault.LENGTH),
        (lambda path: rewrite(path, lambda samples: np.pad(samples, (0, 241))), Fault.LENGTH),
        (lambda path: rewrite(path, rate=44100), Fault.FORMAT),
        (lambda path: rewrite(path, subtype="PCM_24"), Fault.FORMAT),
        (lambda path: rewrite(path, format_="WAV"), Fault.FORMAT),
        (lambda path: rewrite(path, lambda samples: np.c_[samples, samples]), Fault.FORMAT),
        (lambda path: path.write_bytes(b""), Fault.DAMAGED),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), Fault.DAMAGED),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), Fault.DAMAGED),
        (lambda path: path.write_bytes(path.read_bytes() + bytes(5_000_000)), Fault.DAMAGED),
        (lambda path: overwrite(path, 8, b"\xff" * 4), Fault.DAMAGED),  # decodes, but wrongly
        (lambda path: path.unlink(), Fault.MISSING_FILE),
    ],
)
def test_bad_audio_is_invalid(submission, small_dataset, damage, fault):
    damage(pair_file(submission, "left_drums.flac"))
    assert faults(submission, small_dataset) == [fault]


def test_a_flac_need_not_state_a_checksum(submission, small_dataset):
    overwrite(pair_file(submission, "remix.flac"), 26, bytes(16))
    assert faults(submission, small_dataset) == []


def test_a_length_within_ten_milliseconds_is_valid(submission, small_dataset):
    rewrite(pair_file(submission, "left_drums.flac"), lambda samples: samples[:-238])
    assert faults(submission, small_dataset) == []


@pytest.mark.parametrize("text", [None, "", "nan", "inf", "-0.5", "0,5", "1 2", "1e300", "0"])
def test_a_bad_scale_file_is_invalid(submission, small_dataset, text):
    path = pair_file(submission, "right_bass.txt")
    path.unlink() if text is None else path.write_text(text)
    assert faults(submission, small_dataset) == [Fault.SCALE]


@given(
    st.floats(0, MAX_SCALE).map(abs),
    st.sampled_from(["", "\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_scale_files_read_as_they_are_saved(scale, ending, encoding):
    assert parse_scale(f"{scale!r}{ending}".encode(encoding), name="scale") == scale


@given(st.binary(max_size=20) | st.text("0123456789eE+-.,_ nainf", max_size=12).map(str.encode))
def test_any_scale_file_is_a_usable_number_or_invalid(content):
    try:
        scale = parse_scale(content, name="scale")
    except InvalidFileError:
        return
    assert 0 <= scale <= MAX_SCALE


def test_every_problem_is_listed_at_once_with_its_remedy(submission, small_root):
    shutil.rmtree(submission / "Lmoderate")
    pair_file(submission, "remix.flac").write_bytes(b"")
    pair_file(submission, "remix.txt").write_text("0.5")
    pair_file(submission, "left_bass.txt").write_text("nan")
    (submission / "notes\x1b[2J.txt").write_text("mine")
    output = clarity_kit(
        "check", submission, "--data", small_root, "--split", "test", status=1
    ).stdout
    for fault in (Fault.MISSING_PAIR, Fault.DAMAGED, Fault.UNUSED_SCALE, Fault.SCALE, Fault.STRAY):
        assert fault.remedy in output
    assert all(f"Lmoderate/{song} is missing" in output for song in SONGS)
    assert "\x1b" not in output


def test_remixes_alone_are_valid(submission, small_dataset):
    for path in [*submission.rglob("*_left_*"), *submission.rglob("*_right_*")]:
        path.unlink()
    report = check_submission(submission, small_dataset)
    assert (report.problems, report.has_stems) == ([], False)


def test_another_tools_folder_is_read_with_its_decomposed_accents(
    valid_submission, small_dataset, tmp_path
):
    for name, content in pair_files(valid_submission).items():
        path = tmp_path / "exp" / "enhanced_signals" / unicodedata.normalize("NFD", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        (path.parent / ".DS_Store").touch()
    assert faults(tmp_path / "exp", small_dataset) == []


def test_pairs_from_a_run_with_other_settings_are_not_accepted(submission, small_dataset):
    one_song = small_dataset.subset(max_songs=1)
    run_recipe("nalr_only", one_song, submission, replace=True, execution=Execution(1))
    assert faults(submission, small_dataset).count(Fault.STALE_PAIR) == 3


def test_an_unfinished_run_is_refused(submission, small_dataset):
    (submission / "pairs.csv").unlink()
    with pytest.raises(InputError, match="did not finish"):
        check_submission(submission, small_dataset)


def test_a_folder_of_submissions_is_not_taken_for_one(submission, small_dataset, tmp_path):
    shutil.copytree(submission, tmp_path / "other")
    with pytest.raises(InputError, match="more than one submission"):
        check_submission(tmp_path, small_dataset)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("manifest.json", [[]] * 300_000),
        ("manifest.json", {"kind": "submission manifest", "pairs": {"k" * 1000: {}}}),
        ("record.json", {"kind": "submission", "settings": {"k" * 200_000: 1}}),
    ],
)
def test_an_oversized_description_is_refused(submission, small_dataset, name, content):
    (submission / "record.json").unlink()
    (submission / name).write_text(json.dumps(content))
    with pytest.raises(InputError, match="far too large"):
        check_submission(submission, small_dataset)


def test_a_folder_that_cannot_be_listed_is_named(submission, small_dataset, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions do not bind the root user of a CI image
        if str(path).endswith("Lmild"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        with pytest.raises(InputError, match="Lmild cannot be listed"):
            check_submission(submission, small_dataset)


def test_a_subset_is_not_passed_off_as_the_whole(valid_submission, small_dataset):
    report = check_submission(valid_submission, small_dataset.subset(max_songs=1))
    assert str(report).endswith("entry is valid: 3 pairs of the split's 6, with stems.")
