import numpy as np
import pytest
from scipy.signal import resample_poly

from clarity_kit import InputError
from clarity_kit.dsp.loudness import gated_power, loudness_lufs, momentary_powers, rms, true_peak
from tests.metrics.signals import noise


def sine(frequency_hz, sample_rate, phase=0.0):
    return np.sin(2 * np.pi * frequency_hz * np.arange(2 * sample_rate) / sample_rate + phase)


@pytest.mark.parametrize("rate", [32000, 48000])
def test_a_full_scale_997_hz_tone_has_the_standards_loudness(rate):
    tone = sine(997, rate)
    assert loudness_lufs(tone, rate) == pytest.approx(-3.01, abs=0.1)
    assert loudness_lufs(np.array([tone, tone]), rate) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("audio", [np.zeros(48000), 1e-5 * sine(997, 48000), np.ones(19199)])
def test_loudness_can_be_undefined(audio):
    assert loudness_lufs(audio, 48000) is None


@pytest.mark.parametrize("rate", [24000, 32000, 44100, 96000])
def test_true_peak_lies_between_the_samples(rate):
    tone = sine(rate / 4, rate, np.pi / 4) * np.hanning(2 * rate)
    assert abs(tone).max() == pytest.approx(0.5**0.5)
    assert true_peak(np.array([0.1 * tone, tone]), rate) == pytest.approx(1, abs=0.005)


def test_true_peak_is_that_of_the_oversampled_signal():
    audio = noise(50_000)
    expected = abs(resample_poly(audio, 4, 1)).max()
    assert true_peak(audio, 48000) == pytest.approx(expected, rel=2e-3)


def test_rms_covers_every_channel():
    assert rms(np.array([[3.0, -3.0], [4.0, 4.0]])) == pytest.approx(12.5**0.5)
    assert rms(np.array([])) == 0


@pytest.mark.parametrize("measure", [loudness_lufs, true_peak])
def test_nan_is_refused(measure):
    with pytest.raises(InputError, match="NaN"):
        measure(np.append(noise(48000), np.nan), 48000)


def test_the_channels_momentary_powers_give_pyloudnorms_loudness():
    steps = np.repeat([1, 0.05, 1e-5, 0.5], 8000)
    audio = 0.1 * np.random.default_rng(0).normal(size=(2, len(steps))) * steps * [[1], [0.3]]
    powers = sum(momentary_powers(channel, 8000) for channel in audio)
    assert 10 * np.log10(gated_power(powers)) == pytest.approx(loudness_lufs(audio, 8000))
    assert gated_power(powers * 1e-9) == 0
