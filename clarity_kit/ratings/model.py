"""A fitted model. Everything here is the same for both engines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import expit

from clarity_kit.core.arrays import FloatArray
from clarity_kit.ratings import contrasts, performance, residuals, summary
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.distribution import OrderedBeta
from clarity_kit.ratings.effects import Grouping
from clarity_kit.ratings.estimates import Estimates

_ZERO_DEVIATION = 1e-3


@dataclass(frozen=True, repr=False, eq=False)
class OrderedBetaFit:
    """The result of `fit_ordered_beta`. Print it for a summary."""

    design: Design
    estimates: Estimates
    engine: str
    simulated: bool = False
    preparation: tuple[str, ...] = ()
    """What was done to a file's columns before they were fitted."""

    def __repr__(self) -> str:
        return summary.as_text(self)

    @property
    def n_obs(self) -> int:
        """The number of ratings that were fitted."""
        return len(self.design.response)

    @property
    def log_likelihood(self) -> float:
        """The Laplace approximation at its maximum."""
        return float(self.estimates.log_likelihood)

    @property
    def n_parameters(self) -> int:
        """As glmmTMB counts them: both cut points, even if one is infinite."""
        random = sum(int(grouping.free.sum()) for grouping in self.design.groupings)
        return len(self.estimates.covariance) + random

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(self.n_parameters * np.log(self.n_obs) - 2 * self.log_likelihood)

    @property
    def coefficients(self) -> pd.DataFrame:
        """By term: `estimate`, `se`, `z`, `p`, and the 95% limits. An aliased term has NaN."""
        errors = np.sqrt(np.diag(self.covariance))
        table = contrasts.z_tests(self.estimates.coefficients, errors)
        return table.set_axis(self.covariance.index).reindex(self.design.fixed.terms)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the coefficients that are not aliased."""
        terms = self.design.fixed.terms[self.design.fixed.kept].rename(None)
        return pd.DataFrame(self.estimates.covariance[:-3, :-3], terms, terms)

    @property
    def distribution(self) -> OrderedBeta:
        """The dispersion and cut points, as a distribution."""
        cuts = np.where(self.design.ends_used, self.estimates.family[1:], [-np.inf, np.inf])
        return OrderedBeta(float(np.exp(self.estimates.family[0])), *cuts.tolist())

    @property
    def family(self) -> pd.DataFrame:
        """`estimate` and `se` of `dispersion`, and of `lower_cut` and `upper_cut` in logits."""
        estimates = pd.Series(vars(self.distribution)).rename_axis("parameter")
        errors = np.sqrt(np.diag(self.estimates.covariance)[-3:]) * [estimates["dispersion"], 1, 1]
        return pd.DataFrame({"estimate": estimates, "se": np.where(errors > 0, errors, np.nan)})

    @property
    def random_covariances(self) -> dict[str, pd.DataFrame]:
        """The covariance of each grouping's effects."""
        return {g.name: pd.DataFrame(matrix, g.effects, g.effects) for g, matrix in self.groupings}

    @property
    def random_effects(self) -> pd.DataFrame:
        """The `sd` of each `effect` of each `group`, and the group's number of `levels`."""
        rows = [
            (grouping.name, len(grouping.levels), effect, np.sqrt(variance))
            for grouping, matrix in self.groupings
            for effect, variance in zip(grouping.effects, np.diag(matrix), strict=True)
        ]
        return pd.DataFrame(rows, columns=["group", "levels", "effect", "sd"])

    @property
    def conditional_modes(self) -> dict[str, pd.DataFrame]:
        """The most likely effects of each level of each grouping."""
        pairs = zip(self.design.groupings, self.estimates.modes, strict=True)
        return {g.name: pd.DataFrame(modes, g.index, g.effects) for g, modes in pairs}

    @property
    def notes(self) -> list[str]:
        """What a reader must know about this fit, in plain words."""
        notes = [*self.preparation, *self.design.notes]
        for grouping, matrix in self.groupings:
            in_logits = matrix * np.outer(grouping.scales, grouping.scales)
            zero = np.array(grouping.effects)[np.diag(in_logits) < _ZERO_DEVIATION**2]
            if len(zero):
                notes.append(
                    f"The variance of {', '.join(zero)} over {grouping.name} is estimated as zero. "
                    "The fit is valid, and is the same as one without it."
                )
            elif np.linalg.eigvalsh(in_logits)[0] < _ZERO_DEVIATION**2:
                notes.append(
                    f"The covariance of the effects over {grouping.name} is singular: some are "
                    "perfectly correlated. The fit is valid, but the data support a simpler model."
                )
        return notes

    def linear_predictor(
        self, frame: pd.DataFrame | None = None, *, random_effects: bool = True
    ) -> FloatArray:
        """Return the logit of each row's interior mean. The arguments are those of `predict`."""
        fixed = self.design.fixed
        rows, cells = (fixed.cell_of_row, fixed.cells) if frame is None else fixed.cells_of(frame)
        predictor = contrasts.combine(self, cells)[rows]
        if random_effects:
            for grouping, modes in zip(self.design.groupings, self.estimates.modes, strict=True):
                predictor += (
                    grouping.fitted_contribution(modes)
                    if frame is None
                    else grouping.contribution(frame, modes)
                )
        return predictor

    def predict(
        self, frame: pd.DataFrame | None = None, *, random_effects: bool = True
    ) -> pd.DataFrame:
        """Predict the fitted rows, or new ones.

        Parameters
        ----------
        random_effects
            Whether to add each listener's and song's own effect, which is zero for a new one.

        Returns
        -------
        DataFrame
            `interior_mean`, the mean of ratings strictly inside the scale, which is what glmmTMB
            calls the response, and `expected`, the mean of all ratings.
        """
        predictor = self.linear_predictor(frame, random_effects=random_effects)
        columns = {"interior_mean": expit(predictor), "expected": self.distribution.mean(predictor)}
        return pd.DataFrame(columns, (self.design.frame if frame is None else frame).index)

    def wald_tests(self) -> pd.DataFrame:
        """Return type II Wald tests by term: `chi_square`, `df` and `p`."""
        return contrasts.wald_tests(self)

    def marginal_means(self, factor: str, *, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """Return the interior mean at each level of a factor, with its 95% interval.

        Other factors are averaged with equal weights, covariates are at their means, and random
        effects are zero. A mean that needs an empty cell is NaN.
        """
        return contrasts.marginal_means(self, factor, by)

    def pairs(
        self, factor: str, *, by: str | Sequence[str] = (), adjust: str = "tukey"
    ) -> pd.DataFrame:
        """Return the odds ratio of each pair of marginal means, `first` over `second`.

        `p`, `low` and `high` are adjusted within each level of `by`, by ``tukey``, ``bonferroni``
        or ``none``.
        """
        return contrasts.pairs(self, factor, by, adjust)

    def performance(self) -> dict[str, float]:
        """Return `aic`, `bic`, `icc`, `r2_marginal`, `r2_conditional` and `rmse`."""
        return {"aic": self.aic, "bic": self.bic, **self._measures}

    @cached_property
    def _measures(self) -> dict[str, float]:
        design, fixed = self.design, self.linear_predictor(random_effects=False)
        variance = performance.distribution_variance(design, self.distribution.dispersion)
        errors = design.response - expit(self.linear_predictor())
        covariances = self.estimates.random_covariances
        return performance.measures(design, fixed, covariances, variance, errors)

    def simulate(self, count: int = 1, *, seed: int = 0) -> FloatArray:
        """Return (count, rows) new ratings, with new random effects for each set."""
        return np.array(list(islice(self.simulations(seed), count)))

    def simulations(self, seed: int = 0) -> Iterator[FloatArray]:
        """Yield the sets that `simulate` returns, one at a time and without end."""
        generator = np.random.default_rng(seed)
        fixed = self.linear_predictor(random_effects=False)
        while True:
            random = sum(grouping.draw(matrix, generator) for grouping, matrix in self.groupings)
            yield self.distribution.draw(fixed + random, generator)

    def check_residuals(self, count: int = 1000, *, seed: int = 0) -> residuals.ResidualCheck:
        """Compare the ratings with `count` simulated sets, as DHARMa does."""
        return residuals.check_residuals(self, count, seed)

    @property
    def groupings(self) -> list[tuple[Grouping, FloatArray]]:
        """Each grouping of the design, with the covariance of its effects."""
        return list(zip(self.design.groupings, self.estimates.random_covariances, strict=True))
