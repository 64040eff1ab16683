"""The entrant's commands."""

from pathlib import Path
from typing import Annotated

import typer

from clarity_kit.cli import options

_RECIPE_HELP = "A recipe's name (see `list`) or folder."


def new() -> None: ...
def list_() -> None: ...
def enhance() -> None: ...


def run(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help=_RECIPE_HELP)],
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="SUBMISSION", help="The folder to write.")],
    overrides: options.Overrides = None,
    split: options.Split = None,
    listeners_file: options.ListenersFile = None,
    protocol: options.Protocol = "cad1",
    remix_only: Annotated[bool, typer.Option("--remix-only", help="Write no stems.")] = False,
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
    from clarity_kit.challenge.run_sweep import run_sweep
    from clarity_kit.data.protocol import load_protocol

    subset = (songs, listeners, max_songs, max_listeners)
    for summary in run_sweep(
        recipe,
        options.chosen_dataset(data, split, listeners_file, *subset),
        out,
        overrides=overrides or (),
        protocol=load_protocol(protocol),
        remix_only=remix_only,
        execution=options.chosen_execution(jobs, slurm),
    ):
        typer.echo(f"Pairs made: {summary.made}. Already made: {summary.kept}.", err=True)
        typer.echo(summary.folder)
