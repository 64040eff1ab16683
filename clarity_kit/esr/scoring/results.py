"""An entry's results folder. Its record holds everything that the leaderboard shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import write_json
from clarity_kit.data.models import StrictModel
from clarity_kit.data.records import RECORD_FILE, Record, write_record
from clarity_kit.esr.provenance import Teacher, origin_columns

SUMMARY_FILE = "summary.json"
PROBLEMS_FILE = "problems.csv"
_BIF_FILE = "bif.csv"
RESULT_FILES = (
    *(SUMMARY_FILE, PROBLEMS_FILE, _BIF_FILE),
    *("psychometric.csv", "classes.csv", "confusions.csv"),
)
SCORE_NAMES = (
    *("accuracy", "accuracy_low", "accuracy_high"),
    *("macro_f1", "macro_f1_low", "macro_f1_high"),
    *("threshold_db", "threshold_low_db", "threshold_high_db"),
)
LIKENESS_NAMES = ("psychometric_r", "psychometric_rms", "confusions_r", "bif_r")
BIF_COLUMNS = ["centre_hz", "importance", "low", "high", "masker_db"]

Columns: TypeAlias = dict[str, list[float]]


class SetResult(StrictModel):
    """An entry's scores on one set of mixtures. A score that does not exist is None."""

    mixtures: int
    scores: dict[str, float | None]
    psychometric: Columns


class ResultRecord(Record):
    """One entry's results.

    Attributes
    ----------
    accuracy_draws
        Bootstrap draws on the ranked set. Every complete entry of a task has the same resamples.
    recordings_heard, sentences_heard
        How many of the ranked recordings and of the test sentences the model says it learnt.
    """

    kind: str = "sound recognition result"
    task: str
    task_description: str
    synthetic: bool
    description: str
    trained_on: Teacher | None
    faults: dict[str, int]
    ranked_set: str
    sets: dict[str, SetResult]
    accuracy_draws: list[float]
    bif: Columns
    crossover_hz: float | None
    recordings_heard: int
    sentences_heard: int
    compared_with: str | None
    likeness: dict[str, float | None]

    @property
    def is_complete(self) -> bool:
        """Whether the entry had one valid prediction for every item, and nothing else."""
        return not self.faults

    def scores(self, set_name: str) -> dict[str, float | None]:
        """Return `SCORE_NAMES` on one set."""
        return self.sets[set_name].scores

    def summary(self) -> dict[str, Any]:
        """Return the ranked set's scores, and then the rest."""
        kept = {"task", "ranked_set", "crossover_hz", "compared_with", "trained_on", "synthetic"}
        return {
            **self.scores(self.ranked_set),
            "complete": self.is_complete,
            **self.model_dump(include=kept | {"format_version", "likeness"}),
            "sets": {name: self.scores(name) for name in self.sets},
        }


def without_nan(values: Mapping[str, float]) -> dict[str, float | None]:
    """Return values as JSON can hold them."""
    return {name: None if pd.isna(value) else float(value) for name, value in values.items()}


def as_columns(table: pd.DataFrame) -> Columns:
    """Return a table of numbers as a record holds it."""
    return {str(name): column.tolist() for name, column in table.items()}


def write_result(folder: Path, record: ResultRecord, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write the tables and the summary. The record goes last, to mark the folder as whole."""
    (folder / RECORD_FILE).unlink(missing_ok=True)
    origin = origin_columns(synthetic=record.synthetic, teacher=record.trained_on)
    for name, table in {**tables, _BIF_FILE: pd.DataFrame(record.bif, columns=BIF_COLUMNS)}.items():
        write_table(folder / name, table.assign(**origin))
    write_json(folder / SUMMARY_FILE, record.summary())
    write_record(folder, record)
