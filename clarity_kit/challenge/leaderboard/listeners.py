"""What the site says of the listeners. Audiograms are health data."""

from collections.abc import Sequence

import pandas as pd

from clarity_kit.challenge.leaderboard import plots
from clarity_kit.challenge.leaderboard.board import Board
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.core.severity import SEVERITY_GROUPS
from clarity_kit.report import Block, Section, Table, Text

SMALLEST_GROUP_SHOWN = 3


def listeners_section(board: Board, *, earlier: Sequence[Board], show_listeners: bool) -> Section:
    """Return a board's section, given the boards on the tabs before it."""
    everyone = list(board.listeners.values())
    groups = {name: [one for one in everyone if one.severity == name] for name in SEVERITY_GROUPS}
    sizes = ", ".join(f"{len(members)} {name.lower()}" for name, members in groups.items())
    blocks: list[Block] = [
        Text(
            f"Listeners are grouped by their better ear's mean threshold at 0.5, 1, 2 and 4 kHz, "
            f"with cuts at 35 and 50 dB HL: {sizes}."
        )
    ]
    if show_listeners:
        blocks += [*_group_audiograms(groups, smallest=1), _audiogram_table(everyone)]
    elif any(_overlap(board, other) for other in earlier):
        blocks.append(Text("Some are on an earlier tab, so their audiograms are left out here."))
    else:
        blocks += _group_audiograms(groups, smallest=SMALLEST_GROUP_SHOWN)
    return Section("Listeners", blocks)


def _overlap(board: Board, other: Board) -> bool:
    """The means of two nearly equal groups would give away whoever is in only one."""
    own, others = ({one.audiograms for one in each.listeners.values()} for each in (board, other))
    return own != others and not own.isdisjoint(others)


def _group_audiograms(groups: dict[str, list[Listener]], *, smallest: int) -> list[Block]:
    blocks: list[Block] = []
    if shown := {name: members for name, members in groups.items() if len(members) >= smallest}:
        caption = "Mean audiogram of each group, over both ears, ± one standard deviation."
        blocks.append(plots.audiogram_plot(shown, caption))
    if any(0 < len(members) < smallest for members in groups.values()):
        blocks.append(
            Text(f"A group of under {smallest} has no audiogram here, since it would be someone's.")
        )
    return blocks


def _audiogram_table(listeners: list[Listener]) -> Table:
    frequencies = plots.AUDIOGRAM_FREQUENCIES_HZ
    rows = [
        [listener.name, listener.severity, ear, *audiogram.levels_at(frequencies)]
        for listener in listeners
        for ear, audiogram in zip(EARS, listener.audiograms, strict=True)
    ]
    bands = [f"{frequency} Hz" for frequency in frequencies]
    table = pd.DataFrame(rows, columns=["Listener", "Severity", "Ear", *bands])
    caption = "Thresholds in dB HL, interpolated where not measured. This is health data."
    return Table(table, caption, dict.fromkeys(bands, ".0f"))
