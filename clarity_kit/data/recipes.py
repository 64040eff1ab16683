"""Finding a recipe's folder, and loading its code. Both tracks' recipes come this way."""

import importlib.metadata
import importlib.resources
import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.bundled import bundled_folder
from clarity_kit.data.files import (
    PathLike,
    existing_file,
    fingerprint,
    read_text,
)
from clarity_kit.data.recipe_inputs import RECIPE_FILE, recipe_code_digest
from clarity_kit.data.settings import parse_values

ENTRY_POINT_GROUP = "clarity_kit.recipes"
MUSIC_TRACK = "music"


def bundled_recipes() -> dict[str, Path]:
    """Return the folders of the baselines, then of the other bundled recipes, by name."""
    return {
        path.parent.name: path.parent
        for content in ("baselines", "recipes")
        for path in sorted(bundled_folder(content).glob(f"*/{RECIPE_FILE}"))
    }


def installed_recipes() -> dict[str, Path]:
    """Return the recipes of other packages. Each entry point names the package with the YAML."""
    return {
        entry.name: Path(str(importlib.resources.files(entry.module)))
        for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    }


def find_recipe(name_or_folder: PathLike) -> Path:
    """Return the folder of a recipe that is given as a folder or by name."""
    if Path(name_or_folder, RECIPE_FILE).is_file():
        return Path(name_or_folder).resolve()
    if Path(name_or_folder).name == RECIPE_FILE:
        return existing_file(name_or_folder).resolve().parent
    name = str(name_or_folder)
    known = bundled_recipes()
    if name not in known:
        known |= installed_recipes()
    if name in known:
        return known[name]
    if Path(name).is_dir():
        raise InputError(f"{name} has no {RECIPE_FILE}. Start one with: clarity-kit new DIR")
    raise unknown_name("recipe", name, known)


def read_recipe_file(folder: Path) -> dict[str, Any]:
    """Return a recipe's YAML as plain data, with the `track` that it is for."""
    path = folder / RECIPE_FILE
    return {"track": MUSIC_TRACK} | parse_values(read_text(path), source=path)


def describe_exception(error: BaseException, folder: Path) -> str:
    """Return an exception's type and text, with the last line of the recipe's code that it met."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def load_function(folder: Path, reference: str) -> Callable[..., Any]:
    """Load `file.py:name` from a recipe's folder. This runs the file."""
    file_name, _, name = reference.partition(":")
    path = existing_file(folder / file_name)
    version = fingerprint(str(path), recipe_code_digest(folder, reference))
    module_name = f"clarity_kit_recipe_{version[:16]}"
    if module_name not in sys.modules:
        _import_file(path, module_name)
    members = vars(sys.modules[module_name])
    if not callable(members.get(name)):
        functions = (key for key, value in members.items() if callable(value))
        raise InputError(f"{path}: {unknown_name('function', name, functions)}")
    return members[name]


def _import_file(path: Path, module_name: str) -> None:
    specification = importlib.util.spec_from_file_location(
        module_name, path, submodule_search_locations=[str(path.parent)]
    )
    if specification is None or specification.loader is None:
        raise InputError(f"{path} is not a Python file. Name a function as file.py:name.")
    sys.modules[module_name] = module = importlib.util.module_from_spec(specification)
    try:
        with _siblings_importable(path.parent):
            specification.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        del sys.modules[module_name]
        cause = describe_exception(error, path.parent)
        raise InputError(f"{path} failed to load: {cause}") from error


@contextmanager
def _siblings_importable(folder: Path) -> Iterator[None]:
    """Let a recipe's file import those beside it, without leaving them for another recipe.

    No bytecode is written, since it can hide an edit made within the same second.
    """
    before, writes_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        siblings = [name for name in set(sys.modules) - before if _is_from(folder, name)]
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes_no_bytecode
        for name in siblings:
            del sys.modules[name]


def _is_from(folder: Path, module_name: str) -> bool:
    """Tell whether a module is a file in the folder, or is part of a package there."""
    top = module_name.partition(".")[0]
    package_folders = getattr(sys.modules.get(top), "__path__", ())
    return (folder / f"{top}.py").is_file() or (
        (folder / top).is_dir() and str(folder / top) in package_folders
    )
