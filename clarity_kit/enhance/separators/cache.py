"""Separated chunks on disk, shared between recipes. The least recently used go first."""

import contextlib
import logging
import math
import os
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PARTIAL_SUFFIX, cache_folder, write_atomically

LIMIT_VARIABLE = "CLARITY_KIT_CACHE_GB"
DEFAULT_LIMIT_GB = 8.0
_FOLDER = "stems-v1"
_ABANDONED_AFTER_SECONDS = 600

_logger = logging.getLogger(__name__)


def cached(name: str, compute: Callable[[], FloatArray]) -> FloatArray:
    """Return the array stored under `name`. One that is absent or damaged is computed."""
    path, limit_bytes = cache_folder() / _FOLDER / f"{name}.npz", _limit_bytes()
    if limit_bytes and (stems := _load(path)) is not None:
        return stems
    stems = compute()
    if stems.nbytes < limit_bytes:
        _store(path, stems, limit_bytes)
    return stems


def _limit_bytes() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT_GB
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e9
    raise InputError(
        f"{LIMIT_VARIABLE} is {text!r}. Give a number of gigabytes, or 0 for no cache."
    )


def _load(path: Path) -> FloatArray | None:
    """Read an entry, whose zip checksum shows any damage, and mark it as just used."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            stems = archive["stems"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return stems


def _store(path: Path, stems: FloatArray, limit_bytes: float) -> None:
    try:
        with write_atomically(path) as partial, partial.open("wb") as file:
            np.savez(file, stems=stems)
        _trim(path.parent, limit_bytes)
    except OSError as error:
        _logger.warning("Stems were not cached in %s: %s.", path.parent, error.strerror)


def _trim(folder: Path, limit_bytes: float) -> None:
    """Keep the newest entries that fit. Other processes may be doing the same."""
    entries = []
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            entries.append((path.stat(), path))
    total_bytes = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if path.name.endswith(PARTIAL_SUFFIX):
            is_unwanted = time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS
        else:
            total_bytes += status.st_size
            is_unwanted = total_bytes > limit_bytes
        if is_unwanted:
            path.unlink(missing_ok=True)
