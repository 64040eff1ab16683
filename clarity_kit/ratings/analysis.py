"""A plan applied to a panel. Each result is computed once, or raises `InputError`."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.ratings import components
from clarity_kit.ratings.columns import CAD1_NAMES
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.panel import Panel
from clarity_kit.ratings.plan import Plan, Selection
from clarity_kit.ratings.supported import Model, fit_what_is_possible, has_repeats

_FEWEST_FEATURES = 3


@dataclass(frozen=True)
class Analysis:
    """The models and components that the report's sections share."""

    panel: Panel
    plan: Plan
    as_published: bool = False
    engine: str = "native"
    _failures: dict[str, InputError] = field(default_factory=dict, init=False)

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
        """A fit that fails is the slowest kind, so that is remembered too."""
        if formula in self._failures:
            raise self._failures[formula]
        try:
            return fit_what_is_possible(formula, self.panel.frame, engine=self.engine)
        except InputError as error:
            self._failures[formula] = error
            raise
