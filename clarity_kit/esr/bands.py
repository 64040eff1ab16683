"""Auditory bands: their spacing, their removal from a sound, and the masker's level in them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import signal

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.esr.clips import SAMPLE_RATE, Clip
from clarity_kit.esr.spectrogram import BIN_HZ, erb_number, erb_to_hz, power_spectra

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
        """The `count + 1` edges."""
        return self.hz_at(np.arange(self.count + 1) - 0.5)

    def hz_at(self, positions: np.ndarray) -> FloatArray:
        """Return the frequencies at positions on a scale where band `i` is centred on `i`."""
        lowest, highest = erb_number(np.array([self.lowest_hz, self.highest_hz]))
        return erb_to_hz(lowest + positions * (highest - lowest) / (self.count - 1))

    def check(self) -> None:
        """Refuse bands that cannot be filtered."""
        edges = self.edges_hz
        if not 0 < edges[0] < edges[-1] < SAMPLE_RATE / 2:
            raise InputError(
                f"The bands' edges would run from {edges[0]:.0f} to {edges[-1]:.0f} Hz, and must "
                f"rise from above 0 to below {SAMPLE_RATE // 2}. Raise bands.count, or bring "
                "bands.lowest_hz and bands.highest_hz in."
            )

    def without(self, band: int, samples: FloatArray) -> FloatArray:
        """Remove one band with a Butterworth band-stop filter, run forward and backward."""
        edges = self.edges_hz[band : band + 2]
        sections = signal.butter(BAND_STOP_ORDER, edges, "bandstop", fs=SAMPLE_RATE, output="sos")
        # A tiny offset keeps digital silence from decaying into slow subnormals.
        filtered = signal.sosfiltfilt(sections, samples.astype(float) + 1e-20, padtype=None)
        return filtered.astype(np.float32)


def masker_spectrum_db(sentences: Iterable[Clip], bands: Bands) -> FloatArray:
    """Return the sentences' long-term spectrum level in each band, relative to the highest.

    Raises
    ------
    InputError
        If the sentences do not cover the bands, which would put a false peak in any BIF.
    """
    spectra = []
    for sentence in sentences:
        spectrum = power_spectra(sentence.samples).mean(axis=0)
        spectra.append(spectrum / spectrum.max())
        _check_coverage(spectra[-1], bands, sentence)
    frequencies_hz = np.arange(len(spectra[0])) * BIN_HZ
    integral = np.cumsum(np.mean(spectra, axis=0, dtype=float))
    band_sums = np.diff(np.interp(bands.edges_hz, frequencies_hz + BIN_HZ / 2, integral))
    levels_db = 10 * np.log10(band_sums / np.diff(bands.edges_hz))
    return levels_db - levels_db.max()


def _check_coverage(spectrum: FloatArray, bands: Bands, sentence: Clip) -> None:
    covered_hz = np.flatnonzero(spectrum > 10 ** (-MASKER_RANGE_DB / 10)) * BIN_HZ
    lowest_hz, highest_hz = covered_hz[0], covered_hz[-1]
    if highest_hz < bands.highest_hz:
        gap = f"above {highest_hz:.0f} Hz"
        remedy = f"bands.highest_hz={0.85 * highest_hz // 100 * 100:.0f}"
    elif lowest_hz > bands.lowest_hz:
        gap, remedy = f"below {lowest_hz:.0f} Hz", f"bands.lowest_hz={1.2 * lowest_hz:.0f}"
    else:
        return
    raise InputError(
        f"The sentence {sentence.path} has almost no energy {gap}, so it would leave the sounds "
        f"unmasked there and distort band importance. Use full-band sentences, or add {remedy}."
    )
