"""The sections that check the model of quality on system and severity."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.analysis import Analysis
from clarity_kit.ratings.contrasts import ALPHA
from clarity_kit.ratings.linear import fit_linear
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.report import drawing
from clarity_kit.ratings.report.common import table
from clarity_kit.report import COLOURS, Block, Note, Text, plot

_HISTOGRAM_SETS = 50
_PREDICTION_BINS = 8


def simulated_residuals(analysis: Analysis) -> Iterator[Block]:
    """The checks that DHARMa makes."""
    fit, plan = analysis.systems.fit, analysis.plan
    check = fit.check_residuals(plan.simulations, seed=plan.seed)

    def draw(figure: Figure) -> None:
        histogram, quantiles, trend = figure.subplots(1, 3)
        _draw_histogram(histogram, fit, plan.seed)
        _draw_quantiles(quantiles, check.residuals)
        _draw_trend(trend, fit, check.residuals)
        drawing.legend_above(figure, histogram)

    yield Text(
        f"Each quality rating is ranked among {plan.simulations:,} simulations from the first "
        "model of systems. If the model is right, these residuals are uniform on 0 to 1."
    )
    caption = (
        "Left: the ratings and the model's simulations. Middle: residuals should follow the "
        "diagonal. Right: their boxes should all span 0.25 to 0.75."
    )
    yield plot(draw, caption, size_inches=(9.5, 3.4))
    yield table(
        check.tests,
        "residual_tests",
        "Uniformity: the Kolmogorov-Smirnov distance. Dispersion: observed over simulated "
        "variance. Outliers: the share of ratings beyond every simulation.",
    )
    if failed := list(check.tests.index[check.tests["p"] < ALPHA]):
        yield Note(
            f"Tests with p < {ALPHA}: {', '.join(failed)}. The model does not describe these "
            "ratings fully. With many ratings even a small departure is significant, so judge its "
            "size from the figure."
        )


def _draw_histogram(axes: Axes, fit: OrderedBetaFit, seed: int) -> None:
    """A scale with few steps has a bin for each. Simulated sets are counted one at a time."""
    steps = np.unique(fit.design.response)
    gap = max(np.diff(steps).min(), 0.05)
    edges = np.linspace(-gap / 2, 1 + gap / 2, round(1 / gap) + 2)
    sets = islice(fit.simulations(seed), _HISTOGRAM_SETS)
    observed, *each = (
        np.histogram(s, edges)[0] / fit.n_obs for s in chain([fit.design.response], sets)
    )
    simulated = np.mean(each, axis=0)
    axes.stairs(observed, edges, fill=True, color=COLOURS[5], label="Rated")
    axes.stairs(simulated, edges, color=COLOURS[1], linewidth=1.5, label="Simulated from the model")
    axes.set(xlabel="Quality", ylabel="Share of ratings")


def _draw_quantiles(axes: Axes, residuals: FloatArray) -> None:
    expected = np.linspace(0, 1, 201)
    axes.plot([0, 1], [0, 1], color="#999999", linestyle="--", linewidth=1)
    axes.plot(expected, np.quantile(residuals, expected))
    axes.set(xlabel="Uniform quantile", ylabel="Residual")


def _draw_trend(axes: Axes, fit: OrderedBetaFit, residuals: FloatArray) -> None:
    ranks = pd.Series(fit.linear_predictor(random_effects=False)).rank(pct=True)
    bins = np.ceil(ranks * _PREDICTION_BINS)
    samples = [pd.Series(residuals)[bins == number + 1] for number in range(_PREDICTION_BINS)]
    centres = (np.arange(_PREDICTION_BINS) + 0.5) / _PREDICTION_BINS
    drawing.boxes(axes, samples, centres, 0.6 / _PREDICTION_BINS, COLOURS[0])
    axes.set(xlabel="Rank of the prediction", ylabel="Residual", xlim=(0, 1))
    axes.set_yticks(np.linspace(0, 1, 5))
    axes.grid(axis="y")


def linear_model(analysis: Analysis) -> Iterator[Block]:
    """The same design with normal errors."""
    fit = analysis.systems.fit
    linear = fit_linear(fit.design)
    models = {"ordered beta": fit.performance(), "linear": linear.performance}
    comparison = pd.DataFrame(models).T[list(linear.performance)].rename_axis("model")
    yield Text(
        "The same terms, fitted by REML as if the ratings were normal. Only RMSE compares "
        "directly: the ordered beta model's ICC and R² rest on an approximate residual variance."
    )
    yield table(comparison, "linear_comparison", "The two models.")
    caption = "The linear model's fixed effects on the 0 to 1 scale, with z tests and 95% limits."
    yield table(linear.coefficients, "linear_coefficients", caption)
