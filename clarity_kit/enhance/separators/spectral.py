"""A separator with no weights: soft masks from harmonic, percussive, low and centred energy."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from clarity_kit.core.arrays import FloatArray
from clarity_kit.data.protocol import Protocol
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.separators.base import Track, check_musdb_stems
from clarity_kit.enhance.separators.chunks import Chunk, ChunkedSeparator, cad1_chunks

_FRAME = 4096
_HOPS_PER_FRAME = 4
_HOP = _FRAME // _HOPS_PER_FRAME
_WINDOW = np.sin(np.pi * (np.arange(_FRAME, dtype=np.float32) + 0.5) / _FRAME)
_TINY = np.float32(1e-12)


@dataclass(frozen=True)
class Spectral(ChunkedSeparator):
    """A modest offline separator that needs no weights. Its stems sum to the mixture."""

    is_cached = False

    def check(self, protocol: Protocol) -> None:
        check_musdb_stems("spectral", protocol, any_rate=True)

    def chunks(self, track: Track) -> list[Chunk]:
        return cad1_chunks(track)

    def separate_chunk(self, track: Track, chunk: Chunk) -> Stems:
        return separate_by_masks(track.mixture[:, chunk.start : chunk.stop], track.sample_rate)


def separate_by_masks(audio: FloatArray, sample_rate: int) -> Stems:
    """Split stereo audio into bass, drums, other and vocals."""
    spectra = _analysed(audio)
    frequencies_hz = fft.rfftfreq(_FRAME, 1 / sample_rate).astype(np.float32)
    stems = {
        name: _synthesised(spectra * mask, audio.shape[-1])
        for name, mask in _masks(spectra, frequencies_hz).items()
    }
    return stems | {"other": audio - sum(stems.values())}


def _masks(spectra: np.ndarray, frequencies_hz: FloatArray) -> dict[str, FloatArray]:
    magnitude = np.abs(spectra).mean(axis=0)
    sustained, broadband = _median(magnitude, 17, axis=0), _median(magnitude, 17, axis=1)
    drums = broadband**2 / (broadband**2 + sustained**2 + _TINY)
    low = 1 / (1 + (frequencies_hz / 170) ** 4)
    mid, side = np.abs(spectra[0] + spectra[1]) ** 2, np.abs(spectra[0] - spectra[1]) ** 2
    centred = mid / (mid + 10 * side + _TINY)
    return {
        "bass": (1 - drums) * low,
        "drums": drums,
        "vocals": (1 - drums) * (1 - low) * centred * 0.6,
    }


def _median(values: FloatArray, size: int, *, axis: int) -> FloatArray:
    """Return a running median. Sorting short windows is far faster than scipy.ndimage's."""
    margins = [(size // 2, size // 2) if each == axis else (0, 0) for each in range(values.ndim)]
    windows = sliding_window_view(np.pad(values, margins, "symmetric"), size, axis=axis)
    return np.array([np.sort(row)[:, size // 2] for row in windows])


def _analysed(audio: FloatArray) -> np.ndarray:
    """Return the short-time spectra, shaped (channels, frames, frequencies)."""
    padded = np.pad(audio, ((0, 0), (_FRAME - _HOP, _FRAME - 1)))
    return fft.rfft(sliding_window_view(padded, _FRAME, axis=-1)[:, ::_HOP] * _WINDOW)


def _synthesised(spectra: np.ndarray, length: int) -> FloatArray:
    channels, count, _ = spectra.shape
    frames = fft.irfft(spectra) * (_WINDOW * 2 / _HOPS_PER_FRAME)
    hops = np.zeros((channels, count + _HOPS_PER_FRAME - 1, _HOP), np.float32)
    for index in range(_HOPS_PER_FRAME):
        hops[:, index : index + count] += frames[..., index * _HOP : (index + 1) * _HOP]
    return hops.reshape(channels, -1)[:, _FRAME - _HOP :][:, :length]
