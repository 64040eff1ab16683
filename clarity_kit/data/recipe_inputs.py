"""Digests of what a recipe's own code depends on, so that an edit never leaves stale results."""

import functools
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import STATE_FOLDER, file_digest, fingerprint

RECIPE_FILE = "recipe.yaml"
_FOREIGN_MARKERS = {STATE_FOLDER, "pyvenv.cfg", "conda-meta"}
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_CODE_SUFFIXES = (".py", ".so", ".pyd")
_EVER_CHANGING = ("/proc/", "/sys/", "/dev/")
_START_UP_SECONDS = 2
_QUOTED = re.compile(r"""["']([^"'\n]+)(?=["'])""")
_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)
_first_digests: dict[Path, str] = {}


def recipe_code_digest(folder: Path, reference: str) -> str:
    """Return a digest of the Python files under a recipe's folder, and around `file.py:name`."""
    return _digest_of(folder, _code_among(_files_around(folder, reference)))


def recipe_inputs_digest(folder: Path, reference: str, settings: Any) -> str:
    """Return a digest of the libraries that a recipe imports, and of the files that it names.

    Load the recipe first, since its code may add to the path that libraries are found on.
    """
    own_files = _files_around(folder, reference)
    installed, library_files = _libraries_of(own_files)
    files, library_code = own_files | library_files, _code_among(library_files)
    quoted = set(_QUOTED.findall(repr(settings))).union(*(_mentions(x)[1] for x in files))
    paths = {Path(text) for text in quoted if not text.startswith(_EVER_CHANGING)}
    names = {path.name for path in paths}
    named = paths | {path for path in files if path.name in names}
    read = (path for path in named if path.name != RECIPE_FILE and path.suffix != ".log")
    return fingerprint(installed, _as_imported(library_code), _digest_of(folder, read))


def _libraries_of(own_files: set[Path]) -> tuple[dict[str, int], set[Path]]:
    """Follow imports. Return when each installed library was installed, and the others' files."""
    installed, files, unread = dict[str, int](), set[Path](), own_files
    seen = {*sys.stdlib_module_names, "clarity_kit", "__main__"}
    while names := {name for path in unread for name in _mentions(path)[0]} - seen:
        places = {place: name for name in names for place in _places_of(name)}
        installed |= {name: x.stat().st_mtime_ns for x, name in places.items() if _is_installed(x)}
        unread = _files_under([x for x in places if not _is_installed(x)]) - own_files - files
        seen, files = seen | names, files | unread
    return installed, files


def _mentions(path: Path) -> tuple[set[str], set[str]]:
    """Return the top-level modules that a Python file imports, and the texts that it quotes."""
    if path.suffix != ".py" or not path.is_file():
        return set(), set()
    return _mentions_in(path.read_text("utf-8-sig", "replace"))


@functools.lru_cache(maxsize=5000)
def _mentions_in(code: str) -> tuple[set[str], set[str]]:
    lists = ("".join(groups) for groups in _IMPORT.findall(code))
    modules = {name for each in lists for name in re.findall(r"(?:^|,) *(\w+)", each)}
    return modules, set(_QUOTED.findall(code))


def _is_installed(path: Path) -> bool:
    return not _INSTALL_FOLDERS.isdisjoint(path.parts)


def _places_of(name: str) -> Iterator[Path]:
    """Yield a top-level module's file or, for a package that is not installed, its folders."""
    with suppress(ImportError, ValueError):
        if found := importlib.util.find_spec(name):
            files = [Path(str(found.origin))] if found.has_location else []
            folders = [] if any(map(_is_installed, files)) else found.submodule_search_locations
            yield from (Path(each).resolve() for each in folders or files if Path(each).exists())


def _as_imported(code_files: list[Path]) -> list[Any]:
    """Return a key for code that Python keeps as it first imported it, whatever is on disk now.

    A file edited since this process began may be held in either form, so the key is then its own.
    """
    digests, process = {path: file_digest(path) for path in code_files}, psutil.Process()
    for path, digest in digests.items():
        if _first_digests.setdefault(path, digest) != digest and _is_imported(path):
            raise InputError(f"{path} has changed since it was imported. Start Python again.")
    began = process.create_time()
    is_edited = any(path.stat().st_mtime > began + _START_UP_SECONDS for path in code_files)
    return [sorted(digests.values()), is_edited and [process.pid, began]]


def _is_imported(path: Path) -> bool:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return any(file and Path(file).resolve() == path for file in files)


def _files_around(folder: Path, reference: str) -> set[Path]:
    return _files_under([folder, (folder / reference.partition(":")[0]).parent.resolve()])


def _files_under(roots: list[Path]) -> set[Path]:
    """Return the files at or under some paths, short of hidden ones, environments and output."""
    files, visited = set(filter(Path.is_file, roots)), set()
    for root in roots:
        for parent, folders, names in os.walk(root, followlinks=True):
            is_foreign = Path(parent) != root and _FOREIGN_MARKERS & {*folders, *names}
            if is_foreign or (real := Path(parent).resolve()) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if name[0] != ".")
            files |= {real / name for name in names if name[0] != "."}
    return files


def _code_among(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.suffix in _CODE_SUFFIXES and path.is_file()]


def _digest_of(folder: Path, files: Iterable[Path]) -> str:
    present = filter(os.path.isfile, files)  # Unlike Path.is_file, it takes any text.
    return fingerprint({os.path.relpath(path, folder): file_digest(path) for path in present})
