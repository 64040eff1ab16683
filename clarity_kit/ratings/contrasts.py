"""Tests on the coefficients: Wald tests, marginal means and pairwise odds ratios."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from scipy.special import chdtrc, expit, ndtr, ndtri

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.ratings.formula import quoted

if TYPE_CHECKING:
    from clarity_kit.ratings.model import OrderedBetaFit

ALPHA = 0.05
_RESULT_COLUMNS = frozenset(
    ["first", "second", "mean", "odds_ratio", "se", "low", "high", "z", "p", "logit", "logit_se"]
)
ADJUSTMENTS = {
    "tukey": "The p-values and 95% limits have Tukey's adjustment",
    "bonferroni": "The p-values and 95% limits have Bonferroni's adjustment",
    "none": "The p-values and 95% limits are not adjusted for the number of pairs",
}


def z_tests(estimates: FloatArray, errors: FloatArray) -> pd.DataFrame:
    """Return `estimate`, `se`, `z`, the two-sided `p`, and the 95% limits `low` and `high`."""
    z, margin = estimates / errors, ndtri(1 - ALPHA / 2) * errors
    tests = {"estimate": estimates, "se": errors, "z": z, "p": 2 * ndtr(-np.abs(z))}
    return pd.DataFrame(tests | {"low": estimates - margin, "high": estimates + margin})


def combine(fit: "OrderedBetaFit", combinations: FloatArray) -> FloatArray:
    """Return each row's combination of the coefficients, or NaN if it is not estimable."""
    fixed = fit.design.fixed
    values = combinations[:, fixed.kept] @ fit.estimates.coefficients
    return np.where(fixed.estimable(combinations), values, np.nan)


def combination_tests(fit: "OrderedBetaFit", combinations: FloatArray) -> pd.DataFrame:
    """Return the `z_tests` of each row's combination of the coefficients."""
    estimates, kept = combine(fit, combinations), combinations[:, fit.design.fixed.kept]
    errors = np.sqrt(np.sum(kept @ fit.covariance.to_numpy() * kept, axis=1))
    return z_tests(estimates, np.where(np.isnan(estimates) | (errors == 0), np.nan, errors))


def wald_tests(fit: "OrderedBetaFit") -> pd.DataFrame:
    """Test each term after all others, except those that contain it."""
    fixed = fit.design.fixed
    owners = np.array([set(term) for term in fixed.coding.columns.values()])[fixed.kept]
    rows = {}
    for term in filter(None, fixed.coding.terms):
        own, above = owners == set(term), owners > set(term)
        statistic = _wald(fit, own | above) - _wald(fit, above) if own.any() else np.nan
        rows[":".join(term)] = statistic, own.sum(), chdtrc(own.sum(), max(statistic, 0))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["chi_square", "df", "p"])
    return table.rename_axis("term")


def _wald(fit: "OrderedBetaFit", chosen: np.ndarray) -> float:
    values = fit.estimates.coefficients[chosen]
    return values @ np.linalg.solve(fit.covariance.to_numpy()[np.ix_(chosen, chosen)], values)


def marginal_means(fit: "OrderedBetaFit", factor: str, by: str | Sequence[str]) -> pd.DataFrame:
    """See `OrderedBetaFit.marginal_means`."""
    grid, combinations = _grid(fit, factor, by)
    tests = combination_tests(fit, combinations)
    means = expit(tests["estimate"])
    return grid.assign(
        interior_mean=means,
        se=means * (1 - means) * tests["se"],
        low=expit(tests["low"]),
        high=expit(tests["high"]),
        logit=tests["estimate"],
        logit_se=tests["se"],
    )


def pairs(fit: "OrderedBetaFit", factor: str, by: str | Sequence[str], adjust: str) -> pd.DataFrame:
    """See `OrderedBetaFit.pairs`."""
    if adjust not in ADJUSTMENTS:
        raise unknown_name("adjustment", adjust, ADJUSTMENTS)
    grid, combinations = _grid(fit, factor, by)
    count = len(fit.design.fixed.coding.levels[factor])
    families = []
    for start in range(0, len(grid), count):
        first, second = start + np.array(np.triu_indices(count, 1))
        tests = combination_tests(fit, combinations[first] - combinations[second])
        compared = np.unique(np.array([first, second])[:, tests["z"].notna()])
        names = grid.iloc[first].drop(columns=factor).reset_index(drop=True)
        names = names.assign(first=grid[factor].array[first], second=grid[factor].array[second])
        families.append(names.join(_odds_ratios(tests, max(len(compared), 2), adjust)))
    return pd.concat(families, ignore_index=True)


def _grid(
    fit: "OrderedBetaFit", factor: str, by: str | Sequence[str]
) -> tuple[pd.DataFrame, FloatArray]:
    """Return each combination of levels, `factor` varying fastest, and its row of the design."""
    if not isinstance(factor, str):
        raise InputError(f"Name one factor, not {factor!r}, and give any others as `by`.")
    coding = fit.design.fixed.coding
    names = [
        *dict.fromkeys(n for n in ([by] if isinstance(by, str) else by) if n != factor),
        factor,
    ]
    for name in set(names) - set(coding.levels):
        if name in coding.variables:
            raise InputError(f"{name} is fitted as a number. Write factor({quoted(name)}).")
        raise unknown_name("fixed factor", name, coding.levels)
    for name in _RESULT_COLUMNS.intersection(names):
        raise InputError(f"The results have a column named {name!r}. Rename that factor.")
    index = pd.MultiIndex.from_product([coding.levels[name] for name in names], names=names)
    grid = index.to_frame(index=False)
    return grid, at_average(fit, grid)


def at_average(fit: "OrderedBetaFit", grid: pd.DataFrame) -> FloatArray:
    """Return the design rows of `grid`, averaging over each predictor that it lacks."""
    coding, full = fit.design.fixed.coding, grid.copy()
    for name in set(coding.variables) - set(coding.levels) - set(grid.columns):
        full[name] = fit.design.frame[name].mean()
    return coding.matrix(full)


def _odds_ratios(tests: pd.DataFrame, means: int, adjust: str) -> pd.DataFrame:
    comparisons = 1 if adjust == "none" else means * (means - 1) / 2
    p, critical = np.minimum(tests["p"] * comparisons, 1), -ndtri(ALPHA / 2 / comparisons)
    if adjust == "tukey" and means > 2:
        # The integral loses precision in the far tail, where Bonferroni's bound is tight.
        tukey = scipy.stats.studentized_range.sf(np.sqrt(2) * tests["z"].abs(), means, np.inf)
        p, critical = np.where(p < 1e-10, p, np.minimum(tukey, p)), _tukey_critical(means)
    ratios = np.exp(tests["estimate"])
    return pd.DataFrame(
        {
            "odds_ratio": ratios,
            "se": ratios * tests["se"],
            "low": np.exp(tests["estimate"] - critical * tests["se"]),
            "high": np.exp(tests["estimate"] + critical * tests["se"]),
            "z": tests["z"],
            "p": p,
        }
    )


@cache
def _tukey_critical(means: int) -> float:
    return scipy.stats.studentized_range.ppf(1 - ALPHA, means, np.inf) / np.sqrt(2)
