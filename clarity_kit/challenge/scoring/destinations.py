"""Where each submission's results go, and what they may be written over."""

import os
from collections.abc import Sequence
from pathlib import Path

from clarity_kit.challenge.scoring.results import PAIR_COLUMNS, Result, read_result
from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.files import STATE_FOLDER, write_bytes
from clarity_kit.data.names import check_distinct, children
from clarity_kit.data.records import record_kind
from clarity_kit.data.submission.layout import RunRecord
from clarity_kit.data.submission.reading import submission_name

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz")
_SOURCE_FILE = Path(STATE_FOLDER, "source")


def result_folders(paths: Sequence[Path], out: Path) -> list[Path]:
    """Return a folder of its own for each submission."""
    if not paths:
        raise InputError("Give at least one submission.")
    names = [submission_name(path) for path in paths]
    check_distinct(names, kind="submission", source="The submissions")
    folders = [out.resolve() / name for name in names]
    for path in paths:
        if any(folder.is_relative_to(path.resolve()) for folder in folders):
            raise InputError(f"Results would be written into {path}. Choose another --out.")
    return folders


def check_is_no_collection(unreadable: Path) -> None:
    """Refuse an inbox or a sweep's folder, which would be listed as one unreadable system."""
    entries = children(unreadable).values()
    held = [each for each in entries if each.suffix in _ARCHIVE_SUFFIXES or record_kind(each)]
    if len(held) > 1:
        raise InputError(f"{unreadable} holds several submissions. Give them as {unreadable}/*")


def check_nothing_is_lost(
    folder: Path, source: Path, run: RunRecord | None, dataset: Dataset
) -> None:
    """Refuse to write over the scores of other pairs, or of another submission with this name."""
    if not record_kind(folder) or (earlier := read_result(folder)).record.status == "unreadable":
        return
    remedy = "or give --replace to write over them"
    if lost := _pairs_outside(earlier, dataset):
        raise InputError(
            f"{folder} holds scores of {lost:,} pairs that are not among these. "
            f"Check --split and the subset, choose another --out, {remedy}."
        )
    other = (folder / _SOURCE_FILE).is_file() and os.fsdecode((folder / _SOURCE_FILE).read_bytes())
    is_same_system = run is not None and run == earlier.record.run
    if other and Path(other).exists() and not source.samefile(other) and not is_same_system:
        raise InputError(f"{folder} holds the scores of {other}. Rename {source}, {remedy}.")


def note_source(folder: Path, source: Path) -> None:
    """Remember which submission a folder's results are of."""
    write_bytes(folder / _SOURCE_FILE, os.fsencode(source.resolve()))


def _pairs_outside(result: Result, dataset: Dataset) -> int:
    try:
        songs, listeners = (result.scores[column] for column in PAIR_COLUMNS)
    except InputError:  # Damaged tables are what scoring again repairs.
        return 0
    return int((~(songs.isin(dataset.songs) & listeners.isin(dataset.listeners))).sum())
