"""What there is to run, and starting a recipe of one's own."""

import inspect
import shutil
from pathlib import Path

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.files import PathLike
from clarity_kit.data.names import children
from clarity_kit.data.protocol import bundled_protocols
from clarity_kit.data.recipes import (
    MUSIC_TRACK,
    bundled_recipes,
    find_recipe,
    installed_recipes,
    read_recipe_file,
)

_PACKAGE = Path(__file__).resolve().parents[2]
_STARTERS = {MUSIC_TRACK: _PACKAGE / "enhance" / "starter", "esr": _PACKAGE / "esr" / "starter"}


def new_recipe(
    folder: PathLike, *, track: str = MUSIC_TRACK, source: PathLike | None = None
) -> list[Path]:
    """Copy a track's starter recipe, or the recipe `source`, to a new folder. Return its files."""
    if track not in _STARTERS:
        raise unknown_name("track", track, _STARTERS)
    folder, original = Path(folder), find_recipe(source) if source else _STARTERS[track]
    if folder.is_file() or any(not name.startswith(".") for name in children(folder)):
        raise InputError(f"{folder} already exists and is not empty. Choose a new folder.")
    paths = [path.relative_to(original) for path in original.rglob("*") if path.is_file()]
    wanted = sorted(path for path in paths if not any(map(_is_private, path.parts)))
    for path in wanted:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original / path, folder / path)
    return [folder / path for path in wanted]


def catalogue() -> dict[str, dict[str, str]]:
    """Return, under each heading, the names that commands accept and a line about each."""
    from clarity_kit.enhance.separators import SEPARATORS  # `new` answers at once without these.
    from clarity_kit.enhance.steps import STEPS

    sections: dict[str, dict[str, str]] = {"Recipes": {}}
    bundled = bundled_recipes()
    for name, folder in (bundled | installed_recipes() | bundled).items():
        content = read_recipe_file(folder)
        track = "" if content["track"] == MUSIC_TRACK else f" for the {content['track']} track"
        sections.setdefault(f"Recipes{track}", {})[name] = str(content.get("description") or "")
    return sections | {
        "Separators": {name: _summary(each) for name, each in SEPARATORS.items()},
        "Steps": {name: _summary(each) for name, each in STEPS.items()},
        "Protocols": {each.name: each.description for each in bundled_protocols()},
    }


def _is_private(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def _summary(documented: object) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]
