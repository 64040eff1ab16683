import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit import Audiogram, InputError, Listener
from clarity_kit.core.severity import who_grade

FREQUENCIES = [250, 500, 1000, 2000, 4000, 6000]


def flat(level):
    return Audiogram(FREQUENCIES, [level] * 6)


@given(st.permutations(list(zip(FREQUENCIES, [20, 20, 25, 35, 45, 50], strict=True))))
def test_order_and_numbers_as_text_do_not_matter(points):
    frequencies, levels = zip(*points, strict=True)
    typed = Audiogram([str(each) for each in frequencies], [str(each) for each in levels])
    assert typed == Audiogram(FREQUENCIES, [20, 20, 25, 35, 45, 50])


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_gap_is_interpolated_against_log_frequency(gap):
    audiogram = Audiogram([500, 1000, 2000], [20, gap, 40])
    assert audiogram.levels_at([250, 1000, 8000]) == pytest.approx([20, 30, 40])


@pytest.mark.parametrize(
    ("frequencies", "levels", "cause"),
    [
        ([500, 1000], [20, "NR"], "must be numbers"),
        ([500, 1000], [20, 999], "outside -20 to 130"),
        ([500, 1000], [20, np.inf], "outside -20 to 130"),
        ([500, 1000], [-10, -15], "negative"),
        ([500, 1000], [None, None], "no levels"),
        ([0.5, 1], [20, 30], "not kHz"),
        ([20, 30], [500, 1000], "not the levels"),
        ([500, 500], [20, 30], "twice"),
        ([500, 1000], [20], "one level for each"),
    ],
)
def test_an_implausible_audiogram_is_refused(frequencies, levels, cause):
    with pytest.raises(InputError, match=cause):
        Audiogram(frequencies, levels)


@pytest.mark.parametrize(
    ("level", "grade", "group"),
    [
        (19.9, "No impairment", "Mild"),
        (34.9, "Mild", "Mild"),
        (35, "Moderate", "Moderate"),
        (50, "Moderately severe", "Moderately severe"),
        (65, "Severe", "Moderately severe"),
        (95, "Complete", "Moderately severe"),
    ],
)
def test_severity_follows_the_better_ear(level, grade, group):
    listener = Listener("a", flat(110), flat(level))
    assert (who_grade(level), listener.grade, listener.severity) == (grade, grade, group)
