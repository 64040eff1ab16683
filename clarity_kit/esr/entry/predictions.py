"""An entry's predictions: writing them, and listing all that is wrong with them. Runs no code."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clarity_kit.core.errors import InputError
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import PathLike, existing_file
from clarity_kit.data.names import checked_name
from clarity_kit.data.records import RECORD_FILE, Record, read_record, write_record
from clarity_kit.data.submission.problems import describe_fault
from clarity_kit.data.tables import read_table
from clarity_kit.esr.clips import loose_name
from clarity_kit.esr.measures.responses import UNANSWERED
from clarity_kit.esr.provenance import Teacher, origin_columns
from clarity_kit.esr.task.folder import PublicTask, Task, read_public_task

PREDICTIONS_FILE = "predictions.csv"
_COLUMNS = ("item", "prediction")
_MAX_BYTES_PER_ITEM = 1000
_EXAMPLES_SHOWN = 5
_REMEDIES = {
    "Missing predictions": "Give one for every item of items.csv.",
    "Items predicted more than once": "Give each item one row.",
    "Predictions that are not classes": "Give a class's name, as in the task's record.json.",
    "Items that are not in the task": "Remove them.",
}


class EntryRecord(Record):
    """What made an entry's predictions."""

    kind: str = "sound recognition entry"
    task: str
    synthetic: bool
    description: str
    settings: dict[str, object]
    trained_on: Teacher | None
    heard: list[str]


@dataclass(frozen=True)
class Entry:
    """An entry's class number for each item of the task, and its `fault`s, with each `detail`."""

    name: str
    record: EntryRecord | None
    responses: NDArray[np.intp]
    problems: pd.DataFrame

    @property
    def is_complete(self) -> bool:
        """Whether it has one valid prediction for every item, and nothing else."""
        return self.problems.empty


def write_entry(folder: Path, record: EntryRecord, items: list[str], labels: list[str]) -> None:
    """Write each item's predicted class, in the order of the items' names, and the record."""
    table = pd.DataFrame(sorted(zip(items, labels, strict=True)), columns=_COLUMNS)
    origin = origin_columns(synthetic=record.synthetic, teacher=record.trained_on)
    write_table(folder / PREDICTIONS_FILE, table.assign(**origin))
    write_record(folder, record)


def check_entry(entry: PathLike, task: PathLike) -> pd.DataFrame:
    """Return each `fault` of an entry with its `detail`, as scoring would. It needs no answers.

    Parameters
    ----------
    entry
        An entry's folder, or a table of `item` and `prediction`.
    task
        A task's folder, or its `public` part.
    """
    return read_entry(entry, read_public_task(task)).problems


def read_entry(path: PathLike, task: Task | PublicTask) -> Entry:
    """Read an entry's folder, or a table of `item` and `prediction` on its own."""
    path = Path(path)
    file = path / PREDICTIONS_FILE if path.is_dir() else path
    path = file.parent if file.name == PREDICTIONS_FILE else file
    record = _record(path, task) if (path / RECORD_FILE).is_file() else None
    max_bytes = _MAX_BYTES_PER_ITEM * (task.record.items + 1000)
    table = read_table(existing_file(file, max_bytes=max_bytes))
    items, labels = (table.text(column).fillna("") for column in _COLUMNS)
    numbers = {loose_name(label): number for number, label in enumerate(task.record.classes)}
    known = {label: numbers.get(loose_name(label), UNANSWERED) for label in labels.unique()}
    rows = pd.DataFrame({"item": items, "label": labels, "response": labels.map(known)})
    rows["position"] = pd.Index(task.item_names).get_indexer(pd.Index(items))
    if (rows["position"] < 0).all():
        raise InputError(
            f"{file} has none of the items of {task.folder}. Check which task it is for."
        )
    usable = rows[(rows["position"] >= 0) & ~items.duplicated(keep=False)]
    responses = np.full(len(task.item_names), UNANSWERED)
    responses[usable["position"]] = usable["response"]
    return Entry(_name(path), record, responses, _problems(rows, task.item_names))


def describe_faults(problems: pd.DataFrame) -> str:
    """Return each kind of fault with its count, its remedy and its first few cases."""
    return "\n".join(
        describe_fault(str(fault), _REMEDIES[str(fault)], details.tolist(), most=_EXAMPLES_SHOWN)
        for fault, details in problems.groupby("fault", sort=False)["detail"]
    )


def _name(path: Path) -> str:
    path = Path(os.path.normpath(path.absolute()))
    return checked_name(path.name if path.is_dir() else path.stem, kind="entry", source=path)


def _record(folder: Path, task: Task | PublicTask) -> EntryRecord:
    record = read_record(folder, EntryRecord)
    if record.task != task.record.task:
        raise InputError(f"{folder} was made for another task. Run its model on {task.folder}.")
    return record


def _problems(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    def lines(is_faulty: pd.Series, column: str) -> list[str]:
        return [f"line {line}: {cell[:80]!r}" for line, cell in rows[column][is_faulty].items()]

    details = (
        sorted(set(names) - set(rows["item"])),
        lines(rows["item"].duplicated() & (rows["position"] >= 0), "item"),
        lines(rows["response"] == UNANSWERED, "label"),
        lines(rows["position"] < 0, "item"),
    )
    found = [(fault, each) for fault, some in zip(_REMEDIES, details, strict=True) for each in some]
    return pd.DataFrame(found, columns=["fault", "detail"])
