"""Finding audio files: in `<class>/<file>` folders, or in ESC-50 as it is distributed."""

from pathlib import Path

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.data.names import checked_name, children
from clarity_kit.data.tables import read_table

# M4A and AAC cannot be read. They are listed so that they are refused, and not passed over.
_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".m4a", ".aac")
_ESC50_INDEX = Path("meta", "esc50.csv")


def labelled_files(folder: Path) -> list[tuple[str, Path]]:
    """Return each sound's class and file. After an ESC-50 folder, `@1,2` picks its folds."""
    root, _, folds = str(folder).rpartition("@")
    if not folder.exists() and root and Path(root, _ESC50_INDEX).is_file():
        return _esc50_files(Path(root), folds.split(","))
    if (folder / _ESC50_INDEX).is_file():
        return _esc50_files(folder, [])
    files = [(path.parent, path) for path in audio_files(folder)]
    misplaced = next((path for parent, path in files if parent.parent != folder), None)
    if misplaced or not files:
        cause = f"{misplaced} is not directly in a class's folder" if files else "it has no audio"
        raise InputError(
            f"{folder} is not a folder of sounds: {cause}. Give a folder of <class>/<file>, "
            f"or ESC-50's folder that holds {_ESC50_INDEX.as_posix()}."
        )
    return [(parent.name, path) for parent, path in files]


def _esc50_files(root: Path, folds: list[str]) -> list[tuple[str, Path]]:
    table = read_table(root / _ESC50_INDEX)
    columns = {name: table.text(name) for name in ("category", "filename")}
    rows = pd.DataFrame(columns | {"fold": table.numbers("fold")})
    for line in rows.index[rows.isna().any(axis=1)]:
        raise InputError(
            f"{table.path}, line {line}, lacks its category, filename or fold. Add it."
        )
    fold_of_row = rows["fold"].map("{:g}".format)
    if absent := set(folds) - set(fold_of_row):
        raise InputError(f"{table.path} has no fold {min(absent)!r}. Pick folds as {root}@1,2.")
    chosen = rows[fold_of_row.isin(folds)] if folds else rows
    return [
        (label, root / "audio" / checked_name(name, kind="file", source=table.path))
        for label, name in zip(chosen["category"], chosen["filename"], strict=True)
    ]


def audio_files(folder: Path) -> list[Path]:
    """Return the audio files in a folder and its subfolders, in order."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    files = []
    for name, path in children(folder).items():
        if path.is_dir() and not name.startswith("."):
            files += audio_files(path)
        elif path.suffix.lower() in _SUFFIXES:
            files.append(path)
    return files
