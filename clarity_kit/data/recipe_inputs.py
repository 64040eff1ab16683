"""Digests of what a recipe's own code depends on, so that an edit never leaves stale results."""

import ast
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import STATE_FOLDER, file_digest, fingerprint

RECIPE_FILE = "recipe.yaml"
_FOREIGN_MARKERS = {STATE_FOLDER, "pyvenv.cfg", "conda-meta"}
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_QUOTED = re.compile(r"""["']([^"'\n]+)(?=["'])""")
_first_versions: dict[Path, str] = {}


def recipe_code_digest(folder: Path, reference: str) -> str:
    """Return a digest of the Python files under a recipe's folder, and around `file.py:name`."""
    return _digest_of(folder, _code_among(_files_around(folder, reference)))


def recipe_inputs_digest(folder: Path, reference: str, settings: Any) -> str:
    """Return a digest of the libraries that a recipe imports, and of the files that it names.

    Load the recipe first, since its code may add to the path that libraries are found on.
    """
    versions, files = _with_libraries(_files_around(folder, reference))
    code = (path.read_text("utf-8", "replace") for path in _code_among(files))
    quoted = {Path(text) for text in set(_QUOTED.findall("\n".join([*code, repr(settings)])))}
    names = {path.name for path in quoted}
    named = quoted | {path for path in files if path.name in names}
    read = (path for path in named if path.name != RECIPE_FILE and path.suffix != ".log")
    return fingerprint(versions, _digest_of(folder, read))


def _with_libraries(own_files: set[Path]) -> tuple[dict[str, str], set[Path]]:
    """Follow imports. Return each library's version, and the files with those not installed."""
    versions, files, unread = {}, set(own_files), _code_among(own_files)
    seen = {*sys.stdlib_module_names, "clarity_kit", "__main__"}
    while names := {name for path in unread for name in _imports_of(path)} - seen:
        seen, unread = seen | names, []
        for name in names:
            for place in set(_places_of(name)):
                if _INSTALL_FOLDERS & set(place.parts):
                    versions[name] = str(place.stat().st_mtime_ns)  # Installing again changes it.
                elif found := _files_under([place]) - own_files:
                    versions[f"{name} in {place.parent.name}"] = _unchanged_version(place, found)
                    files, unread = files | found, unread + _code_among(found)
    return versions, files


def _imports_of(path: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, OSError):  # What cannot be parsed cannot be run.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _places_of(name: str) -> Iterator[Path]:
    """Yield a top-level module's file or, for a package that is not installed, its folders."""
    with suppress(ImportError, ValueError):
        if found := importlib.util.find_spec(name):
            files = [found.origin] if found.has_location else []
            is_installed = any(_INSTALL_FOLDERS & set(Path(str(file)).parts) for file in files)
            places = files if is_installed else found.submodule_search_locations or files
            yield from (Path(str(each)).resolve() for each in places if Path(str(each)).exists())


def _unchanged_version(library: Path, files: set[Path]) -> str:
    """Python keeps a library as it first imported it, and so do the workers that it reuses."""
    version = _digest_of(library, _code_among(files))
    if _first_versions.setdefault(library, version) != version:
        raise InputError(f"{library} has changed since it was imported. Start Python again.")
    return version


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
    return [path for path in files if path.suffix == ".py" and path.is_file()]


def _digest_of(folder: Path, files: Iterable[Path]) -> str:
    present = filter(os.path.isfile, files)  # Unlike Path.is_file, it takes any text.
    return fingerprint({os.path.relpath(path, folder): file_digest(path) for path in present})
