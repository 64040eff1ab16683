"""Building a music study: every system and song for each participant, in their own order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from clarity_kit.core.arguments import as_names
from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.data.audio import audio_info
from clarity_kit.data.dataset import Dataset, check_dataset
from clarity_kit.data.files import PathLike, as_paths
from clarity_kit.data.names import check_distinct, normal_name
from clarity_kit.data.protocol import DEFAULT_PROTOCOL, Protocol, ProtocolLike, load_protocol
from clarity_kit.data.submission.layout import Signal, remix_signal
from clarity_kit.data.submission.pair import PairFiles
from clarity_kit.data.submission.reading import Submission, open_submission
from clarity_kit.listening import building
from clarity_kit.listening.definition import MUSIC_RATINGS, RatingsTest, load_test
from clarity_kit.listening.levels import Level, with_soft_edges, write_setup, write_stimulus
from clarity_kit.listening.matching import Match, match_participants, processed_songs
from clarity_kit.listening.study import StudyRecord
from clarity_kit.listening.trials import Plan, Stimulus
from clarity_kit.runner import Execution, Tick, run_tasks


@dataclass(frozen=True)
class _Task:
    """One listener's audio: for each song, each system's files."""

    listener: str
    setup: str
    songs: dict[str, dict[str, PairFiles]]


@dataclass(frozen=True)
class _Excerpts:
    setup: str
    stimuli: list[Stimulus]


def create_music_study(
    submissions: PathLike | Sequence[PathLike],
    dataset: Dataset,
    out: PathLike,
    *,
    participants: Mapping[str, Listener] | None = None,
    practice_songs: str | Sequence[str] = (),
    test: PathLike = MUSIC_RATINGS,
    protocol: ProtocolLike = DEFAULT_PROTOCOL,
    seed: int | None = None,
    jobs: int | None = None,
) -> dict[str, str]:
    """Build a music ratings study, and return each participant's path on the server.

    Parameters
    ----------
    submissions
        Folders or archives. Each one's name is its system's.
    dataset
        The songs, and the listeners for whom the systems were run.
    participants
        By default, the data's listeners. Anyone with no audio gets the nearest audiogram's.
    practice_songs
        Songs to keep for practice alone. By default, practice draws on the songs to be rated.
    test
        A bundled definition's name, or a file.
    seed
        Decides every order. By default a secret one is drawn, and kept in the study's record.
    """
    check_dataset(dataset)
    building.check_unused(out)
    definition, rules = load_test(test, RatingsTest, seed=seed), load_protocol(protocol)
    systems = _open_systems(as_paths(submissions), dataset, rules)
    songs = processed_songs(systems, dataset)
    held_out = _held_out(as_names(practice_songs), songs)
    people = list((participants or dataset.listeners).values())
    building.check_trial_count(len(people), len(systems) * len(songs))
    matches = match_participants(people, systems, list(dataset.listeners.values()), songs)
    tasks = _tasks(matches, systems, songs)
    audio_bytes = len(tasks) * len(systems) * _bytes_of(songs, dataset, rules, definition)
    with building.new_study(out, audio_bytes=audio_bytes) as draft:
        written = run_tasks(
            partial(_write_excerpts, draft.folder, definition, remix_signal(rules)),
            tasks.values(),
            description="Copying excerpts",
            steps=len(tasks) * len(songs),
            execution=Execution(jobs).fitted(tasks=len(tasks), worker_gb=1),
            scratch=draft.scratch,
        )
        excerpts = dict(zip(tasks, written, strict=True))
        plans = [
            _plan(each, excerpts[each.audio_listener], definition, held_out) for each in matches
        ]
        sources = _sources(systems, dataset, rules, matches, held_out)
        record = StudyRecord(test=definition, sources=sources, synthetic=dataset.synthetic)
        return draft.complete(record, plans)


def _open_systems(
    paths: Sequence[PathLike], dataset: Dataset, protocol: Protocol
) -> list[Submission]:
    """Open submissions, sorted so that the order in which they were given changes nothing."""
    if not paths:
        raise InputError("A study needs something to hear. Give at least one submission.")
    systems = [open_submission(path, dataset, protocol) for path in paths]
    check_distinct((each.name for each in systems), kind="submission", source="The study")
    return sorted(systems, key=lambda each: each.name)


def _held_out(practice_songs: Sequence[str], songs: Sequence[str]) -> set[str]:
    held_out = set(map(normal_name, practice_songs))
    for name in sorted(held_out - set(songs)):
        raise unknown_name("song in the study", name, songs)
    if held_out == set(songs):
        raise InputError("No song is left to rate. Add songs, or keep fewer for practice.")
    return held_out


def _tasks(
    matches: Sequence[Match], systems: Sequence[Submission], songs: Sequence[str]
) -> dict[str, _Task]:
    def files(listener: str) -> dict[str, dict[str, PairFiles]]:
        return {song: {each.name: each.pair(song, listener) for each in systems} for song in songs}

    listeners = dict.fromkeys(match.audio_listener for match in matches)
    return {name: _Task(name, str(index), files(name)) for index, name in enumerate(listeners)}


def _bytes_of(
    songs: Sequence[str], dataset: Dataset, protocol: Protocol, test: RatingsTest
) -> float:
    output, longest = protocol.remix_output, test.longest_excerpt_seconds
    seconds = sum(min(dataset.songs[s].output_seconds(output) or longest, longest) for s in songs)
    return seconds * output.sample_rate * len(EARS) * building.BYTES_PER_SAMPLE


def _write_excerpts(
    folder: Path, test: RatingsTest, signal: Signal, task: _Task, tick: Tick
) -> _Excerpts:
    rate, stimuli = signal.output.sample_rate, []
    levels: list[Level] = []
    for song, pairs in task.songs.items():
        excerpts = _of_one_length(pairs, signal, test.longest_excerpt_seconds)
        for system, samples in zip(pairs, excerpts, strict=True):
            levels.append(write_stimulus(folder, f"{task.setup}/{len(levels)}", samples, rate))
            stimuli.append(Stimulus(levels[-1].audio, {"Song": song, "Team": system}))
        tick()
    write_setup(folder, task.setup, levels, whose=task.listener)
    return _Excerpts(task.setup, stimuli)


def _of_one_length(
    pairs: dict[str, PairFiles], signal: Signal, most_seconds: float
) -> Iterator[FloatArray]:
    """Cut a song's remixes alike, since a few samples more or less would identify a system.

    They may be whole songs, so only one is held at a time.
    """
    shortest = min(_frames(system, pair, signal) for system, pair in pairs.items())
    rate = signal.output.sample_rate
    length = min(shortest, round(most_seconds * rate))
    start = (shortest - length) // 2
    for system, pair in pairs.items():
        with _blamed_on(system):
            excerpt = pair.read(signal)[:, start : start + length].astype(np.float32)
        yield with_soft_edges(excerpt, rate) if start else excerpt


def _frames(system: str, pair: PairFiles, signal: Signal) -> int:
    with _blamed_on(system):
        name, content = next(iter(pair.load(signal).contents.items()))
        return audio_info(content, name=f"{pair.folder}/{name}").frames


@contextmanager
def _blamed_on(system: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{system}: {error}") from error


def _plan(match: Match, excerpts: _Excerpts, test: RatingsTest, held_out: set[str]) -> Plan:
    name = match.participant.name
    rated = [each for each in excerpts.stimuli if each.condition["Song"] not in held_out]
    for_practice = [each for each in excerpts.stimuli if each.condition["Song"] in held_out]
    practice = building.shuffled(for_practice or rated, test.seed, "practice", name)
    details = {
        "Severity": match.participant.grade,
        "audio_listener": match.audio_listener,
        "audiogram_distance_db": match.distance_db,
    }
    trials = building.shuffled(rated, test.seed, "trials", name)
    return Plan(name, excerpts.setup, practice[: test.practice_trials], trials, details)


def _sources(
    systems: Sequence[Submission],
    dataset: Dataset,
    protocol: Protocol,
    matches: Sequence[Match],
    held_out: set[str],
) -> dict[str, object]:
    return {
        "protocol": protocol.label,
        "split": dataset.split,
        "submissions": {each.name: str(each.path) for each in systems},
        "practice_songs": sorted(held_out),
        "audio_listeners": {each.participant.name: each.audio_listener for each in matches},
    }
