"""Fitting as much of a formula as a panel can support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.ratings.columns import CAD1_NAMES, how_to_name
from clarity_kit.ratings.fit import fit_ordered_beta
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.model import OrderedBetaFit

_NEARLY_AT_AN_END = 0.01


@dataclass(frozen=True)
class Model:
    """A fit, and notes on any term or system that the panel cannot support."""

    fit: OrderedBetaFit
    changes: list[str]

    @property
    def notes(self) -> list[str]:
        """The changes, then the fit's own notes."""
        return [*self.changes, *self.fit.notes]

    @property
    def factors(self) -> list[str]:
        """The factors among the fixed effects."""
        return list(self.fit.design.fixed.coding.levels)


def fit_what_is_possible(
    formula: str,
    frame: pd.DataFrame,
    *,
    engine: str = "native",
    replacements: Mapping[str, Sequence[str]] | None = None,
) -> Model:
    """Fit a formula without the terms and systems that the panel cannot support."""
    parsed = parse_formula(parse_formula(formula).rewritten(replacements or {}))
    require(frame, parsed.response)
    changes: list[str] = []
    if ("system",) in parsed.fixed:
        frame, changes = _without_systems_at_one_end(frame, parsed.response)
    rated = frame.dropna(subset=parsed.response)
    reasons = {name: reason for name in parsed.predictors if (reason := _unusable(rated, name))}
    changes += [f"Left out of this model: {name}, as {why}." for name, why in reasons.items()]
    text = parsed.rewritten(dict.fromkeys(reasons, ()))
    return Model(fit_ordered_beta(text, frame, engine=engine), changes)


def _without_systems_at_one_end(frame: pd.DataFrame, rating: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of the other systems, and notes on those at or very near one end."""
    means = frame.groupby("system")[rating].mean()
    gaps, notes = means.clip(upper=1 - means), []
    if at_end := list(gaps.index[gaps == 0]):
        notes.append(
            f"Left out of this model: {', '.join(at_end)}, whose ratings are all at one end of "
            "the scale. The effect of such a system is infinite."
        )
    if near_end := list(gaps.index[(gaps > 0) & (gaps < _NEARLY_AT_AN_END)]):
        notes.append(
            f"Nearly every rating of {', '.join(near_end)} is at one end of the scale, as for a "
            "hidden reference. That inflates R² and the tests of system. --exclude leaves it out."
        )
    return frame[~frame["system"].isin(at_end)], notes


def has_repeats(frame: pd.DataFrame) -> bool:
    """Whether listeners rated a system more than once, so that taste can be told from noise."""
    return bool(frame.dropna(subset="quality").duplicated(["listener", "system"]).mean() >= 0.25)


def require(frame: pd.DataFrame, role: str, *, hint: str = "") -> None:
    """Say that a column is needed, if the panel lacks it."""
    if role not in frame:
        raise InputError(
            f"The ratings have no {CAD1_NAMES.get(role, role)} column. "
            f"Name one with {how_to_name(role)}{hint}."
        )


def _unusable(frame: pd.DataFrame, name: str) -> str | None:
    if name not in frame:
        return "the ratings have no such column"
    if frame[name].nunique() < 2:
        return "it has only one value"
    if name == "severity" and (frame.groupby(name)["listener"].nunique() > 1).sum() < 2:
        return "comparing groups takes at least two listeners in each of two"
    return None
