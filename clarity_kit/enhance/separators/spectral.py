"""A separator with no weights: soft masks from harmonic, percussive, low and centred energy."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from clarity_kit.core.arrays import FloatArray
from clarity_kit.data.protocol import Protocol
from clarity_kit.dsp.blocks import overlap_add, short_time_spectra
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.separators.base import Track, check_musdb_stems
from clarity_kit.enhance.separators.chunks import Chunk, ChunkedSeparator, cad1_chunks

_FRAME = 4096
_HOP = _FRAME // 4
_WINDOW = np.sin(np.pi * (np.arange(_FRAME, dtype=np.float32) + 0.5) / _FRAME)
_MEDIAN_CELLS = 17
_BASS_EDGE_HZ = 190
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
    spectra = short_time_spectra(audio, _WINDOW, hop=_HOP)
    frequencies_hz = fft.rfftfreq(_FRAME, 1 / sample_rate).astype(np.float32)
    stems = {
        name: overlap_add(spectra * mask, _WINDOW, hop=_HOP, length=audio.shape[-1])
        for name, mask in _masks(spectra, frequencies_hz).items()
    }
    return stems | {"other": audio - sum(stems.values())}


def _masks(spectra: np.ndarray, frequencies_hz: FloatArray) -> dict[str, FloatArray]:
    """Share out each cell. The constants were tuned for SDR on four songs, and rounded.

    Drums are what is smooth across frequency rather than time. Bass is the low
    part of the rest. Vocals are what is then centred, and stands out from the 1.5 s around it.
    """
    magnitude = np.abs(spectra).mean(axis=0)
    sustained, broadband = _median(magnitude, axis=0), _median(magnitude, axis=1)
    background = np.repeat(_median(magnitude[::4], axis=0), 4, axis=0)[: len(magnitude)]
    mid, side = np.abs(spectra[0] + spectra[1]), np.abs(spectra[0] - spectra[1])
    drums = 0.55 * _share(broadband, 0.5 * sustained)
    bass = 0.95 * (1 - drums) / (1 + (frequencies_hz / _BASS_EDGE_HZ) ** 4)
    vocals = (1 - drums - bass) * _share(mid, 5 * side) * _share(magnitude, 0.5 * background)
    return {"bass": bass, "drums": drums, "vocals": vocals}


def _share(wanted: FloatArray, rival: FloatArray) -> FloatArray:
    """Return the Wiener mask for two magnitudes."""
    power = wanted**2
    return power / (power + rival**2 + _TINY)


def _median(values: FloatArray, *, axis: int) -> FloatArray:
    """Return a running median. Sorting short windows is far faster than scipy.ndimage's."""
    size = _MEDIAN_CELLS
    margins = [(size // 2, size // 2) if each == axis else (0, 0) for each in range(values.ndim)]
    windows = sliding_window_view(np.pad(values, margins, "symmetric"), size, axis=axis)
    return np.array([np.sort(row)[:, size // 2] for row in windows])
