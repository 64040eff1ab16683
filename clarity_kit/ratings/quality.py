"""Each system's rated quality, for the leaderboard."""

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike
from clarity_kit.ratings.analysis import fit_what_is_possible, has_repeats, systems_at_one_end
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.contrasts import at_average, combination_tests
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.panel import read_panel

_FORMULA = "quality ~ system + (1 | listener) + (1 | song)"
_TASTE = " + (1 | listener:system)"
_QUADRATURE_POINTS = 40


def rated_quality(file: PathLike, reading: Reading | None = None) -> pd.DataFrame:
    """Return each system's expected quality rating, over all listeners and songs.

    The estimate allows for who rated what, and the interval for listeners who disagree about a
    system.

    Returns
    -------
    DataFrame
        By system: `quality` on 0 to 100, its 95% limits `low` and `high`, the number of `ratings`,
        and `simulated`. A system that always has the same end of the scale has no limits.
    """
    panel = read_panel(file, reading)
    frame = panel.frame.dropna(subset="quality")
    ends = systems_at_one_end(frame, "quality")
    counts = frame.groupby("system").size()
    try:
        fit = fit_what_is_possible(_FORMULA + _TASTE * has_repeats(frame), frame).fit
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    systems = counts.index.difference(ends.index)
    tests = combination_tests(fit, at_average(fit, pd.DataFrame({"system": systems})))
    expected = _population_mean(fit, tests[["estimate", "low", "high"]].to_numpy())
    table = pd.DataFrame(expected, systems, ["quality", "low", "high"]).reindex(counts.index)
    return (100 * table.fillna({"quality": ends})).assign(ratings=counts, simulated=panel.simulated)


def _population_mean(fit: OrderedBetaFit, logits: FloatArray) -> FloatArray:
    """Average the expected rating over the random intercepts, which sum to one normal."""
    deviation = np.linalg.norm(fit.random_effects["sd"].to_numpy(float))
    nodes, weights = hermegauss(_QUADRATURE_POINTS)
    return fit.distribution.mean(logits[..., None] + deviation * nodes) @ weights / weights.sum()
