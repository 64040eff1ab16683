"""The baselines, recipes and evaluation files that ship with the package."""

from pathlib import Path

from clarity_kit.core.errors import unknown_name
from clarity_kit.data.files import PathLike

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled_folder(name: str) -> Path:
    """Return `baselines`, `recipes` or `evaluation`: in a wheel, or beside a checkout's package."""
    in_wheel = _PACKAGE / "_bundled"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent) / name


def evaluation_files(subfolder: str) -> dict[str, Path]:
    """Return the YAML files of one folder of `evaluation/`, by name."""
    folder = bundled_folder("evaluation") / subfolder
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def evaluation_file(subfolder: str, name_or_path: PathLike, *, kind: str) -> Path:
    """Return a bundled file by its name, or the user's own by its path."""
    bundled = evaluation_files(subfolder)
    if str(name_or_path) in bundled:
        return bundled[str(name_or_path)]
    if Path(name_or_path).is_file():
        return Path(name_or_path)
    raise unknown_name(kind, str(name_or_path), bundled)
