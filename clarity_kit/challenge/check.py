"""Checking a submission against the protocol, from the metadata alone."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clarity_kit.data.dataset import Dataset
from clarity_kit.data.files import PathLike
from clarity_kit.data.protocol import DEFAULT_PROTOCOL, Protocol, ProtocolLike, load_protocol
from clarity_kit.data.submission.layout import Signal
from clarity_kit.data.submission.pair import PairFiles
from clarity_kit.data.submission.problems import Fault, InvalidFileError, Problem, describe_problems
from clarity_kit.data.submission.reading import Submission, open_submission
from clarity_kit.runner import Execution, Tick, run_tasks

_PAIRS_TO_REPAY_A_WORKER = 50
_WORKER_GB, _GB_PER_SIGNAL_MINUTE = 0.2, 0.08


@dataclass(frozen=True)
class CheckReport:
    """Everything that is wrong with a submission, and notes on what is harmless."""

    name: str
    pairs: int
    has_stems: bool
    problems: Sequence[Problem]
    pairs_left_out: int

    def __str__(self) -> str:
        return self.describe()

    def describe(self, *, in_full: bool = False) -> str:
        """Return the problems and the verdict, with long lists cut unless `in_full`."""
        return f"{describe_problems(self.problems, in_full=in_full)}\n\n{self.verdict}".lstrip()

    @property
    def error_count(self) -> int:
        """The number of problems that would keep the submission from being ranked."""
        return sum(problem.fault.is_error for problem in self.problems)

    @property
    def verdict(self) -> str:
        """One sentence on the outcome."""
        if self.error_count:
            plural = "s" if self.error_count > 1 else ""
            return f"{self.name} is not valid: it has {self.error_count} error{plural}."
        content = "with stems" if self.has_stems else "remixes only"
        whole = f" of the split's {self.pairs + self.pairs_left_out}" if self.pairs_left_out else ""
        return f"{self.name} is valid: {self.pairs} pairs{whole}, {content}."


def check_submission(
    path: PathLike,
    dataset: Dataset,
    *,
    protocol: ProtocolLike = DEFAULT_PROTOCOL,
    jobs: int | None = None,
) -> CheckReport:
    """Decode and check every file of a folder, zip or tar, and report all problems at once.

    Raises
    ------
    InputError
        If the submission cannot be opened at all, or is unsafe to read.
    """
    protocol = load_protocol(protocol)
    return check_opened(open_submission(path, dataset, protocol), dataset, protocol, jobs)


def check_opened(
    submission: Submission, dataset: Dataset, protocol: Protocol, jobs: int | None
) -> CheckReport:
    """Check a submission that is already open."""
    minutes = dataset.longest_output_minutes(protocol)
    worth_starting = jobs or 1 + dataset.pair_count // _PAIRS_TO_REPAY_A_WORKER
    worker_gb = _WORKER_GB + _GB_PER_SIGNAL_MINUTE * minutes
    with tempfile.TemporaryDirectory() as scratch:
        found = run_tasks(
            partial(_check_pair, submission.signals),
            (submission.pair(song.name, listener.name) for song, listener in dataset.pairs()),
            description=f"Checking {submission.name}",
            steps=dataset.pair_count,
            execution=Execution(jobs).fitted(tasks=worth_starting, worker_gb=worker_gb),
            scratch=Path(scratch),
        )
    problems = [
        *(problem for problems in found for problem in problems),
        *submission.unused_files(),
        *_unchecked_lengths(dataset, protocol),
    ]
    return CheckReport(
        submission.name, dataset.pair_count, submission.has_stems, problems, dataset.pairs_left_out
    )


def _check_pair(signals: Sequence[Signal], pair: PairFiles, tick: Tick) -> tuple[Problem, ...]:
    problems = []
    for signal in signals:
        try:
            pair.read(signal)
        except InvalidFileError as error:
            problems.append(error.problem)
    tick()
    return tuple(dict.fromkeys(problems))


def _unchecked_lengths(dataset: Dataset, protocol: Protocol) -> Iterator[Problem]:
    for song in dataset.songs.values():
        if song.output_seconds(protocol.remix_output) is None:
            yield Problem(Fault.UNCHECKED_LENGTH, song.name)
