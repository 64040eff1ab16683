"""Listeners from CAD1's JSON, or from a table with a row for each ear."""

from pathlib import Path
from typing import Any

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.listener import Listener, audiogram_from
from clarity_kit.data.files import PathLike, read_json, write_json
from clarity_kit.data.names import check_distinct, checked_name, normal_name

_JSON_LEVELS = {"left": "audiogram_levels_l", "right": "audiogram_levels_r"}


def read_listeners(path: PathLike) -> dict[str, Listener]:
    """Read listeners by name, in the file's order, from JSON, CSV, TSV or Excel."""
    path = Path(path)
    is_json = path.suffix.lower() == ".json"
    listeners = _from_json(path) if is_json else _from_table(path)
    if not listeners:
        raise InputError(f"{path} has no listeners. Check that it is the right file.")
    check_distinct((listener.name for listener in listeners), kind="listener", source=path)
    return {listener.name: listener for listener in listeners}


def read_listener(path: PathLike, name: str) -> Listener:
    """Read one listener."""
    listeners = read_listeners(path)
    if normal_name(name) not in listeners:
        raise InputError(f"{path}: {unknown_name('listener', name, listeners)}")
    return listeners[normal_name(name)]


def write_listeners(path: PathLike, listeners: list[Listener]) -> None:
    """Write listeners as CAD1's JSON."""
    write_json(path, {listener.name: _json_entry(listener) for listener in listeners})


def _json_entry(listener: Listener) -> dict[str, Any]:
    frequencies = sorted({*listener.left.frequencies, *listener.right.frequencies})
    entry: dict[str, Any] = {"name": listener.name, "audiogram_cfs": frequencies}
    for key, ear in zip(_JSON_LEVELS.values(), listener.audiograms, strict=True):
        measured = dict(zip(ear.frequencies, ear.levels, strict=True))
        entry[key] = [measured.get(frequency) for frequency in frequencies]
    return entry


def _from_table(path: Path) -> list[Listener]:
    from clarity_kit.data.audiogram_tables import read_audiogram_table  # pandas loads slowly.

    return read_audiogram_table(path)


def _from_json(path: Path) -> list[Listener]:
    entries = read_json(path)
    if not isinstance(entries, dict):
        raise InputError(f"{path} must hold one JSON object, keyed by listener.")
    return [_from_json_entry(path, key, entry) for key, entry in entries.items()]


def _from_json_entry(path: Path, key: str, entry: Any) -> Listener:
    for field in ("audiogram_cfs", *_JSON_LEVELS.values()):
        if not isinstance(entry, dict) or not isinstance(entry.get(field), list):
            raise InputError(f"{path}: the listener {key!r} needs a list named {field!r}.")
    name = checked_name(str(entry.get("name") or key), kind="listener", source=path)
    left, right = (
        audiogram_from(
            f"{path}, listener {name!r}, {ear} ear",
            entry["audiogram_cfs"],
            [None if level == "" else level for level in entry[field]],
        )
        for ear, field in _JSON_LEVELS.items()
    )
    return Listener(name, left, right)
