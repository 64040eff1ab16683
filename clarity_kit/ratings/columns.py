"""The roles that a file's columns play, and the user's choices for reading them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from clarity_kit.core.errors import InputError, unknown_name

LABELS = ("listener", "song", "system", "audio_listener")
RATINGS = ("quality", "clarity", "harshness", "distortion", "frequency_balance", "liking")
ROLES = (*LABELS, "severity", "haaqi", *RATINGS)
CAD1_NAMES = {
    "listener": "participant_id",
    "song": "Song",
    "system": "Team",
    "severity": "Severity",
    "haaqi": "remix_score",
    "quality": "audio_quality_overall",
    "liking": "preference",
}
"""A role's column is found under this name, or else under the role's own."""


@dataclass(frozen=True)
class Reading:
    """How to read a file of ratings.

    Parameters
    ----------
    columns
        The file's name for any role that does not have CAD1's, as in ``{"song": "Trial"}``.
    scale
        The ends of the rating scale. If not given, 0 and 100.
    exclude
        Systems to leave out, such as a hidden reference.
    as_published
        Make the CAD1 authors' choices: stretch each rating's observed range to 0 to 1, and take
        the sine of frequency balance without folding it first.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    scale: tuple[float, float] | None = None
    exclude: Sequence[str] = ()
    as_published: bool = False

    def __post_init__(self) -> None:
        for role in set(self.columns) - set(ROLES):
            raise unknown_name("column role", role, ROLES)
        if np.shape(self.ends) != (2,) or not 0 < self.ends[1] - self.ends[0] < np.inf:
            raise InputError("The scale needs both ends, the lower first, as in --scale 0 100.")

    @property
    def ends(self) -> tuple[float, float]:
        """The scale, or the default one."""
        return (0, 100) if self.scale is None else self.scale


def how_to_name(*roles: str) -> str:
    """Return the options that name some roles' columns."""
    return " ".join(f"--column {role}=NAME" for role in roles)
