"""One way to make an HTML page, and one way to make a figure."""

from clarity_kit.report.blocks import Block, Facts, Link, Note, Page, Section, Tab, Table, Text
from clarity_kit.report.figures import COLOURS, Plot, plot, series_style
from clarity_kit.report.html import write_page

__all__ = [
    "COLOURS",
    "Block",
    "Facts",
    "Link",
    "Note",
    "Page",
    "Plot",
    "Section",
    "Tab",
    "Table",
    "Text",
    "plot",
    "series_style",
    "write_page",
]
