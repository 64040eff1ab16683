"""Reading text, and writing files so that none is ever seen half-written."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs
import yaml
from bs4.dammit import UnicodeDammit

from clarity_kit.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

STATE_FOLDER = ".clarity-kit"
PARTIAL_SUFFIX = ".clarity-kit-partial"
MAX_TEXT_BYTES = 500_000_000
_ENCODINGS = ("utf-8", "windows-1252")


def as_paths(one_or_several: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return a list of paths, so that one path given as text is not read as its letters."""
    if isinstance(one_or_several, str | os.PathLike):
        return [Path(one_or_several)]
    return [Path(each) for each in one_or_several]


def existing_file(path: PathLike, *, max_bytes: int | None = None) -> Path:
    """Return the path if it is a file of at most `max_bytes`."""
    path = Path(path)
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    if max_bytes is not None and path.stat().st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes / 1e6:g} MB. Check the path.")
    return path


def decode_text(content: bytes, *, name: object) -> str:
    """Decode text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    text = content and UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup
    if text and "\0" in text:
        raise InputError(f"{name} is not a text file. Save it as UTF-8.")
    return text or ""


def read_text(path: PathLike) -> str:
    """Read a text file."""
    return decode_text(existing_file(path, max_bytes=MAX_TEXT_BYTES).read_bytes(), name=path)


def read_json(path: PathLike) -> Any:
    """Read JSON, refusing a repeated key, which would otherwise hide one of its values."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in pairs:
            if key in values:
                raise InputError(f"{path} has {key!r} twice. Give each its own name.")
            values[key] = value
        return values

    try:
        return json.loads(read_text(path), object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it there.") from error


class _YamlWithoutRepeats(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats {key.value!r}.")
            seen.add(key.value)
        return node


def read_yaml(path: PathLike) -> Any:
    """Read YAML as plain data, refusing a repeated key."""
    text = read_text(path)
    try:
        return yaml.load(text, _YamlWithoutRepeats)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise invalid_yaml(path, error) from error


def invalid_yaml(source: object, error: Exception) -> InputError:
    """Return a parser's complaint on one line."""
    mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
    cause = f"at line {mark.line + 1}, {problem}" if mark else " ".join(str(error).split())
    return InputError(f"{source} is not valid YAML: {cause.rstrip('.')}. Correct it there.")


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_partial_prefix(path)}{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a file atomically."""
    with write_atomically(path) as partial:
        partial.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 atomically."""
    write_bytes(path, text.encode())


def write_json(path: PathLike, value: Any) -> None:
    """Write strict JSON atomically."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def remove_partial_files(folder: Path) -> None:
    """Remove what killed writers left under a folder."""
    for parent, _, names in os.walk(folder):
        for name in names:
            if name.endswith(PARTIAL_SUFFIX):
                Path(parent, name).unlink(missing_ok=True)


def remove_partial_versions(path: Path) -> None:
    """Remove what killed writers of one file left beside it."""
    for partial in path.parent.glob(f"{_partial_prefix(path)}*{PARTIAL_SUFFIX}"):
        partial.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    return f".{fingerprint(path.name)[:8]}-"


def file_digest(path: PathLike) -> str:
    """Return the SHA-256 of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*values: Any) -> str:
    """Return a SHA-256 that changes whenever any of some JSON-like values does."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def cache_folder() -> Path:
    """Return the folder for things that can be made again: `CLARITY_KIT_CACHE`, or the user's."""
    return Path(os.environ.get("CLARITY_KIT_CACHE") or platformdirs.user_cache_dir("clarity-kit"))
