"""The separators that `separator=` chooses from. None imports torch until it is used."""

from clarity_kit.enhance.separators.base import Separator, Track
from clarity_kit.enhance.separators.command import Command
from clarity_kit.enhance.separators.demucs import Demucs
from clarity_kit.enhance.separators.files import Oracle, Precomputed
from clarity_kit.enhance.separators.hdemucs import HDemucs
from clarity_kit.enhance.separators.openunmix import OpenUnmix
from clarity_kit.enhance.separators.own import OwnSeparator
from clarity_kit.enhance.separators.spectral import Spectral

SEPARATORS: dict[str, type[Separator]] = {
    "hdemucs": HDemucs,
    "demucs": Demucs,
    "openunmix": OpenUnmix,
    "spectral": Spectral,
    "precomputed": Precomputed,
    "command": Command,
    "oracle": Oracle,
}

__all__ = ["SEPARATORS", "OwnSeparator", "Separator", "Track"]
