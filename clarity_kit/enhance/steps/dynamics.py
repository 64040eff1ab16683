"""Steps whose gain follows the level. Their DSP is imported on use, since Numba loads slowly."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.dsp.equalise import FILTER_SECONDS, split_bands
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.steps.context import SETTLING_TIME_CONSTANTS, context
from clarity_kit.enhance.steps.filters import Decibels

Ratio = Annotated[float, Field(ge=1)]


def _compressor_context(settings: Mapping[str, Any]) -> float:
    slowest_ms = max(settings["attack_ms"], settings["release_ms"], 20)
    return SETTLING_TIME_CONSTANTS * slowest_ms / 1000 + FILTER_SECONDS


@context(_compressor_context)
def compressor(
    audio: FloatArray,
    *,
    sample_rate: int,
    crossovers_hz: tuple[PositiveFloat, ...] = (),
    threshold_db: Decibels | tuple[Decibels, ...] = -20,
    ratio: Ratio | tuple[Ratio, ...] = 3,
    makeup_db: Decibels | tuple[Decibels, ...] = 0,
    attack_ms: NonNegativeFloat = 10,
    release_ms: NonNegativeFloat = 100,
    knee_db: NonNegativeFloat = 6,
    linked: bool = True,
) -> FloatArray:
    """Compress the whole band or, with crossovers, each band on its own.

    The threshold, ratio and make-up gain take one value, or one for each band.
    """
    curves = _band_curves(crossovers_hz, threshold_db, ratio, makeup_db)
    timing = (attack_ms, release_ms, knee_db)
    return _compressed(audio, None, crossovers_hz, curves, timing, linked, sample_rate)


@context(_compressor_context)
def stem_compressor(
    stems: Stems,
    *,
    sample_rate: int,
    stem: str = "other",
    side_chain: str = "vocals",
    crossovers_hz: tuple[PositiveFloat, ...] = (),
    threshold_db: Decibels | tuple[Decibels, ...] = -30,
    ratio: Ratio | tuple[Ratio, ...] = 2,
    makeup_db: Decibels | tuple[Decibels, ...] = 0,
    attack_ms: NonNegativeFloat = 10,
    release_ms: NonNegativeFloat = 100,
    knee_db: NonNegativeFloat = 6,
    linked: bool = True,
) -> Stems:
    """Compress one stem by the level of a side chain, another stem or itself, in each band."""
    for name in {stem, side_chain} - set(stems):
        raise unknown_name("stem", name, stems)
    curves = _band_curves(crossovers_hz, threshold_db, ratio, makeup_db)
    timing, key = (attack_ms, release_ms, knee_db), stems[side_chain]
    ducked = _compressed(stems[stem], key, crossovers_hz, curves, timing, linked, sample_rate)
    return {**stems, stem: ducked}


# The gain recovers by 10 dB in each release time, so ten of them undo any real reduction.
@context(lambda each: (2 * each["lookahead_ms"] + 10 * each["release_ms"]) / 1000 + FILTER_SECONDS)
def limiter(
    audio: FloatArray,
    *,
    sample_rate: int,
    ceiling: PositiveFloat = 0.99,
    lookahead_ms: NonNegativeFloat = 5,
    release_ms: NonNegativeFloat = 50,
    linked: bool = True,
    true_peak: bool = False,
) -> FloatArray:
    """Keep every sample within a ceiling, by a smooth gain that looks ahead."""
    from clarity_kit.dsp.limiter import limit

    return limit(
        audio,
        sample_rate=sample_rate,
        ceiling=ceiling,
        lookahead_ms=lookahead_ms,
        release_ms=release_ms,
        linked=linked,
        true_peak=true_peak,
    )


def _band_curves(crossovers_hz: Sequence[float], *settings: Any) -> list[list[float]]:
    """Return each band's value of each setting."""
    count = len(crossovers_hz) + 1
    if any(np.size(setting) not in (1, count) for setting in settings):
        raise InputError(f"Give threshold_db, ratio and makeup_db one value each, or {count}.")
    return np.transpose([np.broadcast_to(setting, count) for setting in settings]).tolist()


def _compressed(
    audio: FloatArray,
    key: FloatArray | None,
    crossovers_hz: Sequence[float],
    curves: list[list[float]],
    timing: tuple[float, float, float],
    linked: bool,
    sample_rate: int,
) -> FloatArray:
    from clarity_kit.dsp.compressor import Compressor

    bands = split_bands(audio, crossovers_hz, sample_rate=sample_rate)
    keys = None if key is None else split_bands(key, crossovers_hz, sample_rate=sample_rate)
    output = np.zeros_like(audio)
    for band, (threshold_db, ratio, makeup_db) in zip(bands, curves, strict=True):
        gain = Compressor(threshold_db, ratio, *timing).gain(
            next(keys) if keys else band, sample_rate=sample_rate, linked=linked
        )
        output += band * (gain * 10 ** (makeup_db / 20))
    return output
