"""Auditory bands: their spacing, their removal from a sound, and the masker's level in them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import signal

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.esr.clips import SAMPLE_RATE, Clip
from clarity_kit.esr.spectrogram import BIN_HZ, erb_number, erb_to_hz, spectra

BAND_STOP_ORDER = 4
MASKER_RANGE_DB = 65
"""A masker further than this below its spectrum's peak leaves the target in the clear."""


@dataclass
class Bands:
    """Bands whose centres are equally spaced in ERB number, with edges midway between them."""

    count: int
    lowest_hz: float
    highest_hz: float

    @property
    def centres_hz(self) -> FloatArray:
        """The centre of each band."""
        return self.hz_at(np.arange(self.count))

    @property
    def edges_hz(self) -> FloatArray:
        """The `count + 1` edges. Those of very wide bands stop at the limits of hearing."""
        return np.clip(self.hz_at(np.arange(self.count + 1) - 0.5), 20, 20_000)

    def hz_at(self, positions: np.ndarray | float) -> FloatArray:
        """Return the frequencies at positions on a scale where band `i` is centred on `i`."""
        lowest, highest = erb_number(np.array([self.lowest_hz, self.highest_hz]))
        return erb_to_hz(lowest + positions * (highest - lowest) / (self.count - 1))

    def without(self, band: int, samples: FloatArray) -> FloatArray:
        """Remove one band with a Butterworth band-stop filter, run forward and backward."""
        sections = _band_stop(*self.edges_hz[band : band + 2])
        # A tiny offset keeps digital silence from decaying into slow subnormals.
        filtered = signal.sosfiltfilt(sections, samples.astype(float) + 1e-20, padtype=None)
        return filtered.astype(np.float32)


@cache
def _band_stop(low_hz: float, high_hz: float) -> FloatArray:
    return signal.butter(
        BAND_STOP_ORDER, [low_hz, high_hz], "bandstop", fs=SAMPLE_RATE, output="sos"
    )


def masker_spectrum_db(sentences: Iterable[Clip], bands: Bands) -> FloatArray:
    """Return the sentences' long-term spectrum level in each band, relative to the highest.

    Raises
    ------
    InputError
        If the sentences do not cover the bands, which would put a false peak in any BIF.
    """
    sentences = list(sentences)
    powers = np.array([_long_term_spectrum(sentence) for sentence in sentences])
    _check_coverage(powers, bands, sentences)
    frequencies_hz = np.arange(len(powers[0])) * BIN_HZ
    integral = np.cumsum(np.mean(powers, axis=0, dtype=float))
    band_sums = np.diff(np.interp(bands.edges_hz, frequencies_hz + BIN_HZ / 2, integral))
    levels_db = 10 * np.log10(band_sums / np.diff(bands.edges_hz))
    return levels_db - levels_db.max()


def _long_term_spectrum(sentence: Clip) -> FloatArray:
    powers = np.mean(np.abs(spectra(sentence.samples)) ** 2, axis=0)
    return powers / powers.max()


def _check_coverage(powers: FloatArray, bands: Bands, sentences: list[Clip]) -> None:
    """Refuse a gap that more than a tenth of the sentences have. One dull sentence does no harm."""
    frequencies_hz = np.arange(powers.shape[1]) * BIN_HZ
    is_needed = (bands.lowest_hz <= frequencies_hz) & (frequencies_hz <= bands.edges_hz[-1])
    is_gap = is_needed & ((powers < 10 ** (-MASKER_RANGE_DB / 10)).mean(axis=0) > 0.1)
    if not is_gap.any():
        return
    gap_hz, example = frequencies_hz[is_gap], sentences[powers[:, is_gap].mean(axis=1).argmin()]
    if gap_hz[0] < 2 * bands.lowest_hz:
        remedy = f"bands.lowest_hz={gap_hz[gap_hz < 1000].max(initial=gap_hz[0]) + BIN_HZ:.0f}"
    else:
        highest_hz = replace(bands, highest_hz=gap_hz[0] - BIN_HZ).hz_at(bands.count - 1.5)
        remedy = f"bands.highest_hz={highest_hz // 100 * 100:.0f}"
    raise InputError(
        f"Sentences such as {example.path} have almost no energy between {gap_hz[0]:.0f} and "
        f"{gap_hz[-1]:.0f} Hz, so they would leave the sounds unmasked there and distort band "
        f"importance. Use full-band sentences, or add {remedy}"
    )
