"""The CSV files that we write: safe to open in a spreadsheet, and read back exactly."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, write_atomically

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")


def write_rows(path: PathLike, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write CSV atomically, a row at a time. None and NaN become empty cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    with write_atomically(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_written_cell, columns))
        writer.writerows(map(_written_cell, row) for row in rows)


def write_table(path: PathLike, frame: "pd.DataFrame") -> None:
    """Write a frame's columns, without its index, as `write_rows` does."""
    rows = zip(frame.itertuples(index=False), frame.isna().to_numpy().tolist(), strict=True)
    cells = ([None if gap else x for x, gap in zip(*row, strict=True)] for row in rows)
    write_rows(path, [str(name) for name in frame.columns], cells)


def parse_rows(text: str, *, source: object) -> Iterator[dict[str, str]]:
    """Read back exactly what `write_rows` wrote, in which even "NA" is a name."""
    rows = csv.reader(io.StringIO(text, newline=""))
    try:
        header = next(rows, [])
        for row in filter(None, rows):
            yield dict(zip(header, map(unescaped, row), strict=True))
    except (csv.Error, ValueError) as error:
        raise InputError(f"{source} is damaged at line {rows.line_num}. Write it again.") from error


def unescaped(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell


def _written_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA_START.match(value) else value
    return value if value == value else None  # Only NaN differs from itself.
