"""A design's X and Z, and their products with vectors."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.native.random_effects import RandomEffects


class Matrices:
    """The columns of X are orthogonal with unit mean square, so that their units cannot matter."""

    def __init__(self, design: Design, rows: np.ndarray | slice = slice(None)) -> None:
        self._cell_of_row = design.fixed.cell_of_row[rows]
        count = len(self._cell_of_row)
        self.effects = RandomEffects([g.for_rows(rows) for g in design.groupings], count)
        cells = design.fixed.cells[:, design.fixed.kept]
        shares = np.bincount(self._cell_of_row) / count
        self.to_coefficients = np.linalg.inv(np.linalg.qr(cells * np.sqrt(shares)[:, None], "r"))
        self.cells = cells @ self.to_coefficients

    def fixed_part(self, coefficients: FloatArray) -> FloatArray:
        """Return Xβ."""
        return (self.cells @ coefficients)[self._cell_of_row]

    def random_part(self, factors: Sequence[FloatArray], spherical: FloatArray) -> FloatArray:
        """Return ZΛu."""
        return self.effects.matrix @ self.effects.scale(factors, spherical)

    def fixed_sums(self, values: FloatArray) -> FloatArray:
        """Return Xᵀ times a value for each row."""
        return np.bincount(self._cell_of_row, values) @ self.cells

    def fixed_products(self, weights: FloatArray) -> FloatArray:
        """Return XᵀWX."""
        return self.cells.T * np.bincount(self._cell_of_row, weights) @ self.cells

    def crossed(self, weights: FloatArray) -> FloatArray:
        """Return ZᵀWX."""
        weighted = sparse.csr_array((weights, self._cell_of_row, np.arange(len(weights) + 1)))
        return (self.effects.transposed @ weighted) @ self.cells
