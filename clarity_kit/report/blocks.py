"""What a page is made of. Every string is text: none is ever read as HTML."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

from clarity_kit.report.figures import Plot


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Note:
    """A paragraph that must not be missed, such as "This data is simulated"."""

    text: str


@dataclass(frozen=True)
class Link:
    """A link to another file of the site. It can be a block, or a table's cell."""

    text: str
    path: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Facts:
    """A list of names, each with its value."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class Table:
    """A sortable table of a frame's columns; the index is not shown.

    Parameters
    ----------
    formats
        For a column, a format specification such as ".2f", or a function from value to text.
        Other floats get three decimals.
    csv_name
        If given, the table is also written beside the page under this name, at full precision.
    csv_labels
        Constant columns for the CSV alone, such as one that says that the data is simulated.
    """

    frame: pd.DataFrame
    caption: str = ""
    formats: Mapping[str, str | Callable[[Any], str]] = field(default_factory=dict)
    csv_name: str | None = None
    csv_labels: Mapping[str, str] = field(default_factory=dict)


Block: TypeAlias = Text | Note | Link | Facts | Table | Plot


@dataclass(frozen=True)
class Section:
    """Blocks under a heading."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Tab:
    """Sections that show together. A page with one tab has no tab bar."""

    title: str
    sections: Sequence[Section]


@dataclass(frozen=True)
class Page:
    """A self-contained page. `lead` stands under the title, above every tab."""

    title: str
    tabs: Sequence[Tab]
    lead: Sequence[Block] = ()
