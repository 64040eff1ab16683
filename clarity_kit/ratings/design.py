"""A formula applied to a table: everything that an engine needs, validated."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.ratings.coding import Coding, as_factor, combinations_of, distinct_rows
from clarity_kit.ratings.effects import FixedEffects, Grouping, check_columns
from clarity_kit.ratings.formula import Formula, RandomTerm, Term, quoted

MAX_EFFECTS_FOR_A_GROUP = 20
_FEW_STEPS = 7


@dataclass(frozen=True)
class Design:
    """The complete rows of a table, and the model's matrices for them."""

    formula: Formula
    frame: pd.DataFrame
    rows_dropped: int
    response: FloatArray
    fixed: FixedEffects
    groupings: tuple[Grouping, ...]

    @property
    def ends_used(self) -> np.ndarray:
        """Whether any rating is exactly 0, and exactly 1. A cut point needs one."""
        return np.array([self.response.min() == 0, self.response.max() == 1])

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the data, in plain words."""
        notes = [
            f"No rating is at the {end} of the scale, so the {cut} cut point is infinite. "
            "The other estimates are not affected."
            for end, cut in np.array([("bottom", "lower"), ("top", "upper")])[~self.ends_used]
        ]
        if aliased := list(self.fixed.terms[~self.fixed.kept]):
            notes.append(
                f"The data cannot determine {', '.join(aliased)}, because a cell of the design is "
                "empty or one predictor repeats others. What depends on that is left blank."
            )
        if (steps := len(np.unique(self.response))) <= _FEW_STEPS:
            notes.append(
                f"The ratings take only {steps} values, and the model treats them as continuous. "
                "Check a close result with an ordinal model."
            )
        return notes + [
            f"{name} is fitted as a number, with one slope. If its values are labels, write "
            f"factor({quoted(name)})."
            for name in self.fixed.coding.variables
            if _may_be_labels(self.frame[name])
        ]

    @property
    def size(self) -> str:
        """The number of ratings, and of rows that were dropped, in words."""
        dropped = f" (rows left out for a blank cell: {self.rows_dropped:,})"
        return f"{len(self.frame):,} ratings{dropped if self.rows_dropped else ''}"

    def pooled_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Number the sets of rows that must share a linear predictor, and find a row of each."""
        slopes = [name for g in self.groupings for c in g.codings for name in c.variables]
        columns = [self.fixed.cell_of_row, *(grouping.level_of_row for grouping in self.groupings)]
        return combinations_of([*columns, *(self.frame[name] for name in slopes)], len(self.frame))

    def without_predictors(self) -> "Design":
        """Return the same rows and random effects, with only an intercept in the fixed part."""
        cell_of_row = np.zeros(len(self.response), np.intp)
        return replace(self, fixed=FixedEffects(Coding(((),), {}), np.ones((1, 1)), cell_of_row))


def build_design(formula: Formula, table: pd.DataFrame) -> Design:
    """Apply a formula to the rows of `table` that have no blank in the columns that it uses."""
    frame = _model_frame(formula, table)
    coding = Coding.of(formula.fixed, frame)
    cell_of_row, cells = distinct_rows(frame, coding.variables)
    groups = {frozenset(part.group): part.group for part in formula.random}
    return Design(
        formula=formula,
        frame=frame,
        rows_dropped=len(table) - len(frame),
        response=_response(frame[formula.response]),
        fixed=FixedEffects(coding, coding.matrix(cells), cell_of_row),
        groupings=tuple(
            _grouping(group, [part for part in formula.random if set(part.group) == key], frame)
            for key, group in groups.items()
        ),
    )


def _may_be_labels(values: pd.Series) -> bool:
    """Whether a column counts 1, 2, 3 and so on from any start, as identifiers do."""
    if not is_numeric_dtype(values):
        return False
    distinct = np.unique(values)
    return len(distinct) > 2 and bool((np.diff(distinct) == 1).all())


def _model_frame(formula: Formula, table: pd.DataFrame) -> pd.DataFrame:
    names = [formula.response, *formula.predictors]
    check_columns(table, names)
    frame = table[names].dropna()
    if frame.empty:
        raise InputError(f"No row has a value in all of {', '.join(names)}. Check for blanks.")
    for name in formula.predictors:
        frame[name] = _predictor(frame[name], is_label=name in formula.labels)
    return frame


def _predictor(values: pd.Series, *, is_label: bool) -> pd.Categorical | FloatArray:
    if is_label or is_bool_dtype(values) or not is_numeric_dtype(values):
        return _factor(values)
    numbers = values.to_numpy(float)
    if not np.isfinite(numbers).all():
        raise InputError(f"The column {values.name!r} has an infinite value. Leave it blank.")
    return numbers


def _factor(values: pd.Series) -> pd.Categorical:
    factor = as_factor(values)
    if len(factor.categories) < 2:
        raise InputError(
            f"The column {values.name!r} has only one level, {factor.categories[0]!r}. "
            "Take it out of the formula."
        )
    return factor


def _response(values: pd.Series) -> FloatArray:
    if not is_numeric_dtype(values):
        raise InputError(f"The response {values.name!r} must hold numbers from 0 to 1.")
    response = values.to_numpy(float)
    if response.min() < 0 or response.max() > 1:
        raise InputError(
            f"The response {values.name!r} runs from {response.min():g} to {response.max():g}. "
            "Rescale it so that the ends of the rating scale are 0 and 1."
        )
    interior = response[(response > 0) & (response < 1)]
    if len(interior) == 0 or np.ptp(interior) == 0:
        raise InputError(
            f"The response {values.name!r} has fewer than two different values between the ends "
            "of its scale. An ordered beta model needs ratings that vary."
        )
    return response


def _grouping(group: Term, parts: list[RandomTerm], frame: pd.DataFrame) -> Grouping:
    codings = tuple(Coding.of(part.terms, frame) for part in parts)
    effects = [name for coding in codings for name in coding.columns]
    if len(set(effects)) < len(effects) or len(effects) > MAX_EFFECTS_FOR_A_GROUP:
        raise InputError(
            f"The formula gives {':'.join(group)} {len(effects)} random effects. Give each once, "
            f"and at most {MAX_EFFECTS_FOR_A_GROUP}. (1 | group:factor) suits a large factor."
        )
    blocks: list[int] = []
    for part, coding in zip(parts, codings, strict=True):
        steps = np.zeros(coding.width, int) if part.correlated else np.arange(coding.width)
        blocks.extend(len(blocks) + steps)
    labels = pd.DataFrame({name: _factor(frame[name]) for name in group})
    level_of_row, levels = distinct_rows(labels, list(group))
    values = np.hstack([coding.matrix(frame) for coding in codings])
    return Grouping(group, levels, level_of_row, codings, values, np.array(blocks))
