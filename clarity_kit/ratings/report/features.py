"""The sections on signal features and their principal components."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from clarity_kit.core.errors import InputError
from clarity_kit.ratings import components
from clarity_kit.ratings.analysis import Analysis
from clarity_kit.ratings.columns import RATINGS
from clarity_kit.ratings.report import drawing
from clarity_kit.ratings.report.common import model_measures, table, title
from clarity_kit.report import COLOURS, Block, Facts, Note, Plot, Text, plot, series_style

_LABEL_GAP = 0.085


def screening(analysis: Analysis) -> Iterator[Block]:
    """Correlations, sampling adequacy, Bartlett's test, and which features are kept."""
    features = analysis.features
    if absent := [name for name in analysis.plan.features.candidates if name not in features]:
        yield Text(f"Absent or constant: {', '.join(absent)}.")
    correlation = components.correlations(features)
    yield _correlation_plot(correlation)
    yield table(correlation.rename_axis("feature"), "feature_correlations", "Pearson correlations.")
    decisions = pd.DataFrame({"adequacy": components.sampling_adequacy(correlation)[1]})
    decisions["kept"] = ~decisions.index.isin(analysis.dropped_features)
    decisions["reason"] = pd.Series(analysis.dropped_features, dtype=object)
    caption = (
        "Each feature's Kaiser-Meyer-Olkin adequacy among all of them, and why any is dropped."
    )
    yield table(decisions.rename_axis("feature"), "feature_screening", caption)
    tests = [_suitability("all", features), _suitability("kept", analysis.kept_features)]
    yield table(pd.DataFrame(tests), "feature_tests", "Overall adequacy, and Bartlett's test.")


def _suitability(name: str, features: pd.DataFrame) -> dict[str, object]:
    correlation = components.correlations(features)
    sizes = {"set": name, "features": features.shape[1], "rows": len(features)}
    adequacy = {"adequacy": components.sampling_adequacy(correlation)[0]}
    return {**sizes, **adequacy, **components.bartlett_test(correlation, len(features))}


def _correlation_plot(correlation: pd.DataFrame) -> Plot:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        image = axes.imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1)
        places, names = range(len(correlation)), list(correlation.columns)
        axes.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(places, names)
        figure.colorbar(image, label="Correlation", shrink=0.8)

    return plot(draw, "Correlations between the signal features.", size_inches=(6, 4.8))


def rotated_components(analysis: Analysis) -> Iterator[Block]:
    """Parallel analysis, and the paper's Table 7 and Figure 6."""
    yield _scree_plot(analysis.eigenvalues)
    yield table(analysis.eigenvalues, "parallel_analysis", "Eigenvalues, beside those of noise.")
    rotated, scored = analysis.rotated, analysis.scored
    shares = {
        str(name): f"{share:.1%} of the variance" for name, share in rotated.variance_shares.items()
    }
    source = "the plan" if analysis.selection.components else "parallel analysis"
    yield Facts(
        {"Components": f"{len(shares)}, from {source}", **shares, "Fit": f"{rotated.fit:.3f}"}
    )
    loadings = rotated.loadings.assign(communality=(rotated.loadings**2).sum(axis=1))
    caption = "Loadings after varimax rotation (the paper's Table 7)."
    yield table(loadings.rename_axis("feature"), "loadings", caption)
    ratings = [name for name in RATINGS if name in scored]
    related = scored[[*ratings, *rotated.names]].corr().loc[ratings, list(rotated.names)]
    if len(rotated.names) > 1:
        yield _loadings_plot(rotated, related.dropna())
    caption = "The correlation of each rating with the component scores."
    yield table(related.rename_axis("rating"), "ratings_and_components", caption)


def _scree_plot(eigenvalues: pd.DataFrame) -> Plot:
    def draw(figure: Figure) -> None:
        axes, ranks = figure.subplots(), eigenvalues["component"]
        axes.plot(ranks, eigenvalues["eigenvalue"], label="Features", **series_style(0))
        axes.plot(ranks, eigenvalues["random"], label="Random data", **series_style(1))
        axes.set(xlabel="Component", ylabel="Eigenvalue", xticks=ranks, ylim=(0, None))
        axes.legend()

    caption = "Parallel analysis keeps the leading components that stand above random data's."
    return plot(draw, caption, size_inches=(5.5, 3))


def _loadings_plot(rotated: components.Components, ratings: pd.DataFrame) -> Plot:
    arrows = pd.concat(
        [rotated.loadings, ratings.rename(index=lambda name: f"Rated {title(name).lower()}")]
    )
    arrows["colour"] = [COLOURS[6]] * len(rotated.loadings) + [COLOURS[0]] * len(ratings)

    def draw(figure: Figure) -> None:
        axes, angles = figure.subplots(), np.linspace(0, 2 * np.pi, 200)
        axes.plot(np.cos(angles), np.sin(angles), color="#bbbbbb", linewidth=1)
        _draw_arrows(axes, arrows[arrows["RC1"] < 0].sort_values("RC2"), side=-1)
        _draw_arrows(axes, arrows[arrows["RC1"] >= 0].sort_values("RC2"), side=1)
        labels = [f"{name} ({share:.0%})" for name, share in rotated.variance_shares.items()]
        axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(-2, 2), aspect="equal")
        axes.set(xticks=np.linspace(-1, 1, 5), yticks=np.linspace(-1, 1, 5))
        axes.grid()

    caption = (
        "Features' loadings on the first two rotated components, and in blue the ratings' "
        "correlations with them (the paper's Figure 6)."
    )
    return plot(draw, caption, size_inches=(8, 4.9))


def _draw_arrows(axes: Axes, rows: pd.DataFrame, side: int) -> None:
    """Draw arrows, with their labels in a column outside the circle so that none overlap."""
    steps = _LABEL_GAP * np.arange(len(rows))
    heights = isotonic_regression(rows["RC2"].to_numpy() - steps).x + steps
    for (name, row), height in zip(rows.iterrows(), heights, strict=True):
        tip, colour = (row["RC1"], row["RC2"]), row["colour"]
        axes.annotate(
            "",
            tip,
            (0, 0),
            arrowprops={"arrowstyle": "->", "color": colour, "shrinkA": 0, "shrinkB": 0},
        )
        axes.plot([tip[0], 1.1 * side], [tip[1], height], ":", color=colour, linewidth=0.6)
        axes.text(
            1.12 * side,
            height,
            str(name),
            color=colour,
            size="small",
            va="center",
            ha="left" if side > 0 else "right",
        )


def component_models(analysis: Analysis) -> Iterator[Block]:
    """The paper's Table 8."""
    summaries, coefficients = [], {}
    yield Facts(
        {"Model": analysis.plan.models.components, "Components": ", ".join(analysis.rotated.names)}
    )
    for rating in analysis.plan.component_ratings:
        try:
            model = analysis.on_components(rating)
            summaries.append({"rating": rating, **model_measures(model)})
        except InputError as error:
            yield Text(f"{title(rating)} is left out. {error}")
            continue
        coefficients[rating] = model.fit.coefficients
        if model.notes:
            yield Note(f"{title(rating)}: {' '.join(model.notes)}")
    if summaries:
        caption = "One model for each rating, on the rows that have it (the paper's Table 8)."
        yield table(pd.DataFrame(summaries), "components_summary", caption)
        caption = "Their fixed effects in logits, with 95% limits."
        yield table(pd.concat(coefficients, names=["rating"]), "components_coefficients", caption)


def component_scores(analysis: Analysis) -> Iterator[Block]:
    """The paper's Figures 7 and 8."""
    frame, names = analysis.scored, list(analysis.rotated.names)
    caption = f"Component scores (the paper's Figure 7). {drawing.BOXES}"
    yield _stacked_boxes(frame, {name: name for name in names}, caption)
    closest = frame[["quality", *names]].corr()["quality"][names].abs().fillna(0).idxmax()
    scores = frame[closest]
    frame = frame.assign(rescaled=(scores - scores.min()) / (scores.max() - scores.min()))
    caption = (
        f"Rated quality above {closest}, the component that correlates most with it, rescaled to "
        "0 to 1 (the paper's Figure 8)."
    )
    yield _stacked_boxes(
        frame, {"quality": "Rated quality", "rescaled": f"{closest}, rescaled"}, caption
    )


def _stacked_boxes(frame: pd.DataFrame, labels: dict[str, str], caption: str) -> Plot:
    def draw(figure: Figure) -> None:
        rows = figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0]
        for axes, (column, label) in zip(rows, labels.items(), strict=True):
            drawing.system_boxes(axes, frame, column, label)
        drawing.legend_above(figure, rows[0])

    width = drawing.width_for(frame["system"].nunique())
    return plot(draw, caption, size_inches=(width, 0.8 + 2.2 * len(labels)))
