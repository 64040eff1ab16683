"""The leaderboard's sound recognition tab."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clarity_kit.core.ranking import shared_ranks
from clarity_kit.data.names import normal_name
from clarity_kit.data.records import read_record
from clarity_kit.esr.scoring.leaderboard_page import board_sections
from clarity_kit.esr.scoring.results import LIKENESS_NAMES, SCORE_NAMES, ResultRecord
from clarity_kit.report import Tab

RESULT_KIND: str = ResultRecord.default("kind")


def esr_leaderboard(folders: Sequence[Path]) -> tuple[Tab, pd.DataFrame]:
    """Return the tab, and a row for each entry. Each task has a ranking of its own."""
    boards: dict[str, dict[str, ResultRecord]] = defaultdict(dict)
    for folder in folders:
        record = read_record(folder, ResultRecord)
        boards[record.task][normal_name(folder.name)] = record
    tables = [standings(records) for records in boards.values()]
    sections = [
        section
        for records, table in zip(boards.values(), tables, strict=True)
        for section in board_sections(records, table, name_the_task=len(boards) > 1)
    ]
    return Tab("Sound recognition", sections), pd.concat(tables, ignore_index=True)


def standings(records: dict[str, ResultRecord]) -> pd.DataFrame:
    """Rank one task's complete entries by accuracy on its ranked set. The rest follow, unranked."""
    table = pd.DataFrame([_row(name, record) for name, record in records.items()])
    numbers = [
        name for name in table.columns if name.endswith((*SCORE_NAMES, *LIKENESS_NAMES, "_hz"))
    ]
    table[numbers] = table[numbers].astype(float)
    complete = {name: record for name, record in records.items() if record.is_complete}
    means = table.set_index("system")["accuracy"][list(complete)].to_numpy()
    draws = np.array([record.accuracy_draws for record in complete.values()])
    ranks = dict(zip(complete, shared_ranks(means, draws), strict=True)) if complete else {}
    table.insert(0, "rank", table["system"].map(ranks).astype("Int64"))
    order = table.sort_values(["rank", "accuracy", "system"], ascending=[True, False, True])
    return order.reset_index(drop=True)


def _row(name: str, record: ResultRecord) -> dict[str, object]:
    other_sets = {
        f"{set_name}_{score}": value
        for set_name in record.sets
        for score, value in record.scores(set_name).items()
        if set_name != record.ranked_set
    }
    return {
        "system": name,
        "status": _status(record),
        "ranked_set": record.ranked_set,
        **record.scores(record.ranked_set),
        **other_sets,
        "crossover_hz": record.crossover_hz,
        **{likeness: record.likeness.get(likeness) for likeness in LIKENESS_NAMES},
        **record.model_dump(include={"compared_with", "description", "task", "synthetic"}),
    }


def _status(record: ResultRecord) -> str:
    faults = ", ".join(f"{fault.lower()} ({count:,})" for fault, count in record.faults.items())
    remarks = [f"incomplete: {faults}" if faults else "complete"]
    if record.recordings_heard:
        remarks.append(f"trained on {record.recordings_heard} ranked recordings")
    if record.sentences_heard:
        remarks.append(f"trained on {record.sentences_heard} test sentences")
    return "; ".join(remarks)
