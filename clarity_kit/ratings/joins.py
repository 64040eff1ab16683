"""Adding audiograms, scores and features to a panel."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.files import PathLike
from clarity_kit.data.listeners import read_listeners
from clarity_kit.data.names import normal_name
from clarity_kit.data.tables import Table, read_table

if TYPE_CHECKING:
    from clarity_kit.ratings.panel import Panel

_Value = TypeVar("_Value")


def join_audiograms(panel: "Panel", path: PathLike) -> None:
    """Let audiograms decide severity. A listener who has none keeps what the ratings say."""
    known, frame = read_listeners(path), panel.frame
    panel.listeners = _matched(frame["listener"].unique(), known)
    names = list(panel.listeners)
    measured = frame["listener"].map({name: panel.listeners[name].severity for name in names})
    if not names or ("severity" not in frame and measured.isna().any()):
        name = frame["listener"][measured.isna()].iloc[0]
        raise InputError(f"{path}: {unknown_name('listener', name, known)} Add their audiogram.")
    stated = frame.get("severity", measured)
    frame["severity"] = measured.astype(object).fillna(stated)
    changed = frame["listener"][stated.notna() & (stated != frame["severity"])].nunique()
    panel.notes.append(
        f"Listeners whose severity comes from an audiogram: {len(names)} of "
        f"{frame['listener'].nunique()}."
        + (f" For {changed} it differs from the ratings file's." if changed else "")
    )


def join_results(panel: "Panel", results: Path, features: Sequence[str]) -> None:
    """Take HAAQI and features from a results folder, for the audio that each listener heard."""
    frame = panel.frame
    if "song" not in frame:
        raise InputError(f"{panel.path} needs a song column to join results: --column song=NAME.")
    folders = _result_folders(results, list(frame["system"].unique()))
    values = pd.concat({name: _system_results(path, features) for name, path in folders.items()})
    heard = frame.get("audio_listener", frame["listener"]).fillna(frame["listener"])
    keys = pd.MultiIndex.from_arrays([frame["system"], *_keys(frame["song"], heard)])
    if not (is_matched := keys.isin(values.index)).any():
        raise InputError(
            f"{results} has no score for any song and listener in {panel.path}, such as "
            f"{frame['song'].iloc[0]!r} for {heard.iloc[0]!r}. "
            "Give the results for the audio that was rated."
        )
    joined = values.reindex(keys).set_axis(frame.index).dropna(axis=1, how="all")
    panel.frame = frame.drop(columns=joined.columns, errors="ignore").join(joined)
    panel.notes.append(
        f"Rows that were matched to results: {is_matched.sum():,} of {len(frame):,}. "
        f"Taken from there: {', '.join(joined.columns) or 'nothing'}."
    )
    if unmatched := sorted(set(frame["system"]) - set(frame["system"][is_matched])):
        panel.notes.append(
            f"Systems with no results, and so no HAAQI or features: {', '.join(unmatched)}."
        )


def _result_folders(results: Path, systems: Sequence[str]) -> dict[str, Path]:
    """Return the folder of each system that has one."""
    folders = {normal_name(path.parent.name): path.parent for path in results.glob("*/scores.csv")}
    if not folders:
        raise InputError(f"{results} has no */scores.csv. Give the folder that `score` wrote.")
    if not (rated := _matched(systems, folders)):
        raise InputError(f"{results}: {unknown_name('system', systems[0], folders)}")
    return rated


def _system_results(folder: Path, features: Sequence[str]) -> pd.DataFrame:
    """Return one system's remix HAAQI and features, by song and listener."""
    parts = [_by_song_and_listener(read_table(folder / "scores.csv"), {"haaqi": "remix_score"})]
    if (folder / "features.csv").is_file():
        table = read_table(folder / "features.csv")
        parts.append(_by_song_and_listener(table, {n: n for n in features if table.find(n)}))
    return pd.concat(parts, axis=1)


def _by_song_and_listener(table: Table, columns: dict[str, str]) -> pd.DataFrame:
    songs, listeners = table.text("song"), table.text("listener")
    for line in songs.index[songs.isna() | listeners.isna()]:
        raise InputError(f"{table.path}, line {line}: a song or listener is blank. Score it again.")
    keys = pd.MultiIndex.from_arrays(_keys(songs, listeners))
    for song, listener in keys[keys.duplicated()]:
        raise InputError(f"{table.path} has {song!r} for {listener!r} twice. Score it again.")
    return pd.DataFrame(
        {name: table.numbers(column).to_numpy() for name, column in columns.items()}, keys
    )


def _key(name: str) -> str:
    """Names match in any letter case, and 101.0 is 101, which programs write for each other."""
    return re.sub(r"^(\d+)\.0+$", r"\1", name).casefold()


def _keys(*columns: pd.Series) -> list[pd.Series]:
    return [column.map({n: _key(n) for n in column.dropna().unique()}) for column in columns]


def _matched(names: Iterable[str], known: Mapping[str, _Value]) -> dict[str, _Value]:
    """Return the value for each name that has one. An exact name wins."""
    by_key = {_key(name): value for name, value in known.items()}
    return {name: known.get(name, by_key[_key(name)]) for name in names if _key(name) in by_key}
