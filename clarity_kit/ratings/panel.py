"""A listening panel's ratings, with the scores, features and audiograms that go with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.listener import Listener
from clarity_kit.data.files import PathLike
from clarity_kit.data.listeners import read_listeners
from clarity_kit.data.names import normal_name
from clarity_kit.data.tables import Table, read_table
from clarity_kit.ratings.columns import RatingsFile, Reading

MAX_SYSTEMS = 100
MAX_SEVERITY_GROUPS = 8
_REQUIRED = ("quality", "listener", "system")


@dataclass
class Panel:
    """Ratings on 0 to 1, with each column named by its role or as a feature."""

    path: Path
    frame: pd.DataFrame
    complete: pd.Series
    """Whether each row has no blank in any column of the file, used or not."""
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
    roles = {role: ratings.role(role) for role in dict.fromkeys([*_REQUIRED, *ratings.columns])}
    frame = pd.DataFrame(roles).join(ratings.features(features))
    complete = ratings.table.cells.dropna(axis=1, how="all").notna().all(axis=1)
    panel = Panel(
        ratings.table.path, frame, complete, ratings.simulated, ratings.is_flagged("synthetic")
    )
    panel.notes += [
        f"The {role} column is {name!r}." for role, name in ratings.reading.columns.items()
    ]
    _drop_blanks(panel)
    if listeners is not None:
        _join_audiograms(panel, listeners)
    if results is not None:
        _join_results(panel, Path(results), features)
    _check_labels(panel)
    return panel


def _drop_blanks(panel: Panel) -> None:
    frame = panel.frame.dropna(subset=["listener", "system"]).dropna(axis=1, how="all")
    if "quality" not in frame:
        raise InputError(f"{panel.path} has no row with a listener, a system and a quality rating.")
    if unlabelled := len(panel.frame) - len(frame):
        panel.notes.append(f"Rows left out for having no listener or no system: {unlabelled:,}.")
    if unrated := frame["quality"].isna().sum():
        panel.notes.append(f"Rows with no quality rating: {unrated:,} of {len(frame):,}.")
    panel.frame = frame


def _check_labels(panel: Panel) -> None:
    frame = panel.frame
    for role, limit in (("system", MAX_SYSTEMS), ("severity", MAX_SEVERITY_GROUPS)):
        if role in frame and frame[role].nunique() > limit:
            raise InputError(
                f"{panel.path} has {frame[role].nunique():,} {role} labels, and the limit is "
                f"{limit}. Check that the right column holds the {role}: --column {role}=NAME."
            )
    if "severity" in frame:
        groups = frame.dropna(subset="severity").groupby("listener")["severity"].unique()
        for listener, labels in groups[groups.map(len) > 1].items():
            raise InputError(
                f"{panel.path}: the listener {listener!r} has more than one severity "
                f"({', '.join(labels)}). Give each listener one, or give each their own name."
            )


def _join_audiograms(panel: Panel, path: PathLike) -> None:
    """Audiograms decide severity. A listener who has none keeps what the ratings say."""
    known, frame = read_listeners(path), panel.frame
    panel.listeners = {name: known[name] for name in frame["listener"].unique() if name in known}
    measured = frame["listener"].map({name: known[name].severity for name in panel.listeners})
    if "severity" not in frame and measured.isna().any():
        name = frame["listener"][measured.isna()].iloc[0]
        raise InputError(f"{path}: {unknown_name('listener', name, known)} Add their audiogram.")
    stated = frame.get("severity", measured)
    frame["severity"] = measured.astype(object).fillna(stated)
    changed = frame["listener"][stated.notna() & (stated != frame["severity"])].nunique()
    panel.notes.append(
        f"Listeners whose severity comes from an audiogram: {len(panel.listeners)} of "
        f"{frame['listener'].nunique()}."
        + (f" For {changed} it differs from the ratings file's." if changed else "")
    )


def _join_results(panel: Panel, results: Path, features: Sequence[str]) -> None:
    frame = panel.frame
    if "song" not in frame:
        raise InputError(f"{panel.path} needs a song column to join results: --column song=NAME.")
    folders = {normal_name(path.parent.name): path.parent for path in results.glob("*/scores.csv")}
    if not folders:
        raise InputError(f"{results} has no */scores.csv. Give the folder that `score` wrote.")
    rated = [system for system in frame["system"].unique() if system in folders]
    if not rated:
        raise InputError(f"{results}: {unknown_name('system', frame['system'].iloc[0], folders)}")
    heard = frame.get("audio_listener", frame["listener"]).fillna(frame["listener"])
    keys = pd.MultiIndex.from_arrays([frame["system"], frame["song"], heard])
    values = pd.concat({system: _system_results(folders[system], features) for system in rated})
    if not (matched := keys.isin(values.index).sum()):
        raise InputError(
            f"{results} has no score for any song and listener in {panel.path}, such as "
            f"{keys[0][1]!r} for {keys[0][2]!r}. Give the results for the audio that was rated."
        )
    joined = values.reindex(keys).set_axis(frame.index).dropna(axis=1, how="all")
    panel.frame = frame.assign(**dict(joined.items()))
    panel.notes.append(f"Rows that were matched to results: {matched:,} of {len(frame):,}.")


def _system_results(folder: Path, features: Sequence[str]) -> pd.DataFrame:
    """Return one system's remix HAAQI and features, by song and listener."""
    parts = [_by_song_and_listener(read_table(folder / "scores.csv"), {"haaqi": "remix_score"})]
    if (folder / "features.csv").is_file():
        table = read_table(folder / "features.csv")
        parts.append(_by_song_and_listener(table, {n: n for n in features if table.find(n)}))
    return pd.concat(parts, axis=1)


def _by_song_and_listener(table: Table, columns: dict[str, str]) -> pd.DataFrame:
    keys = pd.MultiIndex.from_arrays([table.text("song"), table.text("listener")])
    for song, listener in keys[keys.duplicated()]:
        raise InputError(f"{table.path} has {song!r} for {listener!r} twice. Score it again.")
    return pd.DataFrame(
        {name: table.numbers(col).to_numpy() for name, col in columns.items()}, keys
    )
