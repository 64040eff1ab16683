"""The signal features of the CAD1 listening study, with true peak and the share at full scale."""

from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.dsp.loudness import loudness_lufs, rms, true_peak
from clarity_kit.metrics.inputs import check_sample_rate, checked_audio
from clarity_kit.metrics.spectrum import spectral_features

FEATURES_VERSION = "1"
"""Changes whenever a value would, so that stored results are not mixed."""

FULL_SCALE = 32767 / 32768


def _column(name: str) -> Any:
    return field(default=None, metadata={"column": name})


@dataclass(frozen=True)
class SignalFeatures:
    """The features of one excerpt. A value that the audio does not define is `None`."""

    spectral_centroid_hz: float | None = _column("SpecCentroid")
    spectral_entropy: float | None = _column("SpecEntropy")
    spectral_flatness: float | None = _column("SpecFlat")
    spectral_flux: float | None = _column("SpecFlux")
    spectral_kurtosis: float | None = _column("SpecKurt")
    spectral_roll_off_hz: float | None = _column("SpecRollOff")
    spectral_skewness: float | None = _column("SpecSkew")
    spectral_slope: float | None = _column("SpecSlope")
    spectral_spread_hz: float | None = _column("SpecSpread")
    crest_factor: float | None = _column("CrestFactor")
    loudness_lufs: float | None = _column("Loud")
    rms: float | None = _column("Rms")
    harshness: float | None = _column("Harshness")
    """The share of the power that lies from 2 to 4 kHz."""
    clipping: float | None = _column("Clipping")
    """The reciprocal kurtosis of the samples: 1/3 for Gaussian noise, 1 for a square wave."""
    spectral_clipping: float | None = _column("SpectralClipping")
    """The reciprocal of `spectral_kurtosis`."""
    true_peak: float | None = _column("TruePeak")
    """An amplitude, with full scale at 1."""
    full_scale_share: float | None = _column("FullScaleShare")

    def as_row(self) -> dict[str, float | None]:
        """Return the values under the names of `FEATURE_COLUMNS`."""
        return {each.metadata["column"]: getattr(self, each.name) for each in fields(self)}


FEATURE_COLUMNS = tuple(SignalFeatures().as_row())


def signal_features(audio: ArrayLike, *, sample_rate: int) -> SignalFeatures:
    """Return the features of mono or stereo audio.

    Each channel is analysed alone and the results are averaged, except for loudness, which sums
    the channels as BS.1770 says, and true peak, which is the larger.

    Parameters
    ----------
    audio
        Shaped `(samples,)` or `(channels, samples)`, with full scale at 1.
    sample_rate
        In Hz.
    """
    check_sample_rate(sample_rate)
    channels = _channels(audio)
    measured = [spectral_features(one, sample_rate) | _sample_features(one) for one in channels]
    names = {name for values in measured for name in values}
    means = {name: fmean(values[name] for values in measured if name in values) for name in names}
    if kurtosis := means.get("spectral_kurtosis"):
        means["spectral_clipping"] = 1 / kurtosis
    return SignalFeatures(
        **means,
        loudness_lufs=loudness_lufs(channels, sample_rate),
        true_peak=true_peak(channels, sample_rate),
    )


def _channels(audio: ArrayLike) -> FloatArray:
    channels = np.atleast_2d(checked_audio(audio, "audio"))
    if channels.ndim > 2 or len(channels) > 2 or channels.size == 0:
        raise InputError(
            f"The audio has shape {np.shape(audio)}. Give mono or stereo samples with time last, "
            "as (samples,) or (channels, samples)."
        )
    return np.ascontiguousarray(channels, dtype=float)


def _sample_features(signal: FloatArray) -> dict[str, float]:
    level, highest, lowest = rms(signal), float(signal.max()), float(signal.min())
    at_full_scale = np.count_nonzero(signal >= FULL_SCALE) + np.count_nonzero(signal <= -FULL_SCALE)
    values = {"rms": level, "full_scale_share": at_full_scale / len(signal)}
    if level:
        values["crest_factor"] = max(highest, -lowest) / level
    if level and highest > lowest:
        values["clipping"] = _reciprocal_kurtosis(signal, highest - lowest)
    return values


def _reciprocal_kurtosis(signal: FloatArray, extent: float) -> float:
    squares = signal - signal.mean()
    squares *= 1 / extent
    squares *= squares
    return float(squares.mean() / rms(squares)) ** 2
