import gzip
import io
import json
import shutil
import stat
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit import InputError
from clarity_kit.challenge.check import check_submission
from clarity_kit.challenge.pack import pack_submission
from clarity_kit.data.submission import archives, reading
from clarity_kit.data.submission.archives import entry_parts
from clarity_kit.data.submission.problems import Fault
from tests.challenge.small_challenge import pair_file, pair_files, write_tar, write_zip


def assert_same_scores(result, expected):
    assert result.record.faults == {}
    assert (result.folder / "scores.csv").read_bytes() == (
        expected.folder / "scores.csv"
    ).read_bytes()


def zip_files(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_pack_writes_cad1s_archive_and_nothing_else(submission, small_dataset, tmp_path):
    expected = {f"evaluation/{name}": data for name, data in pair_files(submission).items()}
    pair_file(submission, "remix.txt").write_text("0.5")
    pair_file(submission, "old.flac").write_text("left over")
    report = pack_submission(submission, small_dataset, tmp_path / "entry.zip")
    packed = zip_files(tmp_path / "entry.zip")
    manifest = json.loads(packed.pop("evaluation/manifest.json"))
    assert {name: data for name, data in packed.items() if not name.endswith("/")} == expected
    assert {problem.fault for problem in report.problems} == {Fault.STRAY, Fault.UNUSED_SCALE}
    assert manifest["run"]["settings"]["separator"] == {"name": "oracle"}
    assert [len(pair["sha256"]) for pair in manifest["pairs"].values()] == [17] * 6


def test_a_packed_archive_scores_as_its_folder(submission, small_dataset, valid_result, score):
    pack_submission(submission, small_dataset, submission.with_name("packed.zip"))
    (result,) = score(submission.with_name("packed.zip"))
    assert_same_scores(result, valid_result)
    assert (result.name, result.record.run) == ("packed", valid_result.record.run)
    assert result.features.equals(valid_result.features)


def test_an_invalid_submission_is_not_packed(submission, small_dataset, tmp_path):
    pair_file(submission, "remix.flac").unlink()
    with pytest.raises(InputError, match=r"remix\.flac is missing"):
        pack_submission(submission, small_dataset, tmp_path / "entry.zip")
    assert list(tmp_path.iterdir()) == [submission]


def test_a_file_changed_after_packing_is_invalid(submission, small_dataset, tmp_path):
    pack_submission(submission, small_dataset, tmp_path / "entry.zip")
    files = zip_files(tmp_path / "entry.zip")
    files[next(name for name in files if name.endswith(".txt"))] = b"0.123"
    report = check_submission(write_zip(tmp_path / "changed.zip", files), small_dataset)
    assert [problem.fault for problem in report.problems] == [Fault.ALTERED]


@pytest.mark.parametrize(
    "rename",
    [
        lambda name: name,
        lambda name: f"./a/submission_E001/{name}",
        lambda name: f"evaluation/{name}".replace("/", "\\"),
        lambda name: unicodedata.normalize("NFD", f"evaluation/{name}"),
    ],
)
def test_zips_from_other_tools_are_read(valid_submission, small_dataset, tmp_path, rename):
    files = {rename(name): content for name, content in pair_files(valid_submission).items()}
    files |= {f"__MACOSX/{name}": b"fork" for name in files} | {".DS_Store": b""}
    assert check_submission(write_zip(tmp_path / "a.zip", files), small_dataset).problems == []


def test_utf8_names_without_the_flag_are_read(
    valid_submission, small_dataset, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(
            zipfile.ZipInfo, "_encodeFilenameFlags", lambda info: (info.filename.encode(), 0)
        )
        path = write_zip(tmp_path / "mac.zip", pair_files(valid_submission))
    assert check_submission(path, small_dataset).problems == []


@pytest.mark.parametrize("name", ["team.v2.tar", "team.v2.tar.gz"])
def test_tars_score_as_their_folder(valid_submission, valid_result, score, tmp_path, name):
    (result,) = score(write_tar(tmp_path / name, valid_submission))
    assert_same_scores(result, valid_result)
    assert result.name == "team.v2"


def link_in_zip(path):
    entry = zipfile.ZipInfo("evaluation/link")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    write_zip(path, {entry: b"elsewhere"})


def padded_deflate_in_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a", bytes(10_000))
        archive.filelist[0].file_size = 1


def tar_with(path, **fields):
    entry = tarfile.TarInfo("evaluation/entry")
    for name, value in fields.items():
        setattr(entry, name, value)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(entry, io.BytesIO())


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: write_zip(path, {"a/../../escaped": b"x"}), "outside the archive"),
        (lambda path: write_zip(path, {"C:\\escaped": b"x"}), "outside the archive"),
        (lambda path: write_zip(path, {"a/b": b"x", "a\\b": b"y"}), "twice"),
        (lambda path: write_zip(path, {"big": bytes(120_000_000)}), "far more"),
        (lambda path: write_zip(path, {"a": b"x"}, zipfile.ZIP_BZIP2), "Deflate"),
        (lambda path: write_zip(path, {"a/" * 40 + "b": b"x"}), "32 parts"),
        (lambda path: tar_with(path, pax_headers=dict.fromkeys(map(str, range(200)), "")), "large"),
        (padded_deflate_in_zip, "far more room"),
        (link_in_zip, "link"),
        (lambda path: tar_with(path, name="/escaped"), "outside the archive"),
        (lambda path: tar_with(path, type=tarfile.SYMTYPE, linkname="elsewhere"), "link"),
        (lambda path: tar_with(path, type=tarfile.LNKTYPE, linkname="elsewhere"), "link"),
        (lambda path: tar_with(path, type=tarfile.FIFOTYPE), "special"),
        (lambda path: tar_with(path, name="a" * 1_000_000), "too large"),
        (lambda path: path.write_bytes(b"not an archive" * 100), "not a .zip"),
        (lambda path: path.write_bytes(b""), "not a .zip"),
    ],
)
def test_unsafe_archives_are_refused_and_nothing_is_written(small_dataset, tmp_path, write, cause):
    write(tmp_path / "entry.zip")
    with pytest.raises(InputError, match=f"{cause}.*ake it again"):
        check_submission(tmp_path / "entry.zip", small_dataset)
    assert [path.name for path in tmp_path.iterdir()] == ["entry.zip"]


def test_a_tars_headers_count_toward_its_unpacked_size(small_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_FREE_EXPANSION_BYTES", 0)
    tar_with(tmp_path / "entry.tgz", pax_headers={"comment": "a" * 60_000})
    with pytest.raises(InputError, match="too large"):
        check_submission(tmp_path / "entry.tgz", small_dataset)


def test_a_changed_digit_in_a_tar_gz_fails_its_checksum(submission, small_dataset, tmp_path):
    pair_file(submission, "left_bass.txt").write_text("0.123456789")
    packed = gzip.compress(write_tar(tmp_path / "a.tar", submission).read_bytes(), compresslevel=0)
    (tmp_path / "a.tgz").write_bytes(packed.replace(b"0.123456789", b"9.123456789"))
    with pytest.raises(InputError, match="CRC"):
        check_submission(tmp_path / "a.tgz", small_dataset)


@pytest.mark.parametrize("rest", [b"", b"?" * 2048])
def test_a_tar_that_breaks_off_at_a_header_is_damaged(submission, small_dataset, tmp_path, rest):
    path = write_tar(tmp_path / "a.tar", submission)
    with tarfile.open(path) as archive:
        offset = archive.getmember("submission_E001/pairs.csv").offset
    path.write_bytes(path.read_bytes()[:offset] + rest)
    with pytest.raises(InputError, match="cut short or damaged"):
        check_submission(path, small_dataset)


def test_too_many_entries_are_refused(small_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ENTRIES", 300)
    archive = write_zip(tmp_path / "many.zip", {str(number): b"" for number in range(301)})
    shutil.unpack_archive(archive, tmp_path / "many")
    for path in (archive, tmp_path / "many", write_tar(tmp_path / "many.tar", tmp_path / "many")):
        with pytest.raises(InputError, match="over 300 entries"):
            check_submission(path, small_dataset)


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz"])
def test_a_damaged_archive_never_crashes(valid_submission, small_dataset, tmp_path, suffix):
    path, dataset = tmp_path / f"entry{suffix}", small_dataset.subset(max_songs=1, max_listeners=1)
    if suffix == ".zip":
        pack_submission(valid_submission, dataset, path)
    else:
        pack_submission(valid_submission, dataset, tmp_path / "one.zip")
        shutil.unpack_archive(tmp_path / "one.zip", tmp_path / "one")
        write_tar(path, tmp_path / "one")
    whole, random = path.read_bytes(), np.random.default_rng(0)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cut short"):
        check_submission(path, dataset)
    refusals = 0
    for position in [*random.integers(-4000, 4000, 40)]:
        damaged = bytearray(whole)
        damaged[position] ^= 0xFF
        path.write_bytes(damaged)
        try:
            refusals += bool(check_submission(path, dataset).error_count)
        except InputError:
            refusals += 1
    assert refusals > 0


@given(
    st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "C:", "é", " "]), max_size=8).map("".join)
)
def test_no_entry_name_leads_outside(name):
    try:
        parts = entry_parts(name, archive=Path("a.zip"))
    except InputError:
        return
    assert Path("/top", *parts).resolve().parts == ("/", "top", *parts)
