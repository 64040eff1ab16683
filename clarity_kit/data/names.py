"""Names of songs, listeners and systems, which become parts of paths."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from clarity_kit.core.errors import InputError

MAX_NAME_BYTES = 160
_FOLDERS = re.compile(
    r"""(?<![\w.:/\\]) (?:~\w*|\.\.|[A-Za-z]:)? [/\\] (?=\S)  # from the root, home or above
    (?: (?: (?![ ][-/]) [^/\\'"=,{}] )*+ [/\\] )*+            # up to a next argument or list item
    """,
    re.VERBOSE,
)


def normal_name(name: str) -> str:
    """Compose accents, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", name)


def checked_name(name: str, *, kind: str, source: object) -> str:
    """Return a name in its normal form, if it is safe as one part of a path."""
    name = normal_name(name)
    if not name.strip(". ") or "/" in name or "\\" in name or any(map(_is_control, name)):
        raise InputError(
            f"{source}: the {kind} name {name!r} cannot be a folder's name. "
            "Rename it, with no slashes and with more than dots."
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(
            f"{source}: the {kind} name {name!r} is over {MAX_NAME_BYTES} bytes. Shorten it."
        )
    return name


def check_distinct(names: Iterable[str], *, kind: str, source: object) -> None:
    """Refuse two names that would share a folder on a file system that ignores case."""
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen:
            raise InputError(f"{source}: two {kind}s are named {name!r}. Give each its own name.")
        seen.add(name.casefold())


def printable(text: str, *, longest: int) -> str:
    """Make a stranger's text fit to show: escape control codes, and cut out a long middle."""
    if len(text) > longest:
        text = f"{text[: longest // 2 - 1]}…{text[-(longest // 2) :]}"
    return "".join(ascii(each)[1:-1] if _is_control(each) else each for each in text)


def publishable(setting: object, *, longest: int) -> str:
    """Make an entrant's setting `printable`, less the folders that may hold a user's name."""
    return printable(_FOLDERS.sub("…/", str(setting)), longest=longest)


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs")


def is_clutter(name: str) -> bool:
    """Tell whether an operating system made this file or folder for itself."""
    return name.startswith("._") or name in ("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini")


def children(folder: Path) -> dict[str, Path]:
    """Return a folder's entries by their normal names, in order and without clutter."""
    if not folder.is_dir():
        return {}
    entries = (entry for entry in folder.iterdir() if not is_clutter(entry.name))
    return dict(sorted((normal_name(entry.name), entry) for entry in entries))
