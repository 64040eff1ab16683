"""`clarity-kit listen`: listening tests in the browser."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from clarity_kit.cli import options
from clarity_kit.cli.printing import print_table

app = typer.Typer(help="Run listening tests in the browser.")

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder.")]
Studies = Annotated[list[Path], typer.Argument(metavar="STUDY...", help="Studies' folders.")]
Out = Annotated[Path, typer.Option("--out", metavar="STUDY", help="A new folder for the study.")]
Test = Annotated[str, typer.Option("--test", metavar="TEST", help="A definition's name or file.")]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Fixes the orders (default: a secret seed).")
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Processes (default: one for each core).")
]


@app.command()
def create(
    submissions: Annotated[
        list[Path], typer.Argument(metavar="SUBMISSION...", help="Folders or archives.")
    ],
    data: options.Data,
    out: Out,
    split: options.Split = None,
    listeners_file: options.ListenersFile = None,
    participants: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The panel's audiograms, if they are not those that the systems were run for.",
        ),
    ] = None,
    practice_song: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A song for practice only, never rated; repeatable."),
    ] = None,
    test: Test = "music_ratings",
    protocol: options.Protocol = "cad1",
    seed: Seed = None,
    song: options.Songs = None,
    listener: options.Listeners = None,
    max_songs: options.MaxSongs = None,
    max_listeners: options.MaxListeners = None,
    jobs: Jobs = None,
) -> None:
    """Build a study in which listeners rate each system's music."""
    from dataclasses import replace

    from clarity_kit.data.listeners import read_listeners
    from clarity_kit.listening.music import create_music_study

    songs = song and [*song, *(practice_song or ())]
    dataset = options.chosen_dataset(data, split, listeners_file, songs, None, max_songs, None)
    panel = replace(dataset, listeners=read_listeners(participants)) if participants else dataset
    links = create_music_study(
        submissions,
        dataset,
        out,
        participants=panel.subset(listeners=listener or (), max_listeners=max_listeners).listeners,
        practice_songs=practice_song or (),
        test=test,
        protocol=protocol,
        seed=seed,
        jobs=jobs,
    )
    _report_study(out, len(links))


@app.command("create-sounds")
def create_sounds(
    sounds: Annotated[
        list[Path], typer.Option(metavar="DIR...", help="Folders of <class>/<file>.")
    ],
    speech: Annotated[Path, typer.Option(metavar="DIR", help="A folder of sentences.")],
    participants: Annotated[
        str, typer.Option(metavar="N|ID,ID...", help="How many there are, or their names.")
    ],
    out: Out,
    more_sounds: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A picture for each class, named as it is.")
    ] = None,
    test: Test = "sound_recognition",
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Build a study in which listeners name sounds under speech."""
    from clarity_kit.listening.sounds import create_sounds_study

    panel = int(participants) if participants.isdecimal() else participants.rstrip(",").split(",")
    folders = [*sounds, *(more_sounds or ())]
    links = create_sounds_study(
        folders, speech, out, participants=panel, pictures=pictures, test=test, seed=seed, jobs=jobs
    )
    _report_study(out, len(links))


@app.command()
def definition(
    name: Annotated[
        str, typer.Argument(metavar="TEST", help="music_ratings or sound_recognition.")
    ],
) -> None:
    """Print a test's definition, to edit and then give as --test."""
    from clarity_kit.data.files import read_text
    from clarity_kit.listening.definition import definition_file

    typer.echo(read_text(definition_file(name)), nl=False)


@app.command()
def serve(
    studies: Studies,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
) -> None:
    """Serve studies to their participants, until Ctrl-C."""
    from clarity_kit.listening.server import serve_studies

    serve_studies(studies, host=host, port=port)


@app.command()
def progress(study: Study) -> None:
    """Show how far each participant has come."""
    from clarity_kit.listening.results import read_progress

    table = read_progress(study)
    print_table(table)
    typer.echo(
        f"{table['done'].sum()} of {table['total'].sum()} trials done; "
        f"{(table['stage'] == 'finished').sum()} of {len(table)} participants finished."
    )


@app.command()
def export(
    studies: Studies,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
) -> None:
    """Write the responses so far, for `ratings report` or `esr train --trials`."""
    from clarity_kit.listening.results import export_responses

    typer.echo(f"Wrote {export_responses(studies, out)} responses to {out}.", err=True)


def _report_study(out: Path, participants: int) -> None:
    typer.echo(
        f"Made the study. Participants: {participants}, with private links in {out / 'links.csv'}."
        f"\nNext: clarity-kit listen serve {shlex.quote(str(out))}",
        err=True,
    )
