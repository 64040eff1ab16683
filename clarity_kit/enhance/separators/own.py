"""A separator that a recipe supplies as a function."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.separators.base import Track
from clarity_kit.enhance.separators.chunks import Chunk, ChunkedSeparator
from clarity_kit.enhance.step import Item, Step


@dataclass(frozen=True)
class OwnSeparator(ChunkedSeparator):
    """Calls the function on the whole song."""

    step: Step
    memory_gb = 2

    def identity(self) -> Any:
        return self._identity

    @cached_property
    def _identity(self) -> Any:
        return self.step.identity()

    def separate_chunk(self, track: Track, chunk: Chunk) -> Stems:
        item = Item(track.song.name, None, track.sample_rate, lambda: track.mixture)
        result = self.step(track.mixture, item)
        return self.step.checked_stems(result, track.stems, track.length, item)
