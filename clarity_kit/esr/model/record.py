"""What a model's folder says of it. Reading this needs no torch."""

from clarity_kit.data.records import Record
from clarity_kit.esr.provenance import Teacher
from clarity_kit.esr.settings import Settings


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
