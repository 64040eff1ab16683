"""Where each submission's results go, and what they may be written over."""

import os
from collections.abc import Sequence
from pathlib import Path

from clarity_kit.challenge.scoring.results import PAIR_COLUMNS, read_result
from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.files import STATE_FOLDER, write_bytes
from clarity_kit.data.names import check_distinct, children
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.records import RECORD_FILE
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


def collection_error(unreadable: Path) -> InputError | None:
    """Return what to say of an inbox or a sweep's folder that was given as one submission."""
    entries = children(unreadable).values()
    held = [x for x in entries if x.suffix in _ARCHIVE_SUFFIXES or (x / RECORD_FILE).exists()]
    if len(held) < 2:
        return None
    return InputError(f"{unreadable} holds several submissions. Give them as {unreadable}/*")


def check_nothing_is_lost(folder: Path, source: Path, dataset: Dataset, protocol: Protocol) -> None:
    """Refuse to write over scores of other pairs, another protocol or another submission."""
    try:
        earlier = read_result(folder)
        songs, listeners = (earlier.scores[column] for column in PAIR_COLUMNS)
    except InputError:  # There are none, or they are damaged, which scoring repairs.
        return
    if earlier.record.status == "unreadable":
        return
    if lost := (~(songs.isin(dataset.songs) & listeners.isin(dataset.listeners))).sum():
        what = f"{lost:,} pairs that are not among these"
        raise _in_use(folder, what, "Check --split and the subset, choose another --out")
    if earlier.record.protocol.name != protocol.name:
        raise _in_use(
            folder, f"the protocol {earlier.record.protocol.name}", "Choose another --out"
        )
    # Beside the earlier one, it is that folder's archive or a new upload of it.
    if (other := _earlier_source(folder)) and other.parent != source.resolve().parent:
        raise _in_use(folder, str(other), f"Rename {source}")


def _in_use(folder: Path, what: str, remedy: str) -> InputError:
    return InputError(
        f"{folder} holds the scores of {what}. {remedy}, or give --replace to write over them."
    )


def _earlier_source(folder: Path) -> Path | None:
    """Return the submission that a folder's results are of, unless it has been moved."""
    note = folder / _SOURCE_FILE
    source = Path(os.fsdecode(note.read_bytes())) if note.is_file() else None
    return source if source and source.exists() else None


def note_source(folder: Path, source: Path) -> None:
    """Remember which submission a folder's results are of."""
    write_bytes(folder / _SOURCE_FILE, os.fsencode(source.resolve()))
