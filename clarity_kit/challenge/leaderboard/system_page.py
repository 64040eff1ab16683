"""A system's own page: how it was made, its problems, and where it does worst."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from clarity_kit.challenge.leaderboard.board import Board, estimate_columns, pairs_of
from clarity_kit.challenge.scoring.results import REMIX_SCORE, STEM_SCORE, Result
from clarity_kit.data.files import fingerprint
from clarity_kit.data.names import publishable
from clarity_kit.data.submission.layout import OVER_FULL_SCALE
from clarity_kit.data.submission.problems import Fault
from clarity_kit.report import Block, Facts, Link, Note, Page, Section, Tab, Table, Text

SYSTEMS_FOLDER = "systems"
_WORST_ITEMS = 10
_MOST_SETTINGS = 500
_LONGEST_SETTING = 500
_MEASURES = {
    REMIX_SCORE: "Remix HAAQI",
    STEM_SCORE: "Stem HAAQI",
    "Loud": "Loudness (LUFS)",
    OVER_FULL_SCALE: "Over full scale",
}
_FORMATS = {"Loudness (LUFS)": ".1f", "Over full scale": ".2%"}


def page_path(system: str) -> str:
    """Return where a system's page is in the site. Any name gives a plain file name."""
    slug = re.sub(r"[^a-z0-9]+", "-", system.lower())[:40].strip("-")
    return f"{SYSTEMS_FOLDER}/{slug or 'system'}-{fingerprint(system)[:8]}.html"


def system_page(board: Board, result: Result, *, show_listeners: bool) -> Page:
    """Return the page."""
    pairs = pairs_of(result).dropna(subset=REMIX_SCORE)
    sections = [
        Section("Standing", [_standing(board, result)]),
        Section("How it was made", _settings(result)),
    ]
    if result.record.faults:
        sections.append(Section("Problems", [_problems(result)]))
    if len(pairs):
        sections.append(Section("Worst items", [_worst_items(pairs, show_listeners)]))
        sections.append(Section("By song", [_by_song(pairs)]))
    lead: list[Block] = [
        Link("Back to the leaderboard", "../index.html"),
        Text(f"Scored on {board.description}."),
    ]
    if result.record.synthetic:
        lead.append(Note("These songs and listeners are synthetic."))
    return Page(result.name, [Tab(result.name, sections)], lead)


def _standing(board: Board, result: Result) -> Facts:
    row = board.standings.set_index("system").loc[result.name]
    facts = {"Rank": _rank(row, board.standings["rank"])}
    for prefix in ("remix", "stem"):
        mean, low, high = (row[column] for column in estimate_columns(prefix))
        interval = "" if pd.isna(low) else f" ({low:.3f} to {high:.3f})"
        if pd.notna(mean):
            facts[f"{prefix.title()} HAAQI"] = f"{mean:.3f}{interval}"
    return Facts(facts)


def _rank(row: Any, ranks: pd.Series) -> str:
    if pd.isna(row["rank"]):
        return f"None: {row['status']}"
    sharing = (ranks == row["rank"]).sum()
    shared = f", shared by {sharing} systems" if sharing > 1 else ""
    return f"{row['rank']} of {ranks.count()}{shared}"


def _settings(result: Result) -> list[Block]:
    if (run := result.record.run) is None:
        return [Text("The submission does not say.")]
    stated = {"Recipe": run.recipe, "Clarity Kit": run.package_version}
    stated |= islice(_flattened(run.settings), _MOST_SETTINGS)
    facts = {_shown(name): _shown(value) for name, value in stated.items()}
    return [
        Text("As the submission states it, less the folders of any absolute path."),
        Facts(facts),
    ]


def _shown(value: object) -> str:
    return publishable(value, longest=_LONGEST_SETTING)


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _problems(result: Result) -> Table:
    """Give counts alone, since a problem's detail names a listener."""
    rows = [
        (Fault[name].title, count, Fault[name].is_error)
        for name, count in result.record.faults.items()
    ]
    return Table(
        pd.DataFrame(rows, columns=["Problem", "Count", "Prevents ranking"]),
        "The command clarity-kit check lists each one, with its remedy.",
    )


def _worst_items(pairs: pd.DataFrame, show_listeners: bool) -> Table:
    labels = ["listener", "severity"] if show_listeners else ["severity"]
    columns = {"song": "Song", REMIX_SCORE: _MEASURES[REMIX_SCORE]}
    columns |= {label: label.title() for label in labels} | _MEASURES
    worst = pairs.nsmallest(_WORST_ITEMS, REMIX_SCORE)[list(columns)].rename(columns=columns)
    caption = "The pairs of song and listener with the lowest remix HAAQI."
    return Table(worst.dropna(axis=1, how="all"), caption, _FORMATS)


def _by_song(pairs: pd.DataFrame) -> Table:
    means = pairs.groupby("song")[list(_MEASURES)].mean().sort_values(REMIX_SCORE)
    means = means.rename(columns=_MEASURES).rename_axis("Song").dropna(axis=1, how="all")
    return Table(means.reset_index(), "Means over listeners, worst first.", _FORMATS)
