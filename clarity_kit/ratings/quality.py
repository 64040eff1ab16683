"""Each system's rated quality, for the leaderboard."""

import logging

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, logit

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.contrasts import at_average, combination_tests
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.panel import read_panel
from clarity_kit.ratings.supported import fit_what_is_possible, has_repeats

logger = logging.getLogger(__name__)

_FORMULA = "quality ~ system + (1 | listener) + (1 | song)"
_TASTE = " + (1 | listener:system)"
_QUADRATURE_POINTS = 40
_INSIDE_THE_SCALE = (1e-9, 1 - 1e-9)


def rated_quality(file: PathLike, reading: Reading | None = None) -> pd.DataFrame:
    """Return each system's mean quality rating, adjusted for who rated it and on which songs.

    If everyone rated everything, that is the plain mean. The interval is for other listeners and
    songs like these, and allows for listeners who disagree about a system.

    Returns
    -------
    DataFrame
        By system: `quality` on 0 to 100, its 95% limits `low` and `high`, the number of `ratings`,
        and `simulated`. A system that always has the same end of the scale has no limits,
        and nor does any if the ratings are too few for a model, which is logged.
    """
    panel = read_panel(file, reading)
    frame = panel.frame.dropna(subset="quality")
    ratings = frame.groupby("system")["quality"]
    try:
        rows = _adjusted_means(frame)
    except InputError as error:
        logger.warning("%s: rated quality is a plain mean, with no interval. %s", file, error)
        rows = {}
    table = pd.DataFrame(rows, ["quality", "low", "high"], dtype=float).T
    table = 100 * table.reindex(ratings.size().index).fillna({"quality": ratings.mean()})
    return table.assign(ratings=ratings.size(), simulated=panel.simulated)


def _adjusted_means(frame: pd.DataFrame) -> dict[str, FloatArray]:
    fit = fit_what_is_possible(_FORMULA + _TASTE * has_repeats(frame), frame).fit
    fitted = frame["system"][fit.design.frame.index]
    return {system: _with_limits(fit, system, fitted == system) for system in fitted.unique()}


def _with_limits(fit: OrderedBetaFit, system: str, is_own: pd.Series) -> FloatArray:
    """The model only adjusts the observed mean, so ratings of another shape do not bias it."""
    expected = fit.predict(fit.design.frame.assign(system=system))["expected"]
    mean = fit.design.response[is_own].mean() + expected.mean() - expected[is_own].mean()
    tests = combination_tests(fit, at_average(fit, pd.DataFrame({"system": [system]})))
    modelled = _population_mean(fit, tests[["estimate", "low", "high"]].to_numpy()[0])
    observed, *logits = logit(np.clip([mean, *modelled], *_INSIDE_THE_SCALE))
    return expit(observed + np.array(logits) - logits[0])


def _population_mean(fit: OrderedBetaFit, logits: FloatArray) -> FloatArray:
    """Average the expected rating over the random intercepts, which sum to one normal."""
    deviation = np.linalg.norm(fit.random_effects["sd"].to_numpy(float))
    nodes, weights = hermegauss(_QUADRATURE_POINTS)
    return fit.distribution.mean(logits[:, None] + deviation * nodes) @ weights / weights.sum()
