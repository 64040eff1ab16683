"""Finding a recipe's folder, and loading its code. Both tracks' recipes come this way."""

import importlib.metadata
import importlib.resources
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.bundled import bundled_folder
from clarity_kit.data.files import PathLike, existing_file, file_digest, fingerprint

RECIPE_FILE = "recipe.yaml"
ENTRY_POINT_GROUP = "clarity_kit.recipes"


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
    name = str(name_or_folder)
    known = bundled_recipes()
    if name not in known:
        known |= installed_recipes()
    if name in known:
        return known[name]
    if Path(name).is_dir():
        raise InputError(f"{name} has no {RECIPE_FILE}. Start one with: clarity-kit new DIR")
    raise unknown_name("recipe", name, known)


def recipe_code_digest(folder: Path) -> str:
    """Return a digest of a recipe's Python files."""
    return fingerprint({path.name: file_digest(path) for path in folder.glob("*.py")})


def load_function(folder: Path, reference: str) -> Callable[..., Any]:
    """Load `file.py:name` from a recipe's folder. This runs the file."""
    file_name, _, name = reference.partition(":")
    path = existing_file(folder / file_name)
    module_name = f"clarity_kit_recipe_{fingerprint(str(path), recipe_code_digest(folder))[:16]}"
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
        specification.loader.exec_module(module)
    except Exception as error:
        del sys.modules[module_name]
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
