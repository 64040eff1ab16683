"""From submissions to results folders."""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from clarity_kit.challenge.scoring import destinations
from clarity_kit.challenge.scoring.results import LISTENERS_FILE, RESULT_FILES, Result, ScoreRecord
from clarity_kit.challenge.scoring.tables import ResultTables
from clarity_kit.challenge.scoring.worker import Entry, ScoringTask, score_task
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Listener
from clarity_kit.data.dataset import Dataset, check_dataset
from clarity_kit.data.files import PathLike, as_paths, fingerprint
from clarity_kit.data.listeners import write_listeners
from clarity_kit.data.protocol import DEFAULT_PROTOCOL, Protocol, ProtocolLike, load_protocol
from clarity_kit.data.records import RECORD_FILE, write_record
from clarity_kit.data.songs import Song
from clarity_kit.data.submission.problems import Fault, Problem
from clarity_kit.data.submission.reading import Submission, open_submission
from clarity_kit.metrics.features import FEATURES_VERSION
from clarity_kit.metrics.haaqi import METRIC_VERSION, warm_up
from clarity_kit.runner import Checkpoints, Execution, claim_folder, run_tasks

logger = logging.getLogger(__name__)

_TASKS_FOR_EACH_WORKER = 8
_MOST_LISTENERS_IN_A_TASK = 16
_WORKER_GB, _GB_PER_SIGNAL_MINUTE = 0.7, 0.25


def score_submissions(
    submissions: PathLike | Iterable[PathLike],
    dataset: Dataset,
    out: PathLike,
    *,
    protocol: ProtocolLike = DEFAULT_PROTOCOL,
    replace: bool = False,
    execution: Execution | None = None,
) -> list[Result]:
    """Score folders or archives, and write `<out>/<name>/` for each.

    A bad file leaves its cells empty and its result incomplete; everything else is still scored.
    Calling again resumes, and redoes only what has changed.

    Parameters
    ----------
    replace
        Write over results of other pairs, another protocol, or another submission of this name.

    Returns
    -------
    list of Result
        In the order given. See `result.record.is_complete` and `result.problems`.
    """
    protocol, execution = load_protocol(protocol), execution or Execution()
    paths = as_paths(submissions)
    sources = dict(zip(destinations.result_folders(paths, Path(out)), paths, strict=True))
    _check_references(dataset, protocol)
    for folder, path in sources.items() if not replace else ():
        destinations.check_nothing_is_lost(folder, path, dataset, protocol)
    opened = {
        folder: _open(path, dataset, protocol, is_alone=len(paths) == 1)
        for folder, path in sources.items()
    }
    with ExitStack() as claims:
        claim = partial(claim_folder, kind=ScoreRecord.default("kind"), writes=RESULT_FILES)
        scratch, *_ = [claims.enter_context(claim(folder)) for folder in sources]
        for folder, path in sources.items():
            destinations.note_source(folder, path)
        readable = {folder: each for folder, each in opened.items() if isinstance(each, Submission)}
        _warn_of_absent_stems(list(readable.values()), dataset, protocol)
        items = _score(readable, dataset, protocol, execution, scratch)
        return [
            _write_result(ResultTables(folder, submission, dataset, protocol), items)
            for folder, submission in opened.items()
        ]


def _check_references(dataset: Dataset, protocol: Protocol) -> None:
    check_dataset(dataset)
    for song in dataset.songs.values():
        song.check_audio(protocol, with_stems=song.has_stems(protocol))


def _open(
    path: Path, dataset: Dataset, protocol: Protocol, *, is_alone: bool
) -> Submission | Problem:
    try:
        return open_submission(path, dataset, protocol)
    except (InputError, PermissionError) as error:
        slip = destinations.collection_error(path) if isinstance(error, InputError) else None
        if slip and is_alone:
            raise slip from error
        return Problem(Fault.REFUSED, str(slip or error))


def _warn_of_absent_stems(
    submissions: list[Submission], dataset: Dataset, protocol: Protocol
) -> None:
    songs = [song.name for song in dataset.songs.values() if not song.has_stems(protocol)]
    if songs and any(submission.has_stems for submission in submissions):
        logger.warning("These songs have no true stems, so no stem scores: %s.", ", ".join(songs))


def _score(
    submissions: dict[Path, Submission],
    dataset: Dataset,
    protocol: Protocol,
    execution: Execution,
    scratch: Path,
) -> str:
    """Bring every stored outcome up to date, and return a digest of the items."""
    worker_gb = _WORKER_GB + _GB_PER_SIGNAL_MINUTE * dataset.longest_output_minutes(protocol)
    execution = execution.fitted(tasks=dataset.pair_count, worker_gb=worker_gb)
    warm_up()
    digests = run_tasks(
        score_task,
        _tasks(submissions, dataset, protocol, _listeners_in_a_task(dataset, execution)),
        description="Scoring",
        steps=dataset.pair_count,
        execution=execution,
        scratch=scratch,
        group=lambda task: task.song.name,
    )
    audiograms = {
        name: [vars(ear) for ear in listener.audiograms]
        for name, listener in dataset.listeners.items()
    }
    songs = {song: digest for each in digests for song, digest in each.items()}
    return fingerprint(songs, audiograms)


def _listeners_in_a_task(dataset: Dataset, execution: Execution) -> int:
    """Each task reads its song again, but small tasks keep every worker busy to the end."""
    if execution.slurm or execution.local_workers == 1:
        return _MOST_LISTENERS_IN_A_TASK
    tasks = _TASKS_FOR_EACH_WORKER * execution.local_workers
    return min(math.ceil(dataset.pair_count / tasks), _MOST_LISTENERS_IN_A_TASK)


def _tasks(
    submissions: dict[Path, Submission], dataset: Dataset, protocol: Protocol, size: int
) -> Iterator[ScoringTask]:
    def entries(song: Song, listener: Listener) -> list[Entry]:
        return [
            Entry(each.pair(song.name, listener.name), each.signals, Checkpoints(folder))
            for folder, each in submissions.items()
        ]

    listeners = list(dataset.listeners.values())
    for song in dataset.songs.values():
        for start in range(0, len(listeners), size):
            some = [(each, entries(song, each)) for each in listeners[start : start + size]]
            yield ScoringTask(song, protocol, some, is_songs_first=start == 0)


def _write_result(tables: ResultTables, items: str) -> Result:
    """Write the record last, so that it never vouches for another run's tables."""
    folder, dataset, submission = tables.folder, tables.dataset, tables.submission
    (folder / RECORD_FILE).unlink(missing_ok=True)
    tables.write_scores()
    tables.write_features()
    write_listeners(folder / LISTENERS_FILE, list(dataset.listeners.values()))
    record = ScoreRecord(
        protocol=tables.protocol,
        metric_version=METRIC_VERSION,
        features_version=FEATURES_VERSION,
        split=dataset.split,
        songs=len(dataset.songs),
        listeners=len(dataset.listeners),
        items=items,
        synthetic=dataset.synthetic,
        run=submission.record if isinstance(submission, Submission) else None,
        faults=tables.write_problems(),
        silent_references=tables.count_silent_references(),
    )
    write_record(folder, record)
    return Result(folder, record)
