"""Deciding whose processed audio each participant hears."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Listener
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.submission.reading import Submission

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Match:
    """A participant, and the listener for whom the systems made the audio that they will hear."""

    participant: Listener
    audio_listener: str
    distance_db: float


def processed_songs(submissions: Sequence[Submission], dataset: Dataset) -> list[str]:
    """Return the songs that any system has processed for anyone."""
    songs = [
        song
        for song in dataset.songs
        if any(_has(each, song, name) for each in submissions for name in dataset.listeners)
    ]
    if not songs:
        raise InputError(f"{submissions[0].path} has no remixes. `clarity-kit check` says why.")
    if len(songs) < len(dataset.songs):
        logger.warning(
            "The submissions hold %d of the %d songs, so the study has only those.",
            len(songs),
            len(dataset.songs),
        )
    return songs


def match_participants(
    participants: Sequence[Listener],
    submissions: Sequence[Submission],
    listeners: Sequence[Listener],
    songs: Sequence[str],
) -> list[Match]:
    """Give each participant the nearest of the `listeners` who has every system and song.

    Having only some of one's own audio is a fault in a submission, and is refused.
    """
    gaps = {each.name: _gaps(submissions, songs, each.name) for each in listeners}
    pair_count = len(submissions) * len(songs)
    candidates = [each for each in listeners if not gaps[each.name]]
    partial = [name for name, missing in gaps.items() if 0 < len(missing) < pair_count]
    names = {each.name for each in participants}
    if missing := [
        gap for name in partial if name in names or not candidates for gap in gaps[name]
    ]:
        raise InputError(
            "A listener needs every song from every system, and these are missing "
            f"({len(missing)} in all): {'; '.join(missing[:10])}. "
            "Run the systems for them, or narrow the study with --song and --listener."
        )
    matches = nearest_listeners(participants, candidates)
    _report_substitutes(matches)
    return matches


def nearest_listeners(
    participants: Sequence[Listener], candidates: Sequence[Listener]
) -> list[Match]:
    """Return each participant's match with the least Euclidean distance between audiograms.

    The distance is over both ears, at every frequency at which a candidate was measured.
    A tie goes to the participant's own name, and then to the first candidate.
    """
    frequencies = sorted(
        {hz for each in candidates for ear in each.audiograms for hz in ear.frequencies}
    )

    def thresholds(listener: Listener) -> FloatArray:
        return np.concatenate([ear.levels_at(frequencies) for ear in listener.audiograms])

    offered = np.array([thresholds(each) for each in candidates])
    names = np.array([each.name for each in candidates])

    def match(participant: Listener) -> Match:
        distances_db = np.linalg.norm(offered - thresholds(participant), axis=1).round(2)
        nearest = np.lexsort((names != participant.name, distances_db))[0]
        return Match(participant, candidates[nearest].name, float(distances_db[nearest]))

    return [match(each) for each in participants]


def _has(submission: Submission, song: str, listener: str) -> bool:
    remix = submission.signals[-1]
    return submission.pair(song, listener).has(remix)


def _gaps(submissions: Sequence[Submission], songs: Sequence[str], listener: str) -> list[str]:
    return [
        f"{submission.name}/{listener}/{song}"
        for submission in submissions
        for song in songs
        if not _has(submission, song, listener)
    ]


def _report_substitutes(matches: Sequence[Match]) -> None:
    inexact = [m for m in matches if m.distance_db or m.audio_listener != m.participant.name]
    if inexact:
        farthest = max(inexact, key=lambda match: match.distance_db)
        logger.warning(
            "%d of %d participants have no audio made for their audiogram, and get the nearest's. "
            "The farthest is %s, %.0f dB from %s. `listen progress` lists them all.",
            len(inexact),
            len(matches),
            farthest.participant.name,
            farthest.distance_db,
            farthest.audio_listener,
        )
