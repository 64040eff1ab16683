"""Where a submission's files are: the interface, the limits, and the plain folder."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PARTIAL_SUFFIX, STATE_FOLDER
from clarity_kit.data.names import is_clutter, normal_name

Parts: TypeAlias = tuple[str, ...]
"""A path inside a submission."""

MAX_DEPTH = 12


class Member(Protocol):
    """A file that any process can read, without listing the submission again."""

    @property
    def size(self) -> int:
        """The size in bytes."""

    def read(self) -> bytes:
        """Return the content, or raise OSError."""


class Source(Protocol):
    """A tree of files, with names in their normal form and without clutter."""

    def paths(self) -> Iterator[Parts]:
        """Yield the path of every file."""

    def files_in(self, folder: Parts) -> Mapping[str, Member]:
        """Return the files directly in a folder, by name."""


def is_ignored(name: str) -> bool:
    """Tell whether a file or folder is an operating system's, or our own private state."""
    return is_clutter(name) or name == STATE_FOLDER or name.endswith(PARTIAL_SUFFIX)


def too_many_entries(path: Path, max_entries: int) -> InputError:
    """Return the refusal of a submission with more entries than any honest one has."""
    return InputError(f"{path} has over {max_entries:,} entries. Keep only the submission in it.")


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Make it readable.")


@dataclass(frozen=True, slots=True)
class _File:
    path: str
    size: int

    def read(self) -> bytes:
        return Path(self.path).read_bytes()


@dataclass(frozen=True)
class FolderSource:
    """A folder, listed only as it is needed, so that memory does not grow with its size."""

    root: Path
    max_entries: int

    def paths(self) -> Iterator[Parts]:
        """Yield the path of every file."""
        entries = 0
        for parent, folders, names in os.walk(self.root, onerror=_refuse, followlinks=True):
            parts = tuple(map(normal_name, Path(parent).relative_to(self.root).parts))
            entries += len(folders) + len(names)
            if entries > self.max_entries:
                raise too_many_entries(self.root, self.max_entries)
            folders[:] = sorted(f for f in folders if len(parts) < MAX_DEPTH and not is_ignored(f))
            yield from ((*parts, normal_name(n)) for n in sorted(names) if not is_ignored(n))

    def files_in(self, folder: Parts) -> Mapping[str, Member]:
        """Return the files directly in a folder, by name."""
        path = self.root
        for name in folder:
            path /= name if (path / name).exists() else unicodedata.normalize("NFD", name)
        if not path.is_dir():
            return {}
        return {
            normal_name(entry.name): _File(entry.path, entry.stat().st_size)
            for entry in os.scandir(path)
            if entry.is_file() and not is_ignored(entry.name)
        }
