"""FIR filtering of long signals by overlap-save, alone or in one pass with resampling."""

import functools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from clarity_kit.core.arrays import FloatArray
from clarity_kit.dsp.resample import resample

_SHORTEST_BLOCK = 4096
_SAMPLES_AT_ONCE = 1 << 17  # Few enough to stay in the processor's cache.
_RESAMPLER_REACH = 120  # Output samples on each side, beyond which libsoxr's filter is nil.


def fir_filter(audio: FloatArray, taps: FloatArray, *, advance: int = 0) -> FloatArray:
    """Filter `(channels, time)` audio, keeping its length and precision.

    Parameters
    ----------
    taps
        One filter, or one for each channel.
    advance
        How many samples of the filter's delay to remove, up to its order.
    """
    order = taps.shape[-1] - 1
    block = max(_SHORTEST_BLOCK, 1 << (4 * order).bit_length())
    responses = fft.rfft(np.broadcast_to(taps, (len(audio), order + 1)), block)
    return _overlap_save(audio, responses, block, order, advance, audio.shape[-1])


def filter_and_resample(
    audio: FloatArray, taps: FloatArray, *, advance: int, kept: slice, from_rate: int, to_rate: int
) -> FloatArray:
    """Return `resample(fir_filter(audio, taps, advance=advance)[:, kept])`, to within -100 dB.

    To lower the rate is to filter and then drop the top of the spectrum, so one transform serves
    both. Only the two ends, where the cut makes the resampler ring, are done a step at a time.
    """
    order, (start, stop, _) = taps.shape[-1] - 1, kept.indices(audio.shape[-1])

    def stepwise(first: int, last: int) -> FloatArray:
        lead = min(first, order)
        filtered = fir_filter(audio[:, first - lead : last + advance], taps, advance=advance)
        return resample(filtered[:, lead:][:, : last - first], from_rate=from_rate, to_rate=to_rate)

    # Sizes are in periods: `down` input samples, which last as long as `up` output samples.
    down, up = (rate // math.gcd(from_rate, to_rate) for rate in (from_rate, to_rate))
    reach = math.ceil(_RESAMPLER_REACH / up)
    overlap = 2 * reach + math.ceil(order / down)
    periods = 1 << max(8 * overlap, _SHORTEST_BLOCK // down).bit_length()
    if to_rate >= from_rate or stop - start < periods * down:
        return stepwise(start, stop)
    tail_start = (stop - start) // down - 2 * reach
    head, tail = (
        stepwise(start, start + 2 * reach * down),
        stepwise(start + tail_start * down, stop),
    )
    delayed = np.pad(np.broadcast_to(taps, (len(audio), order + 1)), ((0, 0), (reach * down, 0)))
    resampler = _resampler_response(from_rate, to_rate, periods * down)
    responses = fft.rfft(delayed, periods * down)[:, : len(resampler)] * resampler
    origin, length = start + advance + reach * down, tail_start * up + tail.shape[-1]
    output = _overlap_save(audio, responses, periods * down, overlap * down, origin, length)
    output[:, : reach * up] = head[:, : reach * up]
    output[:, (tail_start + reach) * up :] = tail[:, reach * up :]
    return output


@functools.cache
def _resampler_response(from_rate: int, to_rate: int, block: int) -> np.ndarray:
    """Measure the resampler's filter, as the spectrum of what it makes of an impulse."""
    impulse = fft.fftshift(np.eye(1, block)[0])
    return fft.rfft(fft.ifftshift(resample(impulse, from_rate=from_rate, to_rate=to_rate)))


def _overlap_save(
    audio: FloatArray, responses: np.ndarray, block: int, overlap: int, origin: int, length: int
) -> FloatArray:
    """Return `length` filtered samples, the first of which lies at the input sample `origin`.

    Responses that stop short of the block's highest frequency lower the rate in proportion.
    """
    hop, bins = block - overlap, responses.shape[-1]
    output_hop, at_once = hop * 2 * (bins - 1) // block, max(1, _SAMPLES_AT_ONCE // block)
    responses = responses.astype(np.result_type(audio, np.complex64))
    output = np.empty((len(audio), -(-length // output_hop), output_hop), audio.dtype)
    for channel, response, all_rows in zip(audio, responses, output, strict=True):
        for first in range(0, len(all_rows), at_once):
            rows, start = all_rows[first : first + at_once], origin + first * hop
            samples = _zero_extended(channel, start - overlap, start + len(rows) * hop)
            spectra = fft.rfft(sliding_window_view(samples, block)[::hop])[:, :bins] * response
            rows[:] = fft.irfft(spectra, overwrite_x=True)[:, -output_hop:]
    return output.reshape(len(audio), -1)[:, :length]


def _zero_extended(channel: FloatArray, start: int, stop: int) -> FloatArray:
    inside, before = channel[max(start, 0) : stop], max(-start, 0)
    after = stop - start - before - len(inside)
    return np.pad(inside, (before, after)) if before or after else inside
