import numpy as np
import pytest
from scipy.signal import freqz

from clarity_kit import Audiogram, InputError
from clarity_kit.dsp.nalr import FREQUENCIES_HZ, nalr_filter, nalr_gains_db

SLOPING = Audiogram(FREQUENCIES_HZ, [30, 35, 40, 50, 60, 65])


def realised_gains_db(taps, sample_rate):
    return 20 * np.log10(abs(freqz(taps, worN=np.array(FREQUENCIES_HZ, float), fs=sample_rate)[1]))


def test_prescription():
    assert nalr_gains_db(SLOPING) == pytest.approx([0, 9.1, 19.65, 20.75, 22.85, 24.4])


@pytest.mark.parametrize(
    ("order", "sample_rate", "first", "centre", "total", "gains_db"),
    [
        (220, 44100, -1.53516772e-4, 15.2321246, 1.05045378, [3.77, 10.34, 19.13, 20.80, 22.87]),
        (140, 24000, 1.47767505e-4, 14.0575861, 1.00510205, [2.78, 9.67, 18.99, 20.77, 22.85]),
    ],
)
def test_taps_match_pyclarity(order, sample_rate, first, centre, total, gains_db):
    taps = nalr_filter(SLOPING, sample_rate=sample_rate, order=order)
    assert [taps[0], taps[order // 2], taps.sum()] == pytest.approx([first, centre, total], 1e-8)
    assert realised_gains_db(taps, sample_rate)[:5] == pytest.approx(gains_db, abs=0.006)


def test_a_longer_filter_meets_the_prescription():
    taps = nalr_filter(SLOPING, sample_rate=44100, order=2048)
    assert realised_gains_db(taps, 44100) == pytest.approx(nalr_gains_db(SLOPING), abs=0.5)


def test_normal_hearing_gives_a_pure_delay():
    taps = nalr_filter(Audiogram([1000], [0]), sample_rate=44100, order=220)
    assert taps == pytest.approx(np.eye(221)[110], abs=1e-12)


def test_an_odd_order_is_refused():
    with pytest.raises(InputError, match="even"):
        nalr_filter(SLOPING, sample_rate=44100, order=221)
