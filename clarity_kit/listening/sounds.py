"""Building a sound recognition study: familiarisation, then sounds mixed with speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, cycle, islice
from pathlib import Path
from typing import TypeVar

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, as_paths, write_bytes
from clarity_kit.data.names import check_distinct, checked_name
from clarity_kit.esr.clips import (
    SAMPLE_RATE,
    Clip,
    classes_of,
    is_synthetic,
    read_sounds,
    read_speech,
)
from clarity_kit.esr.mixing import (
    excerpt,
    presentation_gain,
    render_mixture,
)
from clarity_kit.listening import building
from clarity_kit.listening.definition import SOUND_RECOGNITION, RecognitionTest, load_test
from clarity_kit.listening.levels import Level, with_soft_edges, write_setup, write_stimulus
from clarity_kit.listening.pictures import read_pictures
from clarity_kit.listening.study import StudyRecord, picture_path
from clarity_kit.listening.trials import Plan, Stimulus
from clarity_kit.runner import Execution, Tick, run_tasks

T = TypeVar("T")

MAX_LABELS = 64


@dataclass(frozen=True)
class _Mixture:
    sound: Clip
    sentence: Clip
    tmr_db: float


@dataclass(frozen=True)
class _Task:
    """One participant's trials, in the order that they will hear them."""

    name: str
    setup: str
    mixtures: list[_Mixture]


def create_sounds_study(
    sounds: PathLike | Sequence[PathLike],
    speech: PathLike,
    out: PathLike,
    *,
    participants: int | Sequence[str],
    pictures: PathLike | None = None,
    test: PathLike = SOUND_RECOGNITION,
    seed: int | None = None,
    jobs: int | None = None,
) -> dict[str, str]:
    """Build a sound recognition study, and return each participant's path on the server.

    Parameters
    ----------
    sounds
        Folders of `<class>/<file>`. The classes are the choices.
    speech
        Sentences. Those that the ESR track keeps for testing are not used.
    participants
        Their names, or how many there are, to be named P01, P02 and so on.
    pictures
        A folder with a picture for each class.
    test
        A bundled definition's name, or a file.
    seed
        Decides every order. By default a secret one is drawn, and kept in the study's record.
    """
    building.check_unused(out)
    definition = load_test(test, RecognitionTest, seed=seed)
    names = _participant_names(participants, definition)
    clips, sentences = read_sounds(sounds), _sentences(speech)
    recordings = _recordings_by_label(clips)
    thumbnails = read_pictures(pictures, list(recordings)) if pictures else []
    tasks = list(_tasks(definition, names, recordings, sentences))
    frames = [mixture.sentence.length for task in tasks for mixture in task.mixtures]
    sources = {"sounds": list(map(str, as_paths(sounds))), "speech": str(speech)}
    record = StudyRecord(
        test=definition,
        sources=sources,
        labels=tuple(recordings),
        has_pictures=bool(pictures),
        synthetic=is_synthetic([*clips.values(), *sentences]),
    )
    with building.new_study(out, audio_bytes=sum(frames) * building.BYTES_PER_SAMPLE) as draft:
        for index, thumbnail in enumerate(thumbnails):
            write_bytes(picture_path(draft.folder, index), thumbnail)
        practice = _write_familiarisation(draft.folder, definition, recordings)
        plans = run_tasks(
            partial(_write_trials, draft.folder, definition.seed, practice),
            tasks,
            description="Mixing",
            steps=len(frames),
            execution=Execution(jobs).fitted(tasks=len(tasks), worker_gb=0.5),
            scratch=draft.scratch,
        )
        return draft.complete(record, plans)


def _participant_names(participants: int | Sequence[str], test: RecognitionTest) -> list[str]:
    number = participants if isinstance(participants, int) else len(participants)
    if number < 1 or isinstance(participants, str):
        raise InputError("A study needs participants. Give their number, or a list of names.")
    building.check_trial_count(number, len(test.tmrs_db) * test.trials_per_tmr)
    if isinstance(participants, int):
        return [f"P{each:0{max(len(str(number)), 2)}}" for each in range(1, number + 1)]
    source = "The participants"
    names = [checked_name(name.strip(), kind="listener", source=source) for name in participants]
    check_distinct(names, kind="listener", source=source)
    return names


def _sentences(speech: PathLike) -> list[Clip]:
    parts = read_speech(speech)
    return list((parts.train or parts.test).values())


def _recordings_by_label(clips: dict[str, Clip]) -> dict[str, list[Clip]]:
    labels = classes_of(clips)
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"The sounds are of {len(labels)} classes, and a page has room for {MAX_LABELS}. "
            "Give a folder with fewer."
        )
    return {label: [clip for clip in clips.values() if clip.label == label] for label in labels}


def _tasks(
    test: RecognitionTest,
    names: Sequence[str],
    recordings: dict[str, list[Clip]],
    sentences: Sequence[Clip],
) -> Iterator[_Task]:
    """Deal each TMR's classes from a deck that the panel shares, to fill every cell evenly."""
    decks = {tmr: _dealt(list(recordings), test.seed, "classes", tmr) for tmr in test.tmrs_db}
    takes = {label: cycle(clips) for label, clips in recordings.items()}
    for index, name in enumerate(names):
        cells = [(each, tmr) for tmr in decks for each in islice(decks[tmr], test.trials_per_tmr)]
        maskers = _dealt(sentences, test.seed, "sentences", name)
        mixtures = [
            _Mixture(next(takes[label]), next(maskers), tmr)
            for label, tmr in building.shuffled(cells, test.seed, "trials", name)
        ]
        yield _Task(name, str(index), mixtures)


def _dealt(items: Sequence[T], seed: int, *identity: str | int | float) -> Iterator[T]:
    """Yield the items at random without end, using all before any is used again."""
    return chain.from_iterable(building.shuffled(items, seed, *identity, turn) for turn in count())


def _write_familiarisation(
    folder: Path, test: RecognitionTest, recordings: dict[str, list[Clip]]
) -> list[tuple[Stimulus, Level]]:
    written = []
    for index, (label, (clip, *_)) in enumerate(recordings.items()):
        samples = _in_quiet(clip, test.familiarisation_seconds)
        level = write_stimulus(folder, f"familiarisation/{index}", samples[None], SAMPLE_RATE)
        written.append((Stimulus(level.audio, {"sound": clip.name, "label": label}), level))
    return written


def _in_quiet(sound: Clip, seconds: float) -> FloatArray:
    """Return a sound alone, at the level of the mixtures."""
    samples = with_soft_edges(excerpt(sound.samples, 0, round(seconds * SAMPLE_RATE)), SAMPLE_RATE)
    return samples * presentation_gain(samples)


def _write_trials(
    folder: Path, seed: int, practice: list[tuple[Stimulus, Level]], task: _Task, tick: Tick
) -> Plan:
    trials, levels = [], [level for _, level in practice]
    for index, mixture in enumerate(task.mixtures):
        sound, sentence, tmr_db = mixture.sound, mixture.sentence, mixture.tmr_db
        samples = render_mixture(sound, sentence, tmr_db=tmr_db)
        levels.append(write_stimulus(folder, f"{task.setup}/{index}", samples[None], SAMPLE_RATE))
        condition = {"sound": sound.name, "label": sound.label, "sentence": sentence.name}
        trials.append(Stimulus(levels[-1].audio, condition | {"tmr_db": tmr_db}))
        tick()
    write_setup(folder, task.setup, levels, whose=task.name)
    familiarisation = building.shuffled([each for each, _ in practice], seed, "practice", task.name)
    return Plan(task.name, task.setup, familiarisation, trials)
