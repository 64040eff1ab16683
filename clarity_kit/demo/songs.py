"""Short synthetic songs: four chords, with drums, bass, a strummed guitar and a voice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.seeds import seed_for
from clarity_kit.demo import instruments
from clarity_kit.demo.instruments import SAMPLE_RATE

_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)
_BEATS_PER_CHORD = 2
_LEVELS_DB = {"vocals": -23, "drums": -26, "bass": -25, "other": -26}
_CENTRE = 0.0

_Note = tuple[float, FloatArray, float]
"""The beat that a note starts on, its samples, and its place from left (−1) to right (1)."""


@dataclass(frozen=True)
class Tune:
    """A song's plan. `chords` are degrees of the major scale on the MIDI pitch `key`, from 0."""

    name: str
    beats_per_minute: float
    key: int
    chords: tuple[int, ...]

    @property
    def beat_seconds(self) -> float:
        """The length of one beat."""
        return 60 / self.beats_per_minute

    def pitch(self, degree: int) -> int:
        """Return the MIDI pitch of a degree of the scale, in any octave."""
        octave, step = divmod(degree, len(_MAJOR_SCALE))
        return self.key + 12 * octave + _MAJOR_SCALE[step]

    def changes(self) -> Iterator[tuple[int, int]]:
        """Yield each chord's first beat and its root."""
        return ((_BEATS_PER_CHORD * at, root) for at, root in enumerate(self.chords))


TUNES = (
    Tune("Synthetic - Morning", 116, 55, (0, 4, 5, 3)),
    Tune("Synthetic - Harbour", 104, 52, (5, 3, 0, 4)),
    Tune("Synthetic - Paper Kite", 132, 57, (0, 5, 3, 4)),
    Tune("Synthetic - Night Bus", 122, 53, (1, 4, 0, 5)),
)


def synthesise(tune: Tune) -> dict[str, FloatArray]:
    """Return a tune's four stereo stems at `SAMPLE_RATE`. The same tune gives the same samples."""
    random = np.random.default_rng(seed_for(tune.name))
    parts = {
        "vocals": _vocals(tune, random),
        "drums": _drums(tune, random),
        "bass": _bass(tune),
        "other": _guitar(tune),
    }
    return {stem: _played(tune, notes, _LEVELS_DB[stem]) for stem, notes in parts.items()}


def _drums(tune: Tune, random: np.random.Generator) -> Iterator[_Note]:
    for beat, _ in tune.changes():
        yield beat, instruments.kick(), _CENTRE
        yield beat + 1, instruments.snare(random), -0.1
        if random.random() < 0.5:
            yield beat + 1.5, 0.7 * instruments.kick(), _CENTRE
        for eighth in range(2 * _BEATS_PER_CHORD):
            yield beat + eighth / 2, random.uniform(0.6, 1) * instruments.hi_hat(random), 0.4


def _bass(tune: Tune) -> Iterator[_Note]:
    for beat, root in tune.changes():
        for start, beats, step in ((0, 1, 0), (1, 0.5, 0), (1.5, 0.5, 4)):
            pitch, seconds = tune.pitch(root + step) - 24, beats * tune.beat_seconds
            note = instruments.plucked(pitch, seconds, harmonics=6, decay_seconds=0.8)
            yield beat + start, note, _CENTRE


def _guitar(tune: Tune) -> Iterator[_Note]:
    for beat, root in tune.changes():
        for start, beats, side in ((0, 0.75, -0.7), (0.75, 0.75, 0.7), (1.5, 0.5, -0.7)):
            for string, step in enumerate((0, 2, 4, 7)):
                pitch, seconds = tune.pitch(root + step), beats * tune.beat_seconds
                note = instruments.plucked(pitch, seconds, harmonics=14, decay_seconds=0.9)
                yield beat + start + 0.02 * string, note, side


def _vocals(tune: Tune, random: np.random.Generator) -> Iterator[_Note]:
    """Sing notes of each chord, with a passing note between them."""
    for beat, root in tune.changes():
        first, last = (root + random.choice((0, 2, 4), size=2, replace=False)) % 7 + 7
        for start, beats, degree in ((0, 0.5, first), (0.5, 0.5, first - 1), (1, 0.9, last)):
            vowel = instruments.VOWEL_FORMANTS_HZ[random.integers(4)]
            note = instruments.sung(tune.pitch(degree), beats * tune.beat_seconds, vowel)
            yield beat + start, note / note.std(), _CENTRE


def _played(tune: Tune, notes: Iterable[_Note], level_db: float) -> FloatArray:
    beats = _BEATS_PER_CHORD * len(tune.chords) + 0.25
    stem = np.zeros((2, round(beats * tune.beat_seconds * SAMPLE_RATE)))
    for beat, note, side in notes:
        place = stem[:, round(beat * tune.beat_seconds * SAMPLE_RATE) :][:, : len(note)]
        angle = (side + 1) * np.pi / 4
        place += np.outer([np.cos(angle), np.sin(angle)], note[: place.shape[1]])
    return stem * 10 ** (level_db / 20) / stem.std()
