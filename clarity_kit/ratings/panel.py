"""A listening panel's ratings, with the scores, features and audiograms that go with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Listener
from clarity_kit.data.files import PathLike
from clarity_kit.ratings.columns import Reading, how_to_name
from clarity_kit.ratings.joins import join_audiograms, join_results
from clarity_kit.ratings.ratings_file import RatingsFile

MAX_SYSTEMS = 100
MAX_SEVERITY_GROUPS = 8
_RARE_SHARE = 0.05
_REQUIRED = ("quality", "listener", "system")


@dataclass
class Panel:
    """Ratings on 0 to 1, with each column named by its role or as a feature."""

    path: Path
    frame: pd.DataFrame
    complete: pd.Series
    """Whether each row has no blank in any column of the file, used or not."""
    columns: dict[str, str]
    """The file's name for each role."""
    preparation: list[str]
    simulated: bool
    synthetic_audio: bool
    notes: list[str] = field(default_factory=list)
    listeners: dict[str, Listener] = field(default_factory=dict)


def read_panel(
    file: PathLike,
    reading: Reading | None = None,
    *,
    features: Sequence[str] = (),
    results: PathLike | None = None,
    listeners: PathLike | None = None,
) -> Panel:
    """Read ratings, and join a results folder's HAAQI and features, and audiograms' severity."""
    ratings = RatingsFile(file, reading or Reading())
    ratings.require(*_REQUIRED)
    roles = {role: ratings.role(role) for role in ratings.columns}
    frame = pd.DataFrame(roles).join(ratings.features(features))
    complete = ratings.table.cells.dropna(axis=1, how="all").notna().all(axis=1)
    panel = Panel(
        path=ratings.table.path,
        frame=frame,
        complete=complete,
        columns=ratings.columns,
        preparation=ratings.preparation,
        simulated=ratings.simulated,
        synthetic_audio=ratings.is_flagged("synthetic"),
    )
    _drop_blanks(panel)
    _count_repeats(panel)
    _note_rare_systems(panel)
    if listeners is not None:
        join_audiograms(panel, listeners)
    if results is not None:
        join_results(panel, Path(results), features)
    _check_labels(panel)
    return panel


def _drop_blanks(panel: Panel) -> None:
    for role in filter(lambda role: panel.frame[role].isna().all(), _REQUIRED):
        raise InputError(
            f"{panel.path}: the column {panel.columns[role]!r} is empty. Fill it in, or give "
            f"another with {how_to_name(role)}."
        )
    frame = panel.frame.dropna(subset=["listener", "system"]).dropna(axis=1, how="all")
    if "quality" not in frame:
        raise InputError(f"{panel.path} has no row with a listener, a system and a quality rating.")
    if unlabelled := len(panel.frame) - len(frame):
        panel.notes.append(f"Rows left out for having no listener or no system: {unlabelled:,}.")
    if unrated := frame["quality"].isna().sum():
        panel.notes.append(f"Rows with no quality rating: {unrated:,} of {len(frame):,}.")
    panel.frame = frame


def _count_repeats(panel: Panel) -> None:
    """Rows that were pasted twice would make every interval too narrow."""
    keys = ["listener", "song", "system"]
    if "song" in panel.frame and (repeats := panel.frame[keys].dropna().duplicated().sum()):
        panel.notes.append(
            f"Rows that repeat a listener, song and system: {repeats:,}. Each counts as a rating, "
            "so remove any that are copies."
        )


def _note_rare_systems(panel: Panel) -> None:
    """A slip in typing a name makes a system of its own."""
    counts = panel.frame["system"].value_counts()
    if rare := sorted(counts.index[counts < _RARE_SHARE * counts.max()]):
        panel.notes.append(
            f"Systems with very few ratings: {', '.join(map(repr, rare))}. Check their spelling."
        )


def _check_labels(panel: Panel) -> None:
    frame = panel.frame
    for role, limit in (("system", MAX_SYSTEMS), ("severity", MAX_SEVERITY_GROUPS)):
        if role in frame and frame[role].nunique() > limit:
            raise InputError(
                f"{panel.path} has {frame[role].nunique():,} {role} labels, and the limit is "
                f"{limit}. Check that the right column holds the {role}: {how_to_name(role)}."
            )
    if "severity" in frame:
        groups = frame.dropna(subset="severity").groupby("listener")["severity"].unique()
        for listener, labels in groups[groups.map(len) > 1].items():
            raise InputError(
                f"{panel.path}: the listener {listener!r} has more than one severity "
                f"({', '.join(labels)}). Give each listener one, or give each their own name."
            )
