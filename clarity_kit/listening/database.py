"""A study's SQLite database: who hears what, in which order, and what they answered.

A participant's responses are numbered from 0 as steps. A step is written once, and only when it
is the next, so that sending a response again can neither duplicate nor replace it.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import existing_file
from clarity_kit.listening.trials import Participant, Plan, Position, Response, Stimulus, Trial

FORMAT_VERSION = 1
_TOKEN_BYTES = 16

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE participants (
    name TEXT PRIMARY KEY,
    token TEXT NOT NULL UNIQUE,
    setup TEXT NOT NULL,
    details TEXT NOT NULL,
    consented_at TEXT
);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    participant TEXT NOT NULL REFERENCES participants,
    is_practice INTEGER NOT NULL,
    number INTEGER NOT NULL,
    audio TEXT NOT NULL,
    condition TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    is_done INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX queue ON trials (participant, is_done, is_practice DESC, attempts, number);
CREATE TABLE responses (
    participant TEXT NOT NULL REFERENCES participants,
    step INTEGER NOT NULL,
    trial INTEGER NOT NULL REFERENCES trials,
    answer TEXT NOT NULL,
    conduct TEXT NOT NULL,
    saved_at TEXT NOT NULL,
    PRIMARY KEY (participant, step)
);
"""


def create_database(path: Path, plans: Sequence[Plan]) -> None:
    """Write a new database that only its owner can read, with a fresh token for each plan."""
    path.touch(mode=0o600, exist_ok=False)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(_SCHEMA)
        for plan in plans:
            connection.execute(
                "INSERT INTO participants VALUES (?, ?, ?, ?, NULL)",
                (plan.name, secrets.token_hex(_TOKEN_BYTES), plan.setup, json.dumps(plan.details)),
            )
            connection.executemany(
                "INSERT INTO trials (participant, is_practice, number, audio, condition) "
                "VALUES (?, ?, ?, ?, ?)",
                (
                    (plan.name, is_practice, number, each.audio, json.dumps(each.condition))
                    for is_practice, stimuli in ((True, plan.practice), (False, plan.trials))
                    for number, each in enumerate(stimuli, start=1)
                ),
            )


class Database:
    """An open database, for use by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(
            existing_file(path), isolation_level=None, check_same_thread=False
        )
        try:
            self._check(path)
        except InputError:
            self.close()
            raise
        self._connection.execute("PRAGMA synchronous = FULL")

    def close(self) -> None:
        """Close it. The last to do so folds the write-ahead log into the file."""
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other writers out. The block's changes are on the disk when it ends."""
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def participants(self) -> list[Participant]:
        """Return everyone, in the order in which they were planned."""
        rows = self._connection.execute("SELECT * FROM participants ORDER BY rowid")
        return [
            Participant(name, token, setup, json.loads(details), consented_at)
            for name, token, setup, details, consented_at in rows
        ]

    def audio_files(self) -> list[str]:
        """Return the audio of the trials that are still to be done."""
        rows = self._connection.execute("SELECT DISTINCT audio FROM trials WHERE NOT is_done")
        return [audio for (audio,) in rows]

    def record_consent(self, participant: str) -> None:
        """Keep the time of a participant's first consent."""
        self._connection.execute(
            "UPDATE participants SET consented_at = ? WHERE name = ? AND consented_at IS NULL",
            (_now(), participant),
        )

    def has_consented(self, participant: str) -> bool:
        """Tell whether a participant has agreed to take part."""
        query = "SELECT consented_at FROM participants WHERE name = ?"
        return self._row(query, participant)[0] is not None

    def next_step(self, participant: str) -> int:
        """Return the number that a participant's next response must have."""
        query = "SELECT max(step) + 1 FROM responses WHERE participant = ?"
        return self._row(query, participant)[0] or 0

    def next_trial(self, participant: str) -> Trial | None:
        """Return what comes next: practice first, with a missed sound at the back of its queue."""
        row = self._row(
            "SELECT id, is_practice, number, audio, condition FROM trials "
            "WHERE participant = ? AND is_done = 0 "
            "ORDER BY is_practice DESC, attempts, number LIMIT 1",
            participant,
        )
        return _trial(*row) if row else None

    def counts(self, participant: str, *, is_practice: bool) -> tuple[int, int]:
        """Return how many trials of the practice or the test are done, and how many there are."""
        return self._row(
            "SELECT coalesce(sum(is_done), 0), count(*) FROM trials "
            "WHERE participant = ? AND is_practice = ?",
            participant,
            is_practice,
        )

    def position(self, participant: str) -> Position:
        """Return how far a participant has come."""
        step, trial = self.next_step(participant), self.next_trial(participant)
        is_practice = trial is not None and trial.is_practice
        counts = self.counts(participant, is_practice=is_practice)
        if not self.has_consented(participant):
            return Position("consent", step, *counts)
        if trial is None:
            return Position("finished", step, *counts)
        return Position("practice" if is_practice else "trials", step, *counts)

    def add_response(
        self, participant: str, trial: Trial, answer: Any, conduct: dict[str, Any], *, is_done: bool
    ) -> None:
        """Add the next step, inside a `transaction`. A trial that is not done comes round again."""
        step = self.next_step(participant)
        self._connection.execute(
            "INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?)",
            (participant, step, trial.id, json.dumps(answer), json.dumps(conduct), _now()),
        )
        self._connection.execute(
            "UPDATE trials SET attempts = attempts + 1, is_done = ? WHERE id = ?",
            (is_done, trial.id),
        )

    def response(self, participant: str, step: int) -> Response | None:
        """Return the response at a step, if there is one."""
        return next(iter(self._responses("AND step = ?", participant, step)), None)

    def responses(self, participant: str) -> list[Response]:
        """Return a participant's responses in order, with those to the practice."""
        return self._responses("ORDER BY step", participant)

    def _responses(self, clause: str, participant: str, *values: Any) -> list[Response]:
        rows = self._connection.execute(
            "SELECT id, is_practice, number, audio, condition, answer, conduct, saved_at "
            f"FROM responses JOIN trials ON trial = id WHERE responses.participant = ? {clause}",
            (participant, *values),
        )
        return [
            Response(_trial(*trial), json.loads(answer), json.loads(conduct), saved_at)
            for *trial, answer, conduct, saved_at in rows
        ]

    def _row(self, query: str, *values: Any) -> Any:
        return self._connection.execute(query, values).fetchone()

    def _check(self, path: Path) -> None:
        try:
            (version,), (health,) = (
                self._row("PRAGMA user_version"),
                self._row("PRAGMA quick_check"),
            )
        except sqlite3.DatabaseError as error:
            version, health = None, error
        if health != "ok":
            raise InputError(
                f"{path} cannot be opened ({health}). Check that you may write to its folder; "
                "if it is damaged, restore the folder from a backup."
            )
        if version != FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads version "
                f"{FORMAT_VERSION}. Use the release that made the study."
            )


def _trial(trial_id: int, is_practice: int, number: int, audio: str, condition: str) -> Trial:
    return Trial(trial_id, bool(is_practice), number, Stimulus(audio, json.loads(condition)))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
