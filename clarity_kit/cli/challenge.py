"""`check`, `pack`, `score`, `leaderboard` and `demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clarity_kit.cli import options
from clarity_kit.cli.printing import print_table

if TYPE_CHECKING:
    from clarity_kit.challenge.leaderboard import Leaderboard
    from clarity_kit.challenge.scoring import Result

_Submission = Annotated[
    Path, typer.Argument(metavar="SUBMISSION", help="A folder, or a .zip, .tar or .tar.gz.")
]


def check(
    submission: _Submission,
    data: options.Data,
    split: options.Split = None,
    show_all: Annotated[bool, typer.Option("--all", help="Do not cut long lists short.")] = False,
    listeners_file: options.ListenersFile = None,
    protocol: options.Protocol = "cad1",
    songs: options.Songs = None,
    listeners: options.Listeners = None,
    max_songs: options.MaxSongs = None,
    max_listeners: options.MaxListeners = None,
    jobs: options.Jobs = None,
) -> None:
    """List everything that is wrong with a submission. Needs only the metadata."""
    from clarity_kit.challenge.check import check_submission

    dataset = options.chosen_dataset(
        data, split, listeners_file, songs, listeners, max_songs, max_listeners
    )
    report = check_submission(submission, dataset, protocol=protocol, jobs=jobs)
    typer.echo(report.describe(in_full=show_all))
    raise typer.Exit(1 if report.error_count else 0)


def pack(
    submission: _Submission,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The archive to write.")],
    split: options.Split = None,
    listeners_file: options.ListenersFile = None,
    protocol: options.Protocol = "cad1",
    songs: options.Songs = None,
    listeners: options.Listeners = None,
    max_songs: options.MaxSongs = None,
    max_listeners: options.MaxListeners = None,
    jobs: options.Jobs = None,
) -> None:
    """Check a submission, then zip it for upload, with a manifest."""
    from clarity_kit.challenge.pack import pack_submission

    dataset = options.chosen_dataset(
        data, split, listeners_file, songs, listeners, max_songs, max_listeners
    )
    report = pack_submission(submission, dataset, out, protocol=protocol, jobs=jobs)
    typer.echo(report, err=True)
    typer.echo(out)


def score(
    submissions: Annotated[
        list[Path], typer.Argument(metavar="SUBMISSION...", help="Folders or archives.")
    ],
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="RESULTS", help="Gets a folder for each system.")],
    split: options.Split = None,
    listeners_file: options.ListenersFile = None,
    protocol: options.Protocol = "cad1",
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Write over results of other pairs or another submission."),
    ] = False,
    songs: options.Songs = None,
    listeners: options.Listeners = None,
    max_songs: options.MaxSongs = None,
    max_listeners: options.MaxListeners = None,
    jobs: options.Jobs = None,
    slurm: options.Slurm = None,
) -> None:
    """Score submissions with HAAQI, and measure their signal features. Resumes if run again."""
    from clarity_kit.challenge.scoring import score_submissions, summarise

    dataset = options.chosen_dataset(
        data, split, listeners_file, songs, listeners, max_songs, max_listeners
    )
    execution = options.chosen_execution(jobs, slurm)
    results = score_submissions(
        submissions, dataset, out, protocol=protocol, replace=replace, execution=execution
    )
    for result in results:
        _print_remarks(result)
    print_table(summarise(results))
    raise typer.Exit(0 if all(result.record.is_complete for result in results) else 1)


def _print_remarks(result: "Result") -> None:
    from clarity_kit.challenge.scoring.results import PROBLEMS_FILE
    from clarity_kit.data.submission.problems import describe_problems

    if result.record.faults:
        problems = describe_problems(result.problems)
        heading = f"{result.name} (listed in full in {result.folder / PROBLEMS_FILE})"
        typer.echo(f"{heading}\n{problems}\n", err=True)
    if count := result.record.silent_references:
        typer.echo(
            f"{result.name}: {count} cells are empty, as their reference is silent.", err=True
        )


def leaderboard(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder of results.")],
    out: Annotated[Path, typer.Option(metavar="SITE", help="The folder for the site.")],
    title: Annotated[str, typer.Option(help="The site's heading.")] = "Leaderboard",
    compare_with: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SYSTEM",
            help="Take differences from this system, not baseline and do_nothing; repeatable.",
        ),
    ] = None,
    ratings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ratings, to show rated quality.")
    ] = None,
    show_listeners: Annotated[
        bool,
        typer.Option("--show-listeners", help="Publish listeners' names and audiograms too."),
    ] = False,
) -> None:
    """Publish results as a static site, with CSV and JSON."""
    from clarity_kit.challenge.leaderboard import write_leaderboard

    site = write_leaderboard(
        results,
        out,
        title=title,
        compare_with=compare_with or (),
        ratings=ratings,
        show_listeners=show_listeners,
    )
    _print_standings(site)
    typer.echo(site.page)


def _print_standings(site: "Leaderboard") -> None:
    columns = ["rank", "system", "separator", "remix_haaqi", "remix_low", "remix_high"]
    for board, standings in site.music.groupby("board", sort=False) if len(site.music) else ():
        typer.echo(board)
        print_table(standings[[*columns, "stem_haaqi", "status"]])
        typer.echo()


def protocol(
    name: Annotated[str, typer.Argument(metavar="PROTOCOL", help="See `list`.")] = "cad1",
) -> None:
    """Print a protocol, to edit and then give as --protocol."""
    from clarity_kit.data.files import read_text
    from clarity_kit.data.protocol import protocol_file

    typer.echo(read_text(protocol_file(name)), nl=False)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write it all.")] = Path("demo"),
) -> None:
    """Run a small challenge on synthetic songs, from recipes to leaderboard. Needs no network."""
    from clarity_kit.demo.workflow import run_demo

    pages = run_demo(out)
    _print_standings(pages.leaderboard)
    for title, path in pages.reports.items():
        typer.echo(f"{title}: {path}")
    typer.echo(f"Leaderboard (synthetic data): {pages.leaderboard.page}")
