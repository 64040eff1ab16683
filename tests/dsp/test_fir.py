import numpy as np
import soxr
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit.dsp.fir import filter_and_resample, fir_filter


def convolved(audio, taps, advance):
    full = np.array([np.convolve(*pair) for pair in zip(audio, taps, strict=True)])
    return full[:, advance : advance + audio.shape[-1]]


@given(length=st.integers(1, 20_000), order=st.integers(0, 3000), share=st.floats(0, 1))
def test_filtering_is_convolution(length, order, share):
    random, advance = np.random.default_rng(length), int(share * order)
    audio, taps = random.normal(size=(2, length)), random.normal(size=(2, order + 1))
    expected = convolved(audio, taps, advance)
    np.testing.assert_allclose(fir_filter(audio, taps, advance=advance), expected, atol=1e-9)


@given(
    start=st.integers(0, 3000),
    length=st.integers(100, 60_000) | st.integers(40_000, 60_000),
    after=st.integers(0, 500),
    order=st.sampled_from([2, 220, 900]),
    share=st.sampled_from([0, 0.5, 1]),
    to_rate=st.sampled_from([8000, 22_050, 24_000, 32_000, 44_100, 48_000]),
)
def test_one_pass_matches_convolving_cutting_and_libsoxr(
    start, length, after, order, share, to_rate
):
    random, advance = np.random.default_rng(length), int(share * order)
    audio = random.normal(size=(2, start + length + after)).astype(np.float32)
    taps, kept = random.normal(size=(2, order + 1)), slice(start, start + length)
    expected = soxr.resample(convolved(audio, taps, advance)[:, kept].T, 44_100, to_rate, "HQ").T
    actual = filter_and_resample(
        audio, taps, advance=advance, kept=kept, from_rate=44_100, to_rate=to_rate
    )
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())
