"""Make room for amplified music within full scale, by turning down its strongest bands.

Turning everything down sinks the weak bands below the listener's threshold. The strong bands make
the peaks and can best spare the level, so they give way first, and a limiter has little left to do.
"""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat
from scipy.ndimage import gaussian_filter1d

from clarity_kit.core.arrays import FloatArray
from clarity_kit.dsp.blocks import in_blocks, overlap_add, short_time_spectra

HOP_SECONDS = 0.012
SMOOTHING_SECONDS = 0.016
BAND_SPACING_ERB = 1.5
BAND_SPREAD_ERB = 2.0
TREBLE_SHELF_HZ = (6000, 8500)
BLOCK_HOPS = 256
MARGIN_HOPS = 14  # Two smoothings of five hops each way, and the frames at their ends.

Level = Annotated[float, Field(ge=-100, le=20)]


def make_room(
    audio: FloatArray,
    *,
    sample_rate: int,
    threshold_db: Level = -18,
    ratio: Annotated[float, Field(ge=1)] = 2.5,
    treble_cut_db: NonNegativeFloat = 6,
    range_db: NonNegativeFloat = 12,
    loudest_db: Level = -8,
) -> FloatArray:
    """Compress each ear that goes past full scale. No gain is above 1, and there is no delay.

    Parameters
    ----------
    threshold_db, ratio
        Each band's compression, with a soft knee. Levels are RMS, in dB re full scale.
    treble_cut_db
        A steady cut above `TREBLE_SHELF_HZ`, where NAL-R's highest gain takes up much room.
    range_db
        The most that any frequency is turned down relative to any other.
    loudest_db
        The short-term level that the whole band is then held to.
    """
    hop = round(HOP_SECONDS * sample_rate)
    # With this window, gains of at most 1 cannot add energy.
    window = np.sin(np.pi * np.arange(2 * hop, dtype=np.float32) / (2 * hop))
    frequencies_hz = np.fft.rfftfreq(2 * hop, 1 / sample_rate)
    bands = _auditory_bands(frequencies_hz).astype(np.float32)
    band_shares = bands / bands.sum(axis=0)
    shelf_db = np.interp(frequencies_hz, TREBLE_SHELF_HZ, [0, treble_cut_db]).astype(np.float32)

    def compressed(block: FloatArray, least_gain: float) -> FloatArray:
        spectra = short_time_spectra(np.pad(block, (0, hop)), window, hop=hop)
        power = np.abs(spectra / hop) ** 2
        excess_db = 10 * np.log10(1 + _smoothed(power @ bands.T) / 10 ** (threshold_db / 10))
        cut_db = excess_db @ band_shares * (1 - 1 / ratio) + shelf_db
        gain = 10 ** (-np.minimum(cut_db, range_db) / 20)
        level = _smoothed((power * gain**2).sum(axis=1, keepdims=True))
        gain /= np.sqrt(np.maximum(1, level / 10 ** (loudest_db / 10)))
        spectra *= np.maximum(gain, least_gain)
        return overlap_add(spectra, window, hop=hop, length=len(block))

    def fitted(ear: FloatArray) -> FloatArray:
        if (peak := np.abs(ear).max(initial=0)) <= 1:
            return ear
        # Nothing is turned down further than scaling the ear to fit would turn it.
        process = partial(compressed, least_gain=1 / peak)
        return in_blocks(process, ear, block=BLOCK_HOPS * hop, margin=MARGIN_HOPS * hop)

    return np.stack([fitted(ear) for ear in audio])


def _auditory_bands(frequencies_hz: FloatArray) -> FloatArray:
    """Return the weight of each frequency in each band: Gaussians on the ERB-number scale."""
    erb_numbers = 21.4 * np.log10(1 + frequencies_hz / 229)
    centres = np.arange(0, erb_numbers[-1], BAND_SPACING_ERB)[:, None]
    return np.exp(-0.5 * ((erb_numbers - centres) / BAND_SPREAD_ERB) ** 2)


def _smoothed(power: FloatArray) -> FloatArray:
    """Average over time in both directions, so that the gain does not lag behind the music."""
    return gaussian_filter1d(power, SMOOTHING_SECONDS / HOP_SECONDS, axis=0)
