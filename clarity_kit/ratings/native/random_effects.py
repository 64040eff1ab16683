"""The random effects' design, Z, and their covariance parameters.

Effects are b = Λu with u standard normal. Λ repeats one lower-triangular factor for each level of
a grouping, and its entries are unconstrained, so a variance of zero is an ordinary point.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy import sparse

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.effects import Grouping
from clarity_kit.ratings.native.blocks import times
from clarity_kit.ratings.native.ordering import elimination_order, parent_of_level
from clarity_kit.ratings.native.rows import Rows, nonzero_entries, side_by_side


class _Product:
    """One part of ZᵀWZ, which is linear in the weights."""

    def __init__(self, rows: Rows, shape: tuple[int, ...], copies: int) -> None:
        self.matrix = rows.to_sparse()
        self.transposed = self.matrix.T
        self.shape = shape
        self.copies = copies
        """How often it stands in the whole matrix: twice if it is off the diagonal."""


class RandomEffects:
    """Z, with the groupings in `elimination_order` and each effect at unit mean square."""

    def __init__(self, groupings: Sequence[Grouping], count: int) -> None:
        self._order, self.block_stages = elimination_order(groupings)
        ordered = [groupings[index] for index in self._order]
        self._scales = [grouping.scales for grouping in ordered]
        self._free = [grouping.free for grouping in ordered]
        self._shapes = [(len(grouping.levels), len(grouping.blocks)) for grouping in ordered]
        self.size = sum(grouping.size for grouping in ordered)

        within = [nonzero_entries(g.values / s) for g, s in zip(ordered, self._scales, strict=True)]
        parts = [
            Rows(g.level_of_row[:, None], np.ones((count, 1)), len(g.levels)).outer(entries)
            for g, entries in zip(ordered, within, strict=True)
        ]
        self.matrix = side_by_side(parts, count).to_sparse()
        self.transposed = self.matrix.T
        self._products = self._product_parts(parts, within, count)
        if self.block_stages == 2:
            self.parent_of_level = parent_of_level(*ordered[:2])

    def _product_parts(self, parts: list[Rows], within: list[Rows], count: int) -> list[_Product]:
        """Each block stage with itself, the rest and its parent, then the rest with itself."""
        stages, products = self.block_stages, []
        rest = side_by_side(parts[stages:], count)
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
        return Rows(columns, blocks.reshape(columns.shape), parents * parent_width).to_sparse()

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
