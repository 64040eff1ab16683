"""`new`, `list`, `run` and `enhance`, as an entrant uses them."""

import numpy as np
import pyloudnorm
import pytest
import soundfile

from clarity_kit.challenge.running.catalogue import new_recipe
from clarity_kit.challenge.running.single_file import enhance_file
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Audiogram, Listener
from tests.enhance.support import FREQUENCIES, LISTENERS, RATE, gain_db, noise, run, tone
from tests.support import clarity_kit

WORSE = LISTENERS["worse"]


def test_a_new_recipe_runs_as_it_is_and_passes_the_check(data, tmp_path):
    clarity_kit("new", "my recipe", cwd=tmp_path)
    subset = ("--data", data, "--max-songs", 1)
    result = clarity_kit("run", "my recipe", *subset, "--out", "try", cwd=tmp_path)
    assert result.stdout == "try\n"
    clarity_kit("check", "try", *subset, cwd=tmp_path)
    with pytest.raises(InputError, match="not empty"):
        new_recipe(tmp_path / "my recipe")


def test_a_copy_of_a_bundled_recipe_runs(data, out, tmp_path):
    files = new_recipe(tmp_path / "copy", source="e022")
    assert [path.name for path in files] == ["recipe.yaml", "weights.py"]
    assert run(tmp_path / "copy", data, out, "separator=oracle").made == 4


def test_the_other_track_has_a_starter(tmp_path):
    new_recipe(tmp_path / "sounds", track="esr")
    assert "track: esr" in (tmp_path / "sounds" / "recipe.yaml").read_text()


def test_list_shows_each_kind_of_name():
    first_words = {
        line.split()[0] for line in clarity_kit("list").stdout.splitlines() if line.strip()
    }
    assert {"baseline", "e017", "headroom", "hdemucs", "command", "nalr", "cad1"} <= first_words


def test_a_misspelt_recipe_suggests_the_nearest(data, out):
    result = clarity_kit("run", "baselin", "--data", data, "--out", out, status=1)
    assert "Did you mean 'baseline'" in result.stderr


def test_the_enhance_command(data, tmp_path):
    arguments = (
        "enhance",
        data / "first/mixture.wav",
        tmp_path / "out.flac",
        "--listeners",
        data / "listeners.json",
    )
    assert "Choose one" in clarity_kit(*arguments, status=1).stderr
    assert "Turned down" in clarity_kit(*arguments, "--listener", "worse").stderr
    assert soundfile.info(tmp_path / "out.flac").frames == RATE // 2


def enhanced(tmp_path, audio, rate=RATE, listener=WORSE, **options):
    soundfile.write(tmp_path / "in.wav", audio.T, rate, "FLOAT")
    enhance_file(tmp_path / "in.wav", tmp_path / "out.wav", listener, **options)
    output, output_rate = soundfile.read(tmp_path / "out.wav")
    assert (output_rate, output.shape) == (rate, (audio.shape[-1], 2))
    return output.T


@pytest.mark.parametrize("recipe", ["headroom", "nalr_only"])
@pytest.mark.parametrize("rate", [8000, RATE, 48_000])
def test_the_result_is_no_louder_than_the_input(recipe, rate, tmp_path):
    audio, meter = tone(100, amplitude=0.2) + noise(1), pyloudnorm.Meter(rate)
    output = enhanced(tmp_path, audio, rate, recipe=recipe)
    assert -3 < meter.integrated_loudness(output.T) - meter.integrated_loudness(audio.T) <= 0
    assert np.mean(output**2) <= np.mean(audio**2)


def test_neither_ear_is_louder_than_the_input(tmp_path):
    uneven = Listener("uneven", Audiogram(FREQUENCIES, [0] * 6), Audiogram(FREQUENCIES, [70] * 6))
    audio = tone(2000, amplitude=0.01)
    assert -0.2 < gain_db(audio[1], enhanced(tmp_path, audio, listener=uneven)[1]) < 0.05


def test_a_cymbal_over_bass_is_no_louder_than_the_inputs_loudest_moment(tmp_path):
    audio = tone(80, 10, amplitude=0.05) + tone(4000, 10, amplitude=0.004)
    audio[:, RATE : RATE + RATE // 2] += tone(4000, 0.5, amplitude=0.03)
    before, after = pyloudnorm.Meter(RATE), pyloudnorm.Meter(RATE)
    before.integrated_loudness(audio.T)
    after.integrated_loudness(enhanced(tmp_path, audio).T)
    assert -2 < max(after.blockwise_loudness) - max(before.blockwise_loudness) <= 0


def test_full_level_keeps_the_prescription(tmp_path):
    audio = tone(2000, amplitude=0.01)
    output = enhanced(tmp_path, audio, full_level=True)
    assert gain_db(audio[0], output[0]) == pytest.approx(20.8, abs=0.1)


@pytest.mark.parametrize(
    "audio", [noise(0.3)[0], noise(1, level=0), noise(1, level=1e-4), noise(0.001)]
)
def test_short_quiet_and_mono_files_are_no_louder_either(audio, tmp_path):
    assert np.mean(enhanced(tmp_path, audio, 48_000) ** 2) <= np.mean(audio**2)


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("in.wav", [], "would be lost"),
        ("out.mp3", [], r"\.flac or \.wav"),
        ("out.wav", ["separator=oracle"], "true stems"),
    ],
)
def test_enhance_refuses_before_it_works(name, overrides, message, tmp_path):
    soundfile.write(tmp_path / "in.wav", noise(0.1).T, RATE)
    with pytest.raises(InputError, match=message):
        enhance_file(tmp_path / "in.wav", tmp_path / name, WORSE, overrides=overrides)
