"""Making a study's folder: privately, all at once, and never over anything else."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from clarity_kit.core.errors import InputError
from clarity_kit.core.seeds import long_seed_for
from clarity_kit.data.csv_files import write_rows
from clarity_kit.data.files import STATE_FOLDER, PathLike
from clarity_kit.data.names import children
from clarity_kit.data.records import RECORD_FILE, write_record
from clarity_kit.listening.database import Database, create_database
from clarity_kit.listening.study import (
    DATABASE_FILE,
    LINK_PATH,
    LINKS_FILE,
    STUDY_KIND,
    StudyRecord,
)
from clarity_kit.listening.trials import Plan
from clarity_kit.runner import claim_folder

T = TypeVar("T")

MAX_TRIALS = 1_000_000
BYTES_PER_SAMPLE = 2


@dataclass(frozen=True)
class Draft:
    """A study in the making. `folder` has a study's layout; `scratch` is for the workers."""

    folder: Path
    scratch: Path

    def complete(self, record: StudyRecord, plans: Sequence[Plan]) -> dict[str, str]:
        """Add the database, links and record. Return each participant's path on the server."""
        create_database(self.folder / DATABASE_FILE, plans)
        with closing(Database(self.folder / DATABASE_FILE)) as database:
            links = {
                each.name: LINK_PATH.format(token=each.token) for each in database.participants()
            }
        write_rows(self.folder / LINKS_FILE, ("listener", "path"), links.items())
        (self.folder / LINKS_FILE).chmod(0o600)
        write_record(self.folder, record)
        return links


@contextmanager
def new_study(out: PathLike, *, audio_bytes: float) -> Iterator[Draft]:
    """Yield a draft that becomes the study `out` if the block succeeds."""
    out = Path(out)
    check_unused(out)
    with claim_folder(out, kind=STUDY_KIND) as scratch:
        check_unused(out)  # Another command may have finished it before this one had the lock.
        _check_room(out, audio_bytes)
        out.chmod(0o700)
        draft = Draft(scratch / "study", scratch)
        draft.folder.mkdir()
        yield draft
        for entry in sorted(draft.folder.iterdir(), key=lambda path: path.name == RECORD_FILE):
            entry.rename(out / entry.name)


def check_unused(out: PathLike) -> None:
    """Refuse a folder that holds anything, since it may be a study with responses."""
    if set(children(Path(out))) - {STATE_FOLDER}:
        raise InputError(
            f"{out} is not empty, and a study is never written over anything. "
            "Choose another folder."
        )


def check_trial_count(participants: int, trials_each: int) -> None:
    """Refuse a design far beyond any listening test, which is likely a slip."""
    if participants * trials_each > MAX_TRIALS:
        raise InputError(
            f"{participants:,} participants with {trials_each:,} trials each is over the limit "
            f"of {MAX_TRIALS:,} trials. Make several smaller studies."
        )


def shuffled(items: Sequence[T], seed: int, *identity: str | int | float) -> list[T]:
    """Return the items in a random order that depends only on `seed` and `identity`."""
    order = np.random.default_rng(long_seed_for(seed, *identity)).permutation(len(items))
    return [items[index] for index in order]


def _check_room(out: Path, audio_bytes: float) -> None:
    if (free := shutil.disk_usage(out).free) < audio_bytes:
        raise InputError(
            f"The study's audio needs about {audio_bytes / 1e9:.1f} GB, and the disk of {out} "
            f"has {free / 1e9:.1f} GB free. Make room, or choose another folder."
        )
