"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from clarity_kit.data.dataset import Dataset
    from clarity_kit.runner import Execution

_SUBSET = "A subset, for a quick try"
_WORKERS = "Workers"

Data = Annotated[
    Path, typer.Option("--data", metavar="ROOT", help="CAD1's root, or a folder of songs.")
]
Split = Annotated[
    str | None,
    typer.Option("--split", metavar="SPLIT", help="train, valid or test, if the data has splits."),
]
ListenersFile = Annotated[
    Path | None,
    typer.Option("--listeners", metavar="FILE", help="Audiograms to use, in place of the data's."),
]
Protocol = Annotated[
    str, typer.Option("--protocol", metavar="PROTOCOL", help="A protocol's name or file.")
]
Songs = Annotated[
    list[str] | None,
    typer.Option(
        "--song", metavar="NAME", help="Only this song; repeatable.", rich_help_panel=_SUBSET
    ),
]
Listeners = Annotated[
    list[str] | None,
    typer.Option(
        "--listener", metavar="ID", help="Only this listener; repeatable.", rich_help_panel=_SUBSET
    ),
]
MaxSongs = Annotated[
    int | None,
    typer.Option("--max-songs", metavar="N", help="Only the first songs.", rich_help_panel=_SUBSET),
]
MaxListeners = Annotated[
    int | None,
    typer.Option(
        "--max-listeners", metavar="N", help="Only the first listeners.", rich_help_panel=_SUBSET
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        metavar="N",
        min=1,
        help="Processes (default: one for each core), or the most Slurm shards.",
        rich_help_panel=_WORKERS,
    ),
]
Slurm = Annotated[
    str | None,
    typer.Option(
        "--slurm",
        metavar="PARTITION",
        help="Run as a Slurm job array. May go on: ,minutes=240,memory_gb=8,gpus=0",
        rich_help_panel=_WORKERS,
    ),
]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to override.")
]


def chosen_dataset(
    root: Path,
    split: str | None,
    listeners_file: Path | None,
    songs: list[str] | None,
    listeners: list[str] | None,
    max_songs: int | None,
    max_listeners: int | None,
) -> "Dataset":
    """Load the data that the options name."""
    from clarity_kit.data.dataset import load_dataset

    return load_dataset(root, split, listeners_file=listeners_file).subset(
        songs=songs or (),
        listeners=listeners or (),
        max_songs=max_songs,
        max_listeners=max_listeners,
    )


def chosen_execution(jobs: int | None, slurm: str | None) -> "Execution":
    """Return the workers that the options name."""
    from clarity_kit import runner

    return runner.Execution(jobs, runner.Slurm.parse(slurm) if slurm else None)
