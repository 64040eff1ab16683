"""One task's sections of the leaderboard."""

from collections.abc import Iterable

import pandas as pd

from clarity_kit.esr.pages.figures import IMPORTANCE_LEGEND, importance_panels, psychometric_plot
from clarity_kit.esr.pages.tables import scores_table
from clarity_kit.esr.scoring.results import ResultRecord
from clarity_kit.report import Block, Note, Section, Table, Text

_CURVES_IN_A_FIGURE = 8
_LIKENESS = {
    "system": "System",
    "psychometric_r": "Psychometric function (r)",
    "psychometric_rms": "Its RMS distance",
    "confusions_r": "Confusions (r)",
    "bif_r": "BIF (r)",
}


def board_sections(
    records: dict[str, ResultRecord], standings: pd.DataFrame, *, name_the_task: bool
) -> list[Section]:
    """Return the ranking, the curves, and the likeness to listeners where it was measured."""
    records = {name: records[name] for name in standings["system"]}
    first = next(iter(records.values()))
    parts = {
        "Ranking": _ranking(records, standings, first),
        "Accuracy against TMR": _psychometric(records, first.sets),
        "Band importance": _importance(records),
        "Likeness to listeners": _likeness(standings),
    }
    suffix = f" (task {first.task[:8]})" if name_the_task else ""
    return [Section(title + suffix, blocks) for title, blocks in parts.items() if blocks]


def _ranking(
    records: dict[str, ResultRecord], standings: pd.DataFrame, first: ResultRecord
) -> list[Block]:
    beside = {
        f"{name}_accuracy": f"Accuracy on {name}" for name in first.sets if name != first.ranked_set
    }
    caption = (
        "Entries that cannot be told apart share a rank, so each is clearly better than all those "
        "ranked below it. The threshold is the TMR for 50% correct, and is empty if accuracy never "
        "crosses that."
    )
    blocks: list[Block] = [
        Text(f"Ranked by accuracy on {first.ranked_set}: {first.task_description}."),
        scores_table(standings, {"rank": "Rank", "system": "System"}, beside, caption),
        Table(standings[["system", "description", "status"]].rename(columns=str.capitalize)),
    ]
    if not all(record.is_complete for record in records.values()):
        blocks.insert(0, Note("Incomplete entries are not ranked, and their gaps count as wrong."))
    if any(record.recordings_heard or record.sentences_heard for record in records.values()):
        warning = "Some entries were trained on audio that they are ranked on: see their status."
        blocks.insert(0, Note(f"{warning} Knowing a recording is not recognising its class."))
    if first.synthetic:
        blocks.insert(0, Note("The sounds and sentences of this task are synthetic."))
    return blocks


def _psychometric(records: dict[str, ResultRecord], sets: Iterable[str]) -> list[Block]:
    return [
        psychometric_plot(curves, f"Accuracy on {set_name}, with 95% intervals.")
        for set_name in sets
        for curves in _in_figures(
            {
                name: pd.DataFrame(record.sets[set_name].psychometric)
                for name, record in records.items()
            }
        )
    ]


def _importance(records: dict[str, ResultRecord]) -> list[Block]:
    caption = f"The accuracy lost when one band is removed from the sound. {IMPORTANCE_LEGEND}"
    bifs = {name: pd.DataFrame(record.bif) for name, record in records.items() if record.bif}
    return [importance_panels(curves, caption) for curves in _in_figures(bifs)]


def _likeness(standings: pd.DataFrame) -> list[Block]:
    caption = (
        "Pearson correlations; confusions are the rates of each wrong answer. A cell is empty "
        "where there was nothing to compare with, or a curve is flat."
    )
    blocks: list[Block] = []
    for description, rows in standings.groupby("compared_with", sort=False):
        table = rows[list(_LIKENESS)].rename(columns=_LIKENESS)
        blocks += [Text(f"Compared with {description}."), Table(table, caption)]
    return blocks


def _in_figures(curves: dict[str, pd.DataFrame]) -> list[dict[str, pd.DataFrame]]:
    items, size = list(curves.items()), _CURVES_IN_A_FIGURE
    return [dict(items[start : start + size]) for start in range(0, len(items), size)]
