"""The random effects' design, Z, and their covariance parameters.

Effects are b = Λu with u standard normal. Λ repeats one lower-triangular factor for each level of
a grouping, and its entries are unconstrained, so a variance of zero is an ordinary point.
The grouping with the most effects is the *lead*, and the others are the *rest*.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.ratings.effects import Grouping

MAX_DENSE_ENTRIES = 10_000_000


@dataclass(frozen=True)
class _Rows:
    """A sparse matrix with the same number of entries in every row."""

    columns: np.ndarray
    values: FloatArray
    width: int

    def outer(self, other: "_Rows") -> "_Rows":
        """Each row's outer product with the same row of `other`, flattened."""
        columns = self.columns[:, :, None] * other.width + other.columns[:, None, :]
        values = self.values[:, :, None] * other.values[:, None, :]
        shape = len(values), -1
        return _Rows(columns.reshape(shape), values.reshape(shape), self.width * other.width)

    def to_sparse(self) -> sparse.csr_array:
        count, entries = self.values.shape
        parts = self.values.ravel(), self.columns.ravel(), np.arange(count + 1) * entries
        return sparse.csr_array(parts, shape=(count, self.width))


def _nonzero_entries(values: FloatArray) -> _Rows:
    nonzero = values != 0
    columns = np.argsort(~nonzero, axis=1)[:, : nonzero.sum(axis=1).max()]
    return _Rows(columns, np.take_along_axis(values, columns, axis=1), values.shape[1])


def _side_by_side(parts: Sequence[_Rows], count: int) -> _Rows:
    columns: list[np.ndarray] = [np.empty((count, 0), int)]
    values: list[FloatArray] = [np.empty((count, 0))]
    width = 0
    for part in parts:
        columns.append(part.columns + width)
        values.append(part.values)
        width += part.width
    return _Rows(np.hstack(columns), np.hstack(values), width)


class RandomEffects:
    """Z, with the lead grouping first and each effect's values scaled to unit mean square."""

    def __init__(self, groupings: Sequence[Grouping], count: int) -> None:
        sizes = [len(grouping.levels) * len(grouping.blocks) for grouping in groupings]
        _check_size(sizes)
        self._order = np.argsort(sizes)[::-1]
        ordered = [groupings[index] for index in self._order]
        self._scales = [grouping.scales for grouping in ordered]
        self._free = [grouping.free for grouping in ordered]
        self._spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *sorted(sizes)[::-1]]))]
        self.size = sum(sizes)

        effects = [
            _nonzero_entries(g.values / s) for g, s in zip(ordered, self._scales, strict=True)
        ]
        parts = [
            _Rows(g.level_of_row[:, None], np.ones((count, 1)), len(g.levels)).outer(entries)
            for g, entries in zip(ordered, effects, strict=True)
        ]
        lead, rest = _side_by_side(parts[:1], count), _side_by_side(parts[1:], count)
        within = _side_by_side(effects[:1], count)
        self.lead_shape = (len(ordered[0].levels), within.width) if ordered else (0, 0)
        self.matrix = _side_by_side(parts, count).to_sparse()
        self.transposed = self.matrix.T
        # ZᵀWZ is linear in the weights. This matrix's transpose maps them to its three parts.
        products = [lead.outer(within), lead.outer(rest), rest.outer(rest)]
        self.products = _side_by_side(products, count).to_sparse()
        self.products_transposed = self.products.T

    def start(self, deviation: float) -> FloatArray:
        """Return the parameters for independent effects that share each grouping's deviation."""
        return self.pack([deviation * np.eye(len(f)) / np.sqrt(len(f)) for f in self._free])

    def pack(self, factors: Sequence[FloatArray]) -> FloatArray:
        """Return the free entries of each grouping's factor."""
        entries = (factor[free] for factor, free in zip(factors, self._free, strict=True))
        return np.concatenate([np.empty(0), *entries])

    def unpack(self, parameters: FloatArray) -> list[FloatArray]:
        """Return each grouping's factor."""
        factors, start = [np.zeros(free.shape) for free in self._free], 0
        for factor, free in zip(factors, self._free, strict=True):
            factor[free] = parameters[start : (start := start + free.sum())]
        return factors

    def by_level(self, vector: np.ndarray) -> list[np.ndarray]:
        """Split a vector into (levels, effects) for each grouping."""
        pairs = zip(self._spans, self._free, strict=True)
        return [vector[span].reshape(-1, len(free)) for span, free in pairs]

    def scale(self, factors: Sequence[FloatArray], vector: FloatArray) -> FloatArray:
        """Return Λ times a vector. With transposed factors, that is Λᵀ times it."""
        parts = (u @ factor.T for u, factor in zip(self.by_level(vector), factors, strict=True))
        return np.concatenate([np.empty(0), *parts], axis=None)

    def outer_gradient(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Return the gradient of leftᵀ Λ right in the parameters."""
        pairs = zip(self.by_level(left), self.by_level(right), strict=True)
        return self.pack([a.T @ b for a, b in pairs])

    def in_original_units(
        self, factors: Sequence[FloatArray], spherical: FloatArray
    ) -> tuple[tuple[FloatArray, ...], tuple[FloatArray, ...]]:
        """Return the covariance and the effects of each grouping, in the formula's order."""
        unscaled = [f / scale[:, None] for f, scale in zip(factors, self._scales, strict=True)]
        effects = self.by_level(self.scale(unscaled, spherical))
        back = np.argsort(self._order)
        return tuple(unscaled[i] @ unscaled[i].T for i in back), tuple(effects[i] for i in back)


def _check_size(sizes: list[int]) -> None:
    if sizes and sum(sizes) * (sum(sizes) - max(sizes)) > MAX_DENSE_ENTRIES:
        raise InputError(
            f"The model crosses {max(sizes):,} random effects with {sum(sizes) - max(sizes):,} "
            "others, which is too many for the native engine. Use the glmmtmb engine."
        )
