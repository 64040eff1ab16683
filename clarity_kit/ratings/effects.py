"""The fixed and random parts of a design."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.ratings.coding import Coding, as_factor, distinct_rows
from clarity_kit.ratings.formula import Term

_ALIAS_TOLERANCE = 1e-7
_ESTIMABLE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class FixedEffects:
    """The fixed part. Rows that share their predictors are stored once, as a cell."""

    coding: Coding
    cells: FloatArray
    """(cells, columns), aliased columns included."""
    cell_of_row: np.ndarray

    @cached_property
    def kept(self) -> np.ndarray:
        """Whether each column adds anything to those before it."""
        triangle = np.asarray(np.linalg.qr(self.cells, mode="r"))
        basis = np.empty((len(triangle), 0))
        kept = []
        for column in triangle.T:
            rest = column - basis @ (basis.T @ column)
            rest -= basis @ (basis.T @ rest)
            kept.append(np.linalg.norm(rest) > _ALIAS_TOLERANCE * np.linalg.norm(column))
            if kept[-1]:
                basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
        return np.array(kept)

    @property
    def terms(self) -> pd.Index:
        """The name of each column."""
        return pd.Index(list(self.coding.columns), name="term")

    def cells_of(self, frame: pd.DataFrame) -> tuple[np.ndarray, FloatArray]:
        """Return `cell_of_row` and `cells` for new rows."""
        check_columns(frame, self.coding.variables)
        cell_of_row, cells = distinct_rows(frame, self.coding.variables)
        return cell_of_row, self.coding.matrix(cells)

    def estimable(self, combinations: FloatArray) -> np.ndarray:
        """Whether the data determine each row's combination of the coefficients."""
        if self.kept.all():
            return np.ones(len(combinations), bool)
        aliases = np.linalg.lstsq(self.cells[:, self.kept], self.cells[:, ~self.kept])[0]
        gaps = combinations[:, self.kept] @ aliases - combinations[:, ~self.kept]
        sizes = np.abs(self.cells[:, ~self.kept]).max(axis=0).clip(1)
        return np.abs(gaps / sizes).max(axis=1) < _ESTIMABLE_TOLERANCE


@dataclass(frozen=True)
class Grouping:
    """All the random effects that vary over one grouping factor."""

    variables: Term
    levels: pd.DataFrame
    """One row for each level, with a column for each variable."""
    level_of_row: np.ndarray
    codings: tuple[Coding, ...]
    values: FloatArray
    """(rows, effects): what each effect multiplies."""
    blocks: np.ndarray
    """For each effect, the number of its block. Effects are correlated within a block only."""

    @property
    def name(self) -> str:
        """As it stands after the bar."""
        return ":".join(self.variables)

    @property
    def effects(self) -> list[str]:
        """The name of each effect."""
        return [name for coding in self.codings for name in coding.columns]

    @property
    def size(self) -> int:
        """The number of effects over all levels."""
        return len(self.levels) * len(self.blocks)

    @property
    def index(self) -> pd.Index:
        """The label of each level."""
        return self.levels.astype(str).set_index(list(self.variables)).index

    @property
    def free(self) -> np.ndarray:
        """Which entries of the covariance's lower triangle are estimated."""
        return np.tril(np.equal.outer(self.blocks, self.blocks))

    @property
    def scales(self) -> FloatArray:
        """The root mean square of what each effect multiplies."""
        scales = np.sqrt(np.mean(self.values**2, axis=0))
        return np.where(scales > 0, scales, 1)

    def for_rows(self, rows: np.ndarray | slice) -> "Grouping":
        """Return the same effects for some of the fitted rows."""
        return replace(self, level_of_row=self.level_of_row[rows], values=self.values[rows])

    def contribution(self, frame: pd.DataFrame, modes: FloatArray) -> FloatArray:
        """Return what the effects add to the predictor of new rows. A new level adds nothing."""
        if absent := [name for name in self.variables if name not in frame]:
            raise InputError(
                f"The rows have no column {absent[0]!r}. Add it, or pass random_effects=False."
            )
        check_columns(frame, [*self.variables, *(n for c in self.codings for n in c.variables)])
        labels = pd.MultiIndex.from_arrays([as_factor(frame[name]) for name in self.variables])
        positions = pd.MultiIndex.from_frame(self.levels).get_indexer(labels)
        values = np.hstack([coding.matrix(frame) for coding in self.codings])
        return np.where(positions >= 0, np.sum(values * modes[positions], axis=1), 0)

    def fitted_contribution(self, effects: FloatArray) -> FloatArray:
        """Return what (levels, effects) add to the predictor of each fitted row."""
        return np.einsum("re,re->r", self.values, effects.take(self.level_of_row, axis=0))

    def draw(self, covariance: FloatArray, generator: np.random.Generator) -> FloatArray:
        """Draw new effects, and return what they add to the predictor of each fitted row."""
        variances, directions = np.linalg.eigh(covariance)
        spherical = generator.standard_normal((len(self.levels), len(covariance)))
        return self.fitted_contribution(spherical * np.sqrt(variances.clip(0)) @ directions.T)


def check_columns(table: pd.DataFrame, names: list[str]) -> None:
    """Refuse a table that does not have exactly one column of each name."""
    for name in names:
        if name not in table.columns:
            raise unknown_name("column", name, map(str, table.columns))
        if list(table.columns).count(name) > 1:
            raise InputError(f"Two columns are named {name!r}. Rename one.")
