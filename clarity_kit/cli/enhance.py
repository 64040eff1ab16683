"""The entrant's commands."""

from pathlib import Path
from typing import Annotated

import typer

from clarity_kit.cli import options

_RECIPE_HELP = "A recipe's name (see `list`) or folder."


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    track: Annotated[str, typer.Option(metavar="TRACK", help="music or esr.")] = "music",
    source: Annotated[
        str | None, typer.Option("--from", metavar="RECIPE", help="Copy this recipe instead.")
    ] = None,
) -> None:
    """Write a working recipe to start from."""
    from clarity_kit.challenge.running.catalogue import new_recipe

    for path in new_recipe(folder, track=track, source=source):
        typer.echo(path)
    typer.echo("It runs as it is. recipe.yaml says how to run it and what to change.", err=True)


def list_() -> None:
    """List the recipes, separators, steps and protocols."""
    from rich.console import Console
    from rich.table import Column, Table

    from clarity_kit.challenge.running.catalogue import catalogue

    console = Console(markup=False, highlight=False)
    for heading, entries in catalogue().items():
        table = Table(Column(min_width=17, no_wrap=True), "", box=None, show_header=False)
        for name, description in entries.items():
            table.add_row(name, description)
        console.print(heading, style="bold")
        console.print(table, "")


def enhance(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="Mono or stereo WAV, FLAC, MP3 or Ogg.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The .flac or .wav file to write.")],
    listeners_file: Annotated[
        Path, typer.Option("--listeners", metavar="FILE", help="Audiograms: JSON, CSV or Excel.")
    ],
    overrides: options.Overrides = None,
    listener: Annotated[
        str | None, typer.Option(metavar="ID", help="Whose, if the file has several.")
    ] = None,
    recipe: Annotated[str, typer.Option(metavar="RECIPE", help=_RECIPE_HELP)] = "headroom",
    full_level: Annotated[
        bool,
        typer.Option("--full-level", help="Keep the recipe's level, which can be very loud."),
    ] = False,
) -> None:
    """Process one file for one listener. The result is no louder than the input."""
    from clarity_kit.challenge.running.single_file import enhance_file, only_listener
    from clarity_kit.data.listeners import read_listener

    person = read_listener(listeners_file, listener) if listener else only_listener(listeners_file)
    enhance_file(
        source, out, person, recipe=recipe, overrides=overrides or (), full_level=full_level
    )
    typer.echo(out)


def run(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help=_RECIPE_HELP)],
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="SUBMISSION", help="The folder to write.")],
    overrides: options.Overrides = None,
    split: options.Split = None,
    listeners_file: options.ListenersFile = None,
    protocol: options.Protocol = "cad1",
    remix_only: Annotated[bool, typer.Option("--remix-only", help="Write no stems.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Write over another recipe's or split's submission.")
    ] = False,
    songs: options.Songs = None,
    listeners: options.Listeners = None,
    max_songs: options.MaxSongs = None,
    max_listeners: options.MaxListeners = None,
    jobs: options.Jobs = None,
    slurm: options.Slurm = None,
    # Hydra's users type this from habit. A sweep does not need it.
    multirun: Annotated[bool, typer.Option("--multirun", "-m", hidden=True)] = False,
) -> None:
    """Run a recipe over songs and listeners, to make a submission.

    The same command resumes. A sweep such as key=1,2,3 gives one submission for each value.
    """
    from clarity_kit.challenge.running.sweep import run_sweep

    subset = (songs, listeners, max_songs, max_listeners)
    for summary in run_sweep(
        recipe,
        options.chosen_dataset(data, split, listeners_file, *subset),
        out,
        overrides=overrides or (),
        protocol=protocol,
        remix_only=remix_only,
        replace=replace,
        execution=options.chosen_execution(jobs, slurm),
    ):
        typer.echo(f"Pairs made: {summary.made}. Already made: {summary.kept}.", err=True)
        typer.echo(summary.folder)
