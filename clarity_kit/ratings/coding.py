"""Model matrices, with R's treatment coding, column names and column order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.ratings.formula import Term, variables_of

INTERCEPT = "(Intercept)"
MAX_COLUMNS = 1000


def as_factor(values: pd.Series) -> pd.Categorical:
    """Return the values as text labels, in their own order if they have one, else sorted."""
    factor = pd.Categorical(values).remove_unused_categories()
    if not isinstance(values.dtype, pd.CategoricalDtype):
        factor = factor.reorder_categories(sorted(factor.categories, key=_alphabetical))
    return factor.rename_categories(_label)


def _alphabetical(level: object) -> tuple[float, str]:
    text = _label(level)
    return (float(text) if text.isdecimal() else np.inf), text.casefold()


def _label(level: object) -> str:
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


@dataclass(frozen=True)
class Coding:
    """How a list of terms turns a table's columns into those of a model matrix."""

    terms: tuple[Term, ...]
    levels: Mapping[str, list[str]]
    """The levels of each factor. Other variables are numeric."""

    @classmethod
    def of(cls, terms: tuple[Term, ...], frame: pd.DataFrame) -> "Coding":
        """Take the levels from the categorical columns of `frame`."""
        factors = [name for name in variables_of(terms) if frame[name].dtype == "category"]
        coding = cls(terms, {name: list(frame[name].cat.categories) for name in factors})
        if coding.width > MAX_COLUMNS:
            raise InputError(
                f"The formula needs {coding.width:,} coefficients, and the limit is "
                f"{MAX_COLUMNS:,}. Make a factor with many levels a random effect: (1 | name)."
            )
        return coding

    @property
    def variables(self) -> list[str]:
        """The columns that the terms use."""
        return variables_of(self.terms)

    @property
    def width(self) -> int:
        """The number of columns in the matrix."""
        return sum(prod(len(self._suffixes(term, name)) for name in term) for term in self.terms)

    @property
    def columns(self) -> dict[str, Term]:
        """The name of each column of the matrix, and the term that it belongs to."""
        columns: dict[str, Term] = {}
        for term in self.terms:
            products: list[tuple[str, ...]] = [()]
            for name in term:
                suffixes = self._suffixes(term, name)
                products = [(*left, name + suffix) for suffix in suffixes for left in products]
            columns |= {":".join(parts) or INTERCEPT: term for parts in products}
        if len(columns) < self.width:
            raise InputError("Two coefficients would share a name. Rename a column or a level.")
        return columns

    @property
    def references(self) -> dict[str, str]:
        """The first level of each factor that has no column of its own for it."""
        return {
            name: levels[0]
            for name, levels in self.levels.items()
            if any(levels[0] not in self._suffixes(t, name) for t in self.terms if name in t)
        }

    def matrix(self, frame: pd.DataFrame) -> FloatArray:
        """Return the model matrix. A factor that `frame` lacks is averaged over its levels."""
        values = {name: self._values(name, frame) for name in self.variables}
        blocks = []
        for term in self.terms:
            block = np.ones((len(frame), 1))
            for name in term:
                coded = values[name][:, -len(self._suffixes(term, name)) :]
                block = (coded[:, :, None] * block[:, None, :]).reshape(len(frame), -1)
            blocks.append(block)
        return np.hstack(blocks)

    def _values(self, name: str, frame: pd.DataFrame) -> FloatArray:
        if name not in self.levels:
            return frame[name].to_numpy(float)[:, None]
        count = len(self.levels[name])
        if name not in frame:
            return np.full((len(frame), count), 1 / count)
        return np.eye(count)[_level_codes(frame[name], self.levels[name])]

    def _suffixes(self, term: Term, name: str) -> list[str]:
        """A factor loses its first level where the rest of the term is in the model already."""
        if name not in self.levels:
            return [""]
        factors = ((other, each) for other in self.terms for each in other if each in self.levels)
        replaces_intercept = () not in self.terms and next(factors) == (term, name)
        rest, earlier = set(term) - {name}, self.terms[: self.terms.index(term)]
        spanned = not rest or any(rest <= set(other) for other in earlier)
        return self.levels[name][spanned and not replaces_intercept :]


def combinations_of(columns: Iterable[Any], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the combinations of some columns in sorted order, and find a row that has each."""
    codes = np.zeros(rows, np.intp)
    for column in columns:
        column_codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + column_codes, sort=True)[0]
    examples = np.empty(codes.max(initial=-1) + 1, np.intp)
    examples[codes] = np.arange(rows)
    return codes, examples


def distinct_rows(frame: pd.DataFrame, names: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the number of each row's combination of some columns, and the combinations."""
    codes, examples = combinations_of((frame[name] for name in names), len(frame))
    return codes, frame[names].iloc[examples].reset_index(drop=True)


def _level_codes(values: pd.Series, levels: list[str]) -> np.ndarray:
    """Return the position of each value among `levels`."""
    if values.isna().any():
        raise InputError(f"The column {values.name!r} has blanks. Fill them in or drop the rows.")
    factor = as_factor(values)
    positions = pd.Index(levels).get_indexer(factor.categories)
    if (positions < 0).any():
        raise unknown_name(f"level of {values.name}", factor.categories[positions < 0][0], levels)
    return positions[factor.codes]
