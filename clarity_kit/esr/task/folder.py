"""A task's folder: `public/` for entrants, and `private/` with the answers and the recordings."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import read_audio
from clarity_kit.data.files import PathLike
from clarity_kit.data.models import StrictModel
from clarity_kit.data.names import checked_name
from clarity_kit.data.records import Record, read_record
from clarity_kit.data.tables import read_table
from clarity_kit.esr.bands import Bands
from clarity_kit.esr.clips import SAMPLE_RATE, Clip
from clarity_kit.esr.settings import Settings
from clarity_kit.esr.stimuli import Items, Share, Stimuli, batches

PUBLIC, PRIVATE = "public", "private"
ITEMS_FILE = "items.csv"
AUDIO_FOLDER = "audio"
_FILES_IN_A_SHARE = 2048


class TaskRecord(Record):
    """What entrants may know of a task."""

    kind: str = "sound recognition task"
    task: str
    classes: list[str]
    sample_rate: int
    items: int
    bands: Bands
    synthetic: bool


class StoredClip(StrictModel):
    """A task's copy of a sound or sentence."""

    file: str
    digest: str
    length: int


class AnswersRecord(Record):
    """What only a task's organiser may know. `mixtures` holds columns; the ranked set is first."""

    kind: str = "sound recognition answer key"
    secret: str
    settings: Settings
    sounds: dict[str, StoredClip]
    sentences: dict[str, StoredClip]
    mixtures: dict[str, list[str] | list[float]]
    ablated: int
    masker_db: list[float]


@dataclass(frozen=True)
class PublicTask:
    """The part of a task that entrants have."""

    folder: Path
    record: TaskRecord
    item_names: list[str]


@dataclass(frozen=True)
class Task:
    """A whole task, as its organiser has it."""

    folder: Path
    record: TaskRecord
    answers: AnswersRecord = field(repr=False)

    @cached_property
    def stimuli(self) -> Stimuli:
        """The mixtures of every set. Their `set` column names it."""
        sounds, sentences = self._clips(self.answers.sounds), self._clips(self.answers.sentences)
        return Stimuli(sounds, sentences, pd.DataFrame(self.answers.mixtures), self.record.bands)

    @property
    def sets(self) -> list[str]:
        """The names of the sets of mixtures. The ranked one is first."""
        return list(self.stimuli.mixtures["set"].unique())

    @cached_property
    def items(self) -> Items:
        """Everything that a model must classify."""
        return self.stimuli.items(self.answers.ablated)

    @cached_property
    def item_names(self) -> list[str]:
        """Each item's name, which tells nothing without the task's secret."""
        keys = (f"{self.answers.secret} {number}".encode() for number in range(len(self.items)))
        return [f"m{hashlib.sha256(key).hexdigest()[:15]}" for key in keys]

    def shares(self, *, for_entrants: bool = True) -> list[Share]:
        """Return the items' waveforms; `for_entrants`, in an order that hides their classes."""
        return self.stimuli.shares(self.items, for_entrants=for_entrants)

    def recordings(self, set_name: str) -> list[str]:
        """Return the names of the sounds in a set's mixtures."""
        mixtures = self.stimuli.mixtures
        return list(mixtures["sound"][mixtures["set"] == set_name].unique())

    def _clips(self, stored: dict[str, StoredClip]) -> dict[str, Clip]:
        private = self.folder.resolve() / PRIVATE
        return {
            name: Clip(name, private / clip.file, clip.digest, clip.length)
            for name, clip in stored.items()
        }


def read_task(folder: PathLike) -> Task:
    """Read a task with its answers."""
    folder = Path(folder)
    record = read_record(folder, TaskRecord)
    if not (folder / PRIVATE).is_dir():
        raise InputError(
            f"{folder} has no answers. Give the whole task, which has a folder `{PRIVATE}`. "
            "Without it, `esr check` tells whether an entry is complete."
        )
    return Task(folder, record, read_record(folder / PRIVATE, AnswersRecord))


def read_public_task(folder: PathLike) -> PublicTask:
    """Read what entrants may know, from a task's folder or from its public part."""
    folder = Path(folder, PUBLIC) if Path(folder, PUBLIC).is_dir() else Path(folder)
    record, table = read_record(folder, TaskRecord), read_table(folder / ITEMS_FILE)
    names = [checked_name(str(name), kind="item", source=table.path) for name in table.text("item")]
    if not len(names) == len(set(names)) == record.items:
        raise InputError(
            f"{table.path} does not list the task's {record.items:,} items once each. "
            "Copy it again."
        )
    return PublicTask(folder, record, names)


def task_waveforms(folder: PathLike, *, for_entrants: bool) -> tuple[list[str], list[Share]]:
    """Return the items' names and waveforms: made on demand, or else read from the public part."""
    folder = Path(folder)
    if (folder / PRIVATE).is_dir():
        task = read_task(folder)
        return task.item_names, task.shares(for_entrants=for_entrants)
    public = read_public_task(folder)
    folder, names = public.folder, public.item_names
    paths = np.array([audio_file(folder.resolve(), name) for name in names])
    if absent := [path for path in paths if not path.is_file()]:
        raise InputError(
            f"{folder} lacks {len(absent)} of its {len(paths)} waveforms, such as {absent[0].name}"
            ". Copy it again, or ask the organiser to make the task with --render."
        )
    parts = np.array_split(np.arange(len(paths)), -(-len(paths) // _FILES_IN_A_SHARE))
    return names, [Share(part, partial(_read_batches, paths[part])) for part in parts]


def audio_file(public_folder: Path, item: str) -> Path:
    """Return where an item's waveform lies, once it is rendered."""
    return public_folder / AUDIO_FOLDER / f"{item}.flac"


def _read_batches(paths: np.ndarray) -> Iterator[list[FloatArray]]:
    for batch in batches(paths):
        yield [read_audio(path).at_rate(SAMPLE_RATE)[0].astype(np.float32) for path in batch]
