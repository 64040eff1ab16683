"""The tables that people bring: columns of labels and numbers, as they type them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.csv_files import unescaped
from clarity_kit.data.files import PathLike, existing_file
from clarity_kit.data.names import normal_name
from clarity_kit.data.sheets import FAILED_FORMULAS, Sheet, read_sheet

MAX_TABLE_BYTES = 300_000_000
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"])
_NOT_A_NUMBER = frozenset(["na", "n/a", "nan", "none", "null", "-", "–", "—", "."])
_NUMBER_REMEDY = "Type a plain number such as 1234.5, or leave it empty."


@dataclass(frozen=True)
class Table:
    """A table's cells as text, with NaN where one is empty, indexed by line number."""

    path: Path
    cells: pd.DataFrame
    delimiter: str | None
    unheaded: tuple[int, ...]
    """The columns, counted from 1, that are left out for want of a heading though not empty."""
    unreached: Mapping[str, int]
    """For each column that some row ends before, the line of one such row."""

    def find(self, name: str) -> str | None:
        """Return the column of this name. An exact name wins over another case or spacing."""
        if name in self.cells.columns:
            return name
        matches = [column for column in self.cells.columns if _loose(column) == _loose(name)]
        if len(matches) > 1:
            raise InputError(f"{self.path}: {name!r} could be any of {matches}. Name one exactly.")
        return matches[0] if matches else None

    def text(self, name: str) -> pd.Series:
        """Return a column as it was typed, less the space around each cell."""
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.path}: {unknown_name('column', name, self.cells.columns)}")
        cells = self.cells[column]
        for line, cell in cells[cells.isin(FAILED_FORMULAS)].items():
            raise InputError(
                f"{self.path}, line {line}: {cell!r} in the column {column!r} is a formula that "
                "failed. Correct it, or leave the cell empty."
            )
        return cells

    def labels(self, name: str) -> pd.Series:
        """Return a column of labels. `mild` and `Mild` are one, as are `7` and `7.0`."""
        cells = self.text(name)
        commonest: dict[str, str] = {}
        spelling = {
            label: commonest.setdefault(_label_key(label), label)
            for label, _ in Counter(cells.dropna()).most_common()
        }
        return cells.map(spelling)

    def numbers(self, name: str, *, remedy: str = _NUMBER_REMEDY) -> pd.Series:
        """Return a column of finite numbers, with NaN where a cell is empty."""
        cells = self.text(name)
        codes, distinct = pd.factorize(cells.to_numpy())
        values = np.full(len(distinct) + 1, np.nan)  # An empty cell's code is -1.
        for at, cell in enumerate(distinct):
            try:
                values[at] = _number(cell, self.delimiter)
            except InputError as error:
                place = f"{self.path}, line {cells.index[codes == at][0]}"
                raise InputError(
                    f"{place}: {cell!r} in the column {cells.name!r} {error}. {remedy}"
                ) from error
        return pd.Series(values[codes], cells.index, name=cells.name)


def _number(cell: str, delimiter: str | None) -> float:
    if "," in cell and delimiter != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
        raise InputError("has a comma that could mark thousands or decimals")
    try:
        value = float(cell.replace(",", ".").replace("−", "-").replace("_", " "))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) and cell.casefold() not in _NOT_A_NUMBER:
        raise InputError("is not a number")
    return value


def read_table(path: PathLike) -> Table:
    """Read delimited text, or the fullest sheet of a workbook.

    Titles above the header, empty rows and empty columns are passed over.
    """
    path = existing_file(path, max_bytes=MAX_TABLE_BYTES)
    sheet = read_sheet(path)
    return Table(path, _cells(path, sheet), sheet.delimiter, _unheaded(sheet), _unreached(sheet))


def _read_cell(cell: str) -> str | None:
    cell = normal_name(cell.strip())
    return None if cell in _MISSING else unescaped(cell)


def _label_key(label: str) -> str:
    return re.sub(r"^(\d+)[.,]00?$", r"\1", " ".join(label.casefold().split()))


def _loose(name: str) -> str:
    return re.sub(r"[\s_\-.]+", "", name).casefold()


def _cells(path: Path, sheet: Sheet) -> pd.DataFrame:
    names, rows = [_read_cell(name) for name in sheet.header], sheet.rows
    for line, cells in rows:
        if "".join(cells[len(names) :]).strip():
            raise InputError(
                f"{path}, line {line}: the row has more cells than the header. "
                "Put quotes round any cell that holds the separator."
            )
    repeated = [name for name, count in Counter(filter(None, names)).items() if count > 1]
    if repeated:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    columns = zip_longest(*(cells for _, cells in rows), fillvalue="")
    padded = zip(names, chain(columns, repeat(("",) * len(rows))), strict=False)
    read = {name: _read_column(cells) for name, cells in padded if name}
    return pd.DataFrame(read, [line for line, _ in rows], dtype=object)


def _unheaded(sheet: Sheet) -> tuple[int, ...]:
    return tuple(
        at + 1
        for at, name in enumerate(sheet.header)
        if not _read_cell(name) and any("".join(row[at : at + 1]).strip() for _, row in sheet.rows)
    )


def _unreached(sheet: Sheet) -> dict[str, int]:
    line, shortest = min(sheet.rows, key=lambda row: len(row[1]))
    return {name: line for name in map(_read_cell, sheet.header[len(shortest) :]) if name}


def _read_column(cells: Sequence[str]) -> list[str | None]:
    read = {cell: _read_cell(cell) for cell in set(cells)}
    return [read[cell] for cell in cells]
