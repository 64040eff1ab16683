"""Feature screening and principal components, with the conventions of R's psych and paran."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError

_SINGULAR = 1e-10
_REPRESENTED = 0.5
_VARIMAX_TOLERANCE = 1e-5  # R's early stop, which leaves loadings about 0.003 from the optimum.
_VARIMAX_STEPS = 1000


def correlations(features: pd.DataFrame) -> pd.DataFrame:
    """Return the correlation matrix of complete rows, which must be invertible."""
    matrix = features.corr()
    if matrix.isna().any(axis=None) or np.linalg.eigvalsh(matrix)[0] < _SINGULAR:
        raise InputError(
            f"The correlations of {features.shape[1]} features over "
            f"{len(features.drop_duplicates()):,} different signals are singular. "
            "Rate more signals, or leave out a feature that repeats others."
        )
    return matrix


def sampling_adequacy(correlation: pd.DataFrame) -> tuple[float, pd.Series]:
    """Return the Kaiser-Meyer-Olkin measure overall, and for each feature."""
    identity = np.eye(len(correlation))
    plain = (correlation**2 - identity).sum()
    partial = (_unit_diagonal(np.linalg.inv(correlation)) ** 2 - identity).sum(axis=0)
    return plain.sum() / (plain.sum() + partial.sum()), plain / (plain + partial)


def bartlett_test(correlation: pd.DataFrame, rows: int) -> dict[str, float]:
    """Test that the features are uncorrelated: `chi_square`, `df` and `p`."""
    count = len(correlation)
    statistic = -(rows - 1 - (2 * count + 5) / 6) * np.linalg.slogdet(correlation).logabsdet
    df = count * (count - 1) // 2
    return {"chi_square": statistic, "df": df, "p": stats.chi2.sf(statistic, df)}


def screen(
    correlation: pd.DataFrame, max_correlation: float, min_adequacy: float
) -> dict[str, str]:
    """Return the features to drop, each with its reason.

    Of each highly correlated pair the less adequate goes. Adequacy is then computed again, once.
    Correlations are read to two decimals, which is how the paper's list arises from this rule.
    That can remove a whole cluster, and its component with it. So if several features that
    went for their correlations are not represented by the components of the rest, they come back.
    """
    _, adequacy = sampling_adequacy(correlation)
    dropped = {}
    for row, column in np.argwhere(np.triu(correlation.abs().round(2) >= max_correlation, 1)):
        worse, better = adequacy.iloc[[row, column]].sort_values().index
        dropped[worse] = f"r = {correlation.iloc[row, column]:.2f} with {better}"
    _, adequacy = sampling_adequacy(correlation.drop(index=[*dropped], columns=[*dropped]))
    inadequate = adequacy[adequacy < min_adequacy]
    shares = _communalities(correlation, adequacy.index.difference(inadequate.index))
    if len(lost := [name for name in dropped if shares[name] < _REPRESENTED]) > 1:
        dropped = {name: reason for name, reason in dropped.items() if name not in lost}
    return dropped | {str(name): f"adequacy {value:.2f}" for name, value in inadequate.items()}


def _communalities(correlation: pd.DataFrame, kept: pd.Index) -> pd.Series:
    """Return each feature's variance in those components of `kept` whose eigenvalue is over 1."""
    values, vectors = np.linalg.eigh(correlation.loc[kept, kept])
    loadings = correlation[kept] @ (vectors / np.sqrt(values))[:, values > 1]
    return (loadings**2).sum(axis=1)


def parallel_analysis(correlation: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
    """Return each `component`'s `eigenvalue`, its mean in `random` data, and if it is `retained`.

    The scatter matrix of a random normal table is Wishart, so the tables need not be drawn.
    """
    count = len(correlation)
    scatter = stats.wishart.rvs(rows - 1, np.eye(count), 30 * count, np.random.default_rng(seed))
    random = np.linalg.eigvalsh(_unit_diagonal(scatter)).mean(axis=0)[::-1]
    observed = np.linalg.eigvalsh(correlation)[::-1]
    table = {"component": np.arange(count) + 1, "eigenvalue": observed, "random": random}
    return pd.DataFrame(table | {"retained": np.logical_and.accumulate(observed > random)})


def _unit_diagonal(matrices: FloatArray) -> FloatArray:
    deviations = np.sqrt(np.linalg.diagonal(matrices))
    return matrices / deviations[..., :, None] / deviations[..., None, :]


@dataclass(frozen=True)
class Components:
    """Principal components after varimax rotation, named RC1, RC2, ... by their variance."""

    loadings: pd.DataFrame
    scores: pd.DataFrame
    fit: float
    """The share of the squared correlations that the loadings reproduce."""

    @property
    def names(self) -> Sequence[str]:
        """RC1, RC2, ..."""
        return list(self.loadings.columns)

    @property
    def variance_shares(self) -> pd.Series:
        """The share of the features' variance that each component holds."""
        return (self.loadings**2).mean()


def principal_components(features: pd.DataFrame, count: int) -> Components:
    """Return the first `count` components of the standardised features, rotated."""
    correlation = correlations(features).to_numpy()
    values, vectors = np.linalg.eigh(correlation)
    loadings = _varimax((vectors * np.sqrt(values))[:, ::-1][:, :count])
    loadings = loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
    loadings = loadings[:, np.argsort(-np.sum(loadings**2, axis=0))]
    scores = stats.zscore(features.to_numpy(), ddof=1) @ np.linalg.solve(correlation, loadings)
    names = [f"RC{number + 1}" for number in range(loadings.shape[1])]
    return Components(
        pd.DataFrame(loadings, features.columns, names),
        pd.DataFrame(scores, features.index, names),
        1 - np.sum((correlation - loadings @ loadings.T) ** 2) / np.sum(correlation**2),
    )


def _varimax(loadings: FloatArray) -> FloatArray:
    """Rotate with Kaiser's normalisation, stopping where R stops so that the loadings agree."""
    unit = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    rotation, criterion = np.eye(loadings.shape[1]), 0.0
    for _ in range(_VARIMAX_STEPS):
        rotated = unit @ rotation
        gradient = unit.T @ (rotated**3 - rotated * np.mean(rotated**2, axis=0))
        left, singular, right = np.linalg.svd(gradient)
        rotation, previous, criterion = left @ right, criterion, singular.sum()
        if criterion <= previous * (1 + _VARIMAX_TOLERANCE):
            break
    return loadings @ rotation
