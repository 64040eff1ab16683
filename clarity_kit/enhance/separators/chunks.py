"""Separating a song in overlapping chunks, of which only those that are needed are run."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.version import __version__
from clarity_kit.data.files import fingerprint
from clarity_kit.data.songs import MIXTURE
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.separators.base import Separator, Track
from clarity_kit.enhance.separators.cache import cached

CAD1_CHUNK_SECONDS = 11
CAD1_OVERLAP_SECONDS = 0.1


@dataclass(frozen=True)
class Chunk:
    """A span of the song, and its weight in the overlap-add. Weights sum to 1 at every sample."""

    start: int
    stop: int
    weight: FloatArray

    def overlap_with(self, span: slice) -> slice | None:
        """Return the samples that are in both."""
        start, stop = max(self.start, span.start), min(self.stop, span.stop)
        return slice(start, stop) if start < stop else None


class ChunkedSeparator(Separator):
    """A separator that computes its stems. By default the whole song is one chunk."""

    is_cached: ClassVar[bool] = True

    def chunks(self, track: Track) -> list[Chunk]:
        """Return the chunks that cover a song."""
        return [Chunk(0, track.length, np.broadcast_to(np.float32(1), track.length))]

    def separate_chunk(self, track: Track, chunk: Chunk) -> Stems:
        """Return a chunk's stems, before they are weighted."""
        raise NotImplementedError

    def separate(self, track: Track, spans: Sequence[slice]) -> list[Stems]:
        """Overlap-add the chunks that touch the spans. Spans that are the same share memory."""
        key = (__version__, self.identity(), track.song.digest(MIXTURE), track.sample_rate)
        totals = {
            (span.start, span.stop): np.zeros((len(track.stems), 2, _length(span)), np.float32)
            for span in spans
        }
        for chunk in self.chunks(track):
            if any(chunk.overlap_with(span) for span in spans):
                compute = functools.partial(self._checked_chunk, track, chunk)
                name = fingerprint(key, track.stems, chunk.start, chunk.stop)
                stems = cached(name, compute) if self.is_cached else compute()
                for bounds, total in totals.items():
                    _add(total, slice(*bounds), stems, chunk)
        return [
            dict(zip(track.stems, totals[span.start, span.stop], strict=True)) for span in spans
        ]

    def _checked_chunk(self, track: Track, chunk: Chunk) -> FloatArray:
        by_name = self.separate_chunk(track, chunk)
        stems = np.array([by_name[name] for name in track.stems], np.float32)
        if not np.isfinite(stems).all():
            raise InputError(
                f"The separator gave NaN or infinite samples for the song {track.song.name!r}. "
                "Check its weights."
            )
        return stems


def cad1_chunks(track: Track) -> list[Chunk]:
    """Return CAD1's 11 s chunks, each starting 0.1 s early, with linear cross-fades.

    The challenge's own code fades out a song that fits in one chunk. That is not copied.
    """
    size = round(CAD1_CHUNK_SECONDS * track.sample_rate)
    overlap = round(CAD1_OVERLAP_SECONDS * track.sample_rate)
    fade_in = np.linspace(0, 1, overlap, dtype=np.float32)
    chunks = []
    for boundary in range(0, track.length, size):
        start, stop = max(0, boundary - overlap), min(boundary + size, track.length)
        weight = np.ones(stop - start, np.float32)
        if boundary:
            weight[:overlap] = fade_in
        if stop < track.length:
            weight[-overlap:] = 1 - fade_in
        chunks.append(Chunk(start, stop, weight))
    return chunks


def _length(span: slice) -> int:
    return span.stop - span.start


def _add(total: FloatArray, span: slice, stems: FloatArray, chunk: Chunk) -> None:
    if shared := chunk.overlap_with(span):
        source = slice(shared.start - chunk.start, shared.stop - chunk.start)
        target = slice(shared.start - span.start, shared.stop - span.start)
        for stem_total, stem in zip(total, stems, strict=True):
            stem_total[:, target] += stem[:, source] * chunk.weight[source]
