"""The `clarity-kit` command. Each subcommand parses, calls one function and prints.

Subcommands import their work when they run, so that `--help` answers at once.
"""

import logging
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from clarity_kit.cli import challenge, compare, enhance, esr, listen, ratings
from clarity_kit.core.errors import ClarityKitError
from clarity_kit.core.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run, score and analyse Cadenza-style challenges in hearing research."""


def _add(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


_add("Start here", challenge.demo, enhance.list_)
_add("Entrants", enhance.new, enhance.enhance, enhance.run, challenge.pack)
_add("Scoring", challenge.check, challenge.score, compare.compare, challenge.leaderboard)
_add("Scoring", challenge.protocol)
for _name, _group in (("listen", listen.app), ("ratings", ratings.app), ("esr", esr.app)):
    app.add_typer(_group, name=_name, no_args_is_help=True, rich_help_panel="Studies")


def main() -> None:
    """Run the command. A problem that the user can fix is one message and exit status 1."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logger = logging.getLogger("clarity_kit")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="clarity-kit")
    except ClarityKitError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"Error: {place}{error.strerror or error}. Fix that and run the same command again."
        )
