"""Making a task: fixing its mixtures and ablations, and rendering them if asked."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.audio import write_audio
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import PathLike, as_paths, fingerprint, write_bytes
from clarity_kit.data.names import check_distinct, normal_name
from clarity_kit.data.records import read_record, record_kind, write_record
from clarity_kit.esr.bands import masker_spectrum_db
from clarity_kit.esr.clips import (
    SAMPLE_RATE,
    Clip,
    classes_of,
    is_synthetic,
    pooled,
    read_sounds,
    read_speech,
)
from clarity_kit.esr.provenance import origin_columns
from clarity_kit.esr.settings import Settings, as_settings
from clarity_kit.esr.stimuli import INTACT, MIXTURE_COLUMNS, Share, Stimuli, batches
from clarity_kit.esr.task.folder import (
    ITEMS_FILE,
    PRIVATE,
    PUBLIC,
    AnswersRecord,
    StoredClip,
    Task,
    TaskRecord,
    audio_file,
)
from clarity_kit.esr.workspace import Workspace
from clarity_kit.runner import Execution, Tick, claim_folder

ANSWERS_FILE = "answers.csv"
_FLAC_BYTES_PER_SAMPLE = 1.1
_SECRET_BITS, _GUESSABLE_BITS = 128, 48

logger = logging.getLogger(__name__)


def make_task(
    sounds: PathLike | Sequence[PathLike],
    speech: PathLike,
    out: PathLike,
    *,
    settings: Settings | PathLike | None = None,
    render: bool = False,
    jobs: int | None = None,
) -> Task:
    """Fix a task's mixtures and ablations.

    Unless the settings give a seed, a secret one is drawn and kept in `out/private`, so that
    nobody can make the answers again from the recordings. The same call into the same folder
    takes that seed up, and gives the same task.

    Parameters
    ----------
    sounds
        Each folder becomes a set of mixtures that is scored on its own. One set is ranked, and
        has bands removed: `settings.task.ranked`, or else `unseen`, or else the first.
    settings
        A preset's name or file, or what `load_settings` returns. The default is `paper`.
    render
        Also write every item to `public/audio`, for entrants who run their own models.
    """
    settings, out = as_settings(settings), Path(out)
    stored = _stored_answers(out)
    if settings.seed is None:
        settings = replace(settings, seed=_secret_seed(out, stored))
    sets = _read_sets(as_paths(sounds), settings.task.ranked)
    clips = pooled(clip for each in sets.values() for clip in each.values())
    sentences = read_speech(speech).require("test")
    answers = _answers(sets, clips, sentences, settings)
    answers = stored if stored and _is_of(stored, answers, sets) else answers
    record = TaskRecord(
        task=fingerprint(answers.secret)[:16],
        classes=classes_of(clips),
        sample_rate=SAMPLE_RATE,
        items=len(answers.mixtures["set"]) + answers.ablated * settings.bands.count,
        bands=settings.bands,
        synthetic=is_synthetic([*clips.values(), *sentences.values()]),
    )
    task = Task(out, record, answers)
    with claim_folder(out, kind=record.kind, writes=[PUBLIC, PRIVATE]) as scratch:
        if record_kind(out) and read_record(out, TaskRecord).task != record.task:
            raise InputError(
                f"{out} holds another task, whose entries could no longer be scored. "
                "Choose another folder, or remove it."
            )
        _write(task, clips, sentences)
        if render:
            _render(task, Workspace(out, scratch, Execution(jobs)))
    return task


def _stored_answers(out: Path) -> AnswersRecord | None:
    """Return the answer key of the task that `out` holds, finished or not."""
    is_there = record_kind(out / PRIVATE) == AnswersRecord.default("kind")
    return read_record(out / PRIVATE, AnswersRecord) if is_there else None


def _secret_seed(out: Path, stored: AnswersRecord | None) -> int:
    seed = stored.settings.seed_or_zero if stored else secrets.randbits(_SECRET_BITS)
    if seed.bit_length() < _GUESSABLE_BITS:
        raise InputError(
            f"{out} holds a task with the seed {seed}, which can be guessed. Choose a new folder "
            f"for a secret one, or give seed={seed} to keep this task."
        )
    return seed


def _is_of(stored: AnswersRecord, new: AnswersRecord, sets: dict[str, dict[str, Clip]]) -> bool:
    """Tell whether a key was drawn from the same inputs, though another release drew it."""
    inputs = {"settings", "sounds", "sentences"}
    mixtures = zip(stored.mixtures["set"], stored.mixtures["sound"], strict=True)
    return (
        stored.model_dump(include=inputs) == new.model_dump(include=inputs)
        and stored.mixtures["set"] == new.mixtures["set"]
        and all(sound in sets[str(name)] for name, sound in mixtures)
    )


def _read_sets(folders: list[Path], ranked: str | None) -> dict[str, dict[str, Clip]]:
    """Read each folder's sounds under the folder's name, with the ranked set first."""
    names = [normal_name(folder.resolve().name) for folder in folders]
    check_distinct(names, kind="folder", source="--sounds")
    ranked = ranked or ("unseen" if "unseen" in names else names[0])
    if ranked not in names:
        raise unknown_name("set of sounds", ranked, names)
    sets = {name: read_sounds(folder) for name, folder in zip(names, folders, strict=True)}
    sets = {ranked: sets.pop(ranked)} | sets
    hidden = {clip.digest: clip for clip in sets[ranked].values()}
    for clip in chain.from_iterable(each.values() for each in list(sets.values())[1:]):
        if twin := hidden.get(clip.digest):
            raise InputError(f"{twin.path} is ranked, but is also {clip.path}. Remove one.")
    return sets


def _answers(
    sets: dict[str, dict[str, Clip]],
    clips: dict[str, Clip],
    sentences: dict[str, Clip],
    settings: Settings,
) -> AnswersRecord:
    masker_db = masker_spectrum_db(sentences.values(), settings.bands)
    digests = {name: clip.digest for name, clip in (clips | sentences).items()}
    # The list depends on the audio too, so a seed that is known is not enough to draw it again.
    draw = partial(
        Stimuli.draw, sentences=sentences, count=settings.task.mixtures, settings=settings
    )
    mixtures = pd.concat(
        draw(sounds, purpose=fingerprint(name, digests)).mixtures.assign(set=name)
        for name, sounds in sets.items()
    )
    columns = {str(name): column.tolist() for name, column in mixtures.items()}
    ablated = min(settings.task.ablated_mixtures, settings.task.mixtures)
    rows = [columns[name] for name in ("set", *MIXTURE_COLUMNS)]
    return AnswersRecord(
        secret=fingerprint(
            digests, rows, asdict(settings.bands), ablated, settings.bootstrap_draws
        ),
        settings=settings,
        sounds=_stored(clips, "sounds"),
        sentences=_stored(sentences, "sentences"),
        mixtures=columns,
        ablated=ablated,
        masker_db=masker_db.tolist(),
    )


def _stored(clips: dict[str, Clip], folder: str) -> dict[str, StoredClip]:
    return {
        name: StoredClip(
            file=f"{folder}/{clip.digest}{clip.path.suffix}", digest=clip.digest, length=clip.length
        )
        for name, clip in clips.items()
    }


def _write(task: Task, sounds: dict[str, Clip], sentences: dict[str, Clip]) -> None:
    (task.folder / PRIVATE).mkdir(exist_ok=True)
    (task.folder / PRIVATE).chmod(0o700)
    # The seed goes first, so that a command which is stopped can make the same task again.
    write_record(task.folder / PRIVATE, task.answers)
    write_record(task.folder, task.record)
    for originals, copies in ((sounds, task.stimuli.sounds), (sentences, task.stimuli.sentences)):
        for name, clip in originals.items():
            write_bytes(copies[name].path, clip.path.read_bytes())
    origin = origin_columns(synthetic=task.record.synthetic)
    write_table(task.folder / PRIVATE / ANSWERS_FILE, _answer_table(task).assign(**origin))
    write_record(task.folder / PUBLIC, task.record)
    items = pd.DataFrame({"item": sorted(task.item_names)})
    write_table(task.folder / PUBLIC / ITEMS_FILE, items.assign(**origin))


def _answer_table(task: Task) -> pd.DataFrame:
    mixture, band = task.items.T
    table = task.stimuli.mixtures[["set", *MIXTURE_COLUMNS]].iloc[mixture]
    removed_hz = np.where(band == INTACT, np.nan, task.record.bands.centres_hz[band].round())
    table = table.assign(removed_hz=removed_hz, label=table["sound"].str.partition("/")[0])
    table.insert(0, "item", task.item_names)
    return table


def _render(task: Task, workspace: Workspace) -> None:
    paths = np.array([audio_file(task.folder.resolve() / PUBLIC, name) for name in task.item_names])
    shares = [
        share
        for share in task.shares()
        if not all(path.is_file() for path in paths[share.positions])
    ]
    count = sum(len(share.positions) for share in shares)
    mean_length = np.mean([clip.length for clip in task.stimuli.sentences.values()])
    size_bytes = int(count * mean_length * _FLAC_BYTES_PER_SAMPLE)
    workspace.check_room(size_bytes, remedy="lower task.ablated_mixtures")
    logger.info("Rendering %d waveforms, about %.1f GB.", count, size_bytes / 1e9)
    tasks = [(share, paths[share.positions]) for share in shares]
    steps = sum(len(batches(share.positions)) for share in shares)
    workspace.run(_render_share, tasks, "Rendering", steps=steps)


def _render_share(task: tuple[Share, np.ndarray], tick: Tick) -> None:
    share, paths = task
    for batch, waveforms in zip(batches(paths), share.waveforms(), strict=True):
        for path, waveform in zip(batch, waveforms, strict=True):
            write_audio(path, waveform[None], sample_rate=SAMPLE_RATE)
        tick()
