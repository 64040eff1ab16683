"""FIR filtering of long signals."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from clarity_kit.core.arrays import FloatArray

_SHORTEST_BLOCK = 4096
_SAMPLES_AT_ONCE = 1 << 16  # Few enough to stay in the processor's cache.


def fir_filter(audio: FloatArray, taps: FloatArray, *, advance: int = 0) -> FloatArray:
    """Filter `(channels, time)` audio by overlap-save, keeping its length and precision.

    Parameters
    ----------
    taps
        One filter, or one for each channel.
    advance
        How many samples of the filter's delay to remove, up to its order.
    """
    order, length = taps.shape[-1] - 1, audio.shape[-1]
    block = max(_SHORTEST_BLOCK, 1 << (4 * order).bit_length())
    hop, at_once = block - order, max(1, _SAMPLES_AT_ONCE // block)
    responses = fft.rfft(np.broadcast_to(taps, (len(audio), order + 1)).astype(audio.dtype), block)
    filtered = np.empty((len(audio), -(-length // hop), hop), audio.dtype)
    for channel, response, rows in zip(audio, responses, filtered, strict=True):
        padded = np.pad(channel, (order - advance, block))
        blocks = sliding_window_view(padded, block)[::hop][: len(rows)]
        for first in range(0, len(rows), at_once):
            spectra = fft.rfft(blocks[first : first + at_once])
            spectra *= response
            rows[first : first + at_once] = fft.irfft(spectra, overwrite_x=True)[:, order:]
    return filtered.reshape(len(audio), -1)[:, :length]
