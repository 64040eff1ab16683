"""What a separator is given, and what the slot and the runner ask of it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import audio_info
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.enhance.contracts import Stems

MUSDB_STEMS = ("bass", "drums", "other", "vocals")
MUSDB_SAMPLE_RATE = 44_100


@dataclass(frozen=True)
class Track:
    """A song at the protocol's sample rate, with the names of the stems that are wanted.

    `scratch` is where temporary files go, by default the system's folder for them.
    """

    song: Song
    sample_rate: int
    stems: tuple[str, ...]
    scratch: Path | None = None

    @functools.cached_property
    def length(self) -> int:
        """The mixture's length in samples."""
        info = audio_info(self.song.file(MIXTURE))
        return info.frames if info.sample_rate == self.sample_rate else self.mixture.shape[-1]

    @functools.cached_property
    def mixture(self) -> FloatArray:
        """The whole mixture, as float32."""
        return self.song.read(MIXTURE, sample_rate=self.sample_rate, dtype="float32")

    @functools.cached_property
    def mid_mean_and_deviation(self) -> tuple[float, float]:
        """The mean and population standard deviation of (L + R) / 2 over the whole song."""
        mid = self.mixture.mean(axis=0, dtype=np.float64)
        return float(mid.mean()), float(mid.std())

    def read_mixture(self, span: slice) -> FloatArray:
        """Return a span of the mixture, reading no more than that where the whole is not needed."""
        if "mixture" in vars(self):
            return self.mixture[:, span].copy()
        return self.song.read(MIXTURE, sample_rate=self.sample_rate, cut=span, dtype="float32")


class Separator:
    """A source of stems. A subclass is a frozen dataclass whose fields are its settings."""

    memory_gb: ClassVar[float] = 0
    """What a worker needs for the model, beyond the song."""

    def separate(self, track: Track, spans: Sequence[slice]) -> list[Stems]:
        """Return the stems within each span, as they are when the whole song is separated."""
        raise NotImplementedError

    def identity(self) -> Any:
        """Return plain data that changes with anything but the song that could change the stems."""
        return type(self).__name__

    def check(self, protocol: Protocol) -> None:
        """Refuse a protocol that cannot be served, or a model that cannot be loaded."""

    def check_song(self, song: Song, protocol: Protocol) -> None:
        """Refuse, from headers alone, a song whose stems cannot be had."""

    def song_inputs(self, song: Song, protocol: Protocol) -> Any:
        """Return digests of the files, other than the mixture, that a song's stems come from."""
        return None

    def gives_true_stems(self, song: Song, protocol: Protocol) -> bool:
        """Tell whether any stem is the reference itself, which bars a system from the ranking."""
        return False

    def uses_gpu(self) -> bool:
        """Tell whether workers would share a GPU."""
        return False


def check_musdb_stems(separator: str, protocol: Protocol, *, any_rate: bool = False) -> None:
    """Refuse a protocol whose stems or rate are not those that a separator was made for."""
    wrong_rate = not any_rate and protocol.sample_rate != MUSDB_SAMPLE_RATE
    if wrong_rate or set(protocol.stems) != set(MUSDB_STEMS):
        raise InputError(
            f"The {separator} separator gives {', '.join(MUSDB_STEMS)} at {MUSDB_SAMPLE_RATE} Hz, "
            f"which is not what {protocol.label} asks for. Choose another separator."
        )
