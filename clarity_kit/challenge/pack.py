"""Writing CAD1's archive from a valid submission, with a manifest."""

import stat
import zipfile
from collections.abc import Sequence
from pathlib import Path

from clarity_kit.challenge.check import CheckReport, check_opened
from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.files import PathLike, remove_partial_versions, write_atomically
from clarity_kit.data.protocol import DEFAULT_PROTOCOL, ProtocolLike, load_protocol
from clarity_kit.data.submission.layout import Signal
from clarity_kit.data.submission.manifest import MANIFEST_FILE, Manifest, PairEntry
from clarity_kit.data.submission.pair import PairFiles
from clarity_kit.data.submission.problems import describe_problems
from clarity_kit.data.submission.reading import Submission, open_submission
from clarity_kit.runner import progress_bar

TOP_FOLDER = "evaluation"


def pack_submission(
    path: PathLike,
    dataset: Dataset,
    out: PathLike,
    *,
    protocol: ProtocolLike = DEFAULT_PROTOCOL,
    jobs: int | None = None,
) -> CheckReport:
    """Check a submission, and zip exactly the files that the protocol asks for.

    The same files always give the same archive.

    Raises
    ------
    InputError
        Listing the problems, if the submission is not valid. Nothing is written.
    """
    out, protocol = Path(out), load_protocol(protocol)
    if out.suffix.lower() != ".zip" or out.is_dir() or out.resolve() == Path(path).resolve():
        raise InputError(f"{out} cannot be the archive. Give a new file whose name ends in .zip.")
    submission = open_submission(path, dataset, protocol)
    report = check_opened(submission, dataset, protocol, jobs)
    if report.error_count:
        problems = describe_problems(report.problems)
        raise InputError(f"{report.verdict} Nothing was packed.\n\n{problems}")
    remove_partial_versions(out)
    with write_atomically(out) as partial, zipfile.ZipFile(partial, "w") as archive:
        _fill(archive, submission, dataset)
    return report


def _fill(archive: zipfile.ZipFile, submission: Submission, dataset: Dataset) -> None:
    entries = {}
    _add_folder(archive, TOP_FOLDER)
    with progress_bar(f"Packing {submission.name}", steps=dataset.pair_count) as tick:
        for listener in dataset.listeners:
            _add_folder(archive, f"{TOP_FOLDER}/{listener}")
            for song in dataset.songs:
                pair = submission.pair(song, listener)
                entries[pair.folder] = _add_pair(archive, pair, submission.signals)
                tick()
    manifest = Manifest(run=submission.record, pairs=entries).model_dump_json(indent=1)
    _add_file(archive, f"{TOP_FOLDER}/{MANIFEST_FILE}", manifest.encode())


def _add_pair(archive: zipfile.ZipFile, pair: PairFiles, signals: Sequence[Signal]) -> PairEntry:
    checksums: dict[str, str] = {}
    _add_folder(archive, f"{TOP_FOLDER}/{pair.folder}")
    for files in map(pair.load, signals):
        checksums |= files.sha256
        for name, content in files.contents.items():
            _add_file(archive, f"{TOP_FOLDER}/{pair.folder}/{name}", content)
    return PairEntry(over_full_scale_share=pair.over_full_scale_share, sha256=checksums)


def _add_folder(archive: zipfile.ZipFile, name: str) -> None:
    archive.mkdir(name, mode=0o755)


def _add_file(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    archive.writestr(entry, content)
