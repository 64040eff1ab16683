"""The submission folder: resuming, redoing, and what is recorded."""

import errno
import json
import os
import unicodedata

import numpy as np
import pandas as pd
import psutil
import pytest
import soundfile

from clarity_kit.challenge.check import check_submission
from clarity_kit.challenge.running import output, workers
from clarity_kit.challenge.running.sweep import run_sweep
from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.core.errors import ClarityKitError, InputError
from clarity_kit.data.dataset import load_dataset
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.runner import Execution
from tests.enhance.support import (
    LEVELS,
    RATE,
    contents,
    noise,
    read_signal,
    run,
    write_data,
    write_listeners,
    write_recipe,
    write_song,
)
from tests.support import clarity_kit

ORACLE = "separator=oracle"
OWN_STEP = "separator: oracle\namplify: {nalr: , mine: {step: 'own.py:mine'}}"


def listed(out):
    return sorted(map(tuple, pd.read_csv(out / "pairs.csv")[["song", "listener"]].to_numpy()))


def test_the_record_and_the_list_of_pairs(data, out):
    run("baseline", data, out, ORACLE, "soft_clip=false")
    record = json.loads((out / "record.json").read_text())
    assert (record["recipe"], record["separator"]) == ("baseline", "oracle")
    assert (record["uses_true_stems"], record["has_stems"]) == (True, True)
    shares = pd.read_csv(out / "pairs.csv").set_index(["song", "listener"])["OverFullScaleShare"]
    saturated = np.mean(np.abs(read_signal(out, "remix")) >= 32767 / 32768)
    assert saturated > 0.01
    assert shares["first", "worse"] == pytest.approx(saturated, abs=1e-3)


def test_a_submission_that_another_tool_made_is_not_overwritten(data, out):
    theirs = out / "worse" / "second" / "worse_second_remix.flac"
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(b"days of work")
    with pytest.raises(InputError, match="choose another folder"):
        run("do_nothing", data, out)
    assert theirs.read_bytes() == b"days of work"


def test_only_what_changed_is_redone(data, out, tmp_path):
    def made(*overrides):
        return run("baseline", data, out, ORACLE, *overrides).made

    assert [made(), made(), made("amplify.nalr.order=220")] == [4, 0, 0]
    os.utime(data / "first" / "mixture.wav")
    assert made() == 0
    write_listeners(data / "listeners.json", LEVELS | {"mild": LEVELS["worse"]})
    assert made() == 2
    soundfile.write(data / "second" / "bass.wav", noise(0.5).T, RATE)
    assert made() == 2
    (out / "mild/first/mild_first_left_bass.txt").unlink()
    damaged = out / "worse/second/worse_second_remix.flac"
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    assert made() == 2
    run("baseline", data, tmp_path / "fresh", ORACLE)
    assert contents(out) == contents(tmp_path / "fresh")
    assert made("amplify.nalr.order=440") == 4


def test_changed_code_is_redone_and_a_changed_description_is_not(data, out, tmp_path):
    recipe = write_recipe(tmp_path / "recipe", OWN_STEP, "def mine(audio): return audio * 1")
    run(recipe, data, out)
    assert run(write_recipe(recipe, f"description: New\n{OWN_STEP}"), data, out).made == 0
    assert (
        run(write_recipe(recipe, OWN_STEP, "def mine(audio): return audio * 0"), data, out).made
        == 4
    )
    assert not read_signal(out, "remix").any()


def test_subsets_add_up_until_the_settings_change(data, out, caplog):
    run("baseline", data, out, ORACLE, songs=["first"])
    run("baseline", data, out, ORACLE, songs=["second"], listeners=["mild"])
    assert listed(out) == [("first", "mild"), ("first", "worse"), ("second", "mild")]
    run("baseline", data, out, ORACLE, songs=["first"], listeners=["mild"], remix_only=True)
    assert listed(out) == [("first", "mild")]
    assert [path.name for path in (out / "mild/first").iterdir()] == ["mild_first_remix.flac"]
    assert "other settings or inputs: 2." in caplog.text


def test_a_subset_run_stops_listing_pairs_whose_inputs_it_sees_changed(data, out):
    run("nalr_only", data, out)
    write_listeners(data / "listeners.json", LEVELS | {"mild": LEVELS["worse"]})
    write_song(data / "first", seed=9)
    run("nalr_only", data, out, songs=["first"], listeners=["mild"])
    assert listed(out) == [("first", "mild"), ("second", "worse")]


def test_a_full_disk_keeps_finished_pairs(data, out, tmp_path, monkeypatch):
    real_write, room = output.write_bytes, iter(range(25))

    def write(path, content):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        real_write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(output, "write_bytes", write)
        with pytest.raises(OSError, match="No space"):
            run("baseline", data, out, ORACLE)
    assert not (out / "pairs.csv").exists()
    assert run("baseline", data, out, ORACLE).kept == 1
    run("baseline", data, tmp_path / "fresh", ORACLE)
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_dead_worker_is_reported_and_its_work_matches_one_process(data, out, tmp_path):
    (trap := tmp_path / "trap.log").touch()
    code = f"""
        import os
        def mine(audio, listener):
            if listener.name == "worse" and os.path.exists({str(trap)!r}):
                os._exit(1)
            return audio
    """
    recipe = write_recipe(tmp_path / "recipe", OWN_STEP, code)
    with pytest.raises(ClarityKitError, match="worker died"):
        run(recipe, data, out, jobs=2)
    trap.unlink()
    assert 0 < run(recipe, data, out).kept < 4
    run(recipe, data, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")
    assert not (out / ".clarity-kit" / "scratch").exists()


def test_a_failing_recipe_leaves_the_earlier_audio(data, out, tmp_path):
    run("baseline", data, out, ORACLE)
    with pytest.raises(InputError):
        run(write_recipe(tmp_path / "bad", OWN_STEP, "def mine(audio): pass"), data, out)
    assert run("baseline", data, out, ORACLE).made == 0


def test_a_sweep_gives_one_submission_for_each_combination(data, out):
    dataset = load_dataset(data).subset(max_songs=1, max_listeners=1)
    overrides = [ORACLE, "amplify.nalr.order=220,440", "soft_clip=true,false"]
    summaries = run_sweep("baseline", dataset, out, overrides=overrides)
    assert [summary.folder.name for summary in summaries] == [
        f"baseline_order={order}_soft_clip={clip}"
        for order in (220, 440)
        for clip in ("True", "False")
    ]
    assert len({read_signal(each.folder, "remix", "mild").tobytes() for each in summaries}) == 4


def test_a_sweep_is_checked_before_any_of_it_runs(data, out):
    with pytest.raises(InputError, match="multiple of 2"):
        run_sweep("nalr_only", load_dataset(data), out, overrides=["amplify.nalr.order=220,221"])
    assert not out.exists()


def test_awkward_names_make_a_valid_submission(tmp_path, out):
    song = unicodedata.normalize("NFD", 'Björk, "歌" - it\'s =1+1')
    data = write_data(tmp_path / "data", [song])
    write_listeners(data / "listeners.json", {"=Zoë <b>": LEVELS["mild"]})
    run("baseline", data, out, ORACLE)
    assert run("baseline", data, out, ORACLE).kept == 1
    assert not check_submission(out, load_dataset(data)).problems


@pytest.mark.parametrize(
    ("listener", "message"), [("pairs.csv", "for itself"), ("x" * 150, "255 bytes")]
)
def test_names_that_cannot_be_files_are_refused(listener, message, tmp_path, out):
    data = write_data(tmp_path / "data", ["y" * 150])
    write_listeners(data / "listeners.json", {listener: LEVELS["mild"]})
    with pytest.raises(InputError, match=message):
        run("do_nothing", data, out)


@pytest.mark.parametrize(
    ("audio", "rate"),
    [
        (noise(0.5)[0], 48_000),
        (noise(0.5, level=0), RATE),
        (noise(0.5)[:1] * [[1], [-1]], RATE),
        (noise(0.001), RATE),
    ],
    ids=["mono at 48 kHz", "silence", "left = -right", "a millisecond"],
)
@pytest.mark.parametrize("recipe", ["e012", "e016", "e017", "e022"])
def test_unusual_music_gives_a_valid_submission(recipe, audio, rate, tmp_path, out):
    data = write_data(tmp_path / "data", ["first"])
    soundfile.write(data / "first" / "mixture.wav", audio.T, rate, "FLOAT")
    run(recipe, data, out, "separator=spectral")
    assert read_signal(out, "remix").shape == (2, round(audio.shape[-1] / rate * 32_000))
    assert np.isfinite(read_signal(out, "left_vocals")).all()


def test_default_workers_fit_the_memory_and_the_songs(tmp_path, monkeypatch):
    songs = [write_song(tmp_path / "song")] * 40
    memory = psutil.virtual_memory()._replace(available=10e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    light, heavy = load_recipe("nalr_only"), load_recipe("baseline", ["separator.device=cpu"])
    on_gpu = load_recipe("baseline", ["separator.device=cuda"])
    cases = [
        (None, light, songs),
        (None, light, songs[:3]),
        (None, heavy, songs),
        (None, on_gpu, songs),
        (8, heavy, songs),
    ]
    fitted = [workers.fitted_execution(Execution(jobs), *case).jobs for jobs, *case in cases]
    assert fitted == [16, 3, 3, 2, 8]


QUARTERS = "dict.fromkeys(('bass', 'drums', 'other', 'vocals'), audio * share())"


@pytest.mark.parametrize(
    ("library", "edited"),
    [
        ("def share(): return 0.25", "lib/outer/inner.py"),
        ("from sharing import share", "lib/sharing.py"),
        ("def share(): return float(open('lib/share.txt').read())", "lib/share.txt"),
    ],
)
def test_an_edit_outside_the_recipe_is_not_hidden_by_any_cache(data, tmp_path, library, edited):
    (tmp_path / "lib/outer").mkdir(parents=True)
    (tmp_path / "lib/outer/inner.py").write_text(library)
    (tmp_path / "lib/sharing.py").write_text("def share(): return 0.25")
    (tmp_path / "lib/share.txt").write_text("0.25")
    code = "import sys; sys.path.append('lib')\nfrom outer.inner import share\n"
    write_recipe(tmp_path / "r", "separator: own.py:f", f"{code}def f(audio): return {QUARTERS}")

    def peak():
        clarity_kit("run", "r", "--data", data, "--out", "out", "--jobs", 1, cwd=tmp_path)
        return np.abs(read_signal(tmp_path / "out", "left_bass")).max()

    before, path = peak(), tmp_path / edited
    path.write_text(path.read_text().replace("0.25", "0.125"))
    assert peak() == pytest.approx(before / 2)


def test_a_library_edited_while_python_holds_it_is_refused(data, out, tmp_path, monkeypatch):
    (tmp_path / "held_library.py").write_text("GAIN = 1")
    monkeypatch.syspath_prepend(tmp_path)
    code = "from held_library import GAIN\ndef mine(audio): return audio * GAIN"
    run(recipe := write_recipe(tmp_path / "recipe", OWN_STEP, code), data, out)
    (tmp_path / "held_library.py").write_text("GAIN = 0.5")
    with pytest.raises(InputError, match="Start Python again"):
        run(recipe, data, out)


def test_another_recipes_submission_is_replaced_only_on_request(data, out):
    run("baseline", data, out, ORACLE)
    before = contents(out)
    with pytest.raises(InputError, match=r"made with baseline.*--replace"):
        run("do_nothing", data, out)
    assert contents(out) == before
    assert run_recipe("do_nothing", load_dataset(data), out, replace=True).made == 4


@pytest.mark.parametrize("overrides", ["amplify.nalr.order=440", {"amplify.nalr.order": 440}])
def test_python_takes_arguments_as_people_give_them(data, out, overrides):
    dataset = load_dataset(data).subset(songs="first", listeners="mild")
    assert run_recipe("nalr_only", dataset, out, overrides=overrides, protocol="cad1").made == 1
    assert (
        json.loads((out / "record.json").read_text())["settings"]["amplify"]["nalr"]["order"] == 440
    )
    assert check_submission(out, dataset, protocol="cad1").error_count == 0
    with pytest.raises(InputError, match="load_dataset"):
        run_recipe("nalr_only", data, out)


def test_recipes_inside_one_package_both_run_and_resume(data, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/__init__.py").write_text("GAIN, UNUSED = 1, '/proc/uptime'")
    monkeypatch.syspath_prepend(tmp_path)
    code = "from project import GAIN\ndef mine(audio): return audio * GAIN"
    recipes = [write_recipe(tmp_path / "project" / name, OWN_STEP, code) for name in "ab"]
    assert [run(each, data, tmp_path / each.name).made for each in recipes * 2] == [4, 4, 0, 0]
