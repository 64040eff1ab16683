"""Finding the header and rows in a file as people save it: delimited text, or a workbook."""

import csv
import io
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import python_calamine

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import read_text

logger = logging.getLogger(__name__)

MAX_SHEET_CELLS = 50_000_000
FAILED_FORMULAS = frozenset(
    ["#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]
)
_NOTHING = FAILED_FORMULAS | {"", "#N/A"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HEADER_SEARCH_ROWS = 50
_DELIMITER_SAMPLE_CHARACTERS = 100_000

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """A header, and the rows below it that are not empty, each with its line number."""

    header: list[str]
    rows: list[_Row]
    delimiter: str | None = None


def read_sheet(path: Path) -> Sheet:
    """Read delimited text, or the fullest sheet of a workbook."""
    sheet = _from_workbook(path) if path.suffix.lower() in _WORKBOOKS else _from_text(path)
    if not sheet.rows:
        raise InputError(f"{path} has no rows under a header. Check that it is the right file.")
    return sheet


def _from_workbook(path: Path) -> Sheet:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: _below_titles(_worksheet_rows(workbook, name, path))
                for name in workbook.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    if not sheets:
        return Sheet([], [])
    fullest = max(sheets, key=lambda name: len(sheets[name].rows) * len(sheets[name].header))
    others = [name for name, sheet in sheets.items() if sheet.rows and name != fullest]
    for name in others:
        if set(sheets[name].header) == set(sheets[fullest].header):
            raise InputError(
                f"{path} has this table on both {fullest!r} and {name!r}. Put it on one sheet."
            )
    if others:
        logger.warning("Reading %r, the fullest sheet of %s.", fullest, path.name)
    return sheets[fullest]


def _worksheet_rows(
    workbook: python_calamine.CalamineWorkbook, name: str, path: Path
) -> list[_Row]:
    worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if worksheet.total_height * worksheet.total_width > MAX_SHEET_CELLS:
        raise InputError(f"{path} has a sheet of over {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    rows: list[list[Any]] = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [
        (line, [_cell_text(cell) for cell in row])
        for line, row in enumerate(rows, start=1)
        if row.count("") < len(row)
    ]


def _cell_text(cell: object) -> str:
    if isinstance(cell, python_calamine.CellError):
        return cell.value
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _from_text(path: Path) -> Sheet:
    text = read_text(path)
    sample = text[:_DELIMITER_SAMPLE_CHARACTERS]
    delimiter = max("\t;,|", key=lambda candidate: _rows_split_by(candidate, sample))
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[_Row] = []
    try:
        rows.extend((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        line = rows[-1][0] + 1 if rows else 1
        raise InputError(f"{path}, line {line}: {error}. Check its quotes.") from error
    return _below_titles(rows, delimiter)


def _rows_split_by(delimiter: str, sample: str) -> int:
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
    return sum(len(cells) > 1 for cells in rows)


def _below_titles(rows: list[_Row], delimiter: str | None = None) -> Sheet:
    rows = [(line, cells) for line, cells in rows if not _NOTHING.issuperset(map(str.strip, cells))]
    if not rows:
        return Sheet([], [])
    start = _header_position([cells for _, cells in rows[:_HEADER_SEARCH_ROWS]])
    header = rows[start][1]
    return Sheet(header, [row for row in rows[start + 1 :] if row[1] != header], delimiter)


def _header_position(rows: list[list[str]]) -> int:
    """Pass over titles: rows far emptier than the rest, or shorter than a row of words below."""
    filled = [[cell for cell in cells if cell.strip()] for cells in rows]
    most = max(map(len, filled))
    for position, (cells, below) in enumerate(zip(filled, [*filled[1:], []], strict=True)):
        is_sparse = len(cells) < max(min(most, 2), 0.6 * most)
        is_above_names = len(cells) < len(below) and not any(map(_looks_numeric, below))
        if not is_sparse and not is_above_names:
            return position
    return 0


def _looks_numeric(cell: str) -> bool:
    return re.fullmatch(r"[\s\d.,+-]+", cell) is not None
