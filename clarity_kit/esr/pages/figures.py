"""Psychometric functions, BIFs, confusion matrices and class-by-band heat maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from clarity_kit.core.arrays import FloatArray
from clarity_kit.esr.measures.importance import peaks
from clarity_kit.report import Plot, plot, series_style

IMPORTANCE_LEGEND = (
    "Shading is the 95% interval, and peaks are ringed where it excludes zero. The masker's "
    "spectrum lies below."
)
_EMPHASIS: dict[str, Any] = {"color": "#222222", "linewidth": 2, "marker": "", "linestyle": "-"}
_LISTENERS: dict[str, Any] = {"color": "#666666", "marker": "x", "linestyle": "--"}
_THIN: dict[str, Any] = {"linewidth": 1, "markersize": 3}
_MOST_TICKS = 12


def psychometric_plot(
    curves: Mapping[str, pd.DataFrame],
    caption: str,
    *,
    mean: str | None = None,
    listeners: str | None = None,
) -> Plot:
    """Plot accuracy against TMR. The curves named `mean` and `listeners` stand out."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axhline(0.5, color="#bbbbbb", linewidth=0.8)
        for position, (name, curve) in enumerate(curves.items()):
            special = _EMPHASIS if name == mean else _LISTENERS if name == listeners else None
            is_shaded = special is not None or mean is None
            style = special or series_style(position)
            _curve(axes, curve["tmr_db"], curve, "accuracy", style, is_shaded=is_shaded)
        axes.set(xlabel="Target-to-masker ratio (dB)", ylabel="Accuracy", ylim=(-0.02, 1.02))
        _legend(figure, axes, list(curves))

    return plot(draw, caption)


def importance_plot(
    curves: Mapping[str, pd.DataFrame], caption: str, *, mean: str | None = None
) -> Plot:
    """Plot BIFs over the masker's spectrum. If one is their `mean`, only it is shaded."""

    def draw(figure: Figure) -> None:
        axes, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
        for position, (name, curve) in enumerate(curves.items()):
            style = _EMPHASIS if name == mean else series_style(position)
            _importance(axes, curve, style, is_main=mean in (None, name))
        axes.set_ylabel("Drop in accuracy")
        _masker(below, next(iter(curves.values())))
        _legend(figure, axes, list(curves))

    return plot(draw, caption, size_inches=(7.5, 4.6))


def importance_panels(curves: Mapping[str, pd.DataFrame], caption: str) -> Plot:
    """Plot each BIF in a panel of its own, on one scale, over the masker's spectrum."""

    def draw(figure: Figure) -> None:
        *panels, below = figure.subplots(len(curves) + 1, sharex=True)
        for position, (axes, (name, curve)) in enumerate(zip(panels, curves.items(), strict=True)):
            _importance(axes, curve, series_style(position), is_main=True)
            axes.set_title(name, loc="left")
            axes.set_ylabel("Drop")
            if position:
                axes.sharey(panels[0])
        _masker(below, next(iter(curves.values())))

    return plot(draw, caption, size_inches=(7.5, 1.35 * len(curves) + 1.6))


def confusion_plot(counts: np.ndarray, classes: Sequence[str], caption: str) -> Plot:
    """Plot the rate of each response to each class, on a scale that shows rare confusions."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        rates = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        image = axes.imshow(rates, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="none")
        axes.set_xticks(range(len(classes)), classes, rotation=90, fontsize=8)
        axes.set_yticks(range(len(classes)), classes, fontsize=8)
        axes.set(xlabel="Response", ylabel="Sound")
        ticks = [0, 0.02, 0.1, 0.25, 0.5, 1]
        figure.colorbar(image, label="Share of responses", shrink=0.6, ticks=ticks)

    side = 2.6 + 0.14 * len(classes)
    return plot(draw, caption, size_inches=(side + 1, side))


def class_importance_plot(importance: pd.DataFrame, masker_db: FloatArray, caption: str) -> Plot:
    """Plot classes (rows) by bands' centres (columns), with like classes clustered together."""
    linkage = hierarchy.linkage(importance.to_numpy(), "ward", optimal_ordering=True)
    ordered = importance.iloc[hierarchy.leaves_list(linkage)]
    limit = max(float(np.abs(ordered.to_numpy()).max()), 1e-3)
    height = 0.19 * len(ordered) + 0.6

    def draw(figure: Figure) -> None:
        grid = figure.add_gridspec(2, 2, width_ratios=[8, 1], height_ratios=[height, 0.8])
        axes = figure.add_subplot(grid[0, 0])
        image = axes.imshow(
            ordered, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
        )
        axes.set_yticks(range(len(ordered)), ordered.index, fontsize=8)
        axes.tick_params(labelbottom=False)
        _tree(figure.add_subplot(grid[0, 1]), linkage)
        masker = pd.DataFrame({"centre_hz": importance.columns, "masker_db": masker_db})
        _masker(figure.add_subplot(grid[1, 0], sharex=axes), masker)
        figure.colorbar(image, ax=axes, location="top", label="Drop in accuracy", shrink=0.5)

    return plot(draw, caption, size_inches=(7.5, height + 2.2))


def _curve(
    axes: Axes, x: Any, curve: pd.DataFrame, y: str, style: dict[str, Any], *, is_shaded: bool
) -> None:
    axes.plot(x, curve[y], **_THIN | style, gid="series")
    if is_shaded:
        axes.fill_between(x, curve["low"], curve["high"], color=style["color"], alpha=0.15, lw=0)


def _importance(axes: Axes, curve: pd.DataFrame, style: dict[str, Any], *, is_main: bool) -> None:
    axes.axhline(0, color="#bbbbbb", linewidth=0.8, zorder=0)
    _curve(axes, np.arange(len(curve)), curve, "importance", style, is_shaded=is_main)
    if is_main:
        importance = curve["importance"].to_numpy()
        bands = [band for band in peaks(importance) if curve["low"].iloc[band] > 0]
        axes.scatter(bands, importance[bands], 70, facecolors="none", edgecolors=style["color"])


def _masker(axes: Axes, curve: pd.DataFrame) -> None:
    """Draw the masker's spectrum, and label the bands, which are evenly spaced."""
    bands, levels_db = np.arange(len(curve)), curve["masker_db"]
    axes.fill_between(bands, levels_db, levels_db.min() - 5, color="#bbbbbb", linewidth=0)
    ticks = bands[:: -(-len(bands) // _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{hz:.0f}" for hz in curve["centre_hz"].iloc[ticks]])
    axes.set(xlabel="Centre of the removed band (Hz)", ylabel="Masker\n(dB)")


def _tree(axes: Axes, linkage: np.ndarray) -> None:
    tree = hierarchy.dendrogram(linkage, no_plot=True)
    for heights, leaves in zip(tree["dcoord"], tree["icoord"], strict=True):
        axes.plot(heights, leaves, color="#666666", linewidth=0.8)
    axes.set_ylim(10 * (len(linkage) + 1), 0)  # SciPy puts leaves 10 apart.
    axes.set_axis_off()


def _legend(figure: Figure, axes: Axes, names: list[str]) -> None:
    lines = [line for line in axes.lines if line.get_gid() == "series"]
    figure.legend(lines, names, loc="outside upper center", ncols=min(len(names), 4))
