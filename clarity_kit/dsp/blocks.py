"""Working through long signals in blocks and frames, so that memory stays small."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from clarity_kit.core.arrays import FloatArray


def in_blocks(
    process: Callable[[FloatArray], FloatArray], audio: FloatArray, *, block: int, margin: int
) -> FloatArray:
    """Return `process(audio)`, for a process that looks no further than `margin` samples away."""
    output = np.empty(audio.shape, np.result_type(audio, np.float32))
    for start in range(0, audio.shape[-1], block):
        lead = min(start, margin)
        processed = process(audio[..., start - lead : start + block + margin])
        output[..., start : start + block] = processed[..., lead : lead + block]
    return output


def short_time_spectra(audio: FloatArray, window: FloatArray, *, hop: int) -> np.ndarray:
    """Return the spectrum of every frame that touches the audio, as (..., frames, frequencies)."""
    frame = len(window)
    padded = np.pad(audio, [(0, 0)] * (audio.ndim - 1) + [(frame - hop, frame - 1)])
    return fft.rfft(sliding_window_view(padded, frame, axis=-1)[..., ::hop, :] * window)


def overlap_add(spectra: np.ndarray, window: FloatArray, *, hop: int, length: int) -> FloatArray:
    """Undo `short_time_spectra`, for a sine window that is a whole number of hops long."""
    *channels, count, _ = spectra.shape
    overlap = len(window) // hop
    frames = fft.irfft(spectra) * (window * 2 / overlap)
    hops = np.zeros((*channels, count + overlap - 1, hop), frames.dtype)
    for index in range(overlap):
        hops[..., index : index + count, :] += frames[..., index * hop : (index + 1) * hop]
    return hops.reshape(*channels, -1)[..., len(window) - hop :][..., :length]
