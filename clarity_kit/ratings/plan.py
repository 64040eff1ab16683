"""An analysis plan: the report's models and thresholds, as a file in `evaluation/analyses`."""

from typing import Literal

from pydantic import Field, field_validator

from clarity_kit.core.errors import unknown_name
from clarity_kit.data.bundled import evaluation_file
from clarity_kit.data.files import PathLike, read_yaml
from clarity_kit.data.models import StrictModel, validated
from clarity_kit.ratings.columns import RATINGS, ROLES
from clarity_kit.ratings.formula import parse_formula


class Models(StrictModel):
    """The formulas, with columns named by role."""

    systems: str
    systems_by_listener: str
    attributes: str
    components: str

    @field_validator("*")
    @classmethod
    def _uses_roles(cls, text: str) -> str:
        formula = parse_formula(text)
        for name in {formula.response, *formula.predictors} - {*ROLES, "rating", "components"}:
            raise unknown_name("column role", name, ROLES)
        return text


class Features(StrictModel):
    """The signal features, and the thresholds that screen them."""

    candidates: tuple[str, ...]
    max_correlation: float = Field(gt=0, le=1)
    min_adequacy: float = Field(ge=0, le=1)


class Selection(StrictModel):
    """Choices that override screening and parallel analysis."""

    keep: tuple[str, ...] | None = None
    components: int | None = Field(default=None, ge=1)


class Plan(StrictModel):
    """See `evaluation/analyses/cad1.yaml` for the meaning of each field."""

    name: str
    version: int
    models: Models
    component_ratings: tuple[str, ...] = Field(min_length=1)
    adjustment: Literal["tukey", "bonferroni", "none"]
    simulations: int = Field(ge=20, le=100_000)
    seed: int = Field(ge=0)
    features: Features
    selection: Selection
    published_selection: Selection

    @field_validator("component_ratings")
    @classmethod
    def _are_ratings(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(RATINGS):
            raise unknown_name("rating", name, RATINGS)
        return names


def load_plan(name_or_path: PathLike = "cad1") -> Plan:
    """Load a bundled plan by its name, or another by its path."""
    path = evaluation_file("analyses", name_or_path, kind="analysis plan")
    return validated(Plan, read_yaml(path), source=path)
