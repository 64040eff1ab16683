"""Gathering both tracks' results, and writing the site."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from clarity_kit.challenge.leaderboard.board import Board, group_into_boards
from clarity_kit.challenge.leaderboard.listeners import listeners_section
from clarity_kit.challenge.leaderboard.music_tab import music_tab
from clarity_kit.challenge.leaderboard.system_page import SYSTEMS_FOLDER, page_path, system_page
from clarity_kit.challenge.scoring.results import SCORES_FILE, ScoreRecord, read_result
from clarity_kit.core.arguments import as_names
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import STATE_FOLDER, PathLike, write_json
from clarity_kit.data.names import children
from clarity_kit.data.records import Record, record_kind, write_record
from clarity_kit.esr.scoring.leaderboard import RESULT_KIND as ESR_KIND
from clarity_kit.esr.scoring.leaderboard import esr_leaderboard
from clarity_kit.report import Link, Page, Tab, write_page
from clarity_kit.runner import claim_folder

logger = logging.getLogger(__name__)

_PAGE, _CSV, _JSON = "index.html", "leaderboard.csv", "leaderboard.json"
_MUSIC_KIND = ScoreRecord.default("kind")


class SiteRecord(Record):
    """What a site shows."""

    kind: str = "leaderboard"
    music_boards: list[str]
    shows_listeners: bool


@dataclass(frozen=True)
class Leaderboard:
    """A site's front page, and each track's standings as in `leaderboard.csv`."""

    page: Path
    music: pd.DataFrame
    esr: pd.DataFrame


def write_leaderboard(
    results: PathLike,
    out: PathLike,
    *,
    title: str = "Leaderboard",
    compare_with: str | Sequence[str] = (),
    ratings: PathLike | None = None,
    show_listeners: bool = False,
    links: Mapping[str, Path] | None = None,
) -> Leaderboard:
    """Write a static site from the folder that `score` and `esr score` wrote to.

    Parameters
    ----------
    compare_with
        Systems to take paired differences from, in place of the protocol's.
    ratings
        A table of listeners' ratings, to show each system's rated quality.
    show_listeners
        Whether to publish listeners' names and audiograms, which are health data.
    links
        Other pages to link to from the top, by title, with paths relative to `out`.
    """
    out, folders = Path(out), _result_folders(Path(results))
    boards = _boards(folders[_MUSIC_KIND], as_names(compare_with))
    if not show_listeners:
        _check_results_stay_private(boards, out)
    standings = _standings(boards, ratings)
    tabs = _music_tabs(boards, standings, show_listeners)
    music = pd.concat(standings, ignore_index=True) if boards else pd.DataFrame()
    esr = pd.DataFrame()
    if folders[ESR_KIND]:
        esr_tab, esr = esr_leaderboard(folders[ESR_KIND])
        tabs.append(esr_tab)
    with claim_folder(out, kind=SiteRecord.default("kind"), writes=(_PAGE, _CSV, _JSON)):
        _write_system_pages(out, boards, show_listeners)
        descriptions = [board.description for board in boards]
        write_record(out, SiteRecord(music_boards=descriptions, shows_listeners=show_listeners))
        _write_tables(out, {"music": music, "esr": esr})
        lead = [Link(text, path.as_posix()) for text, path in (links or {}).items()]
        lead.append(Link("Standings as CSV", _CSV))
        return Leaderboard(write_page(out / _PAGE, Page(title, tabs, lead)), music, esr)


def _result_folders(results: Path) -> dict[str, list[Path]]:
    """Sort systems' folders by track. Leaving out a half-scored one would mislead."""
    folders: dict[str, list[Path]] = {_MUSIC_KIND: [], ESR_KIND: []}
    for folder in [results] if record_kind(results) in folders else children(results).values():
        if (kind := record_kind(folder)) in folders:
            folders[kind].append(folder)
        elif kind is None and any((folder / n).exists() for n in (STATE_FOLDER, SCORES_FILE)):
            raise InputError(
                f"{folder} has not been scored to the end. Run `score` again, or remove the folder."
            )
    if not any(folders.values()):
        raise InputError(f"{results} holds no results. Give the folder that `score` wrote to.")
    return folders


def _boards(folders: list[Path], compare_with: Sequence[str]) -> list[Board]:
    results = [read_result(folder) for folder in folders]
    complete = [result.name for result in results if result.record.is_complete]
    for name in compare_with:
        if name not in complete:
            raise unknown_name("complete system", name, complete)
    return group_into_boards(results, compare_with)


def _check_results_stay_private(boards: list[Board], out: Path) -> None:
    for result in (result for board in boards for result in board.results):
        if not result.record.synthetic and result.folder.resolve().is_relative_to(out.resolve()):
            raise InputError(
                f"Publishing {out} would publish the listeners' audiograms in {result.folder}. "
                "Give the site a folder of its own with --out."
            )


def _standings(boards: list[Board], ratings: PathLike | None) -> list[pd.DataFrame]:
    standings = [
        board.standings.assign(board=board.description, synthetic=board.record.synthetic)
        for board in boards
    ]
    if ratings is None:
        return standings
    quality = _rated_quality(ratings, [each.name for board in boards for each in board.results])
    return [table.join(quality, on="system") for table in standings]


def _rated_quality(ratings: PathLike, systems: list[str]) -> pd.DataFrame:
    from clarity_kit.ratings.quality import rated_quality  # slow to import, and seldom needed

    spelling = {name.casefold(): name for name in systems}
    quality = rated_quality(ratings).rename(index=lambda name: spelling.get(name.casefold(), name))
    if unmatched := [name for name in quality.index if name not in systems]:
        message = f"{ratings} rates systems that have no results: {', '.join(unmatched)}."
        if len(unmatched) == len(quality):
            raise InputError(f"{message} Name the systems as their results folders are named.")
        logger.warning(message)
    return quality.rename(
        columns={"low": "quality_low", "high": "quality_high", "simulated": "ratings_simulated"}
    )


def _music_tabs(
    boards: list[Board], standings: list[pd.DataFrame], show_listeners: bool
) -> list[Tab]:
    tabs = []
    for at, (board, table) in enumerate(zip(boards, standings, strict=True)):
        title = f"Music {at + 1}" if len(boards) > 1 else "Music"
        listeners = listeners_section(board, earlier=boards[:at], show_listeners=show_listeners)
        tabs.append(music_tab(board, table, title=title, listeners=listeners))
    return tabs


def _write_system_pages(out: Path, boards: list[Board], show_listeners: bool) -> None:
    """Remove an earlier site's pages first: one may be of a withdrawn system, or name listeners."""
    for page in (out / SYSTEMS_FOLDER).glob(f"*-{'[0-9a-f]' * 8}.html"):
        page.unlink()
    for board in boards:
        for result in board.results:
            content = system_page(board, result, show_listeners=show_listeners)
            write_page(out / page_path(result.name), content)


def _write_tables(out: Path, tracks: dict[str, pd.DataFrame]) -> None:
    tables = [table.assign(track=track) for track, table in tracks.items() if len(table)]
    write_table(out / _CSV, pd.concat(tables, ignore_index=True))
    rows = {
        track: json.loads(table.to_json(orient="records", double_precision=15))
        for track, table in tracks.items()
    }
    write_json(out / _JSON, {"format_version": 1, **rows})
