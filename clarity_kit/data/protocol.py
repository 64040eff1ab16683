"""A music challenge's numbers, from its file in `evaluation/protocols/`."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from clarity_kit.data.bundled import evaluation_file, evaluation_files
from clarity_kit.data.files import PathLike, read_yaml
from clarity_kit.data.models import StrictModel, validated

DEFAULT_PROTOCOL = "cad1"


class Output(StrictModel):
    """How one kind of signal is cut, resampled and brought within full scale."""

    sample_rate: PositiveInt
    level: Literal["scale", "soft_clip", "hard_clip"]
    segment: str


class Scoring(StrictModel):
    """How HAAQI is called."""

    sample_rate: PositiveInt
    reference_level_db_spl: float
    reference_amplified: bool


class Protocol(StrictModel):
    """What entrants hand in, and how it is scored."""

    name: str
    version: PositiveInt
    description: str
    sample_rate: PositiveInt
    stems: tuple[str, ...]
    stem_output: Output
    remix_output: Output
    length_tolerance_ms: NonNegativeFloat
    scoring: Scoring
    comparisons: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """The name and version, as shown to people."""
        return f"{self.name} v{self.version}"


def load_protocol(name_or_path: PathLike = DEFAULT_PROTOCOL) -> Protocol:
    """Read a bundled protocol by name, or the user's own by path."""
    path = evaluation_file("protocols", name_or_path, kind="protocol")
    return validated(Protocol, read_yaml(path), source=path)


def bundled_protocols() -> list[Protocol]:
    """Return the protocols that ship with the package."""
    return [load_protocol(name) for name in evaluation_files("protocols")]
