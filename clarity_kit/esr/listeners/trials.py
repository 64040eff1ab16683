"""Listeners' trials: a table of listener, sound, sentence, TMR and response."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
import pandas as pd

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import PathLike
from clarity_kit.data.tables import Table, read_table
from clarity_kit.esr.clips import loose_name
from clarity_kit.esr.mixing import TMR_LIMIT_DB
from clarity_kit.esr.provenance import origin_columns

TRIAL_COLUMNS = ("listener", "sound", "sentence", "offset_s", "tmr_db", "response")
"""What a listening test writes. `offset_s` may be left out, and other columns are passed over."""

_OTHER_NAMES = {
    "listener": ("worker", "participant", "subject"),
    "sound": ("recording",),
    "sentence": ("masker",),
    "tmr_db": ("tmr", "tmr (db)", "snr", "snr_db"),
    "label": ("truth",),
}
_NO = ("no", "n", "false", "f", "0")

logger = logging.getLogger(__name__)


def read_trials(path: PathLike) -> pd.DataFrame:
    """Read trials, and leave out those with no response.

    Returns
    -------
    pandas.DataFrame
        `TRIAL_COLUMNS`, `label` (the true class), `simulated` and `place` (the file and line).
        A trial in quiet has neither a sentence nor a TMR.
    """
    table = read_table(path)
    trials = pd.DataFrame(
        {
            "listener": table.labels(_column(table, "listener")),
            "sound": table.text(_column(table, "sound")),
            "sentence": _optional(table, "sentence"),
            "offset_s": _optional(table, "offset_s", numbers=True).fillna(0.0),
            "tmr_db": _optional(table, "tmr_db", numbers=True),
            "response": table.labels("response"),
            "label": _optional(table, "label"),
            "simulated": ~_optional(table, "simulated").fillna("no").str.casefold().isin(_NO),
        }
    )
    trials["place"] = [f"{path}, line {line}" for line in trials.index]
    return _checked(_answered(trials, table.path)).reset_index(drop=True)


def write_trials(path: PathLike, trials: pd.DataFrame, *, synthetic: bool) -> None:
    """Write trials as `read_trials` reads them, saying whether their audio was synthetic."""
    table = trials[[*TRIAL_COLUMNS, "simulated"]]
    write_table(path, table.assign(**origin_columns(synthetic=synthetic)))


def listeners_name(trials: pd.DataFrame) -> Literal["listeners", "simulated listeners"]:
    """Return what to call those who gave the responses, wherever a result rests on them."""
    return "simulated listeners" if trials["simulated"].any() else "listeners"


def with_known_names(
    trials: pd.DataFrame, sounds: Iterable[str], classes: Sequence[str]
) -> pd.DataFrame:
    """Spell sounds and classes as the audio does, and give each trial its true class.

    A sound may be named `<class>/<file>`, or by its file or its class alone where that is
    unambiguous. One that is not among `sounds` keeps its name, and needs a class of its own.
    """
    trials = _labelled(trials, sounds)
    return trials.assign(
        label=spelt_as(trials, "label", classes, kind="sound or class"),
        response=spelt_as(trials, "response", classes, kind="class"),
    )


def with_own_classes(trials: pd.DataFrame, sounds: Iterable[str]) -> pd.DataFrame:
    """As `with_known_names`, for trials of another experiment, which may have other classes."""
    sounds = list(sounds)
    trials = _labelled(trials, sounds)
    names = [*trials["label"].dropna(), *trials["response"]]
    classes = {_key(name): name for name in reversed(list(dict.fromkeys(names)))}
    if not set(map(_key, trials["label"])) & set(map(_key, trials["response"])):
        raise InputError(
            f"{trials['place'].iloc[0]}: no response is any trial's class. Add a column `label` "
            "with each sound's true class."
        )
    return with_known_names(trials, sounds, list(classes.values()))


def within_classes(
    trials: pd.DataFrame, sounds: Iterable[str], classes: Sequence[str]
) -> pd.DataFrame:
    """As `with_known_names`, but leave out, and count, trials that involve any other class."""
    sounds, known = list(sounds), list(map(_key, classes))
    names = _labelled(trials, sounds)[["label", "response"]]
    inside = trials[names.map(_key).isin(known).all(axis=1)]
    if 0 < len(inside) < len(trials):
        logger.warning("Left out %d trials of other classes.", len(trials) - len(inside))
    return with_known_names(inside if len(inside) else trials, sounds, classes)


def named_classes(trials: pd.DataFrame) -> list[str]:
    """Return every class that was played or answered."""
    return sorted({*trials["label"], *trials["response"]})


def spelt_as(trials: pd.DataFrame, column: str, names: Iterable[str], *, kind: str) -> pd.Series:
    """Return a column with each name spelt as in `names`, or refuse the first that is not there."""
    names = list(names)
    spellings = {_key(name): name for name in names}
    exact = set(names)
    cells = trials[column].map(lambda name: name if name in exact else spellings.get(_key(name)))
    if cells.isna().any():
        first = trials[cells.isna()].iloc[0]
        raise InputError(f"{first['place']}: {unknown_name(kind, first[column], names)}")
    return cells


def _labelled(trials: pd.DataFrame, sounds: Iterable[str]) -> pd.DataFrame:
    names = _sound_names(sounds)
    known = trials["sound"].map(lambda name: names.get(_key(name), name))
    return trials.assign(sound=known, label=trials["label"].fillna(known.str.partition("/")[0]))


def _key(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    is_file_name = path.suffix.lower() in (".wav", ".flac", ".ogg", ".mp3")
    return loose_name(str(path.with_suffix("") if is_file_name else path))


def _sound_names(sounds: Iterable[str]) -> Mapping[str, str]:
    meanings = defaultdict(set)
    for name in sounds:
        for spelling in (name, *name.split("/")):
            meanings[_key(spelling)].add(name)
    return {key: names.pop() for key, names in meanings.items() if len(names) == 1}


def _column(table: Table, name: str) -> str:
    return next(filter(table.find, (name, *_OTHER_NAMES.get(name, ()))), name)


def _optional(table: Table, name: str, *, numbers: bool = False) -> pd.Series:
    column = _column(table, name)
    if table.find(column) is None:
        return pd.Series(np.nan, table.cells.index, dtype=float if numbers else object)
    return table.numbers(column) if numbers else table.text(column)


def _answered(trials: pd.DataFrame, path: Path) -> pd.DataFrame:
    answered = trials[trials["response"].notna()]
    if answered.empty:
        raise InputError(f"{path} has no responses. Check that it is the right file.")
    if len(answered) < len(trials):
        logger.warning("%s: left out %d with no response.", path, len(trials) - len(answered))
    return answered


def _checked(trials: pd.DataFrame) -> pd.DataFrame:
    faults = {
        "has no listener. Name one": trials["listener"].isna(),
        "has no sound. Name one": trials["sound"].isna(),
        "needs both a sentence and a tmr_db, or in quiet neither. Correct it": (
            trials["sentence"].isna() != trials["tmr_db"].isna()
        ),
        f"has a TMR beyond ±{TMR_LIMIT_DB} dB. Correct it": trials["tmr_db"].abs() > TMR_LIMIT_DB,
        "has a negative offset. Give seconds from the sound's onset": trials["offset_s"] < 0,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{trials['place'][rows].iloc[0]}: the trial {fault}.")
    return trials
