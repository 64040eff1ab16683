"""The study's report: the paper's Figures 1 to 7 and its measures, with every table as CSV."""

import json
from pathlib import Path

import pandas as pd

from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import write_json
from clarity_kit.esr.measures.responses import Responses, interval
from clarity_kit.esr.pages import figures
from clarity_kit.esr.pages.tables import scores_table
from clarity_kit.esr.provenance import origin_columns
from clarity_kit.esr.study.findings import ALL_FOLDS, Findings, Variant
from clarity_kit.report import Block, Facts, Link, Note, Page, Plot, Section, Tab, Table, write_page

PAGE_FILE = "index.html"
_TABLES = {
    "scores": "scores",
    "psychometric": "psychometric",
    "classes": "classes",
    "confusions": "confusions",
    "bif": "importance",
    "bif_summary": "importance_summary",
    "agreement": "agreement",
    "class_bif": "class_importance",
}
"""Each CSV file's name, and the attribute of `Findings` that it holds."""
_QUIET = "quiet_confusions"
STUDY_FILES = (PAGE_FILE, "summary.json", *(f"{name}.csv" for name in (*_TABLES, _QUIET)))
_MEAN = "All folds"
_SYSTEM = {"system": "System", "fold": "Fold"}
_IMPORTANCE = _SYSTEM | {
    "accuracy": "Intact accuracy",
    "macro_f1": "Intact macro-F1",
    "peaks_hz": "Peaks (Hz)",
    "peak_share": "Peaks' share",
    "largest_drop": "Largest drop",
    "median_drop": "Median drop",
    "crossover_hz": "Crossover (Hz)",
}
_AGREEMENT = {
    "curve": "Curve",
    "between": "Between",
    "pearson": "Mean Pearson",
    "lowest_pearson": "Lowest",
    "highest_pearson": "Highest",
    "spearman": "Mean Spearman",
}


def write_study_report(out: Path, findings: Findings) -> Path:
    """Write the page, its tables, and `summary.json`."""
    tables = _tables(findings)
    (out / f"{_QUIET}.csv").unlink(missing_ok=True)
    for name, table in tables.items():
        write_table(out / f"{name}.csv", table)
    write_json(out / "summary.json", _summary(findings))
    downloads = Section("Tables", [Link(f"{name}.csv", f"{name}.csv") for name in tables])
    tabs = [
        Tab("Recognition", _recognition(findings)),
        Tab("Confusions", _confusions(findings)),
        Tab("Band importance", _importance(findings)),
        Tab("By class", _by_class(findings)),
        Tab("Data", [_design(findings), downloads]),
    ]
    title = "Band importance for sound recognition"
    return write_page(out / PAGE_FILE, Page(title, tabs, _notes(findings)))


def _tables(findings: Findings) -> dict[str, pd.DataFrame]:
    synthetic = findings.record.synthetic
    origin = origin_columns(synthetic=synthetic, teacher=findings.record.listeners)
    tables = {name: getattr(findings, held).assign(**origin) for name, held in _TABLES.items()}
    if findings.quiet is not None:
        origin = origin_columns(synthetic=synthetic, teacher=findings.quiet_listeners)
        tables[_QUIET] = findings.quiet.confusion_table().assign(**origin)
    return tables


def _summary(findings: Findings) -> dict[str, object]:
    names = ("scores", "bif_summary", "agreement")
    tables = {name: getattr(findings, _TABLES[name]) for name in names}
    rows = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
    return findings.record.model_dump(include={"format_version", "listeners", "synthetic"}) | rows


def _notes(findings: Findings) -> list[Block]:
    notes: list[Block] = []
    if findings.record.synthetic:
        notes.append(Note("The sounds and sentences are synthetic."))
    if findings.record.listeners == "simulated listeners":
        text = "One variant was trained on simulated listeners. It is no evidence about people."
        notes.append(Note(text))
    return notes


def _recognition(findings: Findings) -> list[Section]:
    caption = (
        "Scored against the true sound, on the recordings that were trained on, under other "
        "sentences. The threshold is the TMR for 50% correct. The last row of a variant pools its "
        "folds' responses, and intervals are from the bootstrap."
    )
    table = scores_table(findings.scores, _SYSTEM, {}, caption)
    curves = [
        Section(variant.name, [_psychometric(findings, variant, figure)])
        for figure, variant in enumerate(findings.variants, start=1)
    ]
    return [*curves, Section("Scores", [table])]


def _psychometric(findings: Findings, variant: Variant, figure: int) -> Plot:
    listeners = findings.listeners_name
    curves = _by_fold(findings.psychometric, variant)
    curves[listeners] = findings.listeners.psychometric()
    caption = (
        f"Figure {figure}. {variant.name}: accuracy on {len(variant.tests[0].truth):,} mixtures "
        f"with test sentences, beside the {listeners.lower()}' own. Shading is the 95% interval."
    )
    return figures.psychometric_plot(curves, caption, mean=_MEAN, listeners=listeners)


def _confusions(findings: Findings) -> list[Section]:
    headings = _SYSTEM | {
        "favourite_error": "Commonest wrong answer",
        "favourite_share": "Its share of errors",
        "sinks": "Sink classes",
    }
    caption = (
        "A sink has at least the median recall, precision under 0.5, and over twice an even "
        "share of the wrong answers."
    )
    sections = [Section("Guesses and sink classes", [_table(findings.scores, headings, caption)])]
    for (system, fold), responses in findings.systems.items():
        if fold == ALL_FOLDS:
            sections.append(Section(system, _confusion_blocks(system, responses)))
    if quiet := findings.quiet:
        name = f"{str(findings.quiet_listeners).capitalize()} in quiet"
        accuracy = "{:.3f} (95% interval {:.3f} to {:.3f})".format(*interval(quiet.accuracy_draws))
        facts = {"Trials": f"{len(quiet.truth):,}", "Classes": len(quiet.classes)}
        blocks = [Facts(facts | {"Accuracy": accuracy}), *_confusion_blocks(name, quiet)]
        sections.append(Section(name, blocks))
    return sections


def _confusion_blocks(system: str, responses: Responses) -> list[Block]:
    caption = f"{system}: responses to each sound."
    classes = responses.by_class().rename(columns=lambda name: name.replace("_", " ").capitalize())
    return [
        figures.confusion_plot(responses.confusions(), responses.classes, caption),
        Table(classes),
    ]


def _importance(findings: Findings) -> list[Section]:
    legend = figures.IMPORTANCE_LEGEND
    sections, means = [], {}
    for figure, variant in enumerate(findings.variants, start=3):
        curves = _by_fold(findings.importance, variant)
        means[variant.name] = curves[_MEAN]
        caption = f"Figure {figure}. {variant.name}: each fold's BIF, and their mean. {legend}"
        sections.append(
            Section(variant.name, [figures.importance_plot(curves, caption, mean=_MEAN)])
        )
    both = figures.importance_plot(means, f"Figure 5. The variants' mean BIFs. {legend}")
    caption = (
        "Peaks are the five highest local maxima. Their share, and the crossover with half of the "
        "importance on each side, count drops above zero only."
    )
    summary = _table(findings.importance_summary, _IMPORTANCE, caption)
    return [
        *sections,
        Section("Both variants", [both]),
        Section("Peaks and crossover", [summary]),
        Section("Agreement", [_table(findings.agreement, _AGREEMENT, "Over every pair.")]),
    ]


def _by_class(findings: Findings) -> list[Section]:
    sections = []
    for figure, variant in enumerate(findings.variants, start=6):
        plots = []
        for name, rows in sorted(_by_fold(findings.class_importance, variant).items()):
            matrix = rows.pivot_table("importance", "class", "centre_hz")
            number = f"Figure {figure}. " if name == _MEAN else ""
            caption = f"{number}{variant.name}, {name.lower()}: each class's BIF, clustered."
            plots.append(figures.class_importance_plot(matrix, findings.masker_db, caption))
        sections.append(Section(variant.name, plots))
    return sections


def _design(findings: Findings) -> Section:
    settings, bands = findings.record.settings, findings.bands
    tmr = settings.study.ablated_tmr
    facts = {
        "Classes": len(findings.listeners.classes),
        f"Trials of {findings.record.listeners}": f"{len(findings.listeners.truth):,}",
        "Ground-truth mixtures": f"{settings.training.mixtures:,}",
        "Folds": settings.training.folds,
        "Bands": f"{bands.count}, centred from {bands.lowest_hz:g} to {bands.highest_hz:g} Hz",
        "Mixtures for BIFs": (
            f"{settings.study.ablated_mixtures:,}, from {tmr.low_db:g} to {tmr.high_db:g} dB"
        ),
        "Bootstrap draws": f"{settings.bootstrap_draws:,}",
        "Seed": settings.seed_or_zero,
    }
    return Section("Design", [Facts(facts)])


def _by_fold(table: pd.DataFrame, variant: Variant) -> dict[str, pd.DataFrame]:
    folds = table[table["system"] == variant.name].groupby("fold", sort=False)
    return {_MEAN if fold == ALL_FOLDS else f"Fold {fold}": rows for fold, rows in folds}


def _table(frame: pd.DataFrame, headings: dict[str, str], caption: str) -> Table:
    formats = {"Crossover (Hz)": ".0f", "Largest drop": "z.4f", "Median drop": "z.4f"}
    return Table(frame[list(headings)].rename(columns=headings), caption, formats)
