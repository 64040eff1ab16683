"""The index, from its four features."""

from dataclasses import dataclass

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.haaqi.bands import BANDS


@dataclass(frozen=True)
class HaaqiResult:
    """HAAQI and its parts, each from 0 (worst) to 1."""

    score: float
    """The index."""
    nonlinear: float
    """Freedom from noise and distortion, from `envelope` and `fine_structure`."""
    linear: float
    """Freedom from colouring, from `loudness` and `normalised_spectrum`."""
    envelope: float
    """Cepstral correlation at modulation rates of 20 to 125 Hz."""
    fine_structure: float
    """Correlation of the basilar membrane's vibration."""
    loudness: float
    """Likeness of the long-term spectra."""
    normalised_spectrum: float
    """The same, with weak bands counting as much as strong ones."""


def combine(
    envelope: float, fine_structure: float, loudness: float, normalised_spectrum: float
) -> HaaqiResult:
    """Apply the regression of Kates and Arehart (2016)."""
    nonlinear = 0.754 * envelope**3 + 0.246 * fine_structure
    linear = 0.329 * loudness + 0.671 * normalised_spectrum
    score = 0.336 * nonlinear + 0.001 * linear + 0.501 * nonlinear**2 + 0.161 * linear**2
    return HaaqiResult(
        score, nonlinear, linear, envelope, fine_structure, loudness, normalised_spectrum
    )


def spectral_features(reference_db: FloatArray, processed_db: FloatArray) -> tuple[float, float]:
    """Return 1 − 32 sd(q − q′)/2.5 and 1 − 32 sd((q − q′)/(q + q′))/25, limited to 0 to 1.

    q and q′ are the long-term spectra as amplitudes that sum to 1.
    """
    reference, processed = _shares(reference_db), _shares(processed_db)
    difference = reference - processed
    loudness = 1 - BANDS * difference.std() / 2.5
    normalised = 1 - BANDS * (difference / (reference + processed)).std() / 25
    return max(0.0, float(loudness)), max(0.0, float(normalised))


def _shares(levels_db: FloatArray) -> FloatArray:
    amplitudes = 10 ** ((levels_db - levels_db.max()) / 20)
    return amplitudes / amplitudes.sum()
