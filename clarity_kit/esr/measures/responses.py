"""Accuracy, macro-F1, psychometric functions and confusions, with bootstrap intervals.

A resample is held as a row of weights (how often each mixture was drawn), so that a measure on
all resamples is one matrix product.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.ranking import INTERVAL_QUANTILES
from clarity_kit.esr.stimuli import class_numbers

TMR_BIN_DB = 5.0
SINK_PRECISION = 0.5
UNANSWERED = -1
"""The response where there is no valid one. It counts as wrong."""


def bootstrap_weights(units: np.ndarray, draws: int, *, seed: int) -> FloatArray:
    """Return weights shaped (1 + draws, rows). The first are all 1; a unit's rows share theirs."""
    numbers, names = pd.factorize(units)
    random, weights = np.random.default_rng(seed), np.ones((1 + draws, len(names)), np.float32)
    for row in weights[1:]:
        row[:] = np.bincount(random.integers(len(row), size=len(row)), minlength=len(row))
    return weights[:, numbers]


def mixture_weights(sounds: pd.Series, draws: int, *, seed: int) -> FloatArray:
    """Resample recordings if a class has several, as they stand for others; else mixtures."""
    is_sample = sounds.nunique() > sounds.str.partition("/")[0].nunique()
    units = sounds.to_numpy() if is_sample else np.arange(len(sounds))
    return bootstrap_weights(units, draws, seed=seed)


def rate(counts: FloatArray, totals: FloatArray) -> FloatArray:
    """Divide, with NaN where a resample has nothing to count."""
    return counts / np.where(totals > 0, totals, np.nan)


def interval(values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the estimate, and its 95% limits, from values for `bootstrap_weights`' rows."""
    low, high = np.nanquantile(values[1:], INTERVAL_QUANTILES, axis=0, method="nearest")
    return values[0], low, high


def correlation(first: np.ndarray, second: np.ndarray, method: str = "pearson") -> float:
    """Return the `pearson` or `spearman` correlation, or NaN if either does not vary."""
    return mean_correlation(np.stack([first, second]), method)


def pairwise_correlations(rows: np.ndarray, method: str = "pearson") -> FloatArray:
    """Return the correlation of each pair of rows."""
    matrix = pd.DataFrame(rows.T).corr("spearman" if method == "spearman" else "pearson")
    return matrix.to_numpy()[np.triu_indices(len(rows), 1)]


def mean_correlation(rows: np.ndarray, method: str = "pearson") -> float:
    """Return the mean of `pairwise_correlations`."""
    return float(pairwise_correlations(rows, method).mean())


def threshold_db(tmr_db: FloatArray, accuracy: FloatArray, counts: FloatArray) -> float:
    """Interpolate where accuracy reaches 50%, once made to rise steadily. Infinite if nowhere."""
    tmr_db, accuracy, counts = (each[counts > 0] for each in (tmr_db, accuracy, counts))
    if len(counts) == 0:
        return np.nan
    rising = optimize.isotonic_regression(accuracy, weights=counts).x
    above = int(np.searchsorted(rising, 0.5))
    if above in (0, len(rising)):
        return np.inf if above else -np.inf
    return float(np.interp(0.5, rising[above - 1 : above + 1], tmr_db[above - 1 : above + 1]))


@dataclass(frozen=True)
class Responses:
    """One system's, or one panel's, responses. Classes are numbered by their place in `classes`.

    `weights` comes from `bootstrap_weights`.
    """

    classes: list[str]
    truth: NDArray[np.intp]
    response: NDArray[np.intp]
    tmr_db: FloatArray
    weights: FloatArray

    @classmethod
    def of_trials(
        cls, trials: pd.DataFrame, classes: list[str], *, draws: int, seed: int
    ) -> "Responses":
        """Take trials whose names are known. With ten listeners or more, resample listeners."""
        is_panel = trials["listener"].nunique() >= 10
        units = trials["listener"].to_numpy() if is_panel else np.arange(len(trials))
        truth, response = (class_numbers(trials[name], classes) for name in ("label", "response"))
        weights = bootstrap_weights(units, draws, seed=seed)
        return cls(classes, truth, response, trials["tmr_db"].to_numpy(float), weights)

    @property
    def is_correct(self) -> NDArray[np.bool_]:
        """Whether each response names the true class."""
        return self.truth == self.response

    @cached_property
    def accuracy_draws(self) -> FloatArray:
        """The accuracy under each row of `weights`."""
        wrong, right = self._sums(self.is_correct.astype(np.intp), 2).T
        return rate(right, wrong + right)

    def scores(self) -> dict[str, float]:
        """Return `accuracy`, `macro_f1` and `threshold_db`, each with its `_low` and `_high`.

        A threshold outside the TMRs that were tested is NaN.
        """
        measures = {
            ("accuracy", "accuracy_low", "accuracy_high"): self.accuracy_draws,
            ("macro_f1", "macro_f1_low", "macro_f1_high"): self._macro_f1_draws(),
            ("threshold_db", "threshold_low_db", "threshold_high_db"): self._threshold_draws(),
        }
        return {
            name: float(value) if np.isfinite(value) else np.nan
            for names, draws in measures.items()
            for name, value in zip(names, interval(draws), strict=True)
        }

    def psychometric(self) -> pd.DataFrame:
        """Return the `accuracy` in each 5 dB step of TMR, at the step's mean `tmr_db`."""
        tmr_db, counts, hits = self._by_tmr
        accuracy, low, high = interval(rate(hits, counts))
        columns = {"tmr_db": tmr_db, "accuracy": accuracy, "low": low, "high": high}
        return pd.DataFrame(columns).assign(count=counts[0].round().astype(int))

    def confusions(self) -> NDArray[np.intp]:
        """Count each response (column) to each true class (row)."""
        size = len(self.classes)
        cells = (self.truth * size + self.response)[self.response != UNANSWERED]
        return np.bincount(cells, minlength=size**2).reshape(size, size)

    def confusion_table(self) -> pd.DataFrame:
        """Return `confusions` as rows of `class`, `response` and `count`."""
        pairs = pd.MultiIndex.from_product([self.classes] * 2, names=["class", "response"])
        return pairs.to_frame(index=False).assign(count=self.confusions().ravel())

    def by_class(self) -> pd.DataFrame:
        """Return each class's precision and recall, its share of all wrong answers, and `sink`.

        A sink has at least the median recall, but is wrong in over half of its uses, and draws
        more than twice an even share of the wrong answers.
        """
        counts = self.confusions()
        hits, uses = pd.Series(counts.diagonal()), counts.sum(axis=0)
        precision, recall = hits / uses, hits / np.bincount(self.truth, minlength=len(hits))
        share = (uses - hits) / (uses - hits).sum()
        is_overused = (precision < SINK_PRECISION) & (share > min(2 / len(self.classes), 0.75))
        columns = {"precision": precision, "recall": recall, "share_of_errors": share}
        sink = is_overused & (recall >= recall.median())
        return pd.DataFrame({"class": self.classes, **columns, "sink": sink})

    def _sums(self, groups: np.ndarray, size: int, where: np.ndarray | None = None) -> FloatArray:
        """Sum the weights in each group, shaped (1 + draws, size)."""
        rows = np.arange(len(groups)) if where is None else np.flatnonzero(where)
        members = np.zeros((len(groups), size), np.float32)
        members[rows, groups[rows]] = 1
        return (self.weights @ members).astype(float)

    def _macro_f1_draws(self) -> FloatArray:
        size = len(self.classes)
        hits = self._sums(self.truth, size, self.is_correct)
        played = self._sums(self.truth, size)
        answered = self._sums(self.response, size, self.response != UNANSWERED)
        f1 = np.where(played > 0, rate(2 * hits, played + answered), 0)
        draws = rate(f1.sum(axis=1), (played > 0).sum(axis=1))
        # A draw unbalances the classes, which lowers F1, so the draws are centred on the estimate.
        draws[1:] += draws[0] - np.nanmedian(draws[1:])
        return draws.clip(0, 1)

    @cached_property
    def _by_tmr(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each step's mean TMR, and its weighted counts of responses and of hits."""
        _, steps = np.unique(np.floor(self.tmr_db / TMR_BIN_DB), return_inverse=True)
        counts = np.bincount(steps)
        # A range's thin end joins the last step.
        if len(counts) > 2 and counts[-1] < counts[-2] / 2:
            steps = np.minimum(steps, len(counts) - 2)
        tmr_db = np.bincount(steps, self.tmr_db) / np.bincount(steps)
        size = len(tmr_db)
        return tmr_db, self._sums(steps, size), self._sums(steps, size, self.is_correct)

    def _threshold_draws(self) -> FloatArray:
        tmr_db, counts, hits = self._by_tmr
        rows = zip(rate(hits, counts), counts, strict=True)
        return np.array([threshold_db(tmr_db, *row) for row in rows])
