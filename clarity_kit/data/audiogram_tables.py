"""Listeners from a table with a row for each ear, as a clinic would type it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import EARS, Audiogram, Listener, audiogram_from
from clarity_kit.data.names import checked_name
from clarity_kit.data.tables import Table, read_table

# Names go into file names, so a study's own codes come before what may identify a patient.
_NAME_COLUMNS = (
    *("listener", "listener_id", "participant_id", "participant", "subject_id", "subject", "id"),
    *("patient_id", "patient", "name"),
)
_EAR_COLUMNS = ("ear", "side")
_EAR_NAMES = {name: ear for ear in EARS for name in (ear, ear[0], f"{ear} ear", f"{ear[0]}e")}
_LEVEL_REMEDY = (
    "Type the threshold in dB HL. For no response, type the highest level that was tested; "
    "an empty cell means not measured."
)
_FREQUENCY = re.compile(
    r"(\d+(?:[.,\s]\d+)?(?:e\+?\d+)?)\s*(k)?\s*(?:hz)?(?:\s*\(?db(?: ?hl)?\)?)?"
)
_MISTYPED_FREQUENCY = re.compile(r"^[\d.,][\dol.,\s]*\W*$|\d{3}|\d\s*(kh?\b|k?hz)", re.IGNORECASE)
_AVERAGE = re.compile("pta|average|mean", re.IGNORECASE)


def read_audiogram_table(path: Path) -> list[Listener]:
    """Read the listeners in the order of their first rows."""
    table = read_table(path)
    frequencies = _frequency_columns(table)
    _check_alignment(table, frequencies)
    levels = pd.DataFrame({each: table.numbers(each, remedy=_LEVEL_REMEDY) for each in frequencies})
    ears: dict[str, dict[str, Audiogram]] = {}
    for line, name, ear in _row_labels(table):
        place = f"{table.path}, line {line}, listener {name!r}"
        if ear in ears.setdefault(name, {}):
            raise InputError(
                f"{place}: this is a second {ear} ear. Keep one row for each ear, by air "
                "conduction, and give each listener a name of their own."
            )
        ears[name][ear] = audiogram_from(place, list(frequencies.values()), levels.loc[line])
    for name, audiograms in ears.items():
        for ear in set(EARS) - set(audiograms):
            raise InputError(f"{table.path}: the listener {name!r} has no {ear} ear. Add its row.")
    return [Listener(name, **audiograms) for name, audiograms in ears.items()]


def _check_alignment(table: Table, frequencies: Iterable[str]) -> None:
    """Refuse a table in which a threshold may be lost, or be under another's frequency."""
    for number in set(table.unheaded) - {1}:  # R and pandas number the rows in the first.
        raise InputError(
            f"{table.path}: column {number} has no heading, and may hold thresholds. "
            "Give it its frequency, or another name to have it ignored."
        )
    for column in filter(table.unreached.__contains__, frequencies):
        raise InputError(
            f"{table.path}, line {table.unreached[column]}: the row ends before the column "
            f"{column!r}. Give an empty cell for each frequency not measured, and remove any notes."
        )


def _row_labels(table: Table) -> list[tuple[Any, str, str]]:
    """Return each row's line, listener and ear. A name may stand once for its two rows."""
    names = _first_column(table, _NAME_COLUMNS).ffill(limit=1)
    labels = []
    for (line, name), ear in zip(names.items(), _first_column(table, _EAR_COLUMNS), strict=True):
        place = f"{table.path}, line {line}"
        if pd.isna(name) or str(ear).casefold() not in _EAR_NAMES:
            found = " and ".join("nothing" if pd.isna(x) else repr(x) for x in (name, ear))
            raise InputError(
                f"{place}: each row needs a listener and an ear, left or right. This has {found}. "
                "Correct it or, if it is a note, remove it."
            )
        name = checked_name(name, kind="listener", source=place)
        labels.append((line, name, _EAR_NAMES[ear.casefold()]))
    return labels


def _first_column(table: Table, names: tuple[str, ...]) -> pd.Series:
    for name in names:
        if table.find(name):
            return table.text(name)
    raise InputError(
        f"{table.path} has no column named {names[0]!r}; it has {list(table.cells)[:10]}. "
        "Give a row for each ear, under a header such as: listener, ear, 250, 500, 1000, 2000."
    )


def _frequency_columns(table: Table) -> dict[str, float]:
    frequencies = {}
    for column in table.cells.columns:
        if match := _FREQUENCY.fullmatch(column.casefold()):
            frequencies[column] = _hertz(match[1], is_in_khz=bool(match[2]))
        elif _MISTYPED_FREQUENCY.search(column) and not _AVERAGE.search(column):
            raise InputError(
                f"{table.path}: the column {column!r} looks like a frequency but is not one. "
                "Name it as in 1000, 1000 Hz or 1 kHz, with a row for each ear, or remove it."
            )
    if not frequencies:
        raise InputError(f"{table.path} has no columns named by frequency, such as 250 or 1 kHz.")
    return frequencies


def _hertz(number: str, *, is_in_khz: bool) -> float:
    """No audiogram is measured at 1.000 Hz, so there the mark separates thousands."""
    if not is_in_khz and re.fullmatch(r"[1-9]\d?\D\d{3}", number):
        return float(re.sub(r"\D", "", number))
    return float(re.sub(r"[,\s]", ".", number)) * (1000 if is_in_khz else 1)
