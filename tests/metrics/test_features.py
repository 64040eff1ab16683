import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from clarity_kit import InputError
from clarity_kit.metrics.features import FEATURE_COLUMNS, signal_features
from clarity_kit.metrics.spectrum import frame_layout, power_spectra, spectral_shape
from tests.metrics.signals import check_pair, noise

RATE = 32000
TIMES = np.arange(RATE) / RATE


def sine(frequency_hz):
    return np.sin(2 * np.pi * frequency_hz * TIMES)


def row(audio, sample_rate=RATE):
    return signal_features(audio, sample_rate=sample_rate).as_row()


def test_columns_are_the_studys_and_then_ours():
    assert " ".join(FEATURE_COLUMNS) == (
        "SpecCentroid SpecEntropy SpecFlat SpecFlux SpecKurt SpecRollOff SpecSkew SpecSlope "
        "SpecSpread CrestFactor Loud Rms Harshness Clipping SpectralClipping TruePeak "
        "FullScaleShare"
    )


def test_frames_round_halves_up():
    layouts = [frame_layout(rate) for rate in (44100, 32000, 11025)]
    assert layouts == [(1323, 441), (960, 320), (331, 110)]


def test_values_quoted_for_matlab_on_a_sine():
    frame = np.sin(2 * np.pi * 440 * np.arange(480) / 16000)
    shape = spectral_shape(
        power_spectra(frame[None], np.ones(480)), np.fft.rfftfreq(480, 1 / 16000)
    )
    assert shape["spectral_entropy"] == pytest.approx([0.118608], abs=1e-6)
    assert shape["spectral_flatness"] == pytest.approx([0.004664], abs=1e-6)


def test_values_quoted_for_matlab_on_a_spectrum():
    shape = spectral_shape(np.array([[10, 5, 2, 1, 0.5, 0.25, 0.1, 0.05]]), np.arange(8.0))
    actual = [
        shape[f"spectral_{name}"][0] for name in ("entropy", "flatness", "skewness", "kurtosis")
    ]
    assert actual == pytest.approx([0.614838, 0.299304, 1.866626, 6.870027], abs=1e-6)


@pytest.mark.parametrize("rate", [32000, 44100])
def test_spectral_features_follow_their_definitions(rate):
    _, audio = check_pair(rate)
    length, hop = frame_layout(rate)
    hz, _, power = signal.spectrogram(
        audio, rate, np.hamming(length), noverlap=length - hop, detrend=False, scaling="spectrum"
    )
    frames = [stats.rv_discrete(values=(hz, each / each.sum())) for each in power.T]
    moments = [each.stats(moments="mvsk") for each in frames]
    centroid, variance, skewness, excess = np.transpose(moments)
    per_frame = {
        "SpecCentroid": centroid,
        "SpecSpread": np.sqrt(variance),
        "SpecSkew": skewness,
        "SpecKurt": excess + 3,
        "SpecRollOff": [each.ppf(0.95) for each in frames],
        "SpecEntropy": stats.entropy(power, base=len(hz)),
        "SpecFlat": stats.gmean(power + 2**-52) / power.mean(axis=0),
        "SpecFlux": np.linalg.norm(np.diff(power, prepend=power[:, :1]), axis=0),
        "SpecSlope": np.polyfit(hz, power, 1)[0],
        "Harshness": power[abs(hz - 3000) < 1000.001].sum() / power.sum(),
        "SpectralClipping": 1 / np.mean(excess + 3),
    }
    actual = row(audio, rate)
    for name, values in per_frame.items():
        assert actual[name] == pytest.approx(np.mean(values), rel=1e-7), name


def test_a_sine():
    values = row(0.5 * sine(3000))
    assert values["SpecCentroid"] == pytest.approx(3000, abs=0.1)
    assert values["Harshness"] == pytest.approx(1, abs=1e-4)
    assert values["SpecFlux"] == pytest.approx(0, abs=1e-9)
    expected = {"CrestFactor": 2**0.5, "Rms": 0.5**1.5, "Clipping": 2 / 3, "FullScaleShare": 0}
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_white_noise():
    values = row(noise(10 * RATE))
    expected = {
        "SpecCentroid": 8000,
        "SpecSpread": 16000 / 12**0.5,
        "SpecKurt": 1.8,
        "SpecRollOff": 15200,
        "SpecFlat": np.exp(-np.euler_gamma),
        "Harshness": 1 / 8,
        "Clipping": 1 / 3,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)


def test_a_square_wave_at_the_limits_of_16_bits():
    values = row(np.resize([32767] * 40 + [-32768] * 40, RATE) / 32768)
    assert [values["Clipping"], values["FullScaleShare"]] == pytest.approx([1, 1])
    assert values["TruePeak"] > 1.1


@given(st.floats(1e-3, 1e3))
def test_how_each_feature_follows_gain(gain):
    audio = 10 * noise(RATE // 2)
    expected, actual = row(audio), row(gain * audio)
    powers = {"SpecFlux": 2, "SpecSlope": 2, "Rms": 1, "TruePeak": 1}
    for name in set(FEATURE_COLUMNS) - {"Loud", "FullScaleShare"}:
        assert actual[name] == pytest.approx(expected[name] * gain ** powers.get(name, 0), rel=1e-5)
    assert actual["Loud"] == pytest.approx(expected["Loud"] + 20 * np.log10(gain))


def test_channels_are_analysed_apart():
    audio = 0.1 * noise(RATE)
    mono = row(audio)
    assert row([audio, -audio]) == pytest.approx(mono | {"Loud": mono["Loud"] + 10 * np.log10(2)})
    assert row([sine(1000), 0.1 * sine(3000)])["SpecCentroid"] == pytest.approx(2000, abs=1)


@pytest.mark.filterwarnings("error")
def test_silence_is_left_out_of_what_it_does_not_define():
    defined = {name: value for name, value in row(np.zeros(RATE)).items() if value is not None}
    assert defined == dict.fromkeys(
        ["SpecFlux", "SpecSlope", "Rms", "TruePeak", "FullScaleShare"], 0
    )
    assert row([sine(1000), 0 * TIMES])["SpecCentroid"] == row(sine(1000))["SpecCentroid"]


@pytest.mark.filterwarnings("error")
@given(st.integers(1, 2000), st.sampled_from([1e-200, 1e-20, 1, 1e30]), st.booleans())
def test_values_are_finite_or_none(length, gain, is_constant):
    values = row(gain * (np.ones(length) if is_constant else noise(length)))
    assert all(value is None or np.isfinite(value) for value in values.values())
    assert values["Loud"] is None


@pytest.mark.parametrize(
    ("audio", "message"),
    [(np.zeros((RATE, 2)), "time last"), ([], "shape"), ([0.0, np.nan], "NaN"), ([1, 2], "32768")],
)
def test_bad_audio_is_refused(audio, message):
    with pytest.raises(InputError, match=message):
        row(audio)
