"""The section on quality, the perceptual attributes and liking."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit

from clarity_kit.ratings.analysis import Analysis
from clarity_kit.ratings.columns import RATINGS
from clarity_kit.ratings.contrasts import at_average, combination_tests
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.report import drawing
from clarity_kit.ratings.report.common import model_heading, model_tables, table, title
from clarity_kit.report import COLOURS, Block, plot


def attributes(analysis: Analysis) -> Iterator[Block]:
    """The paper's Table 6 and Figure 5."""
    fit = analysis.attributes.fit
    names = [name for name in fit.design.fixed.coding.variables if name in RATINGS]

    def draw(figure: Figure) -> None:
        for axes, name in zip(drawing.panels(figure, [""] * len(names), 3), names, strict=True):
            _draw_slope(axes, fit, name)
        figure.supylabel(title(fit.design.formula.response), size="medium")

    yield from model_heading(analysis.attributes)
    if names:
        caption = (
            "Ratings, with the model's mean and its 95% band as one attribute varies and the "
            "others stay at their means (the paper's Figure 5)."
        )
        yield plot(draw, caption, size_inches=drawing.panels_size(len(names), 3))
    yield from model_tables(analysis.attributes, "attributes", "Table 6")
    correlations = fit.design.frame[[fit.design.formula.response, *names]].corr()
    yield table(correlations.rename_axis("rating"), "rating_correlations", "Pearson correlations.")


def _draw_slope(axes: Axes, fit: OrderedBetaFit, name: str) -> None:
    values = fit.design.frame[name]
    opacity = float(np.clip(500 / len(values), 0.02, 0.5))
    axes.plot(values, fit.design.response, "o", alpha=opacity, ms=3, mew=0, rasterized=True)
    grid = np.linspace(values.min(), values.max(), 30)
    line = expit(combination_tests(fit, at_average(fit, pd.DataFrame({name: grid}))))
    axes.fill_between(grid, line["low"], line["high"], color=COLOURS[1], alpha=0.35, zorder=3)
    axes.plot(grid, line["estimate"], color=COLOURS[1], zorder=4)
    axes.set(xlabel=title(name), xlim=(-0.03, 1.03), xticks=(0, 0.5, 1))
