import numpy as np
import pyloudnorm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit.core.errors import InputError
from clarity_kit.dsp.equalise import split_bands
from clarity_kit.enhance import steps
from tests.enhance.support import LISTENERS, RATE, gain_db, noise, tone


@pytest.mark.parametrize(
    ("frequency_hz", "official_db", "prescribed_db"),
    [(250, 3.77, 0), (500, 10.34, 9.1), (2000, 20.80, 20.75), (6000, 24.37, 24.4)],
)
def test_nalr_has_cad1s_gains_and_a_longer_filter_meets_the_prescription(
    frequency_hz, official_db, prescribed_db
):
    audio, options = tone(frequency_hz), {"listener": LISTENERS["worse"], "sample_rate": RATE}
    short, long = steps.nalr(audio, **options), steps.nalr(audio, order=8192, **options)
    assert gain_db(audio[0], short[0]) == pytest.approx(official_db, abs=0.01)
    assert gain_db(audio[0], long[0]) == pytest.approx(prescribed_db, abs=0.1)


@pytest.mark.parametrize(("remove_delay", "delay"), [(False, 110), (True, 0)])
def test_nalr_keeps_its_delay_unless_told(remove_delay, delay):
    click = np.eye(1, 1000, 300, np.float32).repeat(2, axis=0)
    options = {"listener": LISTENERS["worse"], "sample_rate": RATE, "remove_delay": remove_delay}
    assert steps.nalr(click, **options)[0].argmax() == 300 + delay


@pytest.mark.parametrize(
    ("frequency_hz", "expected_db"), [(100, -6), (1500, -3), (3000, 3), (9000, 0)]
)
def test_equaliser_bands_add(frequency_hz, expected_db):
    audio = tone(frequency_hz)
    output = steps.equaliser(audio, sample_rate=RATE, bands=((0, 2000, -6), (1000, 6000, 3)))
    np.testing.assert_allclose(
        output[:, 5000:-5000], audio[:, 5000:-5000] * 10 ** (expected_db / 20), atol=1e-4
    )


def test_mid_and_side_are_equalised_apart():
    centred, wide = tone(1000), tone(1000) * np.float32([[1], [-1]])
    options = {"sample_rate": RATE, "mid": ((0, 2000, -2),), "side": ((500, 30_000, 3),)}
    assert gain_db(centred, steps.mid_side_eq(centred, **options)) == pytest.approx(-2, abs=0.01)
    assert gain_db(wide, steps.mid_side_eq(wide, **options)) == pytest.approx(3, abs=0.01)
    np.testing.assert_allclose(steps.mid_side_eq(noise(1), sample_rate=RATE), noise(1), atol=1e-7)


@pytest.mark.parametrize(
    ("frequency_hz", "expected_db"), [(250, -3.01), (2000, 0), (18_500, -3.01)]
)
def test_band_pass_is_3_db_down_at_its_edges(frequency_hz, expected_db):
    audio = tone(frequency_hz)
    output = steps.band_pass(audio, sample_rate=RATE, low_hz=250, high_hz=18_500, order=5)
    assert gain_db(audio, output) == pytest.approx(expected_db, abs=0.02)


def test_bands_sum_to_the_audio():
    bands = list(split_bands(noise(0.3), (200, 1000, 8000), sample_rate=RATE))
    assert len(bands) == 4
    np.testing.assert_allclose(sum(bands), noise(0.3), atol=1e-7)


def steady_output_db(level_db, **settings):
    audio = np.full((2, 4000), 10 ** (level_db / 20), np.float32)
    return 20 * np.log10(steps.compressor(audio, sample_rate=8000, **settings)[0, -1])


@pytest.mark.parametrize(
    ("level_db", "expected_db"), [(-40, -40), (-20, -20.5625), (0, -15), (20, -10)]
)
def test_compressor_follows_the_textbook_curve(level_db, expected_db):
    output_db = steady_output_db(level_db, threshold_db=-20, ratio=4, knee_db=6)
    assert output_db == pytest.approx(expected_db, abs=1e-3)


@given(st.floats(-60, 0), st.floats(1, 1000), st.floats(0, 30))
def test_compressor_output_never_falls_as_its_input_rises(threshold_db, ratio, knee_db):
    settings = {"threshold_db": threshold_db, "ratio": ratio, "knee_db": knee_db}
    outputs_db = [steady_output_db(level_db, **settings) for level_db in range(-80, 30, 3)]
    assert np.diff(outputs_db).min() > -1e-4


def test_compressor_releases_with_its_time_constant():
    audio = np.repeat(np.float32([[1, 1e-3]] * 2), RATE, axis=1)
    gain = steps.compressor(audio, sample_rate=RATE, release_ms=200)[0] / audio[0]
    early, late = np.log(gain[[round(1.2 * RATE), round(1.4 * RATE)]])
    assert late / early == pytest.approx(1 / np.e, rel=1e-3)


def test_multiband_compression_leaves_the_quiet_band():
    loud, quiet = tone(200, amplitude=2**0.5), tone(4000, amplitude=0.01)
    options = {"sample_rate": RATE, "crossovers_hz": (1000,), "ratio": (2, 9), "makeup_db": (0, 6)}
    low, high = split_bands(steps.compressor(loud + quiet, **options), (2000,), sample_rate=RATE)
    assert gain_db(loud, low) == pytest.approx(-10, abs=0.3)
    assert gain_db(quiet, high) == pytest.approx(6, abs=0.05)
    with pytest.raises(InputError, match="one value each, or 1"):
        steps.compressor(loud, sample_rate=RATE, ratio=(2, 3))


def test_a_side_chain_ducks_only_the_band_that_it_is_in():
    low, high = tone(200), tone(4000)
    stems = {"other": low + high, "vocals": tone(3000, amplitude=0.1 * 2**0.5)}
    output = steps.stem_compressor(stems, sample_rate=RATE, crossovers_hz=(1000,), threshold_db=-40)
    bands = list(split_bands(output["other"], (2000,), sample_rate=RATE))
    assert gain_db(low, bands[0]) == pytest.approx(0, abs=0.05)
    assert gain_db(high, bands[1]) == pytest.approx(-10, abs=0.1)
    assert output["vocals"] is stems["vocals"]


def test_loudness_is_matched_to_the_mixture_or_a_target():
    meter, mixture = pyloudnorm.Meter(RATE), noise(1)
    options = {"sample_rate": RATE, "mixture": mixture}
    matched = steps.match_loudness(tone(500), **options)
    assert meter.integrated_loudness(matched.T) == pytest.approx(
        meter.integrated_loudness(mixture.T), abs=1e-3
    )
    targeted = steps.match_loudness(tone(500), target_lufs=-30, **options)
    assert meter.integrated_loudness(targeted.T) == pytest.approx(-30, abs=1e-3)


@pytest.mark.parametrize("audio", [noise(0.3), noise(1, level=1e-5), noise(1, level=0)])
def test_audio_with_no_loudness_is_left_alone(audio):
    assert np.array_equal(steps.match_loudness(audio, sample_rate=RATE, mixture=noise(1)), audio)


def test_peaks_are_normalised_and_limited():
    assert np.abs(steps.normalise_peak(noise(0.1), peak=0.5)).max() == 0.5
    assert np.array_equal(steps.normalise_peak(noise(0.1), only_down=True), noise(0.1))
    assert not steps.normalise_peak(noise(0.1, level=0)).any()
    assert (
        0.49
        < np.abs(steps.limiter(noise(0.1, level=1), sample_rate=RATE, ceiling=0.5)).max()
        <= 0.5
    )
