"""A song on disk: its mixture, its stems if it has them, and the segments that are scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, model_validator

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import Precision, audio_info, check_mono_or_stereo, read_stereo
from clarity_kit.data.files import file_digest
from clarity_kit.data.names import children
from clarity_kit.data.protocol import Output, Protocol

MIXTURE = "mixture"
MAX_SONG_SECONDS = 20 * 60
_SHORTEST_SEGMENT_SECONDS = 0.001


class Segment(BaseModel, frozen=True, allow_inf_nan=False):
    """A part of a song, in seconds."""

    start: float = Field(ge=0)
    end: float = Field(le=MAX_SONG_SECONDS)

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> "Segment":
        if self.end - self.start < _SHORTEST_SEGMENT_SECONDS:
            raise ValueError("the segment must end after it starts")
        return self


@dataclass(frozen=True)
class Song:
    """A folder in MUSDB18-HQ's layout. A `part` is "mixture" or the name of a stem."""

    name: str
    folder: Path
    segments: Mapping[str, Segment] = field(default_factory=dict)

    def find(self, part: str) -> Path | None:
        """Return a part's WAV or FLAC file, if there is one."""
        files = {name.casefold(): path for name, path in children(self.folder).items()}
        return files.get(f"{part}.wav") or files.get(f"{part}.flac")

    def file(self, part: str) -> Path:
        """Return a part's file, which must exist."""
        if (path := self.find(part)) is None:
            raise InputError(
                f"{self.folder} has no {part}.wav or {part}.flac. Add it, or leave out this song."
            )
        return path

    def digest(self, part: str) -> str:
        """Return the SHA-256 of a part's file."""
        return file_digest(self.file(part))

    def read(
        self, part: str, *, sample_rate: int, cut: slice = slice(None), dtype: Precision = "float64"
    ) -> FloatArray:
        """Read a part as stereo at `sample_rate`."""
        return read_stereo(self.file(part), sample_rate=sample_rate, frames=cut, dtype=dtype)

    def cut(self, output: Output, *, sample_rate: int) -> slice:
        """Return the samples that go into an output: its segment, or else the whole song."""
        if not self.segments:
            return slice(None)
        if output.segment not in self.segments:
            raise InputError(f"The song {self.name!r} has no {output.segment!r} segment. Add it.")
        segment = self.segments[output.segment]
        return slice(int(segment.start * sample_rate), int(segment.end * sample_rate))

    def output_seconds(self, output: Output) -> float | None:
        """Return how long an output must be, or None if only the absent audio could say."""
        if self.segments:
            cut = self.cut(output, sample_rate=output.sample_rate)
            return float(cut.stop - cut.start) / output.sample_rate
        return audio_info(self.file(MIXTURE)).seconds if self.find(MIXTURE) else None

    def has_stems(self, protocol: Protocol) -> bool:
        """Tell whether the true stems are here. Entrants have none for a test split."""
        return any(self.find(stem) for stem in protocol.stems)

    def check_audio(self, protocol: Protocol, *, with_stems: bool) -> None:
        """Refuse, from the headers alone, audio that long work would fail on."""
        seconds = self._seconds(MIXTURE)
        for stem in protocol.stems if with_stems else ():
            if not np.isclose(self._seconds(stem), seconds, rtol=0, atol=1e-3):
                raise InputError(
                    f"{self.file(stem)} lasts {self._seconds(stem):.3f} s and its mixture "
                    f"{seconds:.3f} s. Export them over the same range."
                )
        for output in (protocol.stem_output, protocol.remix_output):
            end = self.cut(output, sample_rate=protocol.sample_rate).stop or 0
            if end > round(seconds * protocol.sample_rate):
                raise InputError(
                    f"The {output.segment} segment of {self.name!r} ends at "
                    f"{end / protocol.sample_rate:.2f} s, past the song's end at {seconds:.2f} s. "
                    "Correct the segments file."
                )

    def _seconds(self, part: str) -> float:
        path = self.file(part)
        info = audio_info(path)
        check_mono_or_stereo(info, name=path)
        if info.seconds > MAX_SONG_SECONDS:
            raise InputError(f"{path} is over {MAX_SONG_SECONDS // 60} minutes. Split it up.")
        return info.seconds
