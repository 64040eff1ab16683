"""A system's results folder: its record, and reading it back."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.data.csv_files import parse_rows, unescaped
from clarity_kit.data.files import PathLike, read_text
from clarity_kit.data.listeners import read_listeners
from clarity_kit.data.names import normal_name
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.records import Record, read_record
from clarity_kit.data.submission.layout import OVER_FULL_SCALE, REMIX, RunRecord, stem_signals
from clarity_kit.data.submission.problems import Fault, Problem
from clarity_kit.metrics.features import FEATURE_COLUMNS

SCORES_FILE = "scores.csv"
FEATURES_FILE = "features.csv"
PROBLEMS_FILE = "problems.csv"
LISTENERS_FILE = "listeners.json"
RESULT_FILES = (SCORES_FILE, FEATURES_FILE, PROBLEMS_FILE, LISTENERS_FILE)
PAIR_COLUMNS = ["song", "listener"]
REMIX_SCORE, STEM_SCORE = "remix_score", "score"
FEATURES_HEADER = (*PAIR_COLUMNS, *FEATURE_COLUMNS, OVER_FULL_SCALE)


def score_columns(protocol: Protocol) -> list[str]:
    """Return CAD1's columns, then the remix's."""
    stems = [signal.name for signal in stem_signals(protocol)]
    return [*PAIR_COLUMNS, STEM_SCORE, *stems, REMIX_SCORE, *(f"{REMIX}_{ear}" for ear in EARS)]


class ScoreRecord(Record):
    """What was scored, against what, and how completely.

    `items` is a digest of the references' segments and the audiograms. `faults` counts the problems
    of each kind.
    """

    kind: str = "music result"
    protocol: Protocol
    metric_version: str
    features_version: str
    split: str | None
    songs: int
    listeners: int
    items: str
    synthetic: bool
    run: RunRecord | None
    faults: dict[str, int]
    silent_references: int

    @property
    def is_complete(self) -> bool:
        """Whether every file that the protocol asks for was there and valid."""
        return not any(Fault[name].is_error for name in self.faults)

    @property
    def status(self) -> str:
        """One of "complete", "incomplete" and "unreadable"."""
        if Fault.REFUSED.name in self.faults:
            return "unreadable"
        return "complete" if self.is_complete else "incomplete"


@dataclass(frozen=True)
class Result:
    """One system's results. Its tables are read when they are first used."""

    folder: Path
    record: ScoreRecord

    @property
    def name(self) -> str:
        """The system's name, which is its folder's."""
        return normal_name(self.folder.name)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """`scores.csv`, with a row for every pair and NaN for an empty cell."""
        return self._table(SCORES_FILE, score_columns(self.record.protocol))

    @cached_property
    def features(self) -> pd.DataFrame:
        """`features.csv`, in the same form."""
        return self._table(FEATURES_FILE, FEATURES_HEADER)

    @cached_property
    def listeners(self) -> dict[str, Listener]:
        """The listeners that it was scored for."""
        return read_listeners(self.folder / LISTENERS_FILE)

    @property
    def problems(self) -> list[Problem]:
        """All that was wrong with the submission, and the notes on it."""
        path = self.folder / PROBLEMS_FILE
        rows = parse_rows(read_text(path), source=path)
        return [Problem(Fault[row["fault"]], row["detail"]) for row in rows]

    def _table(self, name: str, columns: Sequence[str]) -> pd.DataFrame:
        text = read_text(self.folder / name)
        measures = [column for column in columns if column not in PAIR_COLUMNS]
        try:
            table = pd.read_csv(
                io.StringIO(text),
                usecols=list(columns),
                index_col=False,
                dtype=dict.fromkeys(measures, float),
                converters=dict.fromkeys(PAIR_COLUMNS, cache(unescaped)),
                keep_default_na=False,
                na_values=[""],
            )
        except ValueError as error:
            raise self._damaged(name) from error
        # pandas pads a short row and cuts a long one, so count the commas between the cells.
        commas = text.count(",") - sum("".join(table[name]).count(",") for name in PAIR_COLUMNS)
        rows = self.record.songs * self.record.listeners
        is_whole = text.endswith("\n") and len(table) == rows == commas / (len(columns) - 1) - 1
        if not is_whole or table.duplicated(PAIR_COLUMNS).any():
            raise self._damaged(name)
        return table

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.folder / name} is not as it was written. Run `score` again.")


def read_result(folder: PathLike) -> Result:
    """Read one system's folder of results."""
    return Result(Path(folder).absolute(), read_record(folder, ScoreRecord))


def summarise(results: Sequence[Result]) -> pd.DataFrame:
    """Return a row for each system, with its mean scores."""
    rows = [
        {
            "system": result.name,
            "remix_haaqi": result.scores[REMIX_SCORE].mean(),
            "stem_haaqi": result.scores[STEM_SCORE].mean(),
            "pairs_scored": result.scores[REMIX_SCORE].count(),
            "status": result.record.status,
            "data": "synthetic" if result.record.synthetic else result.record.split,
        }
        for result in results
    ]
    return pd.DataFrame(rows)
