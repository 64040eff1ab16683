"""The sections on quality by system and severity."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.ratings.analysis import Analysis
from clarity_kit.ratings.contrasts import ALPHA
from clarity_kit.ratings.report import drawing
from clarity_kit.ratings.report.common import levels, model_heading, model_tables, table
from clarity_kit.ratings.report.overview import few_listeners
from clarity_kit.ratings.summary import pairs_caption
from clarity_kit.ratings.supported import Model
from clarity_kit.report import Block, Plot, Text, plot, series_style


def distributions(analysis: Analysis) -> Iterator[Block]:
    """The paper's Figure 4."""
    frame = analysis.panel.frame

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        drawing.system_boxes(axes, frame, "quality", "Rated quality")
        drawing.legend_above(figure, axes)

    yield from few_listeners(analysis)
    size = drawing.width_for(frame["system"].nunique()), 4
    yield plot(draw, f"Rated quality (the paper's Figure 4). {drawing.BOXES}", size_inches=size)


def model(analysis: Analysis) -> Iterator[Block]:
    """The paper's Table 4."""
    yield from model_heading(analysis.systems)
    yield from model_tables(analysis.systems, "systems", "Table 4")


def severity_contrasts(analysis: Analysis) -> Iterator[Block]:
    """The paper's Table 5."""
    pairs = _pairs(analysis, analysis.systems, "severity")
    caption = f"{_pairs_caption(analysis, pairs, 'severity')} (the paper's Table 5)."
    yield table(pairs, "severity_contrasts", caption)


def system_contrasts(analysis: Analysis) -> Iterator[Block]:
    """The contrasts of the paper's supplement."""
    pairs = _pairs(analysis, analysis.systems, "system")
    yield Text(
        "As in the paper, this takes every listener to rank the systems alike, which overstates "
        "certainty if they do not."
    )
    yield from _means(analysis.systems, "marginal_means")
    yield table(pairs, "system_contrasts", f"{_pairs_caption(analysis, pairs, 'system')}.")


def varying_by_listener(analysis: Analysis) -> Iterator[Block]:
    """The system contrasts again, with each listener's own liking for each system."""
    varying, simple = analysis.systems_by_listener, analysis.systems
    before, after = (_pairs(analysis, model, "system") for model in (simple, varying))
    if not before.select_dtypes(exclude="number").equals(after.select_dtypes(exclude="number")):
        raise InputError("Give both of the plan's models of systems the same fixed factors.")
    growth = (after["se"] / after["odds_ratio"]) / (before["se"] / before["odds_ratio"])
    yield from model_heading(varying, said=simple.notes)
    yield Text(
        f"This goes beyond the paper. Standard errors are {growth.median():.2f} times as large "
        f"(median), and {(after['p'] < ALPHA).sum()} of {after['p'].count()} pairs differ at "
        f"p < {ALPHA}, against {(before['p'] < ALPHA).sum()} above. AIC is {varying.fit.aic:.1f}, "
        f"against {simple.fit.aic:.1f}; lower is better."
    )
    yield table(
        varying.fit.random_effects, "by_listener_random_effects", "Random effects, in logits."
    )
    yield table(varying.fit.wald_tests(), "by_listener_tests", "Type II Wald tests.")
    yield from _means(varying, "by_listener_marginal_means")
    both = after.assign(p_intercepts_only=before["p"])
    yield _pairs_plot(after, varying.fit.design.fixed.coding.levels["system"])
    caption = f"{_pairs_caption(analysis, both, 'system')}. The last column is the p-value above."
    yield table(both, "by_listener_system_contrasts", caption)


def _pairs(analysis: Analysis, model: Model, factor: str) -> pd.DataFrame:
    if factor not in model.factors:
        raise InputError(f"The model has no {factor} term.")
    return model.fit.pairs(factor, by=_others(model, factor), adjust=analysis.plan.adjustment)


def _others(model: Model, factor: str) -> list[str]:
    """System is compared within severity, and severity within system. Any other is averaged."""
    return [name for name in model.factors if name in ("system", "severity") and name != factor]


def _pairs_caption(analysis: Analysis, pairs: pd.DataFrame, factor: str) -> str:
    family = "system" if factor == "severity" else "severity"
    return pairs_caption(analysis.plan.adjustment) + f" within each {family}" * (family in pairs)


def _means(model: Model, name: str) -> Iterator[Block]:
    means = model.fit.marginal_means("system", by=_others(model, "system"))
    yield _means_plot(means)
    yield table(
        means, name, "The mean of ratings inside the scale, for a typical listener and song."
    )


def _means_plot(means: pd.DataFrame) -> Plot:
    systems, groups = levels(means, "system"), drawing.by_severity(means)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for position, (severity, rows) in enumerate(groups):
            centres, style = rows["interior_mean"], series_style(position)
            style["linestyle"] = ""
            places = drawing.dodged(len(systems), len(groups), position)
            reach = [centres - rows["low"], rows["high"] - centres]
            axes.errorbar(places, centres, reach, label=drawing.short(severity), **style)
        drawing.system_axis(axes, systems, "Modelled quality")
        drawing.legend_above(figure, axes)

    caption = (
        "Marginal means of the ratings inside the scale, with 95% intervals. These include the "
        "spread of listeners and songs, which cancels between systems, so two that overlap can "
        "still differ."
    )
    return plot(draw, caption, size_inches=(drawing.width_for(len(systems)), 3.6))


def _pairs_plot(pairs: pd.DataFrame, systems: list[str]) -> Plot:
    """Which system beats which, at a glance."""
    names, groups = [drawing.short(system) for system in systems], drawing.by_severity(pairs)
    reach = np.abs(_clear_differences(pairs)).max(initial=0.1)
    side = float(np.clip(0.25 * len(systems), 2, 20))
    margin = 0.5 + max(map(len, names)) / drawing.CHARACTERS_PER_INCH
    columns = int(np.clip(8 // side, 1, len(groups)))
    size = 1 + margin + side * columns, (margin + side) * np.ceil(len(groups) / columns)

    def draw(figure: Figure) -> None:
        titles = [drawing.short(severity) for severity, _ in groups]
        panels = drawing.panels(figure, titles, columns)
        for axes, (_, rows) in zip(panels, groups, strict=True):
            above = np.zeros((len(systems), len(systems)))
            above[np.triu_indices(len(systems), 1)] = _clear_differences(rows)
            image = axes.imshow(
                above - above.T,
                "RdBu",
                vmin=-reach,
                vmax=reach,
                interpolation="none",
                aspect="auto",
            )
            axes.set_xticks(range(len(names)), names, rotation=90)
            axes.set_yticks(range(len(names)), names)
        figure.colorbar(image, ax=panels, label="Log odds ratio", aspect=8 * size[1])

    caption = (
        f"Blue where the row's system is rated above the column's at p < {ALPHA}, and red where it "
        "is rated below. Other pairs are blank."
    )
    return plot(draw, caption, size_inches=size)


def _clear_differences(pairs: pd.DataFrame) -> FloatArray:
    return np.where(pairs["p"] < ALPHA, np.log(pairs["odds_ratio"]), 0)
