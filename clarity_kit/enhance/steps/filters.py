"""Steps that shape the spectrum."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import Listener
from clarity_kit.data.audio import SAMPLE_RATE_RANGE
from clarity_kit.dsp import equalise
from clarity_kit.dsp.fir import fir_filter
from clarity_kit.dsp.nalr import CORRECTIONS_DB, nalr_filter
from clarity_kit.enhance.steps.context import context

Decibels = Annotated[float, Field(ge=-200, le=100)]
Band = tuple[Annotated[float, Field(ge=0)], PositiveFloat, Decibels]
"""The low edge in Hz, the high edge in Hz, and the gain in dB."""


class Filter(NamedTuple):
    """Each ear's taps, and how many samples of their delay to remove."""

    taps: FloatArray
    advance: int


@context(lambda settings: settings["order"] / SAMPLE_RATE_RANGE[0])
def nalr(
    audio: FloatArray,
    *,
    listener: Listener,
    sample_rate: int,
    order: Annotated[int, Field(ge=2, le=65536, multiple_of=2)] = 220,
    corrections_db: Annotated[tuple[Decibels, ...], Field(min_length=6, max_length=6)] = (
        CORRECTIONS_DB
    ),
    remove_delay: bool = False,
) -> FloatArray:
    """Amplify each ear by the NAL-R prescription.

    The defaults are CAD1's, which leaves in the filter's delay of `order / 2` samples.
    """
    design = nalr_design(listener, sample_rate, order, corrections_db, remove_delay)
    return fir_filter(audio, design.taps, advance=design.advance)


def nalr_design(
    listener: Listener,
    sample_rate: int,
    order: int,
    corrections_db: tuple[float, ...],
    remove_delay: bool,
) -> Filter:
    """Return the filter that the `nalr` step applies."""
    taps = [
        nalr_filter(ear, sample_rate=sample_rate, order=order, corrections_db=corrections_db)
        for ear in listener.audiograms
    ]
    return Filter(np.array(taps), order // 2 if remove_delay else 0)


# A Butterworth filter rings for about `order` periods of its low edge, or of its bandwidth.
@context(lambda each: 5 * each["order"] / min(each["low_hz"], _bandwidth_hz(each)))
def band_pass(
    audio: FloatArray,
    *,
    sample_rate: int,
    low_hz: PositiveFloat = 250,
    high_hz: PositiveFloat = 12_000,
    order: Annotated[int, Field(ge=1, le=12)] = 4,
) -> FloatArray:
    """Keep one band, with a causal Butterworth filter that is 3 dB down at the edges."""
    return equalise.band_pass(audio, low_hz, high_hz, sample_rate=sample_rate, order=order)


@context(lambda _: equalise.FILTER_SECONDS)
def equaliser(audio: FloatArray, *, sample_rate: int, bands: tuple[Band, ...] = ()) -> FloatArray:
    """Raise or lower bands, each given as [low_hz, high_hz, gain_db], with no delay."""
    return equalise.equalise(audio, bands, sample_rate=sample_rate)


@context(lambda _: equalise.FILTER_SECONDS)
def mid_side_eq(
    audio: FloatArray, *, sample_rate: int, mid: tuple[Band, ...] = (), side: tuple[Band, ...] = ()
) -> FloatArray:
    """Equalise the mid, (L + R) / 2, and the side, (L - R) / 2, each with its own bands."""
    left, right = audio[:1], audio[1:]
    centre = equalise.equalise((left + right) / 2, mid, sample_rate=sample_rate)
    width = equalise.equalise((left - right) / 2, side, sample_rate=sample_rate)
    return np.concatenate([centre + width, centre - width])


def _bandwidth_hz(settings: Mapping[str, float]) -> float:
    return max(settings["high_hz"] - settings["low_hz"], 1)
