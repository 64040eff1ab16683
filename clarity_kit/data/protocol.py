"""A music challenge's numbers, from its file in `evaluation/protocols/`."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from clarity_kit.data.audio import SAMPLE_RATE_RANGE
from clarity_kit.data.bundled import evaluation_file, evaluation_files
from clarity_kit.data.files import PathLike, read_yaml
from clarity_kit.data.models import StrictModel, validated

DEFAULT_PROTOCOL = "cad1"
_SampleRate = Annotated[int, Field(ge=SAMPLE_RATE_RANGE[0], le=SAMPLE_RATE_RANGE[1])]
_StemName = Annotated[str, Field(pattern="^[a-z0-9_-]+$")]


class Output(StrictModel):
    """How one kind of signal is cut, resampled and brought within full scale."""

    sample_rate: _SampleRate
    level: Literal["scale", "soft_clip", "hard_clip"]
    segment: str


class Scoring(StrictModel):
    """How HAAQI is called."""

    sample_rate: _SampleRate
    reference_level_db_spl: float = Field(gt=0, le=140)
    reference_amplified: bool


class Protocol(StrictModel):
    """What entrants hand in, and how it is scored."""

    name: str
    version: PositiveInt
    description: str
    sample_rate: _SampleRate
    stems: tuple[_StemName, ...]
    stem_output: Output
    remix_output: Output
    length_tolerance_ms: NonNegativeFloat
    scoring: Scoring
    comparisons: tuple[str, ...] = ()

    @field_validator("stems")
    @classmethod
    def _are_distinct(cls, stems: tuple[str, ...]) -> tuple[str, ...]:
        if len({*stems, "mixture", "remix"}) < len(stems) + 2:
            raise ValueError("name each stem once, and none of them mixture or remix")
        return stems

    @property
    def label(self) -> str:
        """The name and version, as shown to people."""
        return f"{self.name} v{self.version}"


ProtocolLike: TypeAlias = Protocol | PathLike


def load_protocol(name_or_path: ProtocolLike = DEFAULT_PROTOCOL) -> Protocol:
    """Read a bundled protocol by name, or the user's own by path. One already read is returned."""
    if isinstance(name_or_path, Protocol):
        return name_or_path
    path = protocol_file(name_or_path)
    return validated(Protocol, read_yaml(path), source=path)


def protocol_file(name_or_path: PathLike) -> Path:
    """Return a protocol's YAML file."""
    return evaluation_file("protocols", name_or_path, kind="protocol")


def bundled_protocols() -> list[Protocol]:
    """Return the protocols that ship with the package."""
    return [load_protocol(name) for name in evaluation_files("protocols")]
