"""A plan applied to a panel. Each result is computed once, or raises `InputError`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.ratings import components
from clarity_kit.ratings.columns import CAD1_NAMES
from clarity_kit.ratings.fit import fit_ordered_beta
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.panel import Panel
from clarity_kit.ratings.plan import Plan, Selection

_FEWEST_FEATURES = 3
_NEARLY_AT_AN_END = 0.01


@dataclass(frozen=True)
class Model:
    """A fit, and notes on any term or system that the panel cannot support."""

    fit: OrderedBetaFit
    changes: list[str]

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
            f"Name one with --column {role}=NAME{hint}."
        )


def _unusable(frame: pd.DataFrame, name: str) -> str | None:
    if name not in frame:
        return "the ratings have no such column"
    if frame[name].nunique() < 2:
        return "it has only one value"
    if name == "severity" and (frame.groupby(name)["listener"].nunique() > 1).sum() < 2:
        return "comparing groups takes at least two listeners in each of two"
    return None


@dataclass(frozen=True)
class Analysis:
    """The models and components that the report's sections share."""

    panel: Panel
    plan: Plan
    as_published: bool = False
    engine: str = "native"

    @property
    def selection(self) -> Selection:
        """The plan's choices of features and components."""
        return self.plan.published_selection if self.as_published else self.plan.selection

    @cached_property
    def systems(self) -> Model:
        """Quality on system and severity."""
        return self._fit(self.plan.models.systems)

    @cached_property
    def systems_by_listener(self) -> Model:
        """The same, with systems varying by listener."""
        if self.panel.frame["listener"].nunique() < 2 or not has_repeats(self.panel.frame):
            raise InputError("It takes several listeners who each rated a system more than once.")
        return self._fit(self.plan.models.systems_by_listener)

    @cached_property
    def attributes(self) -> Model:
        """Quality on the other ratings."""
        fixed = parse_formula(self.plan.models.attributes).fixed
        if not any(name in self.panel.frame for term in fixed for name in term):
            names = ", ".join(CAD1_NAMES.get(term[0], term[0]) for term in fixed if len(term) == 1)
            raise InputError(f"The ratings have none of these columns: {names}.")
        return self._fit(self.plan.models.attributes)

    @cached_property
    def features(self) -> pd.DataFrame:
        """The features that vary, in the rows that have them all."""
        frame = self.panel.frame
        features = frame[[name for name in self.plan.features.candidates if name in frame]].dropna()
        if self.as_published:
            features = features[self.panel.complete[features.index]]
        features = features.loc[:, features.nunique() > 1]
        if features.shape[1] < _FEWEST_FEATURES:
            raise InputError(
                f"The ratings have fewer than {_FEWEST_FEATURES} signal features that vary, "
                f"such as {', '.join(self.plan.features.candidates[:2])}. Join them with --results."
            )
        return features

    @cached_property
    def dropped_features(self) -> dict[str, str]:
        """The features that screening removes, each with its reason."""
        if (keep := self.selection.keep) is not None:
            return dict.fromkeys(
                self.features.columns.difference(list(keep)), "not in the plan's list"
            )
        limits = self.plan.features
        correlation = components.correlations(self.features)
        return components.screen(correlation, limits.max_correlation, limits.min_adequacy)

    @cached_property
    def kept_features(self) -> pd.DataFrame:
        """The features that go into the components."""
        kept = self.features.drop(columns=list(self.dropped_features))
        if kept.shape[1] < _FEWEST_FEATURES:
            raise InputError(
                f"Fewer than {_FEWEST_FEATURES} features pass screening. "
                "List those to use under `keep` in a copy of the plan."
            )
        return kept

    @cached_property
    def eigenvalues(self) -> pd.DataFrame:
        """The parallel analysis of the kept features."""
        correlation = components.correlations(self.kept_features)
        return components.parallel_analysis(correlation, len(self.features), self.plan.seed)

    @cached_property
    def rotated(self) -> components.Components:
        """The rotated components."""
        count = self.selection.components or int(self.eigenvalues["retained"].sum())
        if count == 0:
            raise InputError("Parallel analysis finds no component that stands above noise.")
        return components.principal_components(self.kept_features, count)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The rows that have component scores, with those scores."""
        return self.panel.frame.join(self.rotated.scores, how="inner")

    def on_components(self, rating: str) -> Model:
        """One rating on the rotated components."""
        names = {"rating": [rating], "components": self.rotated.names}
        formula = self.plan.models.components
        return fit_what_is_possible(formula, self.scored, engine=self.engine, replacements=names)

    def _fit(self, formula: str) -> Model:
        return fit_what_is_possible(formula, self.panel.frame, engine=self.engine)
