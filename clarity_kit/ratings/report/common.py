"""Blocks and labels that several sections share."""

from collections.abc import Iterator, Sequence

import pandas as pd

from clarity_kit.ratings.coding import as_factor
from clarity_kit.ratings.summary import coefficients_caption, format_p
from clarity_kit.ratings.supported import Model
from clarity_kit.report import Block, Facts, Note, Table

_FORMATS = {"z": "z.2f", "chi_square": ".2f", "aic": ".1f", "bic": ".1f", "log_likelihood": ".1f"}
_RATIO_COLUMNS = ("odds_ratio", "se", "low", "high")


def title(role: str) -> str:
    """Return a role as an axis shows it."""
    return role.replace("_", " ").capitalize()


def levels(frame: pd.DataFrame, role: str) -> list[str]:
    """Return a column's labels, in the order that the models use."""
    return list(as_factor(frame[role]).categories)


def table(frame: pd.DataFrame, name: str, caption: str) -> Table:
    """Return a table that is also written as `name`.csv. A named index becomes a column."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    p_values = {column: format_p for column in frame.columns if column.split("_")[0] == "p"}
    ratios = dict.fromkeys(_RATIO_COLUMNS if "odds_ratio" in frame else (), _format_ratio)
    return Table(frame, caption, {**_FORMATS, **p_values, **ratios}, f"{name}.csv")


def _format_ratio(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}"


def model_heading(model: Model, *, said: Sequence[str] = ()) -> Iterator[Block]:
    """Yield the formula, and whatever a reader must know about the fit and has not been told."""
    yield Facts({"Model": model.fit.design.formula.text, "Data": model.fit.design.size})
    yield from (Note(note) for note in model.notes if note not in said)


def model_measures(model: Model) -> dict[str, float]:
    """Return the size, likelihood and explained variance of a model."""
    fit = model.fit
    return {"ratings": fit.n_obs, "log_likelihood": fit.log_likelihood, **fit.performance()}


def model_tables(model: Model, name: str, paper_table: str) -> Iterator[Block]:
    """Yield the summary, tests and estimates of one model."""
    fit = model.fit
    yield table(
        pd.DataFrame([model_measures(model)]),
        f"{name}_summary",
        f"The model as a whole (the paper's {paper_table}). ICC and R² are on the logit scale, and "
        "run higher than a linear model's for the same fit.",
    )
    yield table(fit.wald_tests(), f"{name}_tests", "Type II Wald tests.")
    yield table(fit.coefficients, f"{name}_coefficients", f"{coefficients_caption(fit)}.")
    yield table(fit.random_effects, f"{name}_random_effects", "Random effects, in logits.")
    yield table(fit.family, f"{name}_family", "The dispersion, and the cut points in logits.")
