"""A listener and the audiogram of each ear."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clarity_kit.core.arguments import check_type
from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.severity import GRADING_FREQUENCIES_HZ, severity_group, who_grade

EARS = ("left", "right")
FREQUENCY_RANGE_HZ = (100, 20_000)
LEVEL_RANGE_DB_HL = (-20, 130)


@dataclass(frozen=True, init=False)
class Audiogram:
    """One ear's hearing thresholds.

    Parameters
    ----------
    frequencies
        In Hz, in any order.
    levels
        In dB HL, one for each frequency. `None` or NaN means that it was not measured.

    Both are kept as tuples, in order of frequency. `levels_at` gives an array.

    Examples
    --------
    >>> Audiogram(frequencies=[500, 2000], levels=[20, 40]).levels_at([250, 1000]).round(6)
    array([20., 30.])
    """

    frequencies: tuple[float, ...]
    levels: tuple[float, ...]

    def __init__(self, frequencies: ArrayLike, levels: Any) -> None:
        frequencies_hz = _as_numbers(frequencies, "frequencies")
        levels_db_hl = _as_numbers(levels, "levels")
        if len(frequencies_hz) != len(levels_db_hl):
            raise InputError(
                f"The audiogram has {len(frequencies_hz)} frequencies and {len(levels_db_hl)} "
                "levels. Give one level for each frequency."
            )
        _check_frequencies(frequencies_hz)
        order = np.argsort(frequencies_hz)
        measured = order[~np.isnan(levels_db_hl[order])]
        _check_levels(levels_db_hl[measured])
        object.__setattr__(self, "frequencies", tuple(frequencies_hz[measured].tolist()))
        object.__setattr__(self, "levels", tuple(levels_db_hl[measured].tolist()))

    def levels_at(self, frequencies_hz: ArrayLike) -> FloatArray:
        """Interpolate thresholds against log frequency, holding the end values."""
        wanted = np.log(np.asarray(frequencies_hz, dtype=float))
        return np.interp(wanted, np.log(self.frequencies), self.levels)

    @property
    def mean_threshold_db_hl(self) -> float:
        """The mean threshold at 0.5, 1, 2 and 4 kHz."""
        return float(self.levels_at(GRADING_FREQUENCIES_HZ).mean())


@dataclass(frozen=True)
class Listener:
    """A named pair of audiograms."""

    name: str
    left: Audiogram
    right: Audiogram

    @property
    def audiograms(self) -> tuple[Audiogram, Audiogram]:
        """Left, then right: the order of a stereo signal's channels."""
        return self.left, self.right

    @property
    def grade(self) -> str:
        """The WHO grade of the better ear."""
        return who_grade(min(ear.mean_threshold_db_hl for ear in self.audiograms))

    @property
    def severity(self) -> str:
        """The CAD1 paper's severity group: Mild, Moderate or Moderately severe."""
        return severity_group(self.grade)


def audiogram_from(place: str, frequencies: Any, levels: Any) -> Audiogram:
    """Make an audiogram from a file's values, with their place in any error."""
    try:
        return Audiogram(frequencies, levels)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def check_listener(listener: Listener) -> None:
    """Refuse a name given in place of a listener."""
    check_type(listener, Listener, made_by="read_listeners(FILE)[NAME]")


def _as_numbers(values: Any, what: str) -> FloatArray:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The audiogram's {what} must be numbers ({error}). For a frequency with no "
            "response, give the highest level that was tested. Empty means not measured."
        ) from error
    if numbers.ndim != 1:
        raise InputError(f"The audiogram's {what} must be one list of numbers.")
    return numbers


def _check_frequencies(frequencies_hz: FloatArray) -> None:
    lowest, highest = FREQUENCY_RANGE_HZ
    for frequency in frequencies_hz:
        if not lowest <= frequency <= highest:
            raise InputError(
                f"The audiogram has a frequency of {frequency:g}, outside {lowest} to {highest} "
                "Hz. Give frequencies in Hz, not kHz, and check that they are not the levels."
            )
    if len(set(frequencies_hz)) < len(frequencies_hz):
        raise InputError("The audiogram lists a frequency twice. Give each one once.")


def _check_levels(levels_db_hl: FloatArray) -> None:
    lowest, highest = LEVEL_RANGE_DB_HL
    if len(levels_db_hl) == 0:
        raise InputError("The audiogram has no levels. Give at least one threshold in dB HL.")
    if levels_db_hl.max() < 0:
        raise InputError(
            "Every level in the audiogram is negative. Give hearing loss as positive dB HL."
        )
    for level in levels_db_hl:
        if not lowest <= level <= highest:
            raise InputError(
                f"The audiogram has a level of {level:g}, outside {lowest} to {highest} dB HL. "
                "Give the threshold in dB HL, or leave it empty if it was not measured."
            )
