"""A file of ratings, with its columns found by their role and prepared for a model."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.severity import WHO_GRADES, severity_group
from clarity_kit.data.files import PathLike
from clarity_kit.data.tables import Table, read_table
from clarity_kit.ratings.formula import Formula

DEFAULT_SCALE = (0.0, 100.0)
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

_FEATURES_NAMED_LIKE_RATINGS = ("Harshness", "Distortion")
_SPECTRAL_FEATURE = re.compile("Spec[A-Z]")
_SMALL_SCALE_TOP = 10
_MISSPELT = 0.75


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
        if self.scale and not 0 < self.scale[1] - self.scale[0] < np.inf:
            raise InputError("The scale needs its lower end first, as in --scale 0 100.")


class RatingsFile:
    """A table of ratings. A column is checked only when it is asked for."""

    def __init__(self, path: PathLike, reading: Reading) -> None:
        self.table = read_table(path)
        self.reading = reading
        self.preparation: dict[str, str] = {}
        """For each column whose values were changed when it was read, how, in a sentence."""
        found = {role: self._find(role) for role in ROLES}
        self.columns = {role: column for role, column in found.items() if column}
        if reading.exclude:
            self._exclude(reading.exclude)

    @property
    def simulated(self) -> bool:
        """Whether the file's name, or a column named `simulated`, says that it is."""
        return self.is_flagged("simulated") or "simulated" in self.table.path.name.casefold()

    def is_flagged(self, column: str) -> bool:
        """Whether the file has this column, with anything but "no" in some row."""
        flags = set(self.table.text(column).dropna() if self.table.find(column) else ())
        return any(flag.casefold() not in ("0", "false", "f", "no", "n") for flag in flags)

    def require(self, *roles: str) -> None:
        """Refuse a file that lacks any of some roles, naming them all."""
        if missing := [role for role in roles if role not in self.columns]:
            names = " or ".join(repr(CAD1_NAMES.get(role, role)) for role in missing)
            raise InputError(
                f"{self.table.path} has no column named {names}. Give your own names with "
                f"{' '.join(f'--column {role}=NAME' for role in missing)}. Its columns are: "
                f"{', '.join(self.table.cells.columns[:30])}."
            )

    def role(self, role: str) -> pd.Series:
        """Return a role's column: labels, severity groups, or ratings on 0 to 1."""
        self.require(role)
        column = self.columns[role]
        if role in RATINGS:
            return self._rating(column, folded=role == "frequency_balance")
        if role == "severity":
            return self._severity(column)
        return self.table.labels(column) if role in LABELS else self.table.numbers(column)

    def features(self, names: Sequence[str]) -> pd.DataFrame:
        """Return those of some signal features that the file has."""
        found = {name: self.table.find(name) for name in names}
        others = set(self.table.cells.columns) - set(self.columns.values())
        numbers = {name: self.table.numbers(name) for name in names if found[name] in others}
        return pd.DataFrame(numbers, self.table.cells.index)

    def model_frame(self, formula: Formula) -> pd.DataFrame:
        """Return the columns of a formula, which may name them as the file does or by role."""
        names = [formula.response, *formula.predictors]
        return pd.DataFrame({name: self._variable(name, formula) for name in names})

    def _variable(self, name: str, formula: Formula) -> pd.Series:
        is_role = name in self.columns and name not in self.table.cells.columns
        column = self.columns[name] if is_role else str(self.table.text(name).name)
        role = next((role for role, found in self.columns.items() if found == column), None)
        if name == formula.response:
            return self._rating(column, folded=role == "frequency_balance", is_response=True)
        if role:
            return self.role(role)
        if name in formula.labels or not _is_mostly_numbers(self.table.text(column)):
            return self.table.labels(column)
        return self.table.numbers(column)

    def _find(self, role: str) -> str | None:
        if role in self.reading.columns:
            return str(self.table.text(self.reading.columns[role]).name)
        taken = {self.table.find(name) for name in self.reading.columns.values()}
        if any(_SPECTRAL_FEATURE.match(column) for column in self.table.cells.columns):
            taken.update(_FEATURES_NAMED_LIKE_RATINGS)
        found = (self.table.find(name) for name in (CAD1_NAMES.get(role, role), role))
        return next((column for column in found if column and column not in taken), None)

    def _exclude(self, systems: Sequence[str]) -> None:
        labels = self.role("system")
        for system in set(systems) - set(labels):
            raise unknown_name("system", system, set(labels.dropna()))
        cells = self.table.cells[~labels.isin(systems)]
        self.table = Table(self.table.path, cells, self.table.delimiter)

    def _severity(self, column: str) -> pd.Series:
        grades = self.table.labels(column)
        groups = _severity_groups(grades, self.table.path)
        if groups.nunique() < grades.nunique():
            merged = ", ".join(sorted(groups.dropna().unique()))
            self.preparation[column] = f"The grades in {column!r} are merged into {merged}."
        return groups

    def _rating(self, column: str, *, folded: bool, is_response: bool = False) -> pd.Series:
        values = self.table.numbers(column)
        low, high = self.reading.scale or DEFAULT_SCALE
        self._check_scale(values, is_response or column == self.columns.get("quality"))
        if self.reading.as_published and not folded and values.max() > values.min():
            low, high = values.min(), values.max()
        shares = (values - low) / (high - low)
        becomes = "0 at either end and 1 in the middle" if folded else "0 to 1"
        self.preparation[column] = f"{column!r} is rescaled: {low:g} to {high:g} becomes {becomes}."
        if not folded:
            return shares
        # The sine of π is 1e-16, which a model takes for an extreme rating inside the scale.
        return np.sin(
            np.pi * (shares if self.reading.as_published else shares.clip(upper=1 - shares))
        )

    def _check_scale(self, values: pd.Series, is_response: bool) -> None:
        low, high = self.reading.scale or DEFAULT_SCALE
        for line, value in values[(values < low) | (values > high)].items():
            raise InputError(
                f"{self.table.path}, line {line}: {value:g} in the column {values.name!r} is "
                f"outside the scale, {low:g} to {high:g}. Correct it, or give --scale LOW HIGH."
            )
        are_shares = values.max() <= 1 and values.between(0, 1, inclusive="neither").any()
        is_small = are_shares or (is_response and values.max() <= _SMALL_SCALE_TOP)
        if is_small and not self.reading.scale:
            raise InputError(
                f"{self.table.path}: no rating in the column {values.name!r} is above "
                f"{values.max():g}, so its scale is probably not {low:g} to {high:g}. "
                "Give the ends with --scale LOW HIGH, as in --scale 0 1."
            )


def _is_mostly_numbers(cells: pd.Series) -> bool:
    """A slip in a column of numbers must be reported, and not turn it into a factor."""
    return bool(cells.dropna().str.fullmatch(r"[-+−]?[\d.,]+(?:[eE][-+]?\d+)?").mean() > 0.5)


def _severity_groups(labels: pd.Series, path: PathLike) -> pd.Series:
    """Merge WHO grades into the paper's three groups. Any other scheme is left as it is."""
    grades = {label: _plain_words(label) for label in labels.dropna().unique()}
    others = [label for label, grade in grades.items() if grade not in WHO_GRADES]
    if not others:
        return labels.map({label: severity_group(grade) for label, grade in grades.items()})
    for label in others:
        for nearest in difflib.get_close_matches(grades[label], WHO_GRADES, n=1, cutoff=_MISSPELT):
            raise InputError(
                f"{path}, line {labels.index[labels == label][0]}: the severity {label!r} is not a "
                f"WHO grade. Did you mean {nearest!r}? Correct it, or name the groups another way."
            )
    return labels


def _plain_words(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", label))).capitalize()
