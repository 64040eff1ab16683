"""Writing a system's tables from its stored outcomes, a pair at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean

from clarity_kit.challenge.scoring import results
from clarity_kit.challenge.scoring.outcomes import Outcome, load_outcomes
from clarity_kit.core.listener import EARS
from clarity_kit.data.csv_files import write_rows
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.submission.layout import REMIX, stem_signals
from clarity_kit.data.submission.problems import Problem
from clarity_kit.data.submission.reading import Submission
from clarity_kit.metrics.features import FEATURE_COLUMNS
from clarity_kit.runner import Checkpoints


@dataclass(frozen=True)
class ResultTables:
    """The tables of one submission. One that was refused gets rows of empty cells."""

    folder: Path
    submission: Submission | Problem
    dataset: Dataset
    protocol: Protocol

    def write_scores(self) -> None:
        """Write each pair's HAAQI."""
        stems = [signal.name for signal in stem_signals(self.protocol)]
        rows = (
            [song, listener, *_stem_cells(found, stems), *_remix_cells(found)]
            for song, listener, found in self._outcomes()
        )
        write_rows(self.folder / results.SCORES_FILE, results.score_columns(self.protocol), rows)

    def write_features(self) -> None:
        """Write each remix's features."""
        rows = (
            [song, listener, *self._feature_cells(song, listener, found.get(REMIX, Outcome()))]
            for song, listener, found in self._outcomes()
        )
        write_rows(self.folder / results.FEATURES_FILE, results.FEATURES_HEADER, rows)

    def write_problems(self) -> dict[str, int]:
        """Write every problem, and return how many there are of each kind."""
        counts: Counter[str] = Counter()

        def row(problem: Problem) -> list[str]:
            fault = problem.fault
            counts[fault.name] += 1
            return ["error" if fault.is_error else "note", fault.name, problem.detail, fault.remedy]

        columns = ["level", "fault", "detail", "remedy"]
        write_rows(self.folder / results.PROBLEMS_FILE, columns, map(row, self._problems()))
        return dict(counts)

    def count_silent_references(self) -> int:
        """Count the cells that are empty because their reference is silent."""
        return sum(
            score is None
            for _, _, found in self._outcomes()
            for outcome in found.values()
            for score in outcome.scores.values()
        )

    def _outcomes(self) -> Iterator[tuple[str, str, dict[str, Outcome]]]:
        checkpoints, was_read = Checkpoints(self.folder), isinstance(self.submission, Submission)
        for song, listener in self.dataset.pairs():
            found = load_outcomes(checkpoints, song.name, listener.name) if was_read else {}
            yield song.name, listener.name, found

    def _feature_cells(self, song: str, listener: str, remix: Outcome) -> list[float | None]:
        share = None
        if remix.features and isinstance(self.submission, Submission):
            share = self.submission.pair(song, listener).over_full_scale_share
        return [*(remix.features.get(column) for column in FEATURE_COLUMNS), share]

    def _problems(self) -> Iterable[Problem]:
        if isinstance(self.submission, Problem):
            return [self.submission]
        of_pairs = (
            problem
            for _, _, found in self._outcomes()
            for problem in dict.fromkeys(outcome.problem for outcome in found.values())
            if problem
        )
        return chain(of_pairs, self.submission.unused_files())


def _stem_cells(found: dict[str, Outcome], stems: list[str]) -> list[float | None]:
    """A silent reference is left out of the mean. An invalid file leaves no mean at all."""
    outcomes = [found.get(name, Outcome()) for name in stems]
    cells = [next(iter(outcome.scores.values()), None) for outcome in outcomes]
    return [None if any(outcome.fault for outcome in outcomes) else _mean(cells), *cells]


def _remix_cells(found: dict[str, Outcome]) -> list[float | None]:
    cells = [found.get(REMIX, Outcome()).scores.get(ear) for ear in EARS]
    return [_mean(cells), *cells]


def _mean(cells: list[float | None]) -> float | None:
    scores = [cell for cell in cells if cell is not None]
    return fmean(scores) if scores else None
