"""What an entrant's functions look like. Nothing is subclassed.

Audio is float32, shaped (2, time), with the left ear first and full scale at 1. A function names
only those of `listener`, `sample_rate`, `mixture` and `rng` that it needs. Its other parameters are
its settings.
"""

from collections.abc import Mapping
from typing import Protocol, TypeAlias

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import Listener

Stems: TypeAlias = Mapping[str, FloatArray]
"""Stereo audio for each of the protocol's stems, by name."""


class Separate(Protocol):
    """Split a whole song into stems. It is called once for all listeners."""

    def __call__(self, audio: FloatArray, *, sample_rate: int) -> Stems: ...


class Remix(Protocol):
    """Rebalance the stems, or mix them down to stereo."""

    def __call__(
        self, stems: Stems, *, listener: Listener, sample_rate: int
    ) -> Stems | FloatArray: ...


class Process(Protocol):
    """Change stereo audio, keeping its shape."""

    def __call__(
        self, audio: FloatArray, *, listener: Listener, sample_rate: int
    ) -> FloatArray: ...


class WholeSlot(Protocol):
    """Turn a mixture into the remix, or into amplified stems with an optional `remix` entry."""

    def __call__(
        self, audio: FloatArray, *, listener: Listener, sample_rate: int
    ) -> FloatArray | Stems: ...
