"""What a listening test is: its wording and numbers, from a file in `evaluation/listening/`."""

import secrets
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field, PositiveInt, field_validator

from clarity_kit.core.errors import InputError
from clarity_kit.data.bundled import evaluation_file
from clarity_kit.data.files import PathLike, read_yaml
from clarity_kit.data.models import StrictModel, validated

MUSIC_RATINGS = "music_ratings"
SOUND_RECOGNITION = "sound_recognition"
RATING_RANGE = (0, 100)

DESIGN_COLUMNS = ("participant_id", "Song", "Team", "Severity")
AUDIO_COLUMNS = ("audio_listener", "audiogram_distance_db")
CONDUCT_COLUMNS = ("trial", "visit", "plays", "seconds", "headphones", "saved_at", "synthetic")

Text: TypeAlias = Annotated[str, Field(min_length=1)]


class _Test(StrictModel):
    name: Text
    version: PositiveInt
    # From a known seed, a participant could work out each trial's system or sound.
    seed: int = Field(default_factory=lambda: secrets.randbits(128))
    title: Text
    instructions: tuple[Text, ...] = Field(min_length=1)
    consent: tuple[Text, ...] = Field(min_length=1)
    contact: Text
    playback_gain_db: float = Field(ge=-40, le=0)


class Scale(StrictModel):
    """A continuous scale, with the words at its ends and perhaps its middle."""

    column: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    label: Text
    definition: Text
    low: Text
    middle: str = ""
    high: Text


class RatingsTest(_Test):
    """Rating each excerpt of music on several scales."""

    kind: Literal["ratings"]
    longest_excerpt_seconds: float = Field(ge=1, le=60)
    practice_trials: int = Field(ge=0, le=20)
    scales: tuple[Scale, ...] = Field(min_length=1, max_length=20)

    @field_validator("scales")
    @classmethod
    def _have_their_own_columns(cls, scales: tuple[Scale, ...]) -> tuple[Scale, ...]:
        taken = {*DESIGN_COLUMNS, *AUDIO_COLUMNS, *CONDUCT_COLUMNS}
        for scale in scales:
            if scale.column in taken:
                raise ValueError(f"the export already has a column {scale.column!r}, so rename it")
            taken.add(scale.column)
        return scales


class RecognitionTest(_Test):
    """Naming a sound that is mixed with speech."""

    kind: Literal["recognition"]
    tmrs_db: tuple[Annotated[float, Field(ge=-100, le=100)], ...] = Field(min_length=1)
    trials_per_tmr: int = Field(ge=1, le=1000)
    max_plays: PositiveInt | None
    familiarisation_seconds: float = Field(ge=0.5, le=30)

    @field_validator("tmrs_db")
    @classmethod
    def _are_distinct(cls, tmrs_db: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(tmrs_db)) < len(tmrs_db):
            raise ValueError("a TMR is listed twice")
        return tmrs_db


Test: TypeAlias = Annotated[RatingsTest | RecognitionTest, Field(discriminator="kind")]
T = TypeVar("T", RatingsTest, RecognitionTest)


def definition_file(name_or_path: PathLike) -> Path:
    """Return a bundled test's file by its name, or the user's own by its path."""
    return evaluation_file("listening", name_or_path, kind="listening test")


def load_test(name_or_path: PathLike, schema: type[T], *, seed: int | None = None) -> T:
    """Read a test of one kind. `seed` replaces the file's; with neither, a secret one is drawn."""
    path = definition_file(name_or_path)
    any_test: Any = Test
    test = validated(any_test, read_yaml(path), source=path)
    if not isinstance(test, schema):
        command = "create" if isinstance(test, RatingsTest) else "create-sounds"
        raise InputError(f"{path} defines a {test.kind} test. Use it with `listen {command}`.")
    return test if seed is None else test.model_copy(update={"seed": seed})
