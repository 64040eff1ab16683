"""Results that may be compared with each other, and their standings."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clarity_kit.challenge.leaderboard import bootstrap
from clarity_kit.challenge.scoring.results import (
    PAIR_COLUMNS,
    REMIX_SCORE,
    STEM_SCORE,
    Result,
    ScoreRecord,
)
from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Listener
from clarity_kit.core.ranking import clearly_better, shared_ranks
from clarity_kit.core.severity import SEVERITY_GROUPS
from clarity_kit.data.files import fingerprint
from clarity_kit.data.names import publishable

logger = logging.getLogger(__name__)

RANKED = "ranked"
_LONGEST_SEPARATOR = 100


@dataclass(frozen=True)
class Board:
    """Results with one protocol, metric version and set of items.

    `compare_with` names the systems to take paired differences from; by default, the protocol's.
    """

    results: Sequence[Result]
    compare_with: Sequence[str] = ()

    @property
    def record(self) -> ScoreRecord:
        """A record to read the shared facts from."""
        return self.results[0].record

    @property
    def description(self) -> str:
        """What the systems were scored on."""
        record = self.record
        data = "synthetic data" if record.synthetic else f"{record.split or 'all'} split"
        items = f"{_counted(record.songs, 'song')} × {_counted(record.listeners, 'listener')}"
        return (
            f"{record.protocol.label}, {data}, {items}, metric {record.metric_version} "
            f"(set {_board_key(record)[:8]})"
        )

    @property
    def listeners(self) -> dict[str, Listener]:
        """The listeners, by name."""
        return self.results[0].listeners

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every system's scores and features, with a row for each system, song and listener."""
        tables = [pairs_of(result).assign(system=result.name) for result in self.results]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def comparisons(self) -> list[Result]:
        """The complete systems that stand for the baseline and for doing nothing."""
        wanted = self.compare_with or self.record.protocol.comparisons
        found = filter(None, map(self._system_for, wanted))
        return list({result.name: result for result in found}.values())

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row for each system: the ranked ones first, by mean remix HAAQI."""
        rows = pd.DataFrame([self._row(result) for result in self.results])
        rows = rows.join(self._ranks().astype("Int64"), on="system")
        rows.insert(0, "rank", rows.pop("rank"))
        rows = rows.join(self._severity_columns(), on="system")
        rows = rows.sort_values(
            ["rank", "complete", "remix_haaqi", "system"], ascending=[True, False, False, True]
        )
        return rows.drop(columns="complete").reset_index(drop=True)

    def by_severity(self, column: str) -> pd.DataFrame:
        """Return a column's means, with a row for each system and a column for each group."""
        means = self.pairs.groupby(["system", "severity"])[column].mean().unstack()
        return means[[group for group in SEVERITY_GROUPS if group in means]]

    def _severity_columns(self) -> pd.DataFrame:
        means = [
            self.by_severity(column)
            .rename(columns=lambda group: group.lower().replace(" ", "_"))
            .add_prefix(f"{prefix}_")
            for prefix, column in (("remix", REMIX_SCORE), ("stem", STEM_SCORE))
        ]
        return pd.concat(means, axis=1)

    def _system_for(self, name: str) -> Result | None:
        """Match by name, or else by recipe if only one system was made with it."""
        complete = [result for result in self.results if result.record.is_complete]
        named = [result for result in complete if result.name == name]
        made = [each for each in complete if each.record.run and each.record.run.recipe == name]
        honest = [result for result in made if status(result) == RANKED]
        return next((found[0] for found in (named, honest, made) if len(found) == 1), None)

    def _row(self, result: Result) -> dict[str, Any]:
        run = result.record.run
        separator = (run.separator or "none") if run else "not stated"
        row = {
            "system": result.name,
            "status": status(result),
            "complete": result.record.is_complete,
            "separator": publishable(separator, longest=_LONGEST_SEPARATOR),
            **_estimate("remix", result, _grid(result, REMIX_SCORE), (0, 1)),
            **_estimate("stem", result, _grid(result, STEM_SCORE), (0, 1)),
        }
        for other in self.comparisons:
            differences = _grid(result, REMIX_SCORE) - _grid(other, REMIX_SCORE)
            row |= _estimate(f"minus_{other.name}", result, differences, (-1, 1))
        return row | {"pairs_scored": int(result.scores[REMIX_SCORE].count())}

    def _ranks(self) -> pd.DataFrame:
        """Return each ranked system's rank, and how many of the others it clearly beats."""
        tables = {
            result.name: bootstrap.without_unscored_songs(_grid(result, REMIX_SCORE))
            for result in self.results
            if status(result) == RANKED
        }
        if any(np.isnan(table).any() for table in tables.values()):
            raise InputError("A complete system's scores.csv has gaps. Run `score` again.")
        if all(table.size == 1 for table in tables.values()):
            return pd.DataFrame({"rank": 1, "clearly_beats": 0}, pd.Index(list(tables), dtype=str))
        means = np.array([table.mean() for table in tables.values()])
        draws = np.array([bootstrap.mean_draws(table) for table in tables.values()])
        beaten = clearly_better(draws).sum(axis=1)
        return pd.DataFrame(
            {"rank": shared_ranks(means, draws), "clearly_beats": beaten}, list(tables)
        )


def group_into_boards(results: Sequence[Result], compare_with: Sequence[str] = ()) -> list[Board]:
    """Split results so that only like is ranked with like. The fullest board comes first."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(_board_key(result.record), []).append(result)
    if len(groups) > 1:
        logger.warning(
            "The results differ in protocol, metric version or items, so they are ranked apart, "
            "on %d tabs.",
            len(groups),
        )
    return [Board(group, compare_with) for group in sorted(groups.values(), key=len, reverse=True)]


def pairs_of(result: Result) -> pd.DataFrame:
    """Return one system's scores and features, with each listener's severity group."""
    severity = {name: listener.severity for name, listener in result.listeners.items()}
    pairs = result.scores.merge(result.features, on=PAIR_COLUMNS)
    return pairs.assign(severity=pairs["listener"].map(severity))


def _board_key(record: ScoreRecord) -> str:
    return fingerprint(record.protocol.model_dump(), record.metric_version, record.items)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def status(result: Result) -> str:
    """Return `RANKED`, or the reason why a system is not."""
    record = result.record
    if not record.is_complete:
        return record.status
    if record.run and record.run.uses_true_stems:
        return "oracle"
    return RANKED if result.scores[REMIX_SCORE].count() else "unscored"


def estimate_columns(prefix: str) -> tuple[str, str, str]:
    """Return the standings' columns for a mean and for the ends of its interval."""
    return f"{prefix}_haaqi", f"{prefix}_low", f"{prefix}_high"


def _grid(result: Result, column: str) -> FloatArray:
    return result.scores.pivot(index="song", columns="listener", values=column).to_numpy()


def _estimate(
    prefix: str, result: Result, table: FloatArray, bounds: tuple[float, float]
) -> dict[str, float]:
    """An incomplete system's mean is of the pairs that it chose, so it gets no interval."""
    estimate = bootstrap.estimate_mean(table, bounds=bounds)
    if not result.record.is_complete:
        estimate = bootstrap.Estimate(estimate.mean)
    return dict(zip(estimate_columns(prefix), asdict(estimate).values(), strict=True))
