"""What a study is made of: participants, their trials and their responses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Stimulus:
    """An audio file of the study, and the condition that the participant must not learn."""

    audio: str
    condition: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """Everything that one participant will hear. `setup` names their setting-up sounds."""

    name: str
    setup: str
    practice: Sequence[Stimulus]
    trials: Sequence[Stimulus]
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Participant:
    """A person in the study. `token` is the secret in their link."""

    name: str
    token: str = field(repr=False)
    setup: str
    details: dict[str, Any]
    consented_at: str | None


@dataclass(frozen=True)
class Trial:
    """A stimulus in its place, numbered from 1 within the practice or the test."""

    id: int
    is_practice: bool
    number: int
    stimulus: Stimulus


@dataclass(frozen=True)
class Response:
    """An answer, with how it was given."""

    trial: Trial
    answer: Any
    conduct: dict[str, Any]
    saved_at: str


@dataclass(frozen=True)
class Position:
    """How far a participant has come. `done` and `total` count the trials of the phase."""

    phase: Literal["consent", "practice", "trials", "finished"]
    step: int
    done: int
    total: int
