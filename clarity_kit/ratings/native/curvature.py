"""The curvature in the spherical random effects, H = ΛᵀMΛ + I, where M = ZᵀWZ.

H is block diagonal within the lead grouping. Once those blocks are eliminated, it is block diagonal
within the lead's parent. That leaves a dense matrix for the rest only: songs by songs, in a typical
study. Each stage hands on what is left of M, and takes back its part of Σ = ΛH⁻¹Λᵀ.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.native.blocks import flat, inverse_root, times
from clarity_kit.ratings.native.random_effects import RandomEffects


class Curvature:
    """H, factorised. Raises `numpy.linalg.LinAlgError` if it is not positive definite."""

    def __init__(
        self, effects: RandomEffects, factors: Sequence[FloatArray], weights: FloatArray
    ) -> None:
        self._effects = effects
        first = (_Rest, _Blocks, _NestedBlocks)[effects.block_stages]
        self._stages = first(effects, factors, effects.weighted_products(weights))
        self.log_determinant = self._stages.log_determinant

    def solve(self, right: FloatArray) -> FloatArray:
        """Return H⁻¹ times a vector, or times each column of a matrix."""
        columns = right[:, None] if right.ndim == 1 else right
        return self._stages.solve(columns, np.zeros(columns.shape))[0].reshape(right.shape)

    def leverages(self) -> FloatArray:
        """Return zᵀΣz for each row: the derivative of log|H| in that row's weight."""
        return self._effects.quadratic_forms(self._stages.covariances)

    def parameter_gradient(self) -> FloatArray:
        """Return the gradient of ½ log|H| in the covariance parameters, at fixed weights."""
        return self._effects.pack(self._stages.gradients())


class _Rest:
    """The groupings that are left, as one dense matrix."""

    log_determinant: float

    def __init__(
        self, effects: RandomEffects, factors: Sequence[FloatArray], parts: list[FloatArray]
    ) -> None:
        self._effects, self._factors = effects, factors
        self._transposed = [factor.T for factor in factors]
        self._scaled = effects.scale(self._transposed, parts[0])
        curvature = effects.scale(self._transposed, self._scaled.T) + np.eye(len(self._scaled))
        root, self.log_determinant = inverse_root(curvature)
        self._inverse = root @ root.T

    def solve(self, right: FloatArray, force: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return u = H⁻¹(right + Λᵀ force), and Λu."""
        spherical = self._inverse @ (right + self._effects.scale(self._transposed, force))
        return spherical, self._effects.scale(self._factors, spherical)

    @cached_property
    def covariances(self) -> list[FloatArray]:
        """The parts of Σ that match the parts of M."""
        scale = self._effects.scale
        return [scale(self._factors, scale(self._factors, self._inverse).T)]

    def gradients(self) -> list[FloatArray]:
        """Return the gradient of ½ log|H| in each factor."""
        return self._effects.outer_sums(self._scaled.T, self._inverse, len(self._factors))


class _Blocks:
    """A grouping whose levels are coupled only to the rest. Its methods are those of `_Rest`."""

    log_determinant: float

    def __init__(
        self, effects: RandomEffects, factors: Sequence[FloatArray], parts: list[FloatArray]
    ) -> None:
        self._effects, self._factor = effects, factors[0]
        self._own, self._cross, *later = parts
        curvature = times(self._factor.T, times(self._own, self._factor))
        root, own_determinant = inverse_root(curvature + np.eye(len(self._factor)))
        scaled_root = times(self._factor, root)
        self._inverse = times(root, root.mT)
        # Σ for each level, if the later effects were known.
        self._conditional = times(scaled_root, scaled_root.mT)
        whitened = flat(times(scaled_root.mT, self._cross))
        later[-1] -= whitened.T @ whitened
        self._later = self._next_stage(factors[1:], later)
        self.log_determinant = own_determinant + self._later.log_determinant

    def solve(self, right: FloatArray, force: FloatArray) -> tuple[FloatArray, FloatArray]:
        size, shape = len(flat(self._own)), (*self._own.shape[:2], -1)
        pushed = right[:size].reshape(shape) + times(self._factor.T, force[:size].reshape(shape))
        alone = times(self._inverse, pushed)
        force = force[size:] - self._force_on_later(flat(times(self._factor, alone)))
        later, later_effects = self._later.solve(right[size:], force)
        reaction = self._force_from_later(later_effects).reshape(shape)
        own = alone - times(self._inverse, times(self._factor.T, reaction))
        own_effects = times(self._factor, own)
        return np.vstack([flat(own), later]), np.vstack([flat(own_effects), later_effects])

    @cached_property
    def covariances(self) -> list[FloatArray]:
        (returned, *spreads), conditional = self._spreads, self._conditional
        own = conditional + times(conditional, times(returned, conditional))
        return [own, *(times(-conditional, part) for part in spreads), *self._later.covariances]

    def gradients(self) -> list[FloatArray]:
        shrinkage = np.eye(len(self._factor)) - times(self._own, self._conditional)
        information = times(shrinkage, self._own - times(self._spreads[0], shrinkage.mT))
        return [information.sum(axis=0) @ self._factor, *self._later.gradients()]

    def _next_stage(
        self, factors: Sequence[FloatArray], parts: list[FloatArray]
    ) -> "_Rest | _Blocks":
        return _Rest(self._effects, factors, parts)

    def _force_on_later(self, effects: FloatArray) -> FloatArray:
        return flat(self._cross).T @ effects

    def _force_from_later(self, effects: FloatArray) -> FloatArray:
        return flat(self._cross) @ effects

    @cached_property
    def _spreads(self) -> list[FloatArray]:
        """With C a level's coupling to later effects: CΣCᵀ, then CΣ for each part of C."""
        to_rest = (flat(self._cross) @ self._later.covariances[-1]).reshape(self._cross.shape)
        return [to_rest @ self._cross.mT, to_rest]


class _NestedBlocks(_Blocks):
    """A grouping whose levels are also linked to their parent's, as listener:system to listener."""

    def _next_stage(self, factors: Sequence[FloatArray], parts: list[FloatArray]) -> _Blocks:
        self._link, own, cross, rest = parts
        self._link_matrix = self._effects.link_matrix(self._link)
        eliminated = self._effects.link_matrix(times(self._conditional, self._link)).T
        own -= (eliminated @ flat(self._link)).reshape(own.shape)
        cross -= (eliminated @ flat(self._cross)).reshape(cross.shape)
        return _Blocks(self._effects, factors, [own, cross, rest])

    def _force_on_later(self, effects: FloatArray) -> FloatArray:
        return np.vstack([self._link_matrix.T @ effects, flat(self._cross).T @ effects])

    def _force_from_later(self, effects: FloatArray) -> FloatArray:
        parent, rest = np.split(effects, [self._link_matrix.shape[1]])
        return self._link_matrix @ parent + flat(self._cross) @ rest

    @cached_property
    def _spreads(self) -> list[FloatArray]:
        own, cross, rest = self._later.covariances
        parent_of_level = self._effects.parent_of_level
        to_rest = flat(self._cross) @ rest
        to_rest += self._link_matrix @ flat(cross)
        to_rest = to_rest.reshape(self._cross.shape)
        to_parent = times(self._link, own[parent_of_level])
        to_parent += self._cross @ cross[parent_of_level].mT
        return [to_rest @ self._cross.mT + times(to_parent, self._link.mT), to_rest, to_parent]
