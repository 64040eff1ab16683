"""Panels and box plots that several figures share."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from clarity_kit.ratings.report.common import levels
from clarity_kit.report import COLOURS

BOXES = "Boxes span the quartiles, and whiskers reach the last value within 1.5 box lengths."
_LABEL_CHARACTERS = 28
CHARACTERS_PER_INCH = 11


def short(label: str) -> str:
    """Cut a label to a length that leaves room for the plot."""
    return label if len(label) <= _LABEL_CHARACTERS else f"{label[: _LABEL_CHARACTERS - 1]}…"


def panels_size(count: int, columns: int) -> tuple[float, float]:
    """Return the size in inches of a figure that `panels` will fill."""
    return 1 + 2.2 * min(count, columns), 0.6 + 2.2 * ceil(count / columns)


def panels(figure: Figure, titles: Sequence[str], columns: int) -> list[Axes]:
    """Return a titled panel for each title, all with one vertical scale."""
    columns = min(len(titles), columns)
    grid = figure.subplots(ceil(len(titles) / columns), columns, sharey=True, squeeze=False)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    for axes, text in zip(grid.flat, titles, strict=False):
        axes.set_title(text)
    return list(grid.flat[: len(titles)])


def boxes(
    axes: Axes,
    samples: Sequence[pd.Series],
    positions: np.ndarray,
    width: float,
    colour: str,
    label: str = "",
) -> None:
    """Draw a box for each sample that is not empty, as three artists however many there are."""
    values = [sample.dropna().to_numpy() for sample in samples]
    positions = positions[[len(sample) > 0 for sample in values]]
    summaries = np.reshape([_five_numbers(sample) for sample in values if len(sample)], (-1, 5))
    lowest, lower, median, upper, highest = summaries.T
    left, right = positions - width / 2, positions + width / 2
    corners = np.transpose(
        [[left, lower], [left, upper], [right, upper], [right, lower]], (2, 0, 1)
    )
    axes.vlines(positions, lowest, highest, color=colour, linewidth=1, zorder=1)
    fill = 0.45 + 0.55 * np.array(to_rgb(colour))
    axes.add_collection(
        PolyCollection(list(corners), facecolor=fill, edgecolor=colour, label=label)
    )
    axes.hlines(median, left, right, color="#222222", linewidth=1.3)


def _five_numbers(values: np.ndarray) -> list[float]:
    lower, median, upper = np.percentile(values, [25, 50, 75])
    reach = 1.5 * (upper - lower)
    inside = values[(values >= lower - reach) & (values <= upper + reach)]
    return [inside.min(), lower, median, upper, inside.max()]


def by_severity(frame: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Split rows by severity, or keep them whole if they have none."""
    if "severity" not in frame:
        return [("", frame)]
    return [(level, frame[frame["severity"] == level]) for level in levels(frame, "severity")]


def dodged(count: int, series: int, position: int) -> np.ndarray:
    """Return the horizontal places of one of several series that share `count` labels."""
    return np.arange(count) + 0.8 * (position + 0.5) / series - 0.4


def system_boxes(axes: Axes, frame: pd.DataFrame, column: str, label: str) -> None:
    """Draw a column's boxes for each system, side by side for each severity."""
    systems, groups = levels(frame, "system"), by_severity(frame)
    for position, (severity, rows) in enumerate(groups):
        samples = [rows[column][rows["system"] == system] for system in systems]
        places = dodged(len(systems), len(groups), position)
        boxes(axes, samples, places, 0.62 / len(groups), COLOURS[position], short(severity))
    system_axis(axes, systems, label)


def system_axis(axes: Axes, systems: Sequence[str], label: str) -> None:
    """Name the systems along the bottom, slanted if they would not fit."""
    names = [short(system) for system in systems]
    room = CHARACTERS_PER_INCH * (width_for(len(names)) - 1) / len(names)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **(slant if max(map(len, names)) > room else {}))
    axes.set_ylabel(label)
    axes.grid(axis="y")


def width_for(systems: int) -> float:
    """Return the width in inches of a figure with systems along the bottom."""
    return float(np.clip(2 + 0.8 * systems, 6, max(10, 0.35 * systems)))


def legend_above(figure: Figure, axes: Axes) -> None:
    """Put the legend of one panel above the figure, if it has anything in it."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), 4))
