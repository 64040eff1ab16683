"""An output folder's private state: its lock, and the results that let a command resume."""

import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import STATE_FOLDER, fingerprint, remove_partial_files, write_text
from clarity_kit.data.records import RECORD_FILE, record_kind
from clarity_kit.runner.slurm import cancel_abandoned_jobs

logger = logging.getLogger(__name__)


@contextmanager
def claim_folder(folder: Path, *, kind: str, writes: Sequence[str] = ()) -> Iterator[Path]:
    """Hold an output folder against other commands, and yield a scratch folder inside it.

    Whatever a killed command left behind is cleared first. A folder is refused if its record is
    of another `kind`, or if someone else's file has one of the names that the caller `writes`.
    """
    _check_owner(folder, kind, writes)
    scratch = folder / STATE_FOLDER / "scratch"
    scratch.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(scratch.parent / "lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another command is writing to {folder}. Wait for it, or choose another folder."
        ) from error
    with lock:
        cancel_abandoned_jobs(scratch)
        _clear(folder, scratch)
        scratch.mkdir()
        try:
            yield scratch.resolve()
        except KeyboardInterrupt:
            logger.info("Stopped. What is finished is kept, and the same command does the rest.")
            raise
        finally:
            _clear(folder, scratch)


def _check_owner(folder: Path, kind: str, writes: Sequence[str]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the output.")
    if (found := record_kind(folder)) not in (None, kind):
        raise InputError(f"{folder} already holds a {found}. Choose another folder.")
    is_ours = found or (folder / STATE_FOLDER).exists()
    for path in (folder / name for name in (RECORD_FILE, *writes)):
        if path.exists() and not is_ours:
            raise InputError(f"{path} is not part of a {kind}. Move it, or choose another folder.")


def _clear(folder: Path, scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    remove_partial_files(folder)


@dataclass(frozen=True)
class Checkpoints:
    """Each finished item's result, kept with a key for everything that it depends on.

    Any process can use it, since each item has a file of its own.
    """

    output_folder: Path

    def load(self, item: Sequence[str], *, key: str | None = None) -> Any:
        """Return an item's result, or None if there is none, or none for the `key` given."""
        try:
            stored = json.loads(self._path(item).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return stored["result"] if key in (None, stored["key"]) else None

    def save(self, item: Sequence[str], result: Any, *, key: str) -> None:
        """Keep an item's result, which must be JSON-like."""
        write_text(self._path(item), json.dumps({"key": key, "result": result}))

    def _path(self, item: Sequence[str]) -> Path:
        name = fingerprint(*item)
        return self.output_folder / STATE_FOLDER / "done" / name[0] / f"{name[1:32]}.json"
