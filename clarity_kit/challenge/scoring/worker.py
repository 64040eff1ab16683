"""Scoring one song for some listeners, with every system beside each reference in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from clarity_kit.challenge.scoring.outcomes import Outcome, load_outcomes, save_outcomes
from clarity_kit.challenge.scoring.references import Reference, SongReferences
from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import Listener
from clarity_kit.data.files import fingerprint
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import Song
from clarity_kit.data.submission.layout import REMIX, Signal, remix_signal, stem_signals
from clarity_kit.data.submission.pair import PairFiles
from clarity_kit.data.submission.problems import InvalidFileError
from clarity_kit.dsp.resample import resample
from clarity_kit.metrics.features import FEATURES_VERSION, signal_features
from clarity_kit.runner import Checkpoints, Tick

_SAMPLES_HELD_AT_ONCE = 20_000_000


@dataclass(frozen=True)
class Entry:
    """One system's files for one pair, and where its outcomes are kept."""

    files: PairFiles
    signals: Sequence[Signal]
    checkpoints: Checkpoints


@dataclass(frozen=True)
class ScoringTask:
    """A song, and for each of some listeners every system's entry."""

    song: Song
    protocol: Protocol
    entries: Sequence[tuple[Listener, Sequence[Entry]]]
    is_songs_first: bool


def score_task(task: ScoringTask, tick: Tick) -> dict[str, str]:
    """Score whatever has changed. A song's first task returns its references' digest, by name."""
    references = SongReferences(task.song, task.protocol)
    for listener, entries in task.entries:
        _score_pair(task, listener, entries, references)
        tick()
    return {task.song.name: references.digest()} if task.is_songs_first else {}


def _score_pair(
    task: ScoringTask, listener: Listener, entries: Sequence[Entry], references: SongReferences
) -> None:
    stored = [load_outcomes(entry.checkpoints, task.song.name, listener.name) for entry in entries]
    current: list[dict[str, Outcome]] = [{} for _ in entries]
    for signal in (*stem_signals(task.protocol), remix_signal(task.protocol)):
        offering = [at for at, entry in enumerate(entries) if signal in entry.signals]
        for batch in _batches(offering, references.of(signal) if offering else []):
            submitted = [(entries[at].files, stored[at].get(signal.name)) for at in batch]
            outcomes = _score_signal(signal, listener, references.of(signal), submitted)
            for at, outcome in zip(batch, outcomes, strict=True):
                current[at][signal.name] = outcome
    for entry, before, now in zip(entries, stored, current, strict=True):
        if now != before:
            save_outcomes(entry.checkpoints, task.song.name, listener.name, now)


def _batches(systems: list[int], references: list[Reference]) -> list[list[int]]:
    """Bound the decoded audio in memory, however long the song and however many the systems."""
    samples_each = sum(len(reference.samples) for reference in references)
    size = max(1, _SAMPLES_HELD_AT_ONCE // samples_each) if samples_each else 1
    return [systems[start : start + size] for start in range(0, len(systems), size)]


@dataclass(frozen=True)
class _Unscored:
    """A valid signal that has no current scores. Its outcome's scores are still to be filled."""

    outcome: Outcome
    samples: FloatArray


def _score_signal(
    signal: Signal,
    listener: Listener,
    references: list[Reference],
    submitted: list[tuple[PairFiles, Outcome | None]],
) -> list[Outcome]:
    context = [reference.key(listener) for reference in references]
    found = [_prepare(signal, files, context, stored) for files, stored in submitted]
    unscored = [each for each in found if isinstance(each, _Unscored)]
    for channel, reference in enumerate(references if unscored else []):
        rates = {"from_rate": signal.output.sample_rate, "to_rate": reference.scoring.sample_rate}
        processed = [resample(each.samples[channel], **rates) for each in unscored]
        for each, score in zip(unscored, reference.score(processed, listener), strict=True):
            each.outcome.scores[reference.ear] = score
    return [each.outcome if isinstance(each, _Unscored) else each for each in found]


def _prepare(
    signal: Signal, pair: PairFiles, context: list[str], stored: Outcome | None
) -> Outcome | _Unscored:
    is_remix = signal.part == REMIX
    try:
        files = pair.load(signal)
        key = fingerprint(files.digest, context, FEATURES_VERSION if is_remix else None)
        if stored is not None and stored.key == key:
            return stored
        samples = files.decode()
    except InvalidFileError as error:
        return Outcome.invalid(error.problem)
    rate = signal.output.sample_rate
    features = signal_features(samples, sample_rate=rate).as_row() if is_remix else {}
    return _Unscored(Outcome(key, features=features), samples)
