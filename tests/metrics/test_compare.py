import json

import numpy as np
import pytest
import soundfile

from clarity_kit import InputError, Listener, haaqi
from clarity_kit.data.listeners import write_listeners
from clarity_kit.dsp.loudness import rms
from clarity_kit.dsp.resample import resample
from clarity_kit.metrics.compare import compare_files
from clarity_kit.metrics.features import FEATURE_COLUMNS
from tests.metrics.signals import NORMAL, SLOPING, check_pair
from tests.support import clarity_kit

LISTENER = Listener("Zoë", left=SLOPING, right=NORMAL)
REFERENCE, PROCESSED = (0.1 * signal for signal in check_pair())


@pytest.fixture
def save(tmp_path):
    def write(name, *channels, rate=24000):
        samples = resample(np.array(channels), from_rate=24000, to_rate=rate)
        soundfile.write(tmp_path / f"{name}.wav", samples.T, rate, "DOUBLE")
        return tmp_path / f"{name}.wav"

    return write


@pytest.fixture
def options(tmp_path):
    write_listeners(tmp_path / "listeners.json", [LISTENER])
    return "--listeners", tmp_path / "listeners.json", "--listener", "Zoë"


def expected(audiogram, gain=1, level=65, **settings):
    level_db_spl = level - 20 * np.log10(rms(gain * REFERENCE))
    pair = gain * REFERENCE, PROCESSED
    return haaqi(
        *pair, sample_rate=24000, audiogram=audiogram, level_db_spl=level_db_spl, **settings
    )


def test_each_ear_has_its_own_audiogram_and_calibration(save):
    files = save("reference", REFERENCE, 0.5 * REFERENCE), save("processed", PROCESSED)
    comparison = compare_files(*files, LISTENER)
    left, right = expected(SLOPING).score, expected(NORMAL, gain=0.5).score
    assert [ear.score for ear in comparison.ears.values()] == pytest.approx([left, right])
    assert comparison.score == pytest.approx((left + right) / 2)


def test_different_rates_are_brought_together(save):
    files = save("reference", REFERENCE, rate=44100), save("processed", PROCESSED, rate=32000)
    comparison = compare_files(*files, LISTENER)
    assert comparison.ears["left"].score == pytest.approx(expected(SLOPING).score, abs=1e-3)
    assert comparison.features_sample_rate == 32000


def test_mono_is_as_loud_as_the_same_in_both_ears(save):
    files = save("mono", REFERENCE), save("stereo", REFERENCE, REFERENCE)
    comparison = compare_files(*files, LISTENER)
    assert comparison.reference_features == comparison.processed_features


def test_a_silent_reference_channel_is_left_out(save, caplog):
    files = save("reference", REFERENCE, 0 * REFERENCE), save("processed", PROCESSED)
    comparison = compare_files(*files, LISTENER)
    assert comparison.as_dict()["right"] is None
    assert comparison.score == pytest.approx(expected(SLOPING).score)
    assert "right ear" in caplog.text


@pytest.mark.parametrize(
    ("reference", "processed", "message"),
    [
        ([0 * REFERENCE], [PROCESSED], "reference.wav: The reference is silent"),
        ([REFERENCE], [PROCESSED[:7000]], "processed.wav lasts 0.29 s"),
        ([REFERENCE], [PROCESSED] * 6, "processed.wav has 6 channels"),
    ],
)
def test_bad_files_are_refused(save, reference, processed, message):
    with pytest.raises(InputError, match=message):
        compare_files(save("reference", *reference), save("processed", *processed), LISTENER)


def test_the_command_prints_json(save, options):
    files = save("reference", REFERENCE), save("processed", PROCESSED)
    extra = "--json", "--reference-level", 80, "--reference-amplified"
    printed = json.loads(clarity_kit("compare", *files, *options, *extra).stdout)
    result = expected(SLOPING, level=80, reference_amplified=True)
    assert printed["left"]["score"] == pytest.approx(result.score)
    assert tuple(printed["processed_features"]) == FEATURE_COLUMNS


def test_the_command_prints_tables_and_plain_warnings(save, options):
    files = save("reference", REFERENCE, 0 * REFERENCE), save("processed", 0 * PROCESSED)
    result = clarity_kit("compare", *files, *options, "--reference-level", 0)
    assert result.stdout.startswith("HAAQI 0.1620 for Zoë")
    assert "\nSpecCentroid" in result.stdout
    assert "Warning: The reference is below this ear's threshold" in result.stderr
