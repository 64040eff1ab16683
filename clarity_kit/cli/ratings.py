"""`clarity-kit ratings`: mixed models and the report for listeners' ratings."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from clarity_kit.ratings.columns import Reading

app = typer.Typer(help="Analyse listeners' ratings.")


class Engine(StrEnum):
    """What fits the model."""

    native = "native"
    glmmtmb = "glmmtmb"


class Adjustment(StrEnum):
    """How p-values and limits allow for many pairs."""

    tukey = "tukey"
    bonferroni = "bonferroni"
    none = "none"


File = Annotated[Path, typer.Argument(help="CSV, TSV or Excel, with a row for each rating.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="A column that is not named as in CAD1, such as quality=Score. Repeat for listener, "
        "song, system, severity, haaqi, clarity, harshness, distortion, frequency_balance, liking.",
    ),
]
Scale = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The ends of the rating scale.", show_default="0 100"),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="SYSTEM", help="A system to leave out, such as a hidden reference."),
]
AsPublished = Annotated[
    bool, typer.Option("--as-published", help="Make the CAD1 authors' choices, not the safer ones.")
]
EngineOption = Annotated[Engine, typer.Option(help="glmmtmb needs R.")]


@app.command()
def fit(
    file: File,
    formula: Annotated[str, typer.Option(help="As in lme4: 'quality ~ system + (1 | listener)'.")],
    compare: Annotated[
        str | None,
        typer.Option(metavar="FACTOR", help="Add its marginal means, and each pair's odds ratio."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="FACTOR", help="Compare within each level of this factor."),
    ] = None,
    adjust: Annotated[Adjustment, typer.Option(help="For the number of pairs.")] = Adjustment.tukey,
    engine: EngineOption = Engine.native,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    column: Columns = None,
    scale: Scale = None,
    exclude: Exclude = None,
    as_published: AsPublished = False,
) -> None:
    """Fit one ordered beta mixed model and print its summary."""
    from clarity_kit.ratings.fit import fit_file
    from clarity_kit.ratings.summary import Comparison, as_data, as_text

    if by and compare is None:
        raise typer.BadParameter("It needs --compare FACTOR.", param_hint="--by")
    comparison = None if compare is None else Comparison(compare, by or (), adjust.value)
    result = fit_file(
        formula, file, _reading(column, scale, exclude, as_published), engine=engine.value
    )
    if as_json:
        typer.echo(json.dumps(as_data(result, comparison), indent=2))
    else:
        typer.echo(as_text(result, comparison))


@app.command()
def report(
    file: File,
    out: Annotated[Path, typer.Option(help="The folder for index.html and the tables.")],
    results: Annotated[
        Path | None, typer.Option(help="The output of `score`, for HAAQI and signal features.")
    ] = None,
    listeners: Annotated[Path | None, typer.Option(help="Audiograms, for severity.")] = None,
    plan: Annotated[str, typer.Option(help="An analysis plan, by name or path.")] = "cad1",
    engine: EngineOption = Engine.native,
    column: Columns = None,
    scale: Scale = None,
    exclude: Exclude = None,
    as_published: AsPublished = False,
) -> None:
    """Write the CAD1 paper's whole analysis as one page, with each table as CSV."""
    from clarity_kit.ratings.report import write_ratings_report

    reading = _reading(column, scale, exclude, as_published)
    page = write_ratings_report(
        file,
        out,
        results=results,
        listeners=listeners,
        reading=reading,
        plan=plan,
        engine=engine.value,
    )
    typer.echo(page)


def _reading(
    columns: list[str] | None,
    scale: tuple[float, float] | None,
    exclude: list[str] | None,
    as_published: bool,
) -> "Reading":
    from clarity_kit.ratings.columns import Reading

    if not all("=" in column for column in columns or ()):
        raise typer.BadParameter("Write it as ROLE=NAME, as in song=Trial.", param_hint="--column")
    names = dict(column.split("=", 1) for column in columns or ())
    return Reading(names, scale, tuple(exclude or ()), as_published)
