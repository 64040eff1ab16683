"""What can be wrong with a submission, and what to do about each kind of fault."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from clarity_kit.core.errors import InputError
from clarity_kit.data.names import printable

_LONGEST_DETAIL = 4000
_ERRORS_SHOWN, _NOTES_SHOWN = 100, 10


class Fault(Enum):
    """A kind of problem: its title, its remedy, and whether it makes a submission incomplete."""

    REFUSED = ("The submission cannot be read", "None of it can be scored.", True)
    MISSING_PAIR = ("Missing pairs", "Run the recipe for them.", True)
    STALE_PAIR = (
        "Pairs left by an earlier run with other settings",
        "Run the recipe for them again.",
        True,
    )
    MISSING_FILE = (
        "Missing files",
        "Write every stem for every pair, or else only remixes, with CAD1's file names.",
        True,
    )
    DAMAGED = ("Empty, damaged or oversized files", "Write or copy them again.", True)
    ALTERED = ("Files that differ from the manifest", "Pack the submission again.", True)
    FORMAT = (
        "Audio in the wrong format",
        "Write 16-bit FLAC with the protocol's rate and channels.",
        True,
    )
    LENGTH = (
        "Audio of the wrong length",
        "Cut it to the song's segment or, on a split with no segments, keep the whole song.",
        True,
    )
    SCALE = (
        "Missing or invalid scale files",
        "Write the peak that the audio was divided by, as one number such as 0.53.",
        True,
    )
    UNUSED_SCALE = (
        "Scale files that are not applied",
        "Listeners hear a remix as it is written. Put any gain into the audio.",
        False,
    )
    STRAY = (
        "Files that are neither scored nor packed",
        "They belong to no pair of this data, or were left by an earlier run.",
        False,
    )
    UNCHECKED_LENGTH = (
        "Lengths that could not be checked",
        "This split has no segments, so checking a length needs the song's mixture file.",
        False,
    )

    def __init__(self, title: str, remedy: str, is_error: bool) -> None:
        self.title, self.remedy, self.is_error = title, remedy, is_error


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault, and a sentence that says where it is."""

    fault: Fault
    detail: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "detail", printable(self.detail, longest=_LONGEST_DETAIL))


class InvalidFileError(InputError):
    """A submitted file that must not be scored."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(fault, detail)
        self.problem = Problem(fault, detail)

    def __str__(self) -> str:
        return f"{self.problem.detail} {self.problem.fault.remedy}"


def describe_problems(problems: Iterable[Problem], *, in_full: bool = False) -> str:
    """Return problems as text, grouped under their remedies, with long lists cut unless `in_full`.

    Notes are cut shorter than errors, as checking a subset gives one for every other pair.
    """
    details: dict[Fault, list[str]] = {fault: [] for fault in Fault}
    for problem in problems:
        details[problem.fault].append(problem.detail)
    return "\n\n".join(_group(fault, found, in_full) for fault, found in details.items() if found)


def _group(fault: Fault, details: list[str], in_full: bool) -> str:
    level, most = ("Error", _ERRORS_SHOWN) if fault.is_error else ("Note", _NOTES_SHOWN)
    heading = f"{level}: {fault.title}"
    return describe_fault(heading, fault.remedy, details, most=None if in_full else most)


def describe_fault(heading: str, remedy: str, details: Sequence[str], *, most: int | None) -> str:
    """Return one kind of fault with its count and remedy, and below it `most` of its places."""
    lines = [f"{heading} ({len(details)}). {remedy}", *details[:most]]
    if hidden := len(details) - len(details[:most]):
        lines.append(f"... and {hidden} more.")
    return "\n  ".join(lines)
