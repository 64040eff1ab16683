"""`esr task`, `train`, `run`, `check`, `score` and `study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clarity_kit.cli import options
from clarity_kit.cli.printing import print_table

if TYPE_CHECKING:
    from clarity_kit.esr.settings import Settings

app = typer.Typer(help="Recognising sounds under speech: train, find band importance, compete.")

_Sounds = Annotated[
    list[Path],
    typer.Option(metavar="DIR...", help="Folders of <class>/<file>, or ESC-50 (@1,2 picks folds)."),
]
_Speech = Annotated[
    Path, typer.Option(metavar="DIR", help="Sentences, best in train and test folders.")
]
_Task = Annotated[Path, typer.Option("--task", metavar="TASK", help="The task's folder.")]
_Preset = Annotated[str, typer.Option(metavar="NAME", help="paper, quick, or a YAML file.")]
_Device = Annotated[str, typer.Option(metavar="NAME", help="cpu or cuda.")]
_Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, help="How many processes to use.")]


def _sounds_and_settings(
    sounds: list[Path], arguments: list[str] | None, preset: str
) -> tuple[list[Path], "Settings"]:
    """Let `--sounds` take several folders: all but its first arrive among the overrides."""
    from clarity_kit.esr.settings import load_settings

    overrides = [each for each in arguments or () if "=" in each and not Path(each).is_dir()]
    folders = [Path(each) for each in arguments or () if each not in overrides]
    return [*sounds, *folders], load_settings(preset, overrides)


@app.command()
def task(
    sounds: _Sounds,
    speech: _Speech,
    out: Annotated[Path, typer.Option(metavar="TASK", help="The folder to write.")],
    overrides: options.Overrides = None,
    render: Annotated[
        bool, typer.Option("--render", help="Also write every waveform, to hand to entrants.")
    ] = False,
    preset: _Preset = "paper",
    jobs: _Jobs = None,
) -> None:
    """Fix a task's mixtures and ablations. Each folder of sounds is scored as a set."""
    from clarity_kit.esr.task.workflow import make_task

    folders, settings = _sounds_and_settings(sounds, overrides, preset)
    made = make_task(folders, speech, out, settings=settings, render=render, jobs=jobs)
    if settings.seed is not None:
        typer.echo(
            "Whoever has the recordings and guesses the seed can make the answers. For a "
            "challenge, leave the seed out, and a secret one is drawn.",
            err=True,
        )
    typer.echo(
        f"{made.record.items:,} items, ranked on {made.sets[0]}. Hand out only {out / 'public'}.",
        err=True,
    )
    typer.echo(out)


@app.command()
def train(
    sounds: _Sounds,
    speech: _Speech,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder to write.")],
    overrides: options.Overrides = None,
    trials: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Learn listeners' responses, not the truth.")
    ] = None,
    simulated_listeners: Annotated[
        bool, typer.Option("--simulated-listeners", help="Learn simulated listeners' responses.")
    ] = False,
    preset: _Preset = "paper",
    device: _Device = "cpu",
    jobs: _Jobs = None,
) -> None:
    """Train a model by cross-validation. The same command resumes."""
    from clarity_kit.esr.model.workflow import train_model

    folders, settings = _sounds_and_settings(sounds, overrides, preset)
    record = train_model(
        folders,
        speech,
        out,
        trials=trials,
        simulated_listeners=simulated_listeners,
        settings=settings,
        device=device,
        jobs=jobs,
    ).record
    losses = ", ".join(f"{loss:.3f}" for loss in record.validation_losses)
    typer.echo(
        f"Trained on {record.trained_on}: {record.mixtures:,} mixtures, {len(record.classes)} "
        f"classes. Validation cross-entropy by fold: {losses}.",
        err=True,
    )
    typer.echo(out)


@app.command()
def run(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A trained model, or a recipe's name or folder.")
    ],
    task: _Task,
    out: Annotated[Path, typer.Option(metavar="ENTRY", help="The folder to write.")],
    overrides: options.Overrides = None,
    device: _Device = "cpu",
    jobs: _Jobs = None,
) -> None:
    """Write a model's predictions for a task. This runs a recipe's code. It resumes."""
    from clarity_kit.esr.entry.workflow import run_entry

    typer.echo(run_entry(model, task, out, overrides=overrides or (), device=device, jobs=jobs))


@app.command()
def check(
    entry: Annotated[
        Path, typer.Argument(metavar="ENTRY", help="A folder, or a table of predictions.")
    ],
    task: _Task,
) -> None:
    """List an entry's faults, without the answers. Exits with status 1 if it has any."""
    from clarity_kit.esr.entry.predictions import check_entry, describe_faults

    problems = check_entry(entry, task)
    typer.echo(f"{entry} is complete." if problems.empty else describe_faults(problems))
    raise typer.Exit(0 if problems.empty else 1)


@app.command()
def score(
    entries: Annotated[
        list[Path], typer.Argument(metavar="ENTRY...", help="Folders, or tables of predictions.")
    ],
    task: _Task,
    out: Annotated[Path, typer.Option(metavar="RESULTS", help="Gets a folder for each entry.")],
    trials: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Listeners' trials, to measure likeness to.")
    ] = None,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="ENTRY", help="The entry of a model that stands for listeners."),
    ] = None,
) -> None:
    """Check and score predictions. Exits with status 1 if any entry is incomplete."""
    from clarity_kit.esr.entry.predictions import describe_faults
    from clarity_kit.esr.scoring.leaderboard import standings
    from clarity_kit.esr.scoring.results import PROBLEMS_FILE
    from clarity_kit.esr.scoring.workflow import score_entries

    results = score_entries(entries, task, out, trials=trials, reference=reference)
    incomplete = [result for result in results if not result.record.is_complete]
    for result in incomplete:
        heading = f"{result.folder.name} (listed in full in {result.folder / PROBLEMS_FILE})"
        typer.echo(f"{heading}\n{describe_faults(result.problems)}\n", err=True)
    if results[0].record.synthetic:
        typer.echo("The sounds and sentences of this task are synthetic.", err=True)
    table = standings({result.folder.name: result.record for result in results})
    accuracies = [name for name in table.columns if name.endswith("accuracy")]
    print_table(table[["rank", "system", *accuracies, "macro_f1", "threshold_db", "status"]])
    raise typer.Exit(1 if incomplete else 0)


@app.command()
def study(
    sounds: _Sounds,
    speech: _Speech,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the models and the report.")],
    overrides: options.Overrides = None,
    trials: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Listeners' trials, masked or in quiet; repeatable."),
    ] = None,
    preset: _Preset = "paper",
    device: _Device = "cpu",
    jobs: _Jobs = None,
) -> None:
    """Train both variants, find their band importance, and write a report. It resumes."""
    from clarity_kit.esr.study.workflow import run_study

    folders, settings = _sounds_and_settings(sounds, overrides, preset)
    page = run_study(
        folders, speech, out, trials=trials or (), settings=settings, device=device, jobs=jobs
    )
    typer.echo(page)
