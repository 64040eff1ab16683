"""A fit as text and as plain data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clarity_kit.ratings.contrasts import ADJUSTMENTS

if TYPE_CHECKING:
    from clarity_kit.ratings.model import OrderedBetaFit

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Comparison:
    """A factor whose levels a summary also compares. See `OrderedBetaFit.pairs`."""

    factor: str
    by: Sequence[str]
    adjust: str

    def tables(self, fit: "OrderedBetaFit") -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the marginal means, and their pairs."""
        means = fit.marginal_means(self.factor, by=self.by)
        return means, fit.pairs(self.factor, by=self.by, adjust=self.adjust)


def pairs_caption(adjust: str) -> str:
    """Say how to read a table of pairs."""
    return f"Odds ratios, above 1 where the first is rated higher. {ADJUSTMENTS[adjust]}"


def format_p(p: float) -> str:
    """Write a p-value to three decimals, or as a bound."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def coefficients_caption(fit: "OrderedBetaFit") -> str:
    """Say what the coefficients are, and which level each factor's are measured from."""
    references = fit.design.fixed.coding.references
    against = " and ".join(f"{name} = {level}" for name, level in references.items())
    return f"Fixed effects in logits, with 95% limits{f', against {against}' if against else ''}"


def as_text(fit: "OrderedBetaFit", comparison: Comparison | None = None) -> str:
    """Return the summary that R's `summary` and `car::Anova` would give."""
    heading = (
        f"Ordered beta mixed model, logit link ({fit.engine} engine)\n{fit.design.formula.text}\n"
        f"{fit.design.size}\nLog-likelihood {fit.log_likelihood:.3f}, "
        f"AIC {fit.aic:.1f}, BIC {fit.bic:.1f}"
    )
    tables = {
        coefficients_caption(fit): fit.coefficients,
        "Random effects": fit.random_effects.set_index(["group", "effect"]),
        "Correlations of random effects": correlations(fit).set_index(["group", "first", "second"]),
        "Dispersion, and cut points in logits": fit.family,
        "Type II Wald tests": fit.wald_tests(),
    }
    if comparison:
        means, pairs = comparison.tables(fit)
        tables["Marginal means of the ratings inside the scale"] = _by_labels(means)
        tables[pairs_caption(comparison.adjust)] = _by_labels(pairs)
    parts = [f"{title}\n{_text(table)}" for title, table in tables.items() if len(table)]
    warning = ["SIMULATED DATA: no rating here comes from a listener."] if fit.simulated else []
    notes = "\n".join(f"Note: {note}" for note in fit.notes)
    return "\n\n".join(filter(None, [*warning, heading, *parts, notes]))


def _by_labels(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index(list(table.select_dtypes(exclude="number")))


def _text(table: pd.DataFrame) -> str:
    unnamed = table.rename_axis([None] * table.index.nlevels)
    return unnamed.to_string(formatters={"p": format_p}, float_format=_number, na_rep="-")


def _number(value: float) -> str:
    return f"{value:z.4f}" if 1e-4 <= abs(value) < 1e6 or value == 0 else f"{value:.2e}"


def correlations(fit: "OrderedBetaFit") -> pd.DataFrame:
    """Return the `correlation` of each `first` and `second` effect of each `group`."""
    rows = []
    for grouping, matrix in fit.groupings:
        deviations = np.sqrt(np.diag(matrix))
        for later, earlier in np.argwhere(np.tril(grouping.free, -1)):
            product = deviations[later] * deviations[earlier]
            value = matrix[later, earlier] / product if product else np.nan
            rows.append((grouping.name, grouping.effects[earlier], grouping.effects[later], value))
    return pd.DataFrame(rows, columns=["group", "first", "second", "correlation"])


def as_data(fit: "OrderedBetaFit", comparison: Comparison | None = None) -> dict[str, Any]:
    """Return the summary for JSON. What is infinite or not estimable is None."""
    means, pairs = map(_records, comparison.tables(fit)) if comparison else ([], [])
    return {
        "format_version": FORMAT_VERSION,
        "formula": fit.design.formula.text,
        "engine": fit.engine,
        "simulated": fit.simulated,
        "n_obs": fit.n_obs,
        "rows_dropped": fit.design.rows_dropped,
        "log_likelihood": fit.log_likelihood,
        "aic": fit.aic,
        "bic": fit.bic,
        "coefficients": _records(fit.coefficients.reset_index()),
        "family": _records(fit.family.reset_index()),
        "random_effects": _records(fit.random_effects),
        "random_correlations": _records(correlations(fit)),
        "wald_tests": _records(fit.wald_tests().reset_index()),
        "marginal_means": means,
        "pairs": pairs,
        "notes": fit.notes,
    }


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return [
        {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
        for row in table.to_dict("records")
    ]
