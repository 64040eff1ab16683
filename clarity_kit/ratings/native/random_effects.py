"""The random effects' design, Z, and their covariance parameters.

Effects are b = Λu with u standard normal. Λ repeats one lower-triangular factor for each level of
a grouping, and its entries are unconstrained, so a variance of zero is an ordinary point.
The groupings are put in the order in which `Curvature` eliminates them: the *lead*, then the
*parent* in which it is nested, if it has one, then the *rest*.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from math import prod

import numpy as np
from scipy import sparse

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.ratings.effects import Grouping
from clarity_kit.ratings.native.blocks import times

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


class _Product:
    """One part of ZᵀWZ, which is linear in the weights."""

    def __init__(self, rows: _Rows, shape: tuple[int, ...], copies: int) -> None:
        self.matrix = rows.to_sparse()
        self.transposed = self.matrix.T
        self.shape = shape
        self.copies = copies
        """How often it stands in the whole matrix: twice if it is off the diagonal."""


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
    """Z, with each effect's values scaled to unit mean square."""

    def __init__(self, groupings: Sequence[Grouping], count: int) -> None:
        self._order, self.block_stages = _elimination_order(groupings)
        ordered = [groupings[index] for index in self._order]
        self._scales = [grouping.scales for grouping in ordered]
        self._free = [grouping.free for grouping in ordered]
        self._shapes = [(len(grouping.levels), len(grouping.blocks)) for grouping in ordered]
        self.size = sum(grouping.size for grouping in ordered)

        within = [
            _nonzero_entries(g.values / s) for g, s in zip(ordered, self._scales, strict=True)
        ]
        parts = [
            _Rows(g.level_of_row[:, None], np.ones((count, 1)), len(g.levels)).outer(entries)
            for g, entries in zip(ordered, within, strict=True)
        ]
        self.matrix = _side_by_side(parts, count).to_sparse()
        self.transposed = self.matrix.T
        self._products = self._product_parts(parts, within, count)
        if self.block_stages == 2:
            self.parent_of_level = _parent_of_level(*ordered[:2])

    def _product_parts(self, parts: list[_Rows], within: list[_Rows], count: int) -> list[_Product]:
        """Each block stage with itself, the rest and its parent, then the rest with itself."""
        stages, products = self.block_stages, []
        rest = _side_by_side(parts[stages:], count)
        for stage in range(stages):
            for position, other in enumerate([within[stage], rest, *within[stage + 1 : stages]]):
                shape, copies = (*self._shapes[stage], other.width), 2 if position else 1
                products.append(_Product(parts[stage].outer(other), shape, copies))
        return [*products, _Product(rest.outer(rest), (rest.width, rest.width), 1)]

    def weighted_products(self, weights: FloatArray) -> list[FloatArray]:
        """Return the parts of ZᵀWZ that are not zero."""
        return [(part.transposed @ weights).reshape(part.shape) for part in self._products]

    def quadratic_forms(self, parts: Sequence[FloatArray]) -> FloatArray:
        """Return zᵀAz for each row, given the same parts of a symmetric A."""
        pairs = zip(self._products, parts, strict=True)
        return np.add.reduce([each.copies * (each.matrix @ part.ravel()) for each, part in pairs])

    def link_matrix(self, blocks: FloatArray) -> sparse.csr_array:
        """Return (lead's effects, parent's effects), given each level's block for its parent."""
        (_, width), (parents, parent_width) = self._shapes[:2]
        columns = parent_width * self.parent_of_level.repeat(width)[:, None] + range(parent_width)
        return _Rows(columns, blocks.reshape(columns.shape), parents * parent_width).to_sparse()

    def start(self, deviation: float) -> FloatArray:
        """Return the parameters for independent effects that share each grouping's deviation."""
        return self.pack([deviation * np.eye(len(f)) / np.sqrt(len(f)) for f in self._free])

    def pack(self, factors: Sequence[FloatArray]) -> FloatArray:
        """Return the free entries of each grouping's factor."""
        entries = (factor[free] for factor, free in zip(factors, self._free, strict=True))
        return np.concatenate([np.empty(0), *entries])

    def unpack(self, parameters: FloatArray) -> list[FloatArray]:
        """Return each grouping's factor."""
        factors: list[FloatArray] = [np.zeros(free.shape) for free in self._free]
        start = 0
        for factor, free in zip(factors, self._free, strict=True):
            factor[free] = parameters[start : (start := start + free.sum())]
        return factors

    def _by_level(self, array: FloatArray, groupings: int) -> list[FloatArray]:
        """Split the rows for the last `groupings` groupings into (levels, effects, columns)."""
        parts, start = [], 0
        for shape in self._shapes[len(self._shapes) - groupings :]:
            parts.append(array[start : (start := start + prod(shape))].reshape(*shape, -1))
        return parts

    def scale(self, factors: Sequence[FloatArray], array: FloatArray) -> FloatArray:
        """Return Λ times a vector or matrix, or Λᵀ times it if the factors are transposed.

        Fewer factors than there are groupings stand for the last ones.
        """
        parts = map(times, factors, self._by_level(array, len(factors)))
        return np.concatenate([np.empty(0), *parts], axis=None).reshape(array.shape)

    def outer_sums(self, left: FloatArray, right: FloatArray, groupings: int) -> list[FloatArray]:
        """Return the gradient of trace(leftᵀ Λ right) in the last `groupings` factors."""
        pairs = zip(self._by_level(left, groupings), self._by_level(right, groupings), strict=True)
        return [np.einsum("lic,ljc->ij", a, b) for a, b in pairs]

    def outer_gradient(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Return the gradient of leftᵀ Λ right in the parameters."""
        return self.pack(self.outer_sums(left, right, len(self._shapes)))

    def in_original_units(
        self, factors: Sequence[FloatArray], spherical: FloatArray
    ) -> tuple[tuple[FloatArray, ...], tuple[FloatArray, ...]]:
        """Return the covariance and the effects of each grouping, in the formula's order."""
        unscaled = [f / scale[:, None] for f, scale in zip(factors, self._scales, strict=True)]
        scaled = self.scale(unscaled, spherical)
        effects = [part[..., 0] for part in self._by_level(scaled, len(factors))]
        back = np.argsort(self._order)
        return tuple(unscaled[i] @ unscaled[i].T for i in back), tuple(effects[i] for i in back)


def _elimination_order(groupings: Sequence[Grouping]) -> tuple[list[int], int]:
    """Return the order that leaves the smallest rest, and how many groupings come before it."""
    indices = range(len(groupings))
    nested = [p for p in permutations(indices, 2) if _is_nested(groupings[p[0]], groupings[p[1]])]
    choices = [(), *((index,) for index in indices), *nested]
    first = max(choices, key=lambda choice: sum(groupings[index].size for index in choice))
    rest = [index for index in indices if index not in first]
    size, rest_size = (sum(groupings[index].size for index in part) for part in (indices, rest))
    if size * rest_size > MAX_DENSE_ENTRIES:
        raise InputError(
            f"The model crosses {size - rest_size:,} random effects with {rest_size:,} others, "
            "which is too many for the native engine. Drop a random term, or use glmmtmb."
        )
    return [*first, *rest], len(first)


def _is_nested(child: Grouping, parent: Grouping) -> bool:
    return np.array_equal(_parent_of_level(child, parent)[child.level_of_row], parent.level_of_row)


def _parent_of_level(child: Grouping, parent: Grouping) -> np.ndarray:
    parents = np.empty(len(child.levels), np.intp)
    parents[child.level_of_row] = parent.level_of_row
    return parents
