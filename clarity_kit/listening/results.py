"""What a study has collected: the table for the analyses, and everyone's progress."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.data.csv_files import write_rows
from clarity_kit.data.files import PathLike, as_paths
from clarity_kit.data.records import RECORD_FILE, read_record, record_kind
from clarity_kit.listening.definition import (
    AUDIO_COLUMNS,
    CONDUCT_COLUMNS,
    DESIGN_COLUMNS,
    RatingsTest,
    Test,
)
from clarity_kit.listening.study import (
    DATABASE_FILE,
    LINKS_FILE,
    STUDY_KIND,
    Study,
    StudyRecord,
    open_study,
)
from clarity_kit.listening.trials import Participant

_RECOGNITION_COLUMNS = ("listener", "sound", "sentence", "tmr_db", "response", "label", "correct")


def read_responses(*folders: PathLike) -> pd.DataFrame:
    """Return a row for each trial that has been answered, leaving out the practice.

    Several studies make one table, if they ask the same questions of different people.
    """
    columns = _shared_columns(folders)
    return pd.DataFrame(_table_rows(folders, columns), columns=columns)


def export_responses(studies: PathLike | Sequence[PathLike], out: PathLike) -> int:
    """Write the CSV that `ratings report` or `esr train --trials` reads. Return its row count."""
    out = Path(out)
    is_in_a_study = record_kind(out.parent) == STUDY_KIND
    if is_in_a_study and out.name.casefold().startswith((DATABASE_FILE, LINKS_FILE, RECORD_FILE)):
        raise InputError(f"{out} is part of a study. Choose another name for the export.")
    if out.suffix.lower() != ".csv":
        raise InputError(f"The export is CSV, so {out} must end in .csv. Change the name.")
    folders = as_paths(studies)
    columns, written = _shared_columns(folders), 0

    def counted_rows() -> Iterator[tuple[Any, ...]]:
        nonlocal written
        for row in _table_rows(folders, columns):
            written += 1
            yield row

    write_rows(out, columns, counted_rows())
    return written


def read_progress(folder: PathLike) -> pd.DataFrame:
    """Return a row for each participant: their stage, trials done, and last response's time."""
    with open_study(folder) as study:
        return pd.DataFrame([_progress(study, each) for each in study.database.participants()])


def _shared_columns(folders: Sequence[PathLike]) -> list[str]:
    columns: list[str] = []
    for folder in folders:
        own = _columns(read_record(folder, StudyRecord).test)
        columns = columns or own
        if set(own) != set(columns):
            raise InputError(
                f"{folders[0]} and {folder} ask different questions. Export each by itself."
            )
    return columns


def _table_rows(folders: Sequence[PathLike], columns: list[str]) -> Iterator[tuple[Any, ...]]:
    answered_in: dict[str, Path] = {}
    for folder in folders:
        with open_study(folder) as study:
            yield from map(itemgetter(*columns), _rows_of_new_people(study, answered_in))


def _columns(test: Test) -> list[str]:
    if isinstance(test, RatingsTest):
        ratings = (scale.column for scale in test.scales)
        return [*DESIGN_COLUMNS, *ratings, *AUDIO_COLUMNS, *CONDUCT_COLUMNS]
    return [*_RECOGNITION_COLUMNS, *CONDUCT_COLUMNS]


def _rows_of_new_people(study: Study, answered_in: dict[str, Path]) -> Iterator[dict[str, Any]]:
    """Each study can have a P01, and an analysis would take two of them for one person."""
    for participant in study.database.participants():
        if rows := list(_rows(study, participant)):
            if other := answered_in.get(participant.name.casefold()):
                raise InputError(
                    f"{other} and {study.folder} both have responses from {participant.name!r}. "
                    "Export each by itself, and rename one if they are different people."
                )
            answered_in[participant.name.casefold()] = study.folder
            yield from rows


def _rows(study: Study, participant: Participant) -> Iterator[dict[str, Any]]:
    visits: dict[str, int] = {}
    for response in study.database.responses(participant.name):
        visit = visits.setdefault(response.conduct["visit"], len(visits) + 1)
        if response.trial.is_practice:
            continue
        condition = response.trial.stimulus.condition
        yield {
            **participant.details,
            **condition,
            **_answer_cells(participant.name, response.answer, condition),
            **response.conduct,
            "trial": response.trial.number,
            "visit": visit,
            "saved_at": response.saved_at,
            "synthetic": "yes" if study.record.synthetic else "no",
        }


def _answer_cells(name: str, answer: Any, condition: dict[str, Any]) -> dict[str, Any]:
    if isinstance(answer, dict):
        return {"participant_id": name, **answer}
    return {"listener": name, "response": answer, "correct": int(answer == condition["label"])}


def _progress(study: Study, participant: Participant) -> dict[str, Any]:
    position = study.database.position(participant.name)
    done, total = study.database.counts(participant.name, is_practice=False)
    last = study.database.response(participant.name, position.step - 1)
    return {
        "listener": participant.name,
        "stage": "not started" if position.phase == "consent" else position.phase,
        "done": done,
        "total": total,
        "consented_at": participant.consented_at,
        "last_response_at": last.saved_at if last else None,
        **{key: value for key, value in participant.details.items() if key in AUDIO_COLUMNS},
    }
