"""What scoring found for each signal of a pair, and how that is kept between runs."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from clarity_kit.data.submission.problems import Fault, Problem
from clarity_kit.runner import Checkpoints

_FORMAT = "1"


@dataclass(frozen=True)
class Outcome:
    """A signal's HAAQI by ear, with a remix's features; or the problem that stopped it.

    An ear's score is None if its reference is silent, and absent if it has no reference.
    `key` changes with anything that could change the rest.
    """

    key: str | None = None
    scores: dict[str, float | None] = field(default_factory=dict)
    features: dict[str, float | None] = field(default_factory=dict)
    fault: str | None = None
    detail: str = ""

    @classmethod
    def invalid(cls, problem: Problem) -> "Outcome":
        """Return the outcome of a signal that must not be scored."""
        return cls(fault=problem.fault.name, detail=problem.detail)

    @property
    def problem(self) -> Problem | None:
        """What was wrong, if anything."""
        return Problem(Fault[self.fault], self.detail) if self.fault else None


_BY_SIGNAL = TypeAdapter(dict[str, Outcome])


def load_outcomes(checkpoints: Checkpoints, song: str, listener: str) -> dict[str, Outcome]:
    """Return a pair's stored outcomes by signal name."""
    return _BY_SIGNAL.validate_python(checkpoints.load((song, listener), key=_FORMAT) or {})


def save_outcomes(
    checkpoints: Checkpoints, song: str, listener: str, outcomes: dict[str, Outcome]
) -> None:
    """Store a pair's outcomes."""
    checkpoints.save((song, listener), _BY_SIGNAL.dump_python(outcomes), key=_FORMAT)
