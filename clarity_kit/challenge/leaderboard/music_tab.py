"""A board's tab of the leaderboard."""

import pandas as pd

from clarity_kit.challenge.leaderboard import plots
from clarity_kit.challenge.leaderboard.board import (
    RANKED,
    Board,
    estimate_columns,
)
from clarity_kit.challenge.leaderboard.system_page import page_path
from clarity_kit.challenge.scoring.results import REMIX_SCORE, STEM_SCORE
from clarity_kit.core.listener import EARS
from clarity_kit.data.submission.layout import OVER_FULL_SCALE, REMIX
from clarity_kit.report import Block, Link, Note, Section, Tab, Table, Text

_UNRANKED = {
    "oracle": "Oracle systems were given the true stems. They are an upper bound, never ranked.",
    "incomplete": "Incomplete systems have missing or invalid files. Their means cover only the "
    "pairs that could be scored, and they are not ranked.",
    "unreadable": "Unreadable submissions could not be opened safely, and have no scores.",
    "unscored": "Every mixture is silent, so no remix has a score.",
}


def music_tab(board: Board, standings: pd.DataFrame, *, title: str, listeners: Section) -> Tab:
    """Return the tab. `standings` are the board's, perhaps with rated quality added."""
    sections = [Section("Ranking", _ranking(board, standings))]
    if systems := standings["system"][standings["pairs_scored"] > 0].tolist():
        sections += [
            Section("By severity of hearing loss", _by_severity(board, systems)),
            Section("By stem and ear", _by_stem_and_ear(board, systems)),
            Section("Loudness and clipping", _loudness_and_clipping(board, systems)),
        ]
    return Tab(title, [*sections, listeners])


def _ranking(board: Board, standings: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = [Text(f"Scored on {board.description}.")]
    if board.record.synthetic:
        blocks.append(Note("These songs and listeners are synthetic. They only show the workflow."))
    if "ratings_simulated" in standings and standings["ratings_simulated"].any():
        blocks.append(Note("The quality ratings are simulated. No listener gave them."))
    if min(board.record.songs, board.record.listeners) == 1:
        blocks.append(Note("With only one song or listener, these results say nothing of others."))
    blocks.append(_standings_table(standings))
    blocks += [Text(why) for status, why in _UNRANKED.items() if status in set(standings["status"])]
    if standings["pairs_scored"].any():
        blocks += _differences(board, standings[standings["pairs_scored"] > 0])
    return blocks


def _standings_table(standings: pd.DataFrame) -> Table:
    names_and_statuses = zip(standings["system"], standings["status"], strict=True)
    columns = {
        "Rank": standings["rank"],
        "System": [Link(_with_status(*row), page_path(row[0])) for row in names_and_statuses],
        "Remix HAAQI": standings["remix_haaqi"],
        "Remix 95% interval": _intervals(standings, "remix", ".3f"),
        "Systems clearly beaten": standings["clearly_beats"],
        "Stem HAAQI": standings["stem_haaqi"],
        "Stem 95% interval": _intervals(standings, "stem", ".3f"),
        "Separator": standings["separator"].map(plots.shortened),
    }
    if "quality" in standings:
        columns["Rated quality"] = standings["quality"]
        columns["Rated 95% interval"] = _intervals(standings, "quality", ".1f")
    return Table(
        pd.DataFrame(columns),
        "Ranked by mean remix HAAQI, from 0 to 1. Systems that cannot be told apart share a rank, "
        "so each is clearly better than all those ranked below it. Intervals come from a "
        "bootstrap over both songs and listeners.",
        formats={"Rated quality": ".1f"},
    )


def _with_status(system: str, status: str) -> str:
    """Put it in the name, which stays in view however narrow the screen."""
    return system if status == RANKED else f"{system} ({status})"


def _intervals(standings: pd.DataFrame, prefix: str, format_: str) -> list[str]:
    ends = standings[list(estimate_columns(prefix)[1:])].itertuples(index=False)
    return ["" if pd.isna(low) else f"{low:{format_}} to {high:{format_}}" for low, high in ends]


def _differences(board: Board, standings: pd.DataFrame) -> list[Block]:
    by_system = standings.set_index("system")
    panels = {"Remix HAAQI": by_system[list(estimate_columns("remix"))]}
    columns: dict[str, object] = {"System": standings["system"]}
    for other in board.comparisons:
        prefix, name = f"minus_{other.name}", plots.shortened(other.name)
        panels[f"Minus {name}"] = by_system[list(estimate_columns(prefix))]
        columns[f"Minus {name}"] = standings[estimate_columns(prefix)[0]]
        columns[f"95% interval ({name})"] = _intervals(standings, prefix, "+z.3f")
    caption = "Means with 95% intervals. Hollow grey points are not ranked."
    figure = plots.interval_plot(panels, by_system["status"] == RANKED, caption)
    if not board.comparisons:
        return [figure, Text("There is no complete baseline here to take differences from.")]
    caption = "Differences in remix HAAQI, paired by song and listener."
    return [figure, Table(pd.DataFrame(columns), caption, dict.fromkeys(list(panels)[1:], "+z.3f"))]


def _by_severity(board: Board, systems: list[str]) -> list[Block]:
    panels = _severity_panels(
        board, systems, {"Remix HAAQI": REMIX_SCORE, "Stem HAAQI": STEM_SCORE}
    )
    return [
        plots.dot_plot(panels, "Mean HAAQI in each severity group."),
        _side_by_side(panels, "Mean HAAQI in each severity group.", ".3f"),
    ]


def _by_stem_and_ear(board: Board, systems: list[str]) -> list[Block]:
    stems = board.record.protocol.stems
    columns = {f"Remix, {ear}": f"{REMIX}_{ear}" for ear in EARS}
    columns |= {f"{stem.title()}, {ear}": f"{ear}_{stem}" for stem in stems for ear in EARS}
    means = board.pairs.groupby("system")[list(columns.values())].mean().loc[systems]
    means = means.set_axis(list(columns), axis=1).dropna(axis=1, how="all")
    caption = "Mean HAAQI for each signal and ear. Systems that only remix have no stem scores."
    if silent := max(result.record.silent_references for result in board.results):
        caption += f" Up to {silent} of a system's scores are left out, as the reference is silent."
    return [Table(means.rename_axis("System").reset_index(), caption)]


def _loudness_and_clipping(board: Board, systems: list[str]) -> list[Block]:
    loudness = _severity_panels(board, systems, {"Loudness (LUFS)": "Loud"})
    shares = {"Over full scale (%)": OVER_FULL_SCALE, "At full scale (%)": "FullScaleShare"}
    clipping = {
        label: 100 * frame for label, frame in _severity_panels(board, systems, shares).items()
    }
    explanation = (
        "Over full scale is the share of a remix's samples beyond ±1 before the output stage, as "
        "the entrant's run recorded it; soft clipping hides it afterwards. At full scale is "
        "measured on the submitted file."
    )
    if not loudness | clipping:
        return []
    return [
        plots.dot_plot(loudness | clipping, f"Means in each severity group. {explanation}"),
        *([_side_by_side(loudness, "Mean loudness of the remixes.", ".1f")] if loudness else []),
        _side_by_side(clipping, "Mean share of the remixes' samples.", ".2f"),
    ]


def _severity_panels(
    board: Board, systems: list[str], columns: dict[str, str]
) -> dict[str, pd.DataFrame]:
    panels = {label: board.by_severity(column).loc[systems] for label, column in columns.items()}
    return {label: frame for label, frame in panels.items() if frame.notna().any(axis=None)}


def _side_by_side(panels: dict[str, pd.DataFrame], caption: str, format_: str) -> Table:
    frames = [
        frame.rename(columns=str.lower).add_prefix(f"{name}, ") for name, frame in panels.items()
    ]
    table = pd.concat(frames, axis=1).rename_axis("System")
    return Table(table.reset_index(), caption, dict.fromkeys(table.columns, format_))
