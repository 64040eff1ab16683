"""Fit an ordered beta mixed model."""

from dataclasses import replace

import pandas as pd
from threadpoolctl import threadpool_limits

from clarity_kit.core.arguments import check_type
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.files import PathLike
from clarity_kit.ratings import glmmtmb
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.design import Design, build_design
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.native import newton
from clarity_kit.ratings.ratings_file import RatingsFile

_ENGINES = {"native": newton.estimate, "glmmtmb": glmmtmb.estimate}


def fit_ordered_beta(
    formula: str, frame: pd.DataFrame, *, engine: str = "native"
) -> OrderedBetaFit:
    """Fit an ordered beta mixed model with a logit link, by the Laplace approximation.

    Parameters
    ----------
    formula
        As in lme4: ``quality ~ system * severity + (1 | listener) + (1 | song)``. Random terms may
        be crossed or nested, with correlated (``|``) or independent (``||``) slopes.
    frame
        A row for each rating, with the response on 0 to 1. Rows with a blank in a column of the
        formula are left out, and counted. Text and categorical columns are factors.
    engine
        ``native``, or ``glmmtmb``, which needs R.

    Raises
    ------
    InputError
        If the formula or the data cannot be used, or the fit does not converge.

    References
    ----------
    Kubinec (2023), Ordered beta regression, Political Analysis 31(4).
    """
    check_engine(engine)
    check_type(frame, pd.DataFrame, made_by="pandas.read_csv (or use fit_file)")
    design = build_design(parse_formula(formula), frame)
    _check_estimates_are_finite(design)
    with threadpool_limits(1):  # The matrices are small, and more threads only wait on each other.
        return OrderedBetaFit(design, _ENGINES[engine](design), engine)


def fit_file(
    formula: str, file: PathLike, reading: Reading | None = None, *, engine: str = "native"
) -> OrderedBetaFit:
    """Fit a file of ratings on their own scale, prepared as they are for the report.

    The formula may name a column as the file does, or by its role, such as ``quality``.
    """
    parsed = parse_formula(formula)
    ratings = RatingsFile(file, reading or Reading())
    frame = ratings.model_frame(parsed)
    try:
        fit = fit_ordered_beta(formula, frame, engine=engine)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    return replace(fit, simulated=ratings.simulated, preparation=tuple(ratings.preparation))


def check_engine(engine: str) -> None:
    """Refuse a name that is not an engine's."""
    if engine not in _ENGINES:
        raise unknown_name("engine", engine, _ENGINES)


def _check_estimates_are_finite(design: Design) -> None:
    """A level that is always rated at one end of the scale has an infinite coefficient."""
    coding, cell_of_row = design.fixed.coding, design.fixed.cell_of_row
    means = pd.Series(design.response).groupby(cell_of_row).mean()
    if not means.isin((0, 1)).any():
        return
    for term in filter(lambda term: term and set(term) <= set(coding.levels), coding.terms):
        means = design.frame.groupby(list(term), observed=True)[design.formula.response].mean()
        for levels, mean in means[means.isin((0, 1))].items():
            raise InputError(
                f"Every rating with {':'.join(term)} = {levels!r} is at the "
                f"{'top' if mean else 'bottom'} of the scale, so its effect is infinite and the "
                "model cannot converge. Leave those rows out."
            )
