"""The envelope feature: how alike the fast changes in spectral shape are."""

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import BANDS, EPSILON, audible_frames
from clarity_kit.metrics.simd.filters import correlate_taps

_NYQUIST_HZ = 125
_MODULATION_BANDS_HZ = ((20, 32), (32, 50), (50, 80), (80, 125))
_HALF_LENGTH = 64
_COSINES = np.cos(np.pi * np.outer(np.arange(1, 6), np.arange(BANDS)) / (BANDS - 1))


def _low_pass(cutoff_hz: float) -> FloatArray:
    cutoff, times = cutoff_hz / _NYQUIST_HZ, np.arange(-_HALF_LENGTH, _HALF_LENGTH + 1)
    return np.hanning(len(times)) * cutoff * np.sinc(cutoff * times)


_FILTERS = [_low_pass(high) - _low_pass(low) for low, high in _MODULATION_BANDS_HZ]


class EnvelopeComparison:
    """Compares smoothed envelopes, `(frames, bands)`, where the reference is audible."""

    def __init__(self, reference: FloatArray) -> None:
        self._audible = audible_frames(reference)
        self.is_audible = self._audible.sum() >= 2
        if self.is_audible:
            self._reference = self._modulations(reference)

    def feature(self, processed: FloatArray) -> float:
        """Return the mean |correlation| over five cepstral terms and four modulation bands."""
        if not self.is_audible:
            return 0.0
        return float(
            abs(np.einsum("if,if->i", self._reference, self._modulations(processed))).mean()
        )

    def _modulations(self, envelopes: FloatArray) -> FloatArray:
        """Return 20 band-passed cepstral sequences, each with mean 0 and norm 1 (or all zero)."""
        cepstra = _centred(np.einsum("ib,fb->if", _COSINES, envelopes[self._audible].astype(float)))
        filtered = [
            correlate_taps(c, taps, lead=_HALF_LENGTH) for c in cepstra for taps in _FILTERS
        ]
        sequences = _centred(np.array(filtered))
        energies = np.einsum("if,if->i", sequences, sequences)
        return sequences * np.where(energies < EPSILON, np.inf, energies)[:, None] ** -0.5


def _centred(sequences: FloatArray) -> FloatArray:
    return sequences - sequences.mean(axis=-1, keepdims=True)
