"""A study's folder, which holds all that the server needs and all that it collects."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from clarity_kit.data.files import PathLike
from clarity_kit.data.records import Record, read_record
from clarity_kit.listening.database import Database
from clarity_kit.listening.definition import Test

STUDY_KIND = "listening study"
DATABASE_FILE = "study.sqlite"
LINKS_FILE = "links.csv"
AUDIO_FOLDER = "audio"
PICTURES_FOLDER = "pictures"
LINK_PATH = "/p/{token}"

SetupSound: TypeAlias = Literal["headphones", "volume"]


class StudyRecord(Record):
    """The test as it stood when the study was made, and what it was made from."""

    kind: str = STUDY_KIND
    test: Test
    sources: dict[str, Any]
    labels: tuple[str, ...] = ()
    has_pictures: bool = False
    synthetic: bool = False


@dataclass(frozen=True)
class Study:
    """An open study."""

    folder: Path
    record: StudyRecord
    database: Database


@contextmanager
def open_study(folder: PathLike) -> Iterator[Study]:
    """Open a study. Any number of commands can have it open while it is being served."""
    record = read_record(folder, StudyRecord)
    with closing(Database(Path(folder, DATABASE_FILE))) as database:
        yield Study(Path(folder), record, database)


def audio_path(folder: Path, audio: str) -> Path:
    """Return a stimulus's file. It is WAV, whose size, unlike FLAC's, says nothing of the sound."""
    return folder / AUDIO_FOLDER / f"{audio}.wav"


def setup_path(folder: Path, setup: str, sound: SetupSound) -> Path:
    """Return the file of a participant's headphone check, or of their volume setting."""
    return audio_path(folder, f"{setup}/{sound}")


def picture_path(folder: Path, label_index: int) -> Path:
    """Return the file of a label's picture."""
    return folder / PICTURES_FOLDER / f"{label_index}.png"
