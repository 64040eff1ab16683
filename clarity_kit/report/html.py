"""Writing a page as one HTML file that makes no network requests."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from clarity_kit.core.version import __version__
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import PathLike, write_text
from clarity_kit.report.blocks import Block, Link, Page, Table


@dataclass(frozen=True)
class _Cell:
    text: str
    sort_value: float | None = None
    path: str | None = None


def write_page(path: PathLike, page: Page) -> Path:
    """Write a page, and beside it the CSV of each table that names one."""
    path = Path(path)
    for block in _blocks(page):
        if isinstance(block, Table) and block.csv_name:
            frame = block.frame.map(_without_link).assign(**block.csv_labels)
            write_table(path.parent / block.csv_name, frame)
    write_text(path, _template().render(page=page, version=__version__))
    return path


def _blocks(page: Page) -> Iterator[Block]:
    yield from page.lead
    for tab in page.tabs:
        for section in tab.sections:
            yield from section.blocks


def _without_link(value: Any) -> Any:
    return value.text if isinstance(value, Link) else value


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clarity_kit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "kind": lambda block: type(block).__name__,
        "rows": _rows,
        "is_numeric": pd.api.types.is_numeric_dtype,
    }
    return environment.get_template("page.html")


def _rows(table: Table) -> Iterator[list[_Cell]]:
    formats = [table.formats.get(column) for column in table.frame.columns]
    for row in table.frame.itertuples(index=False):
        yield [_cell(value, format_) for value, format_ in zip(row, formats, strict=True)]


def _cell(value: Any, format_: str | Callable[[Any], str] | None) -> _Cell:
    if isinstance(value, Link):
        return _Cell(value.text, path=value.path)
    if pd.isna(value):
        return _Cell("")
    if isinstance(value, bool | np.bool_):
        return _Cell("yes" if value else "no")
    sort_value = float(value) if isinstance(value, Real) else None
    if callable(format_):
        return _Cell(format_(value), sort_value)
    default = "z.3f" if isinstance(value, float | np.floating) else ""
    return _Cell(format(value, format_ or default), sort_value)
