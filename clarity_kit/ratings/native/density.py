"""The ordered beta log density of each row, and its derivatives.

The density of an interior rating factors into two Bernoulli terms, one for each cut point, a beta
term and a constant, so the parts are differentiated separately and no difference cancels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln, zeta

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings.native.polygamma import log_gamma_derivatives

_BLOCK_ROWS = 4096  # Temporaries of this size stay in the cache.


@dataclass(frozen=True)
class RowDerivatives:
    """The log-likelihood given the linear predictor, η, and the three family parameters."""

    log_likelihood: float
    table: FloatArray
    """(4, 3, rows). `table[i, j]` is the derivative in the i-th of η, log dispersion, lower cut
    and upper cut, differentiated j more times in η."""
    family_hessian: FloatArray

    @property
    def score(self) -> FloatArray:
        """The first derivative in η."""
        return self.table[0, 0]

    @property
    def weights(self) -> FloatArray:
        """The observed curvature in η, which can be negative."""
        return -self.table[0, 1]


class Density:
    """The likelihood of fixed ratings on 0 to 1. Those that share a predictor are one row."""

    def __init__(self, response: FloatArray, row_of_rating: np.ndarray) -> None:
        def sums(*values: np.ndarray) -> FloatArray:
            return np.array([np.bincount(row_of_rating, each) for each in values])

        interior = (response > 0) & (response < 1)
        safe = np.where(interior, response, 0.5)
        self._interior = sums(interior)[0]
        logs = sums(interior * np.log(safe), interior * np.log1p(-safe))
        self._logs = logs / self._interior.clip(1)
        self._meets_cut = sums(response < 1, response > 0)
        self._beyond_cut = sums(interior, response == 1) / self._meets_cut.clip(1)

    def __call__(self, predictor: FloatArray, family: FloatArray) -> RowDerivatives:
        """Differentiate at a linear predictor, and a log dispersion and two cut points."""
        table = np.empty((4, 3, len(predictor)))
        hessian = np.zeros((3, 3))
        total = 0.0
        for start in range(0, len(predictor), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = table[..., rows]
            value, curvature = self._beta_term(predictor[rows], np.exp(family[0]), rows, block)
            total += value + self._cut_terms(predictor[rows], family[1:], rows, block)
            hessian[0, 0] += curvature
        hessian[[1, 2], [1, 2]] = -table[2:, 1].sum(axis=-1)
        total += self._gap_term(family[2] - family[1], table, hessian)
        return RowDerivatives(total, table, hessian)

    def _beta_term(
        self, predictor: FloatArray, dispersion: float, rows: slice, table: FloatArray
    ) -> tuple[float, float]:
        """Fill `table[:2]`. Return the term's sum, and its curvature in the log dispersion."""
        interior, logs = self._interior[rows], self._logs[:, rows]
        odds = np.exp(predictor)
        means = np.array([odds, np.ones_like(odds)]) / (1 + odds)
        shapes = dispersion * means
        log_gamma, psi, psi1, psi2 = log_gamma_derivatives(shapes)
        residuals, scaled1, scaled2 = logs - psi, shapes * psi1, shapes * psi2

        # The first shape's derivatives in η are `speed` times 1, `skew` and 1 - 6 `variance`.
        variance, skew = means[0] * means[1], means[1] - means[0]
        speed = dispersion * variance
        counted = speed * interior
        first = (residuals[0] - residuals[1]) * counted
        squared = speed * counted
        second = -(psi1[0] + psi1[1]) * squared
        third = (psi2[1] - psi2[0]) * squared * speed
        table[0, 0] = first
        table[0, 1] = second + first * skew
        table[0, 2] = third + 3 * second * skew + first * (1 - 6 * variance)
        table[1, 0] = (dispersion * digamma(dispersion) + (shapes * residuals).sum(0)) * interior
        table[1, 1] = first + (scaled1[1] - scaled1[0]) * counted
        table[1, 2] = 2 * second - (scaled2[0] + scaled2[1]) * squared + table[1, 1] * skew

        count = interior.sum()
        value = count * gammaln(dispersion) + (((shapes - 1) * logs - log_gamma) @ interior).sum()
        curvature = (
            count * dispersion**2 * zeta(2, dispersion) - (shapes * scaled1 @ interior).sum()
        )
        return value, curvature + table[1, 0].sum()

    def _cut_terms(
        self, predictor: FloatArray, cuts: FloatArray, rows: slice, table: FloatArray
    ) -> float:
        """Fill `table[2:]`, add to `table[0]`, and return the sum of both Bernoulli terms."""
        beyond, meets = self._beyond_cut[:, rows], self._meets_cut[:, rows]
        logits = predictor - cuts[:, None]
        below = 1 / (1 + np.exp(logits))
        table[2:, 0] = meets * (1 - below - beyond)
        table[2:, 1] = meets * below * (1 - below)
        table[2:, 2] = table[2:, 1] * (2 * below - 1)
        table[0] -= table[2] + table[3]
        return float(np.vdot(meets, beyond * logits + np.log(below)))

    def _gap_term(self, gap: float, table: FloatArray, hessian: FloatArray) -> float:
        """Add log(1 - exp(-gap)) for each interior rating."""
        count, slope = self._interior.sum(), 1 / np.expm1(gap)
        table[2, 0] -= slope * self._interior
        table[3, 0] += slope * self._interior
        hessian[1:, 1:] -= count * slope * (1 + slope) * np.array([[1, -1], [-1, 1]])
        return count * np.log1p(-np.exp(-gap))
