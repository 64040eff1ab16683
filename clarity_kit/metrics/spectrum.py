"""Descriptors of the short-time power spectrum, framed and scaled as in MATLAB's Audio Toolbox."""

from collections.abc import Iterator

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray

ROLL_OFF_SHARE = 0.95
HARSH_BAND_HZ = (2000, 4000)
_EPSILON = 2.0**-52
_FRAMES_AT_ONCE = 96  # few enough to stay in the cache


def frame_layout(sample_rate: int) -> tuple[int, int]:
    """Return the length and hop of 30 ms frames that overlap by 20 ms, rounding halves up."""
    length, overlap = (int(hundredths * sample_rate + 50) // 100 for hundredths in (3, 2))
    return length, length - overlap


def power_spectra(frames: FloatArray, window: FloatArray) -> FloatArray:
    """Return one-sided spectra, 2|X|²/(Σw)², with the bins at 0 Hz and at Nyquist halved."""
    parts = scipy.fft.rfft(frames * (window * 2**0.5 / window.sum())).view(float)
    np.square(parts, out=parts)
    power = parts[:, 0::2] + parts[:, 1::2]
    power[:, 0] /= 2
    if len(window) % 2 == 0:
        power[:, -1] /= 2
    return power


def spectral_shape(power: FloatArray, frequencies_hz: FloatArray) -> dict[str, FloatArray]:
    """Return the descriptors that ignore gain, for each of `(frames, bins)`; NaN if undefined."""
    bins = len(frequencies_hz)
    total, *moments = np.vander(frequencies_hz, 5, increasing=True).T @ power.T
    logarithms = np.log(power + _EPSILON)
    with np.errstate(all="ignore"):
        return _central_moments(*(moment / total for moment in moments)) | {
            "spectral_entropy": _entropy(power, total) / np.log(bins),
            "spectral_flatness": np.exp(logarithms.mean(axis=1)) / (total / bins),
            "spectral_roll_off_hz": np.where(
                total, frequencies_hz[_roll_off(power, total)], np.nan
            ),
        }


def _central_moments(
    mean: FloatArray, second: FloatArray, third: FloatArray, fourth: FloatArray
) -> dict[str, FloatArray]:
    variance = second - mean**2
    return {
        "spectral_centroid_hz": mean,
        "spectral_spread_hz": np.sqrt(variance),
        "spectral_skewness": (third - mean * (3 * variance + mean**2)) / variance**1.5,
        "spectral_kurtosis": (fourth - mean * (4 * third - 3 * mean * (second + variance)))
        / variance**2,
    }


def _entropy(power: FloatArray, total: FloatArray) -> FloatArray:
    """−Σ p ln p for p = power / total."""
    logarithms = np.log(power + np.finfo(float).tiny)
    return np.log(total) - np.vecdot(power, logarithms) / total


def _roll_off(power: FloatArray, total: FloatArray) -> NDArray[np.intp]:
    return (power.cumsum(axis=1) >= ROLL_OFF_SHARE * total[:, None]).argmax(axis=1)


def spectral_features(signal: FloatArray, sample_rate: int) -> dict[str, float]:
    """Return each descriptor's mean over the frames of one channel in which it is defined."""
    length, hop = frame_layout(sample_rate)
    if len(signal) < length:
        return {}
    frames = sliding_window_view(signal, length)[::hop]
    blocks = list(_describe(frames, np.arange(length // 2 + 1) * sample_rate / length))
    series = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    harsh, total = series.pop("harsh").sum(), series.pop("total").sum()
    defined = {name: values[np.isfinite(values)] for name, values in series.items()}
    means = {name: float(values.mean()) for name, values in defined.items() if len(values)}
    return means | ({"harshness": float(harsh / total)} if total else {})


def _describe(frames: FloatArray, frequencies_hz: FloatArray) -> Iterator[dict[str, FloatArray]]:
    window = np.hamming(frames.shape[-1])
    centred_hz = frequencies_hz - frequencies_hz.mean()
    is_harsh = (frequencies_hz >= HARSH_BAND_HZ[0]) & (frequencies_hz <= HARSH_BAND_HZ[1])
    weights = np.array([centred_hz / (centred_hz @ centred_hz), is_harsh, np.ones_like(is_harsh)])
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        # Flux needs the frame before. The very first is compared with itself.
        before = frames[max(0, start - 1) : start + _FRAMES_AT_ONCE]
        spectra = power_spectra(before, window)
        changes, power = np.diff(spectra, axis=0), spectra[bool(start) :]
        flux = np.sqrt(np.vecdot(changes, changes))
        slope, harsh, total = weights @ power.T
        yield spectral_shape(power, frequencies_hz) | {
            "spectral_flux": flux if start else np.append(0, flux),
            "spectral_slope": slope,
            "harsh": harsh,
            "total": total,
        }
