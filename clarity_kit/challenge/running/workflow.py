"""Run a recipe over songs and listeners, to make a submission."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clarity_kit.challenge.running.output import PairFolder
from clarity_kit.challenge.running.pairs import PairMaker, SongTask
from clarity_kit.challenge.running.workers import fitted_execution
from clarity_kit.core.errors import InputError
from clarity_kit.core.version import __version__
from clarity_kit.data.csv_files import write_rows
from clarity_kit.data.dataset import Dataset, check_dataset
from clarity_kit.data.files import STATE_FOLDER, PathLike, fingerprint
from clarity_kit.data.names import children
from clarity_kit.data.protocol import DEFAULT_PROTOCOL, Protocol, ProtocolLike, load_protocol
from clarity_kit.data.records import RECORD_FILE, read_record, record_kind, write_record
from clarity_kit.data.settings import Overrides
from clarity_kit.data.submission.layout import PAIRS_COLUMNS, PAIRS_FILE, RunRecord, remix_signal
from clarity_kit.enhance.recipe import Recipe, load_recipe
from clarity_kit.enhance.slot import check_inputs
from clarity_kit.runner import Checkpoints, Execution, claim_folder, progress_bar, run_tasks

_MAX_FILE_NAME_BYTES = 255

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunSummary:
    """Where a submission is, and how many of its pairs this run made or found already made."""

    folder: Path
    made: int
    kept: int


def run_recipe(
    recipe: str | PathLike,
    dataset: Dataset,
    out: PathLike,
    *,
    overrides: Overrides = (),
    protocol: ProtocolLike = DEFAULT_PROTOCOL,
    remix_only: bool = False,
    replace: bool = False,
    execution: Execution | None = None,
) -> RunSummary:
    """Write a submission: `out/<listener>/<song>/`, with the protocol's files for each pair.

    A pair is kept if its files are intact and its audio, audiogram, settings and code are
    unchanged, so calling this again resumes an interrupted run.

    Parameters
    ----------
    recipe
        A recipe's name or folder.
    overrides
        Settings as `key=value`, such as `separator=spectral`, or as a dict.
    protocol
        A name, a file, or what `load_protocol` gave.
    remix_only
        Write no stems.
    replace
        Write over a submission of another recipe or split.
    execution
        By default, as many local workers as the cores and the memory allow.
    """
    run = Run(load_recipe(recipe, overrides), dataset, protocol, remix_only)
    return run.write(out, execution, replace=replace)


class Run:
    """A recipe and a data set that have been checked, so that long work can start."""

    def __init__(
        self, recipe: Recipe, dataset: Dataset, protocol: ProtocolLike, remix_only: bool
    ) -> None:
        check_dataset(dataset)
        self._recipe, self._dataset = recipe, dataset
        self._protocol = load_protocol(protocol)
        self._with_stems = recipe.gives_stems and not remix_only
        _check_names(dataset, self._protocol)
        check_inputs(recipe, dataset.songs.values(), self._protocol)
        self._uses_true_stems = recipe.separator is not None and any(
            recipe.separator.gives_true_stems(song, self._protocol)
            for song in dataset.songs.values()
        )

    def write(self, out: PathLike, execution: Execution | None, *, replace: bool) -> RunSummary:
        """Make the pairs that are not already in `out`."""
        folder, kind = Path(out), RunRecord.default("kind")
        if folder.suffix.lower() == ".zip":
            raise InputError(f"`run` writes a folder, not {folder}. Then `pack` makes the archive.")
        with claim_folder(folder, kind=kind, writes=self._file_names()) as scratch:
            if not replace and record_kind(folder) and any(_pairs_in(folder)):
                _check_same_system(folder, self._record())
            maker = PairMaker(
                self._recipe,
                self._protocol,
                self._with_stems,
                folder.resolve(),
                scratch,
                self._key(),
            )
            tasks = self._tasks(maker)
            (folder / PAIRS_FILE).unlink(missing_ok=True)
            write_record(folder, self._record())
            made = _make(
                maker, [task for task in tasks if task.listeners], execution or Execution()
            )
            song_keys = {task.song.name: task.key for task in tasks}
            write_rows(folder / PAIRS_FILE, PAIRS_COLUMNS, self._rows(maker, song_keys))
        return RunSummary(folder, made, self._dataset.pair_count - made)

    def _file_names(self) -> list[str]:
        """Return what must not be overwritten in a folder that another tool made."""
        pairs = (
            PairFolder(Path(), self._protocol, song.name, listener.name)
            for song, listener in self._dataset.pairs()
        )
        remix = remix_signal(self._protocol)
        remixes = (pair.path / remix.audio_file(pair.listener, pair.song) for pair in pairs)
        return [PAIRS_FILE, *map(str, remixes)]

    def _key(self) -> str:
        """Return a digest of everything that all pairs depend on."""
        separator = self._recipe.separator
        return fingerprint(
            __version__,
            self._protocol.model_dump(
                include={"sample_rate", "stems", "stem_output", "remix_output"}
            ),
            self._dataset.split,
            self._with_stems,
            self._uses_true_stems,
            separator.identity() if separator else None,
            self._recipe.steps_identity(),
        )

    def _tasks(self, maker: PairMaker) -> list[SongTask]:
        tasks = []
        with progress_bar("Looking for finished pairs", steps=len(self._dataset.songs)) as tick:
            for song in self._dataset.songs.values():
                key = maker.song_key(song)
                pending = [
                    listener
                    for listener in self._dataset.listeners.values()
                    if not maker.is_current(song.name, listener.name, key, listener)
                ]
                tasks.append(SongTask(song, key, pending))
                tick()
        return tasks

    def _record(self) -> RunRecord:
        return RunRecord(
            protocol=self._protocol.name,
            protocol_version=self._protocol.version,
            split=self._dataset.split,
            recipe=self._recipe.name,
            separator=self._recipe.separator_name,
            uses_true_stems=self._uses_true_stems,
            has_stems=self._with_stems,
            settings=self._recipe.settings,
        )

    def _rows(
        self, maker: PairMaker, song_keys: dict[str, str]
    ) -> Iterator[tuple[str, str, float]]:
        """List the folder's pairs that are current, whichever run made them."""
        left_over = 0
        for song, listener in _pairs_in(maker.out):
            key, person = song_keys.get(song), self._dataset.listeners.get(listener)
            made, is_of_this_run = maker.made(song, listener), bool(key and person)
            if made and (is_of_this_run or maker.is_current(song, listener, key, person)):
                yield song, listener, made.over_full_scale
            else:
                left_over += 1
        if left_over:
            _logger.warning(
                "Pairs in %s from a run with other settings or inputs: %d. They are not part of "
                "this submission.",
                maker.out.name,
                left_over,
            )


def _check_same_system(folder: Path, new: RunRecord) -> None:
    """Changed settings are meant to be redone. Another recipe or split is more often a slip."""
    old = read_record(folder, RunRecord)
    if (old.recipe, old.split) != (new.recipe, new.split):
        split = f" on the {old.split} split" if old.split else ""
        raise InputError(
            f"{folder} holds a submission made with {old.recipe}{split}. "
            "Choose another --out, or give --replace to write over it."
        )


def _make(maker: PairMaker, tasks: list[SongTask], execution: Execution) -> int:
    """Run the tasks, and return how many pairs they made."""
    pairs = sum(len(task.listeners) for task in tasks)
    if tasks:
        run_tasks(
            maker.make,
            tasks,
            description=f"Running {maker.recipe.name}",
            steps=pairs,
            execution=fitted_execution(execution, maker.recipe, [task.song for task in tasks]),
            scratch=maker.scratch,
            group=lambda task: task.song.name,
        )
    return pairs


def _pairs_in(submission: Path) -> Iterator[tuple[str, str]]:
    """Yield the song and listener of each folder that `run` has written to."""
    for listener, folder in children(submission).items():
        for song in children(folder):
            if Checkpoints(submission).load((song, listener)):
                yield song, listener


def _check_names(dataset: Dataset, protocol: Protocol) -> None:
    for name in dataset.listeners:
        if name.casefold() in (RECORD_FILE, PAIRS_FILE, STATE_FOLDER):
            raise InputError(
                f"A submission keeps the name {name!r} for itself. Rename the listener."
            )
    song, listener = (max(names, key=_bytes_in) for names in (dataset.songs, dataset.listeners))
    longest = max(PairFolder(Path(), protocol, song, listener).file_names(), key=_bytes_in)
    if _bytes_in(longest) > _MAX_FILE_NAME_BYTES:
        raise InputError(
            f"The listener {listener!r} and the song {song!r} together make a file name of over "
            f"{_MAX_FILE_NAME_BYTES} bytes. Shorten one of them."
        )


def _bytes_in(name: str) -> int:
    return len(name.encode())
