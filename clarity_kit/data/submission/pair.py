"""One pair's files. This is the only way to submitted audio, so all of it is checked."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import FULL_SCALE, AudioInfo, audio_info, read_audio
from clarity_kit.data.files import decode_text, fingerprint
from clarity_kit.data.protocol import Output
from clarity_kit.data.songs import MAX_SONG_SECONDS
from clarity_kit.data.submission.layout import Signal
from clarity_kit.data.submission.manifest import PairEntry, pair_key
from clarity_kit.data.submission.problems import Fault, InvalidFileError, Problem
from clarity_kit.data.submission.sources import Member

MAX_SCALE = 1e6
_MAX_SCALE_FILE_BYTES = 1000
_SIZE_ALLOWANCE_BYTES = 2_000_000
_FLAC_MD5 = slice(26, 42)
_NUMBER = re.compile(r"\+?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


@dataclass(frozen=True)
class Lengths:
    """How long a song's outputs must be, in seconds. None means that it is not known."""

    seconds: Mapping[Output, float | None]
    tolerance_seconds: float


@dataclass(frozen=True)
class SignalFiles:
    """The content of a signal's audio file, and of its scale file if it has one, by name."""

    signal: Signal
    contents: Mapping[str, bytes]
    folder: str
    lengths: Lengths

    @cached_property
    def sha256(self) -> dict[str, str]:
        """Each file's checksum."""
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.contents.items()}

    @property
    def digest(self) -> str:
        """A key for the files and for what they are checked against."""
        output, lengths = self.signal.output, self.lengths
        required = (output.model_dump(), lengths.seconds[output], lengths.tolerance_seconds)
        return fingerprint(self.sha256, required)

    def decode(self) -> FloatArray:
        """Return the samples, shaped (channels, time), with any scale applied."""
        (audio_name, audio), *scale_files = self.contents.items()
        samples = self._samples(audio, f"{self.folder}/{audio_name}")
        for name, content in scale_files:
            scale = parse_scale(content, name=f"{self.folder}/{name}")
            if scale == 0 and samples.any():
                raise InvalidFileError(
                    Fault.SCALE, f"{self.folder}/{name} is 0, but not its audio."
                )
            samples *= scale
        return samples

    def _samples(self, content: bytes, name: str) -> FloatArray:
        try:
            info = audio_info(content, name=name)
            self._check_format(info, name)
            self._check_length(info, name)
            samples = read_audio(content, name=name).samples
            _check_flac_checksum(content, samples, name)
            return samples
        except InvalidFileError:
            raise
        except InputError as error:
            raise InvalidFileError(Fault.DAMAGED, str(error)) from error

    def _check_format(self, info: AudioInfo, name: str) -> None:
        found = _describe(info.format, info.subtype, info.sample_rate, info.channels)
        wanted = _describe("FLAC", "PCM_16", self.signal.output.sample_rate, self.signal.channels)
        if found != wanted:
            raise InvalidFileError(Fault.FORMAT, f"{name} is {found}, and must be {wanted}.")

    def _check_length(self, info: AudioInfo, name: str) -> None:
        seconds = self.lengths.seconds[self.signal.output]
        if seconds is None and info.seconds > MAX_SONG_SECONDS + 1:
            raise InvalidFileError(Fault.LENGTH, f"{name} lasts longer than any song may.")
        if seconds and round(abs(info.seconds - seconds), 9) > self.lengths.tolerance_seconds:
            raise InvalidFileError(
                Fault.LENGTH, f"{name} lasts {info.seconds:.3f} s, and must last {seconds:.3f} s."
            )


@dataclass(frozen=True)
class PairFiles:
    """The files in a pair's folder. Small and picklable, so that a worker can be handed it."""

    song: str
    listener: str
    members: Mapping[str, Member]
    lengths: Lengths
    entry: PairEntry | None
    """None if the submission lists its pairs and this is not one of them."""

    @property
    def folder(self) -> str:
        """`<listener>/<song>`."""
        return pair_key(self.song, self.listener)

    @property
    def over_full_scale_share(self) -> float | None:
        """How much of the remix was beyond ±1 before the output stage, if `run` recorded it."""
        return self.entry.over_full_scale_share if self.entry else None

    def absence(self) -> Problem | None:
        """Say why none of this pair can be used, if that is so."""
        if not self.members:
            return Problem(Fault.MISSING_PAIR, f"{self.folder} is missing.")
        if self.entry is None:
            return Problem(Fault.STALE_PAIR, f"{self.folder} is not from the recorded run.")
        return None

    def has(self, signal: Signal) -> bool:
        """Tell whether a signal's audio file is there, without reading it."""
        return not self.absence() and signal.audio_file(self.listener, self.song) in self.members

    def read(self, signal: Signal) -> FloatArray:
        """Return a signal's samples, shaped (channels, time), or raise `InvalidFileError`."""
        return self.load(signal).decode()

    def load(self, signal: Signal) -> SignalFiles:
        """Return a signal's files, not yet decoded, or raise `InvalidFileError`."""
        if problem := self.absence():
            raise InvalidFileError(problem.fault, problem.detail)
        audio_name = signal.audio_file(self.listener, self.song)
        contents = {audio_name: self._content(audio_name, self._max_bytes(signal))}
        if signal.output.level == "scale":
            name = signal.scale_file(self.listener, self.song)
            contents[name] = self._content(name, _MAX_SCALE_FILE_BYTES, if_missing=Fault.SCALE)
        files = SignalFiles(signal, contents, self.folder, self.lengths)
        self._check_against_manifest(files)
        return files

    def _max_bytes(self, signal: Signal) -> int:
        """Allow for a wrong rate or depth, which have messages of their own."""
        seconds = self.lengths.seconds[signal.output] or MAX_SONG_SECONDS
        pcm_bytes = 2 * signal.channels * signal.output.sample_rate * seconds
        return int(8 * pcm_bytes) + _SIZE_ALLOWANCE_BYTES

    def _content(self, name: str, max_bytes: int, if_missing: Fault = Fault.MISSING_FILE) -> bytes:
        place = f"{self.folder}/{name}"
        if name not in self.members:
            raise InvalidFileError(if_missing, f"{place} is missing.")
        if (size := self.members[name].size) > max_bytes:
            raise InvalidFileError(Fault.DAMAGED, f"{place} has {size:,} bytes, far too many.")
        try:
            return self.members[name].read()
        except OSError as error:
            raise InvalidFileError(Fault.DAMAGED, f"{place} cannot be read: {error}.") from error

    def _check_against_manifest(self, files: SignalFiles) -> None:
        if self.entry is None or not self.entry.sha256:
            return
        for name, checksum in files.sha256.items():
            if self.entry.sha256.get(name) != checksum:
                raise InvalidFileError(
                    Fault.ALTERED, f"{self.folder}/{name} is not the file that was packed."
                )


def _check_flac_checksum(content: bytes, samples: FloatArray, name: str) -> None:
    """libsndfile ignores the MD5 of a FLAC's samples, and can decode a damaged file wrongly."""
    stated = content[_FLAC_MD5]
    if content.startswith(b"fLaC") and any(stated):
        pcm = np.multiply(samples.T, FULL_SCALE, np.empty(samples.T.shape, "<i2"), casting="unsafe")
        if hashlib.md5(pcm.data, usedforsecurity=False).digest() != stated:
            raise InvalidFileError(Fault.DAMAGED, f"{name} does not match its own checksum.")


def parse_scale(content: bytes, *, name: str) -> float:
    """Read a scale file: one number from 0 to `MAX_SCALE`."""
    try:
        text = decode_text(content, name=name).strip()
    except InputError as error:
        raise InvalidFileError(Fault.SCALE, f"{name} is not text.") from error
    if not _NUMBER.fullmatch(text) or float(text) > MAX_SCALE:
        raise InvalidFileError(
            Fault.SCALE, f"{name} holds {text[:30]!r}, not a number from 0 to {MAX_SCALE:,.0f}."
        )
    return float(text)


def _describe(format_: str, subtype: str, sample_rate: int, channels: int) -> str:
    layout = {1: "mono", 2: "stereo"}.get(channels, f"{channels}-channel")
    return f"{layout} {subtype} {format_} at {sample_rate} Hz"
