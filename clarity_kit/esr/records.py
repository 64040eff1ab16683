"""The records of the track's folders. None needs torch to read."""

from clarity_kit.data.models import StrictModel
from clarity_kit.data.records import Record
from clarity_kit.esr.bands import Bands
from clarity_kit.esr.corpus import Teacher
from clarity_kit.esr.settings import Settings


def origin_columns(*, synthetic: bool, teacher: Teacher | None = None) -> dict[str, str]:
    """Return the constant columns by which a CSV file says that it does not rest on real data."""
    flags = {"synthetic": synthetic, "simulated_listeners": teacher == "simulated listeners"}
    return {name: "yes" for name, is_set in flags.items() if is_set}


class ModelRecord(Record):
    """A trained model. `heard` holds the digests of the sounds and sentences that it learnt."""

    kind: str = "sound recognition model"
    classes: list[str]
    trained_on: Teacher
    mixtures: int
    synthetic: bool
    settings: Settings
    validation_losses: list[float]
    weights_digest: str
    heard: list[str]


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


class EntryRecord(Record):
    """What made an entry's predictions."""

    kind: str = "sound recognition entry"
    task: str
    synthetic: bool
    description: str
    settings: dict[str, object]
    trained_on: Teacher | None
    heard: list[str]


class StudyRecord(Record):
    """A whole study."""

    kind: str = "sound recognition study"
    settings: Settings
    listeners: Teacher
    synthetic: bool
