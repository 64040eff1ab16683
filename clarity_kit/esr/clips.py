"""Sounds and sentences: mono, 44.1 kHz, and trimmed of the silence at both ends."""

import hashlib
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import audio_info, read_audio
from clarity_kit.data.dataset import SYNTHETIC_MARKER
from clarity_kit.data.files import PathLike, as_paths
from clarity_kit.data.names import checked_name, children
from clarity_kit.esr.sound_folders import audio_files, labelled_files

SAMPLE_RATE = 44_100
SILENCE_DB = 40
MAX_SOUND_SECONDS = 300
SENTENCE_SECONDS = (0.25, 30)
_BLOCK = SAMPLE_RATE // 100
_HELD_OUT_EVERY = 6

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    """A sound or a sentence. Its samples are read when needed, so it is cheap to pass around.

    Attributes
    ----------
    name
        `<class>/<file name without suffix>` for a sound; the file's name without suffix for a
        sentence.
    digest
        Of the trimmed samples, so it is the same for a renamed or losslessly converted file.
    length
        In samples, once trimmed.
    """

    name: str
    path: Path
    digest: str
    length: int

    @property
    def label(self) -> str:
        """A sound's class."""
        return self.name.partition("/")[0]

    @property
    def samples(self) -> FloatArray:
        """The trimmed samples: float32, at `SAMPLE_RATE`, read-only."""
        is_sound = "/" in self.name
        return (_sound_samples if is_sound else _sentence_samples)(self.path, self.digest)


@dataclass(frozen=True)
class Speech:
    """Sentences by name. None is in both parts."""

    train: dict[str, Clip]
    test: dict[str, Clip]

    def require(self, part: str) -> dict[str, Clip]:
        """Return the sentences to `train` or `test` on, of which there must be some."""
        if not getattr(self, part):
            raise InputError(
                f"The speech folder has no sentences to {part} on. Give a folder that has "
                "`train` and `test` folders, or two or more sentences under another name."
            )
        return self.train if part == "train" else self.test


def read_sounds(folders: PathLike | Sequence[PathLike]) -> dict[str, Clip]:
    """Read sounds, by name, from `<class>/<file>` folders or from ESC-50 as it is distributed.

    After an ESC-50 folder, `@1,2` picks its folds.
    """
    files = [file for folder in as_paths(folders) for file in labelled_files(folder)]
    return pooled(_read_sound(label, path) for label, path in files)


def pooled(clips: Iterable[Clip]) -> dict[str, Clip]:
    """Return sounds by name, if their names are distinct and they make two classes or more."""
    sounds: dict[str, Clip] = {}
    for clip in clips:
        _add(sounds, clip)
    _check_classes(sounds.values())
    return dict(sorted(sounds.items()))


def classes_of(sounds: dict[str, Clip]) -> list[str]:
    """Return the sounds' classes, in the order that every table and model uses."""
    return sorted({sound.label for sound in sounds.values()})


def read_sentences(folder: PathLike) -> dict[str, Clip]:
    """Read every sentence in a folder and its subfolders, by name."""
    shortest, longest = SENTENCE_SECONDS
    sentences: dict[str, Clip] = {}
    for path in audio_files(Path(folder)):
        clip = _read_clip(_stem(path), path, max_seconds=longest)
        if clip.length < shortest * SAMPLE_RATE:
            raise InputError(f"{path} has under {shortest} s of speech. Remove or replace it.")
        _add(sentences, clip)
    if not sentences:
        raise InputError(f"{folder} holds no audio files. Give a folder of sentences.")
    return dict(sorted(sentences.items()))


def read_speech(folder: PathLike) -> Speech:
    """Read sentences, and part them into those for training and those for testing.

    Subfolders named `train` and `test` are the parts, and a folder that has one of those names
    is all one part. In any other folder, every sixth sentence is for testing.
    """
    folder = Path(folder)
    parts = {name.casefold(): path for name, path in children(folder).items() if path.is_dir()}
    if {"train", "test"} <= set(parts):
        return _parted(read_sentences(parts["train"]), read_sentences(parts["test"]))
    sentences, name = read_sentences(folder), folder.resolve().name.casefold()
    if name in ("train", "test"):
        return Speech(sentences, {}) if name == "train" else Speech({}, sentences)
    test = dict(list(sentences.items())[::_HELD_OUT_EVERY])
    logger.info("%s has no train and test folders, so every sixth sentence is for testing.", folder)
    return _parted({name: clip for name, clip in sentences.items() if name not in test}, test)


def is_synthetic(clips: Iterable[Clip]) -> bool:
    """Tell whether any clip lies under a folder that is marked as synthetic."""
    folders = {folder for clip in clips for folder in clip.path.parents[:4]}
    return any((folder / SYNTHETIC_MARKER).exists() for folder in folders)


def sounding_starts(samples: FloatArray) -> NDArray[np.intp]:
    """Return where each 10 ms block starts that is within 40 dB of the loudest."""
    starts = np.arange(0, len(samples), _BLOCK)
    energies = np.add.reduceat(np.square(samples, dtype=float), starts)
    return starts[energies > energies.max() * 10 ** (-SILENCE_DB / 10)]


def loose_name(name: str) -> str:
    """Return what stays of a name whatever its case and spacing: `Sea waves` is `sea_waves`."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def _parted(train: dict[str, Clip], test: dict[str, Clip]) -> Speech:
    tested = {clip.digest: clip for clip in test.values()}
    for clip in train.values():
        if twin := tested.get(clip.digest) or test.get(clip.name):
            raise InputError(
                f"The training sentence {clip.path} has the same name or audio as the test "
                f"sentence {twin.path}. Remove or rename one."
            )
    return Speech(train, test)


def _stem(path: Path) -> str:
    return checked_name(path.stem, kind="file", source=path)


def _add(clips: dict[str, Clip], clip: Clip) -> None:
    earlier = clips.setdefault(clip.name, clip)
    if earlier.digest != clip.digest:
        raise InputError(f"{earlier.path} and {clip.path} have the same name. Rename one.")


def _check_classes(sounds: Iterable[Clip]) -> None:
    spellings: dict[str, Clip] = {}
    for sound in sounds:
        other = spellings.setdefault(loose_name(sound.label), sound)
        if other.label != sound.label:
            raise InputError(f"{other.path} and {sound.path} spell one class two ways. Use one.")
    if len(spellings) < 2:
        raise InputError("The sounds are all of one class. Give a folder for each of two or more.")


def _read_sound(label: str, path: Path) -> Clip:
    name = f"{checked_name(label, kind='class', source=path)}/{_stem(path)}"
    return _read_clip(name, path, max_seconds=MAX_SOUND_SECONDS)


def _read_clip(name: str, path: Path, *, max_seconds: float) -> Clip:
    if audio_info(path).seconds > max_seconds:
        raise InputError(f"{path} is over the limit of {max_seconds} s. Cut it shorter.")
    samples = _trimmed_samples(path)
    return Clip(name, path.resolve(), _digest(samples), len(samples))


def _trimmed_samples(path: Path) -> FloatArray:
    samples = read_audio(path).at_rate(SAMPLE_RATE).mean(axis=0)
    starts = sounding_starts(samples)
    if len(starts) == 0:
        raise InputError(f"{path} is silent, or its channels cancel. Remove or replace it.")
    return samples[starts[0] : starts[-1] + _BLOCK].astype(np.float32)


def _digest(samples: FloatArray) -> str:
    return hashlib.sha256(samples.data).hexdigest()[:32]


def _unchanged_samples(path: Path, digest: str) -> FloatArray:
    samples = _trimmed_samples(path)
    if _digest(samples) != digest:
        raise InputError(f"{path} has changed since it was first read. Put the original back.")
    samples.flags.writeable = False
    return samples


# Work goes sound by sound, so few of them are kept. Any sentence may come next.
_sound_samples = lru_cache(maxsize=32)(_unchanged_samples)
_sentence_samples = lru_cache(maxsize=1000)(_unchanged_samples)
