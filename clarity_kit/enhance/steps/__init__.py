"""The library's steps. A recipe names them in its YAML, or imports them in its own code."""

from collections.abc import Callable
from typing import Any

from clarity_kit.enhance.steps.dynamics import compressor, limiter, stem_compressor
from clarity_kit.enhance.steps.filters import band_pass, equaliser, mid_side_eq, nalr
from clarity_kit.enhance.steps.levels import gain, match_loudness, normalise_peak, stem_gains

__all__ = [
    "band_pass",
    "compressor",
    "equaliser",
    "gain",
    "limiter",
    "match_loudness",
    "mid_side_eq",
    "nalr",
    "normalise_peak",
    "stem_compressor",
    "stem_gains",
]

STEPS: dict[str, Callable[..., Any]] = {name: globals()[name] for name in __all__}
