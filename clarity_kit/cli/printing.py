"""Results on standard output."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import pandas as pd


def print_table(frame: "pd.DataFrame") -> None:
    """Print aligned columns: text to the left, numbers to the right, and no value as a dash."""
    import pandas as pd

    columns = []
    for name, values in frame.items():
        format_ = ".3f" if pd.api.types.is_float_dtype(values) else ""
        cells = [str(name), *("-" if pd.isna(each) else format(each, format_) for each in values)]
        align = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    typer.echo("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))
