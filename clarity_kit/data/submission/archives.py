"""Zip and tar files from strangers, read in place. Nothing is ever unpacked to disk."""

import contextlib
import gzip
import io
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, cast

import indexed_gzip

from clarity_kit.core.errors import InputError
from clarity_kit.data.names import normal_name
from clarity_kit.data.submission.sources import Member, Parts, is_ignored, too_many_entries

MAX_ENTRY_BYTES = 200_000_000
MAX_PATH_LENGTH = 1024
MAX_PATH_PARTS = 32
MAX_EXPANSION = 20  # FLAC hardly compresses.
_FREE_EXPANSION_BYTES = 100_000_000
_DIRECTORY_BYTES_PER_ENTRY = 400
_MAX_TAR_HEADER_BYTES = 65_536
_MAX_TAR_ATTRIBUTES = 100
_MAX_TAR_PADDING_BYTES = 10_000_000
_DEFLATE_OVERHEAD_BYTES = 1024
_ZIP_ENTRY_SIGNATURE = b"PK\x01\x02"
_ZIP_LOCAL_HEADER = struct.Struct("<26xHH")
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800
_GZIP_SIGNATURE = b"\x1f\x8b"
_GZIP_SEEK_POINTS = 1000
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error, EOFError, OSError)
_MALFORMED = (ValueError, NotImplementedError, OverflowError, RecursionError)


class ArchiveSource:
    """An archive's index. Making it refuses the whole archive if any entry is unsafe."""

    def __init__(self, path: Path, max_entries: int) -> None:
        self._folders: dict[Parts, dict[str, Member]] = {}
        budget_bytes = _max_unpacked_bytes(path)
        for count, (name, member) in enumerate(_entries(path, max_entries), start=1):
            if count > max_entries:
                raise too_many_entries(path, max_entries)
            parts = entry_parts(name, archive=path)
            if member is None:
                continue
            budget_bytes -= member.size
            if not 0 <= member.size <= MAX_ENTRY_BYTES or budget_bytes < 0:
                raise _unsafe(path, name, "unpacks to far more than the protocol's audio")
            self._add(parts, member, path)

    def _add(self, parts: Parts, member: Member, archive: Path) -> None:
        if not parts or any(map(is_ignored, parts)):
            return
        files = self._folders.setdefault(parts[:-1], {})
        if parts[-1] in files:
            raise _unsafe(archive, "/".join(parts), "is there twice")
        files[parts[-1]] = member

    def paths(self) -> Iterator[Parts]:
        """Yield the path of every file."""
        return ((*folder, name) for folder, files in self._folders.items() for name in files)

    def files_in(self, folder: Parts) -> Mapping[str, Member]:
        """Return the files directly in a folder, by name."""
        return self._folders.get(folder, {})


def entry_parts(name: str, *, archive: Path) -> Parts:
    """Split an entry's name at either kind of slash, refusing one that leaves the archive."""
    parts = re.split(r"[/\\]", normal_name(name[:MAX_PATH_LENGTH]))
    if len(name) > MAX_PATH_LENGTH or len(parts) > MAX_PATH_PARTS:
        cause = f"has a path of over {MAX_PATH_LENGTH} characters or {MAX_PATH_PARTS} parts"
        raise _unsafe(archive, name[:60], cause)
    if re.match(r"[/\\]|[A-Za-z]:[/\\]", name) or ".." in parts:
        raise _unsafe(archive, name, "points outside the archive")
    return tuple(part for part in parts if part not in ("", "."))


def _max_unpacked_bytes(archive: Path) -> int:
    return _FREE_EXPANSION_BYTES + MAX_EXPANSION * archive.stat().st_size


def _unsafe(archive: Path, name: str, cause: str) -> InputError:
    return _refused(archive, f"its entry {name!r} {cause}")


def _refused(archive: Path, cause: str) -> InputError:
    return InputError(f"{archive} is refused: {cause}. Make it again with `clarity-kit pack`.")


def _entries(path: Path, max_entries: int) -> Iterator[tuple[str, Member | None]]:
    """Yield each entry's name and member. A folder has no member."""
    with path.open("rb") as file:
        signature = file.read(4)
    try:
        if signature in (b"PK\x03\x04", b"PK\x05\x06"):
            yield from _zip_entries(path, max_entries)
        else:
            yield from _tar_entries(path, is_gzip=signature.startswith(_GZIP_SIGNATURE))
    except InputError:
        raise
    except _DAMAGE + _MALFORMED as error:
        raise InputError(
            f"{path} is not a .zip, .tar or .tar.gz, or is cut short or damaged ({error}). "
            "Copy it again, or make it again with `clarity-kit pack`."
        ) from error


class _GuardedIndex:
    """A file that refuses to hand zipfile or tarfile more index than they can safely parse."""

    def __init__(self, file: Any, path: Path, *, max_bytes: int, max_entries: int) -> None:
        self._file, self._path = file, path
        self._max_bytes, self._max_entries = max_bytes, max_entries
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int = -1) -> bytes:
        if size > self._max_bytes:
            raise _refused(self._path, "its list of entries is far too large")
        content: bytes = self._file.read(self._max_bytes if size < 0 else size)
        if content.count(_ZIP_ENTRY_SIGNATURE) > self._max_entries:
            raise too_many_entries(self._path, self._max_entries)
        return content


def _zip_entries(path: Path, max_entries: int) -> Iterator[tuple[str, Member | None]]:
    with path.open("rb") as file:
        max_bytes = _DIRECTORY_BYTES_PER_ENTRY * max_entries
        guarded = _GuardedIndex(file, path, max_bytes=max_bytes, max_entries=max_entries)
        entries = zipfile.ZipFile(cast(IO[bytes], guarded)).infolist()
    for entry in entries:
        name = _zip_name(entry)
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise _unsafe(path, name, "is a link")
        if entry.flag_bits & _ZIP_ENCRYPTED:
            raise _unsafe(path, name, "needs a password")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _unsafe(path, name, "is compressed with a method other than Deflate")
        if entry.compress_size > 2 * entry.file_size + _DEFLATE_OVERHEAD_BYTES:
            raise _unsafe(path, name, "takes far more room than its content")
        yield name, None if name.endswith(("/", "\\")) else _ZipMember(path, entry)


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without setting the flag for it."""
    if not entry.flag_bits & _ZIP_UTF8:
        with contextlib.suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


@dataclass(frozen=True, slots=True)
class _ZipMember:
    archive: Path
    entry: zipfile.ZipInfo

    @property
    def size(self) -> int:
        return self.entry.file_size

    def read(self) -> bytes:
        with self.archive.open("rb") as file, _damage_as_os_error():
            file.seek(self.entry.header_offset)
            name_bytes, extra_bytes = _ZIP_LOCAL_HEADER.unpack(file.read(_ZIP_LOCAL_HEADER.size))
            file.seek(name_bytes + extra_bytes, io.SEEK_CUR)
            return zipfile.ZipExtFile(file, "r", self.entry).read(self.size + 1)


def _tar_entries(path: Path, *, is_gzip: bool) -> Iterator[tuple[str, Member | None]]:
    with gzip.open(path) if is_gzip else path.open("rb") as file:
        limit, max_offset = _MAX_TAR_HEADER_BYTES, _max_unpacked_bytes(path)
        guarded = _GuardedIndex(file, path, max_bytes=limit, max_entries=limit)
        with tarfile.open(mode="r:", fileobj=cast(IO[bytes], guarded), encoding="utf-8") as tar:
            for entry in iter(tar.next, None):
                if not entry.isdir() and (not entry.isfile() or entry.issparse()):
                    raise _unsafe(path, entry.name, "is a link or another special file")
                if entry.offset_data > max_offset or len(entry.pax_headers) > _MAX_TAR_ATTRIBUTES:
                    raise _refused(path, "its list of entries is far too large")
                member = _TarMember(path, is_gzip, entry.offset_data, entry.size)
                yield entry.name, None if entry.isdir() else member
            _check_tar_end(file, tar.offset)


def _check_tar_end(file: io.BufferedIOBase, offset: int) -> None:
    """tarfile takes a damaged header for the end, and stops short of gzip's checksum."""
    file.seek(offset)
    padding = file.read(_MAX_TAR_PADDING_BYTES)
    if not tarfile.BLOCKSIZE <= len(padding) < _MAX_TAR_PADDING_BYTES or padding.strip(b"\0"):
        raise tarfile.ReadError("its entries do not reach its end")


@dataclass(frozen=True, slots=True)
class _TarMember:
    archive: Path
    is_gzip: bool
    offset: int
    size: int

    def read(self) -> bytes:
        with _damage_as_os_error(), self._open_archive() as file:
            file.seek(self.offset)
            return file.read(self.size)

    def _open_archive(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        if not self.is_gzip:
            return self.archive.open("rb")
        status = self.archive.stat()
        return contextlib.nullcontext(
            _seekable_gzip(self.archive, status.st_size, status.st_mtime_ns)
        )


@lru_cache(maxsize=1000)
def _seekable_gzip(path: Path, size: int, _modified_ns: int) -> IO[bytes]:
    """Keep the seek points between reads; without them, each would start from the beginning."""
    spacing = max(1 << 20, size // _GZIP_SEEK_POINTS)
    return indexed_gzip.IndexedGzipFile(str(path), spacing=spacing, buffer_size=spacing)


@contextlib.contextmanager
def _damage_as_os_error() -> Iterator[None]:
    try:
        yield
    except _DAMAGE + _MALFORMED as error:
        raise OSError(str(error)) from error
