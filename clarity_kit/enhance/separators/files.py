"""Stems that are already on disk: the true ones, or another tool's."""

import filecmp
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import audio_info, check_mono_or_stereo
from clarity_kit.data.names import children
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.separators.base import Separator, Track

_LENGTH_TOLERANCE_SECONDS = 0.05  # Tools round a song's length to their frame.


class _StoredStems(Separator):
    def source(self, song: Song) -> Song:
        """Return the folder with a song's stems."""
        raise NotImplementedError

    def separate(self, track: Track, spans: Sequence[slice]) -> list[Stems]:
        source = self.source(track.song)
        bounds = [(span.start, span.stop) for span in spans]
        read = {each: read_stems(source, track, slice(*each)) for each in set(bounds)}
        return [read[each] for each in bounds]

    def song_inputs(self, song: Song, protocol: Protocol) -> Any:
        return [self.source(song).digest(stem) for stem in protocol.stems]


@dataclass(frozen=True)
class Oracle(_StoredStems):
    """The true stems: an upper bound, which is marked and never ranked."""

    def source(self, song: Song) -> Song:
        return song

    def check_song(self, song: Song, protocol: Protocol) -> None:
        if not song.has_stems(protocol):
            raise InputError(
                f"separator=oracle needs the true stems beside the mixture, and {song.name!r} has "
                "none. Choose a separator that works from the mixture, such as spectral."
            )
        song.check_audio(protocol, with_stems=True)

    def gives_true_stems(self, song: Song, protocol: Protocol) -> bool:
        return True


@dataclass(frozen=True)
class Precomputed(_StoredStems):
    """Stems that another tool wrote, as FOLDER/<song>/<stem>.wav or .flac."""

    folder: Path

    def identity(self) -> Any:
        return ["precomputed", str(self.folder.resolve())]

    def source(self, song: Song) -> Song:
        return Song(song.name, children(self.folder).get(song.name, self.folder / song.name))

    def check_song(self, song: Song, protocol: Protocol) -> None:
        check_stem_files(self.source(song), song, protocol.stems)

    def gives_true_stems(self, song: Song, protocol: Protocol) -> bool:
        source = self.source(song)
        return any(
            filecmp.cmp(true_file, source.file(stem), shallow=False)
            for stem in protocol.stems
            if (true_file := song.find(stem))
        )


def check_stem_files(source: Song, song: Song, stems: Sequence[str]) -> None:
    """Refuse stem files that are missing, or are not as long as the song."""
    seconds = audio_info(song.file(MIXTURE)).seconds
    for path in map(source.file, stems):
        info = audio_info(path)
        check_mono_or_stereo(info, name=path)
        if abs(info.seconds - seconds) > _LENGTH_TOLERANCE_SECONDS:
            raise InputError(
                f"{path} lasts {info.seconds:.3f} s and the song {song.name!r} {seconds:.3f} s. "
                "Separate the whole song."
            )


def read_stems(source: Song, track: Track, span: slice) -> Stems:
    """Read a span of each stem. A file that ends a few samples early is padded with silence."""

    def read(stem: str) -> FloatArray:
        audio = source.read(stem, sample_rate=track.sample_rate, cut=span, dtype="float32")
        return np.pad(audio, ((0, 0), (0, span.stop - span.start - audio.shape[-1])))

    return {stem: read(stem) for stem in track.stems}
