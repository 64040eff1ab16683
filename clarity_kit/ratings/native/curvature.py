"""The curvature in the spherical random effects, H = ΛᵀZᵀWZΛ + I.

H is block diagonal within the lead grouping. Those blocks are eliminated one by one, which leaves a
dense matrix for the rest only: songs by songs, in a typical study.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.native.random_effects import RandomEffects


class Curvature:
    """H, factorised. Raises `numpy.linalg.LinAlgError` if it is not positive definite."""

    def __init__(
        self, effects: RandomEffects, factors: Sequence[FloatArray], weights: FloatArray
    ) -> None:
        self._effects = effects
        levels, width = effects.lead_shape
        self._lead_size = levels * width
        rest_size = effects.size - self._lead_size
        self._lead = lead = factors[0] if factors else np.empty((0, 0))
        self._rest = _RestFactor(effects, factors)

        # The three parts of ZᵀWZ.
        sums = effects.products_transposed @ weights
        own, cross, rest = np.split(sums, np.cumsum([width, rest_size]) * self._lead_size)
        self._own = own.reshape(levels, width, width)
        self._cross = cross.reshape(levels, width, rest_size)
        self._rest_scaled = self._rest.after(rest.reshape(rest_size, rest_size))
        self._cross_scaled = self._rest.after(self._cross)

        coupling = lead.T @ self._cross_scaled
        self._block_inverse, blocks = _invert(lead.T @ self._own @ lead + np.eye(width))
        self._eliminated = self._block_inverse @ coupling
        schur = self._rest.after(self._rest_scaled.T) + np.eye(rest_size)
        schur -= self._flat(coupling).T @ self._flat(self._eliminated)
        self._schur_inverse, remainder = _invert(schur)
        self.log_determinant = blocks + remainder

    def solve(self, right: FloatArray) -> FloatArray:
        """Return H⁻¹ times a vector, or times each column of a matrix."""
        columns = right[:, None] if right.ndim == 1 else right
        lead, rest = columns[: self._lead_size], columns[self._lead_size :]
        eliminated = self._flat(self._eliminated)
        rest = self._schur_inverse @ (rest - eliminated.T @ lead)
        blocks = self._block_inverse @ lead.reshape(*self._effects.lead_shape, columns.shape[1])
        return np.vstack([self._flat(blocks) - eliminated @ rest, rest]).reshape(right.shape)

    def leverages(self) -> FloatArray:
        """Return zᵀΛH⁻¹Λᵀz for each row: the derivative of log|H| in that row's weight."""
        own, cross = self._inverse
        parts = [
            self._lead @ own @ self._lead.T,
            2 * self._rest.after(self._lead @ cross, transposed=True),
            self._rest.after(
                self._rest.after(self._schur_inverse, transposed=True).T, transposed=True
            ),
        ]
        return self._effects.products @ np.concatenate(parts, axis=None)

    def parameter_gradient(self) -> FloatArray:
        """Return the gradient of ½ log|H| in the covariance parameters, at fixed weights."""
        if not self._effects.size:
            return np.empty(0)
        own, cross = self._inverse
        lead = self._own @ self._lead @ own + self._cross_scaled @ cross.mT
        rest = self._rest_scaled @ self._schur_inverse
        rest += self._flat(self._cross).T @ self._flat(self._lead @ cross)
        return self._effects.pack([lead.sum(axis=0), *self._rest.block_sums(rest)])

    @cached_property
    def _inverse(self) -> tuple[FloatArray, FloatArray]:
        """The lead's diagonal blocks of H⁻¹, and the part that links the lead to the rest."""
        cross = -(self._flat(self._eliminated) @ self._schur_inverse).reshape(self._cross.shape)
        return self._block_inverse - cross @ self._eliminated.mT, cross

    def _flat(self, blocks: FloatArray) -> FloatArray:
        return blocks.reshape(self._lead_size, blocks.shape[-1])


class _RestFactor:
    """The part of Λ that belongs to the rest."""

    def __init__(self, effects: RandomEffects, factors: Sequence[FloatArray]) -> None:
        self._factors = factors[1:]
        positions = effects.by_level(np.arange(effects.size) - np.prod(effects.lead_shape))
        self._positions = positions[1:]

    def after(self, matrix: FloatArray, *, transposed: bool = False) -> FloatArray:
        """Return `matrix` times this factor, or its transpose."""
        product = np.empty(matrix.shape)
        for factor, positions in zip(self._factors, self._positions, strict=True):
            span = np.s_[..., positions[0, 0] : positions[-1, -1] + 1]
            levels = matrix[span].reshape(-1, len(factor))
            product[span] = np.dot(levels, factor.T if transposed else factor).reshape(
                product[span].shape
            )
        return product

    def block_sums(self, matrix: FloatArray) -> list[FloatArray]:
        """Sum the diagonal blocks of `matrix` over the levels of each grouping."""
        return [matrix[at[:, :, None], at[:, None, :]].sum(axis=0) for at in self._positions]


def _invert(matrices: FloatArray) -> tuple[FloatArray, float]:
    """Return the inverses of positive definite matrices, and the sum of their log determinants."""
    diagonals = np.linalg.diagonal(np.linalg.cholesky(matrices))
    return np.linalg.inv(matrices), 2 * np.log(diagonals).sum()
