"""A file of ratings, with its columns found by their role and prepared for a model."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clarity_kit.core.arguments import as_names, check_type
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.severity import WHO_GRADES, severity_group
from clarity_kit.data.files import PathLike
from clarity_kit.data.tables import read_table
from clarity_kit.ratings.columns import CAD1_NAMES, LABELS, RATINGS, ROLES, Reading, how_to_name
from clarity_kit.ratings.formula import Formula

_FEATURES_NAMED_LIKE_RATINGS = ("Harshness", "Distortion")
_SPECTRAL_FEATURE = re.compile("Spec[A-Z]")
_SMALL_SCALE_TOP = 10
_MISSPELT = 0.75


class RatingsFile:
    """A table of ratings. A column is checked only when it is asked for."""

    def __init__(self, path: PathLike, reading: Reading) -> None:
        check_type(reading, Reading, made_by="clarity_kit.Reading(...)")
        self.table = read_table(path)
        self.reading = reading
        self._changes: dict[str, list[str]] = defaultdict(list)
        found = {role: self._find(role) for role in ROLES}
        self.columns = {role: column for role, column in found.items() if column}
        if reading.exclude:
            self._exclude(as_names(reading.exclude))

    @property
    def preparation(self) -> list[str]:
        """A sentence for each kind of change that was made to the columns read so far."""
        return [f"{how}: {', '.join(dict.fromkeys(to))}." for how, to in self._changes.items()]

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
            raise InputError(
                f"{self.table.path} has no {' or '.join(missing)} column under a name that is "
                f"known. Give yours with {how_to_name(*missing)}. Its columns are: "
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
        if name in ROLES and not self.table.find(name):
            self.require(name)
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
        self.table = replace(self.table, cells=self.table.cells[~labels.isin(systems)])
        if self.table.cells.empty:
            raise InputError(f"{self.table.path} has no system left. Exclude fewer.")
        self._changes["Excluded"] += systems

    def _severity(self, column: str) -> pd.Series:
        labels = self.table.labels(column)
        groups = _severity_groups(labels, self.table.path)
        for label, group in sorted(groups.items()):
            if _plain_words(label) != group:
                self._changes[f"In {column}, counted as {group} as in CAD1"].append(label)
        return labels.map(groups) if groups else labels

    def _rating(self, column: str, *, folded: bool, is_response: bool = False) -> pd.Series:
        values = self.table.numbers(column)
        low, high = self.reading.ends
        self._check_scale(values, is_response or column == self.columns.get("quality"))
        if self.reading.as_published and not folded and values.max() > values.min():
            low, high = values.min(), values.max()
        shares = (values - low) / (high - low)
        becomes = "0 at either end and 1 in the middle" if folded else "0 to 1"
        self._changes[f"Rescaled so that {low:g} to {high:g} becomes {becomes}"].append(column)
        if not folded:
            return shares
        # The sine of π is 1e-16, which a model takes for an extreme rating inside the scale.
        return np.sin(
            np.pi * (shares if self.reading.as_published else shares.clip(upper=1 - shares))
        )

    def _check_scale(self, values: pd.Series, is_response: bool) -> None:
        low, high = self.reading.ends
        for line, value in values[(values < low) | (values > high)].items():
            raise InputError(
                f"{self.table.path}, line {line}: {value:g} in the column {values.name!r} is "
                f"outside the scale, {low:g} to {high:g}. Correct it, or give --scale LOW HIGH."
            )
        are_shares = values.max() <= 1 and values.between(0, 1, inclusive="neither").any()
        is_small = are_shares or (is_response and values.max() <= _SMALL_SCALE_TOP)
        if is_small and self.reading.scale is None:
            raise InputError(
                f"{self.table.path}: the ratings in the column {values.name!r} run from "
                f"{values.min():g} to {values.max():g}, so their scale is probably not {low:g} to "
                f"{high:g}. Give the ends that listeners could choose with --scale LOW HIGH."
            )


def _is_mostly_numbers(cells: pd.Series) -> bool:
    """A slip in a column of numbers must be reported, and not turn it into a factor."""
    return bool(cells.dropna().str.fullmatch(r"[-+−]?[\d.,]+(?:[eE][-+]?\d+)?").mean() > 0.5)


def _severity_groups(labels: pd.Series, path: PathLike) -> dict[str, str]:
    """Return the paper's group for each WHO grade, or nothing if the labels are another scheme."""
    grades = {label: _plain_words(label) for label in labels.dropna().unique()}
    others = [label for label, grade in grades.items() if grade not in WHO_GRADES]
    if not others:
        return {label: severity_group(grade) for label, grade in grades.items()}
    for label in others:
        for nearest in difflib.get_close_matches(grades[label], WHO_GRADES, n=1, cutoff=_MISSPELT):
            raise InputError(
                f"{path}, line {labels.index[labels == label][0]}: the severity {label!r} is not a "
                f"WHO grade. Did you mean {nearest!r}? Correct it, or name the groups another way."
            )
    return {}


def _plain_words(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", label))).capitalize()
