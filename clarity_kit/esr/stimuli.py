"""Seeded lists of mixtures, and rendering them on demand with any one band removed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import ceil
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.seeds import long_seed_for
from clarity_kit.data.files import fingerprint
from clarity_kit.esr.bands import Bands
from clarity_kit.esr.clips import SAMPLE_RATE, Clip, classes_of, sounding_starts
from clarity_kit.esr.mixing import excerpt, mix, mixing_gains
from clarity_kit.esr.settings import Settings, TmrRange

INTACT = -1
"""The band number of a mixture that has none removed."""
BATCH_SIZE = 64
MIXTURE_COLUMNS = ["sound", "sentence", "offset_s", "tmr_db"]
_SHARE_ITEMS = 4096
_SHARE_SAMPLES = 20_000_000

Items: TypeAlias = NDArray[np.intp]
"""Rows of (mixture, band): a mixture's position in the list, and the band removed from it."""


@dataclass(frozen=True)
class Share:
    """A piece of work: its items' positions among all items, and their waveforms in batches."""

    positions: NDArray[np.intp]
    waveforms: Callable[[], Iterator[list[FloatArray]]]


def draw_mixtures(
    sounds: dict[str, Clip],
    sentences: dict[str, Clip],
    count: int,
    tmr: TmrRange,
    *,
    seed: int,
    vary_offsets: bool = False,
) -> pd.DataFrame:
    """Return `MIXTURE_COLUMNS` in random order. Classes, recordings and TMRs are spread evenly.

    With `vary_offsets`, a class of several recordings starts anywhere that is not silent.
    """
    random = np.random.default_rng(seed)
    classes = classes_of(sounds)
    rows: list[tuple] = []
    for position, label in enumerate(classes):
        recordings = [sound for sound in sounds.values() if sound.label == label]
        size = len(range(position, count, len(classes)))
        for sound, turn in zip(recordings, random.permutation(len(recordings)), strict=True):
            share = len(range(turn, size, len(recordings)))
            can_vary = vary_offsets and len(recordings) > 1
            starts = random.choice(sounding_starts(sound.samples) if can_vary else [0], share)
            strata = (np.arange(share) + random.random(share)) / max(share, 1)
            tmrs_db = (tmr.low_db + strata * (tmr.high_db - tmr.low_db)).round(2)
            maskers = random.choice(list(sentences), share).tolist()
            rows += zip([sound.name] * share, maskers, starts / SAMPLE_RATE, tmrs_db, strict=True)
    shuffled = [rows[index] for index in random.permutation(count)]
    return pd.DataFrame(shuffled, columns=MIXTURE_COLUMNS)


@dataclass(frozen=True)
class Stimuli:
    """A list of mixtures, with the clips that they are made of."""

    sounds: dict[str, Clip]
    sentences: dict[str, Clip]
    mixtures: pd.DataFrame
    bands: Bands

    @classmethod
    def prepare(
        cls, sounds: dict[str, Clip], sentences: dict[str, Clip], rows: pd.DataFrame, bands: Bands
    ) -> "Stimuli":
        """Fix each mixture's gains, which stay as they are when a band is removed."""
        rows = rows.reset_index(drop=True)
        gains = np.empty((len(rows), 2))
        by_sound = rows.sort_values("sound")[MIXTURE_COLUMNS]
        for position, sound, sentence, offset_s, tmr_db in by_sound.itertuples():
            gains[position] = mixing_gains(
                sounds[sound], sentences[sentence], tmr_db=tmr_db, offset_s=offset_s
            )
        mixtures = rows.assign(target_gain=gains[:, 0], masker_gain=gains[:, 1])
        return cls(sounds, sentences, mixtures, bands)

    @classmethod
    def draw(
        cls,
        sounds: dict[str, Clip],
        sentences: dict[str, Clip],
        count: int,
        settings: Settings,
        *,
        purpose: str,
        tmr: TmrRange | None = None,
    ) -> "Stimuli":
        """Draw and prepare mixtures, which differ from those drawn for any other `purpose`."""
        seed, is_training = long_seed_for(settings.seed_or_zero, purpose), purpose == "training"
        rows = draw_mixtures(
            sounds, sentences, count, tmr or settings.tmr, seed=seed, vary_offsets=is_training
        )
        return cls.prepare(sounds, sentences, rows, settings.bands)

    @property
    def fingerprint(self) -> str:
        """Changes whenever any waveform would."""
        digests = [clip.digest for clip in (*self.sounds.values(), *self.sentences.values())]
        rows = self.mixtures[MIXTURE_COLUMNS].to_numpy().tolist()
        return fingerprint(digests, rows, vars(self.bands))

    def true_classes(self, classes: Sequence[str]) -> NDArray[np.intp]:
        """Return each mixture's class, as its position in `classes`."""
        return class_numbers(self.mixtures["sound"].str.partition("/")[0], classes)

    def items(self, ablated: int = 0) -> Items:
        """Return every mixture intact, and then the first `ablated` with each band removed."""
        intact = np.column_stack(np.broadcast_arrays(np.arange(len(self.mixtures)), INTACT))
        return np.vstack([intact, np.indices((ablated, self.bands.count)).reshape(2, -1).T])

    def shares(self, items: Items, *, for_entrants: bool = False) -> list[Share]:
        """Deal items into shares of work, each in random order.

        Items of one sound and band are dealt as a group, so that the sound is filtered once, and
        a share's filtered sounds fit in memory. A share has few sounds, so that each is read once.
        But `for_entrants` it has an even spread of them, so that neighbours hint at nothing.
        """
        random = np.random.default_rng(int(self.fingerprint, 16))
        sounds = self.mixtures["sound"].to_numpy()[items[:, 0]]
        keys = pd.DataFrame({"sound": sounds, "band": items[:, 1]})
        if for_entrants:
            keys["part"] = keys.groupby(["sound", "band"]).cumcount() // BATCH_SIZE
        groups = list(keys.groupby(list(keys.columns)).indices.values())
        groups.sort(key=lambda group: (sounds[group[0]], random.random()))
        loads = np.array([self._load(sounds[group[0]], len(group)) for group in groups])
        turns = (np.cumsum(loads) - loads).astype(int)
        if for_entrants:
            turns = np.arange(len(groups)) % min(ceil(loads.sum()), len(groups))
        dealt = [
            random.permutation(np.concatenate([groups[at] for at in np.flatnonzero(turns == turn)]))
            for turn in np.unique(turns)
        ]
        render = partial(self._render, _kept_start_of if for_entrants else _start_of)
        return [Share(positions, partial(render, items[positions])) for positions in dealt]

    def _load(self, sound: str, items: int) -> float:
        """Return how much of a share some items of one sound and band fill."""
        samples = min(self.sounds[sound].length, self._samples_needed)
        return max(items / _SHARE_ITEMS, samples / _SHARE_SAMPLES)

    def _render(
        self, start_of: Callable[[Clip, int], FloatArray], items: Items
    ) -> Iterator[list[FloatArray]]:
        """Yield the waveforms of one share's items, in order and in batches."""
        columns = ["sound", "sentence", "offset_s", "target_gain", "masker_gain"]
        rows = self.mixtures[columns].iloc[items[:, 0]].assign(band=items[:, 1]).to_numpy()
        targets = {}
        for sound, band in sorted({(row[0], row[-1]) for row in rows}):
            samples = start_of(self.sounds[sound], self._samples_needed)
            targets[sound, band] = samples if band == INTACT else self.bands.without(band, samples)

        def waveform(row: np.ndarray) -> FloatArray:
            sound, sentence, offset_s, target_gain, masker_gain, band = row
            masker = self.sentences[sentence].samples
            target = excerpt(targets[sound, band], offset_s, len(masker))
            return mix(target, masker, target_gain, masker_gain)

        for batch in batches(rows):
            yield [waveform(row) for row in batch]

    @cached_property
    def _samples_needed(self) -> int:
        """How far into a sound any mixture reaches, plus a second for the filters to settle."""
        longest = max(sentence.length for sentence in self.sentences.values())
        return longest + round((self.mixtures["offset_s"].max() + 1) * SAMPLE_RATE)


def _start_of(sound: Clip, length: int) -> FloatArray:
    """Return a copy, since a view would keep all of a long recording in memory."""
    return sound.samples[:length].copy()


@lru_cache(maxsize=512)
def _kept_start_of(sound: Clip, length: int) -> FloatArray:
    return _start_of(sound, length)


def batches(values: np.ndarray) -> list[np.ndarray]:
    """Cut an array into batches of `BATCH_SIZE`, of which the last may be smaller."""
    return [values[start : start + BATCH_SIZE] for start in range(0, len(values), BATCH_SIZE)]


def class_numbers(labels: pd.Series, classes: Sequence[str]) -> NDArray[np.intp]:
    """Return each label's position in `classes`, or -1 for one that is not there."""
    return pd.Index(classes).get_indexer(pd.Index(labels))
