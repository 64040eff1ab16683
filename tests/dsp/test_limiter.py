import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit.core.errors import InputError
from clarity_kit.dsp import limiter
from clarity_kit.dsp.limiter import limit
from clarity_kit.dsp.loudness import true_peak

RATE = 8000
SETTINGS = st.fixed_dictionaries(
    {
        "ceiling": st.floats(0.01, 2),
        "lookahead_ms": st.floats(0, 30),
        "release_ms": st.floats(0, 300),
        "linked": st.booleans(),
        "true_peak": st.booleans(),
    }
)


@st.composite
def spiky_audio(draw):
    shape = (*draw(st.sampled_from([(), (1,), (2,), (3, 2)])), draw(st.integers(1, 3000)))
    noise = np.random.default_rng(draw(st.integers(0, 1000))).standard_t(2, shape)
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    return (noise * 10 ** draw(st.floats(-3, 3))).astype(dtype)


def gain_db_round_a_click(**settings):
    """The gain on a quiet constant with one sample, number 2000, that is 20 dB too high."""
    audio = np.full(6000, 0.1)
    audio[2000] = 10
    return 20 * np.log10(limit(audio, sample_rate=RATE, ceiling=1, **settings) / audio)


@given(spiky_audio(), SETTINGS)
def test_output_is_the_input_turned_down_to_within_the_ceiling(audio, settings):
    original = audio.copy()
    limited = limit(audio, sample_rate=RATE, **settings)
    assert (limited.shape, limited.dtype) == (audio.shape, audio.dtype)
    assert np.abs(limited).max() <= settings["ceiling"]
    assert np.all((limited / audio > 0) & (limited / audio <= 1))
    np.testing.assert_array_equal(audio, original)


@given(SETTINGS)
def test_blocks_leave_no_seams(settings):
    audio = np.random.default_rng(0).standard_t(2, (2, 20_000))
    settings["release_ms"] /= 10
    whole = limit(audio, sample_rate=RATE, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limiter, "_SHORTEST_BLOCK", 1000)
        np.testing.assert_allclose(limit(audio, sample_rate=RATE, **settings), whole, rtol=1e-9)


@given(spiky_audio(), SETTINGS)
def test_audio_within_the_ceiling_is_unchanged(audio, settings):
    quiet = audio / np.abs(audio).max() * settings["ceiling"]
    limited = limit(quiet, sample_rate=RATE, **settings | {"true_peak": False})
    np.testing.assert_array_equal(limited, quiet)


@given(spiky_audio(), SETTINGS)
def test_gain_moves_in_ramps_and_never_in_the_steps_of_clipping(audio, settings):
    gain_db = 20 * np.log10(limit(audio, sample_rate=RATE, **settings) / audio)
    ramp_samples = max(1, settings["lookahead_ms"] * RATE / 1000 / 2 - 1)
    assert np.abs(np.diff(gain_db)).max(initial=0) <= -gain_db.min() / ramp_samples + 1e-4


def test_gain_falls_over_the_lookahead_and_just_far_enough():
    gain_db = gain_db_round_a_click(lookahead_ms=10, release_ms=0)
    assert gain_db[2000] == pytest.approx(-20)
    assert np.flatnonzero(gain_db < -1e-9)[[0, -1]].tolist() == [2000 - 80, 2000 + 80]


def test_gain_recovers_by_10_db_in_each_release_time():
    gain_db = gain_db_round_a_click(lookahead_ms=0, release_ms=100)
    assert gain_db[[1999, 2000, 2800, 3600, 5000]] == pytest.approx([0, -20, -10, 0, 0], abs=1e-9)


def test_steady_tone_is_scaled_without_distortion():
    tone = np.sin(2 * np.pi * 100 * np.arange(RATE) / RATE)
    limited = limit(4 * tone, sample_rate=RATE, ceiling=0.5, lookahead_ms=5, release_ms=0)
    np.testing.assert_allclose(limited, 0.5 * tone, atol=1e-9)


@pytest.mark.parametrize("phase", [np.pi / 8, np.pi / 4, 3 * np.pi / 8])
def test_true_peak_catches_crests_that_fall_between_samples(phase):
    tone = 4 * np.sin(np.pi / 2 * np.arange(RATE) + phase) * np.hanning(RATE)
    by_samples = limit(tone, sample_rate=RATE, ceiling=1)
    by_waveform = limit(tone, sample_rate=RATE, ceiling=1, true_peak=True)
    assert true_peak(by_samples, RATE) > 1.08
    assert true_peak(by_waveform, RATE) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(("linked", "quiet_side"), [(True, 0.125), (False, 0.5)])
def test_only_linked_channels_share_a_gain(linked, quiet_side):
    stereo = np.array([[4.0], [0.5]]) * np.ones(100)
    limited = limit(stereo, sample_rate=RATE, ceiling=1, linked=linked)
    np.testing.assert_allclose(limited, np.array([[1], [quiet_side]]) * np.ones(100))


@pytest.mark.parametrize("samples", [0, 100])
def test_silence_stays_silent(samples):
    silence = np.zeros((2, samples))
    np.testing.assert_array_equal(
        limit(silence, sample_rate=RATE, ceiling=1, true_peak=True), silence
    )


@pytest.mark.parametrize(
    ("sample", "settings", "message"),
    [
        (np.nan, {"ceiling": 1}, "NaN or infinite"),
        (np.inf, {"ceiling": 1}, "NaN or infinite"),
        (0, {"ceiling": -1}, "amplitude above 0"),
        (0, {"ceiling": 1, "lookahead_ms": -1}, "lookahead_ms"),
        (0, {"ceiling": 1, "release_ms": np.nan}, "release_ms"),
    ],
)
def test_bad_input_is_refused(sample, settings, message):
    with pytest.raises(InputError, match=message):
        limit(np.array([0.0, sample]), sample_rate=RATE, **settings)
