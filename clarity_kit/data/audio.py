"""Audio files. Samples are floating point, full scale at 1, shaped (channels, time)."""

import functools
import io
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, ParamSpec, TypeAlias, TypeVar

import numpy as np
import soundfile
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, existing_file, write_bytes
from clarity_kit.dsp.resample import resample

P = ParamSpec("P")
T = TypeVar("T")
Precision: TypeAlias = Literal["float32", "float64"]

SAMPLE_RATE_RANGE = (8_000, 384_000)
MAX_SECONDS = 3600
MAX_SAMPLES = 400_000_000
FULL_SCALE = 32768
"""Of 16-bit samples."""
_STREAMED_WAV_BYTES = 2_000_000_000
_FORMATS = {".flac": "FLAC", ".wav": "WAV"}


@dataclass(frozen=True)
class Audio:
    """Samples, shaped (channels, time), with their rate in Hz."""

    samples: FloatArray
    sample_rate: int

    def at_rate(self, sample_rate: int) -> FloatArray:
        """Return the samples at another rate."""
        return resample(self.samples, from_rate=self.sample_rate, to_rate=sample_rate)


@dataclass(frozen=True)
class AudioInfo:
    """What a file's header says."""

    sample_rate: int
    channels: int
    frames: int
    format: str
    subtype: str

    @property
    def seconds(self) -> float:
        """The duration."""
        return self.frames / self.sample_rate


def _off_the_main_thread(function: Callable[P, T]) -> Callable[P, T]:
    """Keep Ctrl-C out of soundfile's callbacks, where it would be lost and cut a transfer short."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(function, *args, **kwargs).result()

    return call


@_off_the_main_thread
def audio_info(source: PathLike | bytes, *, name: object = None) -> AudioInfo:
    """Read and check the header of a file, or of a file's content."""
    with _opened(source, name or source) as file:
        return AudioInfo(file.samplerate, file.channels, file.frames, file.format, file.subtype)


@_off_the_main_thread
def read_audio(
    source: PathLike | bytes,
    *,
    name: object = None,
    frames: slice = slice(None),
    dtype: Precision = "float64",
) -> Audio:
    """Read a file, or a file's content, in any format that libsndfile knows.

    `name` stands for the source in messages, and `frames` picks a part of it.
    """
    name = name or source
    with _opened(source, name) as file:
        start, stop, _ = frames.indices(file.frames)
        if start:
            file.seek(start)
        samples = _read_frames(file, stop - start, dtype)
        sample_rate, is_exact = file.samplerate, file.format != "MP3"
    if is_exact and samples.shape[-1] < stop - start:
        raise _cut_short(name)
    if not np.isfinite(samples).all():
        raise InputError(f"{name} has NaN or infinite samples. Fix what wrote it.")
    return Audio(samples, sample_rate)


def read_stereo(
    path: PathLike, *, sample_rate: int, frames: slice = slice(None), dtype: Precision = "float64"
) -> FloatArray:
    """Read music as two channels at `sample_rate`, which `frames` counts in. Mono goes to both."""
    info = audio_info(path)
    check_mono_or_stereo(info, name=path)
    if info.sample_rate == sample_rate:
        samples = read_audio(path, frames=frames, dtype=dtype).samples
    else:
        samples = read_audio(path, dtype=dtype).at_rate(sample_rate)[:, frames].copy()
    return samples if len(samples) == 2 else np.repeat(samples, 2, axis=0)


def check_mono_or_stereo(info: AudioInfo, *, name: object) -> None:
    """Refuse surround sound."""
    if info.channels > 2:
        raise InputError(f"{name} has {info.channels} channels. Mix it down to stereo.")


def to_pcm16(samples: FloatArray) -> NDArray[np.int16]:
    """Quantise as Cadenza does: scale by 32768, saturate, and truncate toward zero."""
    if not np.isfinite(samples).all():
        raise InputError("Audio with NaN or infinite samples cannot be written.")
    scaled = samples * FULL_SCALE
    return np.clip(scaled, -FULL_SCALE, FULL_SCALE - 1, out=scaled).astype(np.int16)


@_off_the_main_thread
def encode_audio(samples: FloatArray, *, sample_rate: int, suffix: str = ".flac") -> bytes:
    """Return the content of a 16-bit FLAC or WAV file, with no tags."""
    content = io.BytesIO()
    soundfile.write(content, to_pcm16(samples).T, sample_rate, "PCM_16", format=format_of(suffix))
    return content.getvalue()


def format_of(suffix: str) -> str:
    """Return the format that a file with this suffix is written in."""
    if suffix.lower() not in _FORMATS:
        raise InputError(f"Audio is written as .flac or .wav, not {suffix!r}. Change the name.")
    return _FORMATS[suffix.lower()]


def write_audio(path: PathLike, samples: FloatArray, *, sample_rate: int) -> int:
    """Write 16-bit FLAC or WAV atomically. Return how many samples beyond ±1 were saturated."""
    write_bytes(path, encode_audio(samples, sample_rate=sample_rate, suffix=Path(path).suffix))
    return int(np.count_nonzero(np.abs(samples) > 1))


@contextmanager
def _opened(source: PathLike | bytes, name: object) -> Iterator[soundfile.SoundFile]:
    readable = io.BytesIO(source) if isinstance(source, bytes) else existing_file(source)
    if isinstance(readable, Path) and readable.suffix.lower() == ".raw":
        raise InputError(f"{name} has no header to give its rate. Write it again as WAV or FLAC.")
    try:
        with soundfile.SoundFile(readable) as file:
            _check_header(file, name)
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{name} is damaged, or is in a format such as AAC that cannot be read "
            f"({error.error_string.rstrip('.')}). Write it again as FLAC."
        ) from error


def _check_header(file: soundfile.SoundFile, name: object) -> None:
    lowest, highest = SAMPLE_RATE_RANGE
    if not lowest <= file.samplerate <= highest:
        raise InputError(
            f"{name} has a sample rate of {file.samplerate} Hz, outside {lowest} to {highest}. "
            "Write it again with its true rate."
        )
    # libsndfile only logs this. A program that writes to a pipe claims 2 GB or more.
    claimed = re.search(r"^data : (\d+) \(should be", file.extra_info, re.MULTILINE)
    if claimed and 0 < int(claimed[1]) < _STREAMED_WAV_BYTES:
        raise _cut_short(name)
    if file.frames == 0:
        raise InputError(f"{name} has no samples. Write it again.")
    if file.frames > MAX_SECONDS * file.samplerate or file.frames * file.channels > MAX_SAMPLES:
        raise InputError(
            f"{name} is over the limit of {MAX_SECONDS // 60} minutes and {MAX_SAMPLES:,} "
            "samples, or its header has no length. Write it again, in parts if need be."
        )


def _cut_short(name: object) -> InputError:
    return InputError(f"{name} ends before its header says it should. Write or copy it again.")


def _read_frames(file: soundfile.SoundFile, count: int, dtype: Precision) -> FloatArray:
    """Putting time last takes a copy, so 16-bit samples are widened only then."""
    stored, scale = ("int16", 1 / FULL_SCALE) if file.subtype == "PCM_16" else (dtype, 1)
    return np.multiply(file.read(count, stored, always_2d=True).T, scale, dtype=dtype, order="C")
