"""Run a recipe over songs and listeners, to make a submission."""

import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from clarity_kit.challenge.run_output import PairFolder
from clarity_kit.challenge.run_workers import fitted_execution
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Listener
from clarity_kit.core.version import __version__
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.files import STATE_FOLDER, PathLike, fingerprint
from clarity_kit.data.names import children
from clarity_kit.data.protocol import Protocol, load_protocol
from clarity_kit.data.records import RECORD_FILE, write_record
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.data.submission.layout import PAIRS_COLUMNS, PAIRS_FILE, RunRecord
from clarity_kit.data.tables import write_rows
from clarity_kit.enhance.recipe import Recipe, load_recipe
from clarity_kit.enhance.slot import SongSlot, check_inputs
from clarity_kit.runner import Checkpoints, Execution, Tick, claim_folder, progress_bar, run_tasks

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
    overrides: Sequence[str] = (),
    protocol: Protocol | None = None,
    remix_only: bool = False,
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
        Settings as `key=value`, such as `separator=spectral`.
    protocol
        By default, CAD1's.
    remix_only
        Write no stems.
    execution
        By default, as many local workers as the cores and the memory allow.
    """
    return Run(load_recipe(recipe, overrides), dataset, protocol, remix_only).write(out, execution)


class Run:
    """A recipe and a data set that have been checked, so that long work can start."""

    def __init__(
        self, recipe: Recipe, dataset: Dataset, protocol: Protocol | None, remix_only: bool
    ) -> None:
        self._recipe, self._dataset = recipe, dataset
        self._protocol = protocol or load_protocol()
        self._with_stems = recipe.gives_stems and not remix_only
        _check_names(dataset, self._protocol)
        check_inputs(recipe, dataset.songs.values(), self._protocol)
        self._uses_true_stems = recipe.separator is not None and any(
            recipe.separator.gives_true_stems(song, self._protocol)
            for song in dataset.songs.values()
        )

    def write(self, out: PathLike, execution: Execution | None) -> RunSummary:
        """Make the pairs that are not already in `out`."""
        with claim_folder(Path(out), kind="submission") as scratch:
            maker = _Maker(
                self._recipe, self._protocol, self._with_stems, Path(out).resolve(), self._key()
            )
            tasks = self._tasks(maker)
            made = sum(len(task.listeners) for task in tasks)
            Path(out, PAIRS_FILE).unlink(missing_ok=True)
            write_record(out, self._record())
            if tasks:
                songs = [task.song for task in tasks]
                execution = fitted_execution(execution or Execution(), self._recipe, songs)
                run_tasks(
                    functools.partial(maker.make, scratch=scratch),
                    tasks,
                    description=f"Running {self._recipe.name}",
                    steps=made,
                    execution=execution,
                    scratch=scratch,
                    group=lambda task: task.song.name,
                )
            write_rows(Path(out, PAIRS_FILE), PAIRS_COLUMNS, self._rows(maker))
        return RunSummary(Path(out), made, self._dataset.pair_count - made)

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

    def _tasks(self, maker: "_Maker") -> list["_SongTask"]:
        tasks = []
        with progress_bar("Looking for finished pairs", steps=len(self._dataset.songs)) as tick:
            for song in self._dataset.songs.values():
                key = maker.song_key(song)
                listeners = self._dataset.listeners.values()
                if pending := [each for each in listeners if not maker.is_done(song, key, each)]:
                    tasks.append(_SongTask(song, key, pending))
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

    def _rows(self, maker: "_Maker") -> Iterator[tuple[str, str, float]]:
        """List the folder's pairs that have these settings, whichever run made them."""
        left_over = 0
        for listener, folder in children(maker.out).items():
            for song in children(folder) if listener != STATE_FOLDER else ():
                is_fresh = song in self._dataset.songs and listener in self._dataset.listeners
                result = maker.checkpoints.load((song, listener))
                if is_fresh or maker.is_intact(song, listener, result):
                    yield song, listener, result["over_full_scale"]
                else:
                    left_over += result is not None
        if left_over:
            _logger.warning(
                "%s also holds %d pairs from a run with other settings. They are not part of "
                "this submission.",
                maker.out.name,
                left_over,
            )


@dataclass(frozen=True)
class _SongTask:
    song: Song
    key: str
    listeners: list[Listener]


@dataclass(frozen=True)
class _Maker:
    """What a worker needs to make pairs, and to tell those that are made."""

    recipe: Recipe
    protocol: Protocol
    with_stems: bool
    out: Path
    settings_key: str

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.out)

    def song_key(self, song: Song) -> str:
        outputs = [self.protocol.remix_output, *[self.protocol.stem_output] * self.with_stems]
        cuts = [str(song.cut(each, sample_rate=self.protocol.sample_rate)) for each in outputs]
        separator = self.recipe.separator
        stem_files = separator.song_inputs(song, self.protocol) if separator else None
        return fingerprint(self.settings_key, song.digest(MIXTURE), cuts, stem_files)

    def is_done(self, song: Song, song_key: str, listener: Listener) -> bool:
        key = fingerprint(song_key, asdict(listener))
        result = self.checkpoints.load((song.name, listener.name), key=key)
        return self.is_intact(song.name, listener.name, result)

    def is_intact(self, song: str, listener: str, result: Any) -> bool:
        if result is None or result["settings"] != self.settings_key:
            return False
        return bool(
            PairFolder(self.out, self.protocol, song, listener).checksums() == result["files"]
        )

    def make(self, task: _SongTask, tick: Tick, *, scratch: Path) -> None:
        slot = SongSlot(
            self.recipe, task.song, self.protocol, with_stems=self.with_stems, scratch=scratch
        )
        for listener in task.listeners:
            folder = PairFolder(self.out, self.protocol, task.song.name, listener.name)
            files, share = folder.write(slot, listener, soft_clip=self.recipe.soft_clip)
            result = {"settings": self.settings_key, "files": files, "over_full_scale": share}
            key = fingerprint(task.key, asdict(listener))
            self.checkpoints.save((task.song.name, listener.name), result, key=key)
            tick()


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
