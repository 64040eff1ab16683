"""Sparse matrices that are built a rating at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from clarity_kit.core.arrays import FloatArray


@dataclass(frozen=True)
class Rows:
    """A sparse matrix with the same number of entries in every row."""

    columns: np.ndarray
    values: FloatArray
    width: int

    def outer(self, other: "Rows") -> "Rows":
        """Each row's outer product with the same row of `other`, flattened."""
        columns = self.columns[:, :, None] * other.width + other.columns[:, None, :]
        values = self.values[:, :, None] * other.values[:, None, :]
        shape = len(values), -1
        return Rows(columns.reshape(shape), values.reshape(shape), self.width * other.width)

    def to_sparse(self) -> sparse.csr_array:
        """Return the same matrix for SciPy."""
        count, entries = self.values.shape
        parts = self.values.ravel(), self.columns.ravel(), np.arange(count + 1) * entries
        return sparse.csr_array(parts, shape=(count, self.width))


def nonzero_entries(values: FloatArray) -> Rows:
    """Return a dense matrix less as many zeros as every row can spare."""
    nonzero = values != 0
    columns = np.argsort(~nonzero, axis=1)[:, : nonzero.sum(axis=1).max()]
    return Rows(columns, np.take_along_axis(values, columns, axis=1), values.shape[1])


def side_by_side(parts: Sequence[Rows], count: int) -> Rows:
    """Join any number of matrices that have `count` rows."""
    columns: list[np.ndarray] = [np.empty((count, 0), int)]
    values: list[FloatArray] = [np.empty((count, 0))]
    width = 0
    for part in parts:
        columns.append(part.columns + width)
        values.append(part.values)
        width += part.width
    return Rows(np.hstack(columns), np.hstack(values), width)
