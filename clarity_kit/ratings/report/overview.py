"""The sections that describe the panel."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.core.severity import SEVERITY_GROUPS
from clarity_kit.ratings.analysis import Analysis
from clarity_kit.ratings.columns import RATINGS
from clarity_kit.ratings.report import drawing
from clarity_kit.ratings.report.common import levels, table, title
from clarity_kit.ratings.supported import require
from clarity_kit.report import COLOURS, Block, Facts, Note, Text, plot, series_style

FEW_LISTENERS = 8
_AUDIOGRAM_HZ = (250, 500, 1000, 2000, 3000, 4000, 6000, 8000)
_QUALITY_BINS = 10


def study(analysis: Analysis) -> Iterator[Block]:
    """What was read, and how it was prepared."""
    panel, plan = analysis.panel, analysis.plan
    frame = panel.frame
    roles = [role for role in ("listener", "song", "system") if role in frame]
    counts = {f"{title(role)}s": f"{frame[role].nunique():,}" for role in roles}
    facts = {"File": panel.path.name, "Quality ratings": f"{frame['quality'].count():,}", **counts}
    if "severity" in frame:
        sizes = frame.groupby("severity")["listener"].nunique()
        facts["Listeners by severity"] = ", ".join(f"{name} {n}" for name, n in sizes.items())
    facts["Columns"] = ", ".join(
        role if role == name else f"{name} as {role}" for role, name in panel.columns.items()
    )
    yield Text(
        "This report follows the analysis of the first Cadenza Challenge's listening test, \"the "
        'paper". Its models are ordered beta mixed models.'
    )
    yield Facts(facts | {"Plan": f"{plan.name}, version {plan.version}", "Engine": analysis.engine})
    if analysis.as_published:
        yield Note(
            "These are the choices of the CAD1 paper's authors: each rating's observed range is "
            "stretched to 0 to 1, frequency balance is not folded, and the components use a fixed "
            "list of features and only the rows with no blank anywhere."
        )
    yield from map(Text, [*panel.preparation, *panel.notes])
    yield from few_listeners(analysis)


def few_listeners(analysis: Analysis) -> Iterator[Block]:
    """Warn that large-sample tests flatter a small panel."""
    if (count := analysis.panel.frame["listener"].nunique()) < FEW_LISTENERS:
        yield Note(
            f"The panel is small (listeners: {count}). Tests and intervals assume a large one, so "
            "here the intervals are too narrow and the p-values too low."
        )


def audiograms(analysis: Analysis) -> Iterator[Block]:
    """The paper's Figure 2."""
    listeners = list(analysis.panel.listeners.values())
    if not listeners:
        raise InputError("There are no audiograms for these listeners. Give them with --listeners.")
    means = _mean_audiograms(listeners)

    def draw(figure: Figure) -> None:
        ears = drawing.panels(figure, [f"{ear.capitalize()} ear" for ear in EARS], 2)
        for (severity, ear), rows in means.groupby(["severity", "ear"], sort=False):
            style = series_style(SEVERITY_GROUPS.index(severity))
            axes = ears[EARS.index(ear)]
            axes.errorbar(
                rows["frequency_hz"], rows["mean"], rows["sd"], label=severity, capsize=2, **style
            )
        for axes in ears:
            axes.set(xscale="log", xlabel="Frequency (kHz)")
            axes.set_xticks(_AUDIOGRAM_HZ, [f"{hz / 1000:g}" for hz in _AUDIOGRAM_HZ])
            axes.minorticks_off()
            axes.grid()
        ears[0].set_ylabel("Threshold (dB HL)")
        ears[0].invert_yaxis()
        drawing.legend_above(figure, ears[0])

    yield plot(
        draw, "Mean audiograms by severity, ± one standard deviation (the paper's Figure 2)."
    )
    yield table(means, "audiograms", "Thresholds in dB HL, interpolated where not measured.")


def _mean_audiograms(listeners: list[Listener]) -> pd.DataFrame:
    rows = [
        (listener.severity, ear, hz, level)
        for listener in listeners
        for ear, audiogram in zip(EARS, listener.audiograms, strict=True)
        for hz, level in zip(_AUDIOGRAM_HZ, audiogram.levels_at(_AUDIOGRAM_HZ), strict=True)
    ]
    keys = ["severity", "ear", "frequency_hz"]
    levels_db_hl = pd.DataFrame(rows, columns=[*keys, "level"]).groupby(keys)["level"]
    return levels_db_hl.agg(mean="mean", sd="std").reset_index()


def descriptives(analysis: Analysis) -> Iterator[Block]:
    """The paper's Table 3."""
    frame = analysis.panel.frame
    ratings = [rating for rating in RATINGS if rating in frame]
    roles = [role for role in ("system", "severity") if role in frame]
    for statistic, name in (("mean", "means"), ("std", "standard_deviations")):
        parts = {
            r: frame.groupby(r)[ratings].agg(statistic).reindex(levels(frame, r)) for r in roles
        }
        caption = f"{title(name)} of the ratings (the paper's Table 3)."
        yield table(pd.concat(parts, names=["by", "level"]), name, caption)


def against_haaqi(analysis: Analysis) -> Iterator[Block]:
    """The paper's Figure 3."""
    require(analysis.panel.frame, "haaqi", hint=", or join scores with --results")
    frame = analysis.panel.frame.dropna(subset=["haaqi", "quality"])
    if frame.empty:
        raise InputError("No row has both a quality rating and a HAAQI score.")
    groups = {system: frame[frame["system"] == system] for system in levels(frame, "system")}
    ranks = pd.DataFrame([{"system": name, **_spearman(rows)} for name, rows in groups.items()])

    def draw(figure: Figure) -> None:
        pairs = zip(groups, ranks["spearman"], strict=True)
        titles = [
            drawing.short(name) + (f"\nρ = {r:z.2f}" if r == r else "\n") for name, r in pairs
        ]
        for axes, rows in zip(drawing.panels(figure, titles, 4), groups.values(), strict=True):
            bins = np.minimum(np.floor(rows["quality"] * _QUALITY_BINS + 1e-9), _QUALITY_BINS - 1)
            samples = [rows["haaqi"][bins == number] for number in range(_QUALITY_BINS)]
            centres = (np.arange(_QUALITY_BINS) + 0.5) / _QUALITY_BINS
            drawing.boxes(axes, samples, centres, 0.7 / _QUALITY_BINS, COLOURS[0])
            axes.set(xlim=(0, 1), xticks=(0, 0.5, 1))
        figure.supxlabel("Rated quality, in ten bins", size="medium")
        figure.supylabel("HAAQI", size="medium")

    caption = (
        f"HAAQI against rated quality, with Spearman's ρ (the paper's Figure 3). {drawing.BOXES}"
    )
    yield plot(draw, caption, size_inches=drawing.panels_size(len(groups), 4))
    yield table(
        ranks,
        "quality_against_haaqi",
        "Spearman's correlation for each system. Its p-value treats the ratings as independent.",
    )


def _spearman(rows: pd.DataFrame) -> dict[str, float]:
    if rows[["quality", "haaqi"]].nunique().min() < 2:
        return {"ratings": len(rows), "spearman": np.nan, "p": np.nan}
    result = stats.spearmanr(rows["quality"], rows["haaqi"])
    return {"ratings": len(rows), "spearman": result.statistic, "p": result.pvalue}
