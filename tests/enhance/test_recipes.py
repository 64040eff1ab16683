"""Entrants' own recipes, and what they are told about mistakes."""

import json

import numpy as np
import pytest

from clarity_kit.core.errors import InputError
from clarity_kit.enhance.recipe import load_recipe
from tests.enhance.support import contents, read_signal, run, write_recipe

ONE_STEP = "amplify: {mine: {step: 'own.py:mine'}}\nsoft_clip: false"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "recipe"


@pytest.fixture
def untouched(data, tmp_path):
    run("do_nothing", data, tmp_path / "untouched", max_songs=1)
    return read_signal(tmp_path / "untouched", "remix")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return audio.T", r"shape \(22050, 2\). Return \(2, 22050\)"),
        ("return audio[0]", r"shape \(22050,\)"),
        ("return audio[:, :-1]", r"shape \(2, 22049\)"),
        ("return np.tile(audio, 2)", r"shape \(2, 44100\)"),
        ("return audio * np.nan", "NaN or infinite"),
        ("return audio.astype(float) * 1e300", "NaN or infinite"),
        ("return audio.astype(np.int16)", "int16 samples"),
        ("audio *= 2", "returned NoneType"),
        ("return {}['key']", r"KeyError: 'key' \(own.py, line 2\)"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_mistake_names_the_step_song_and_listener(body, cause, folder, data, out):
    write_recipe(folder, ONE_STEP, f"def mine(audio): {body}")
    with pytest.raises(InputError, match=rf"amplify\.mine.*'first'.*'mild'.*{cause}"):
        run(folder, data, out)
    assert not (out / "pairs.csv").exists()


@pytest.mark.parametrize(
    ("yaml", "overrides", "message"),
    [
        ("amplfy: {}", [], "Did you mean 'amplify'"),
        ("amplify: {nal: }", [], "Did you mean 'nalr'"),
        ("amplify: {nalr: {ordr: 2}}", [], "Under amplify.nalr.*Did you mean 'order'"),
        ("amplify: {nalr: {remix-only: true}}", [], "Did you mean 'remix_only'"),
        ("output: {gain: {remix_only: true}}", [], "only for `amplify:`"),
        ("amplify:\n  nalr:\n  order: 440", [], "further indented"),
        ("amplify: {a: {step: 'own.py:rated'}}", [], "sr has no value.*sample_rate"),
        ("amplify: {nalr: }", ["amplify.nalr.ordr=2"], "Did you mean 'amplify.nalr.order'"),
        ("amplify: {nalr: }", ["amplify.nalr.order=221"], "order.*multiple of 2"),
        ("amplify: {gain: }", ["amplify.gain.gain_db=loud"], "gain_db.*valid number"),
        ("amplify: {gain: }", ["amplify.gain.gain_db=nan"], "gain_db"),
        ("amplify: {gain: }", ["amplify.gain.step=nalr"], "cannot be overridden"),
        ("amplify: [nalr]", [], "under `amplify:`.*no dash"),
        ("amplify:\n  gain: {}\n  gain: {gain_db: 3}", [], "duplicate key gain"),
        ("amplify: {stem_gains: }", [], "Move it under `remix:`"),
        ("amplify: {gain: {gives_stems: true}}", [], "only for `slot:`"),
        ("remix: {stem_gains: }", [], "needs stems"),
        ("separator: oracle\nremix: {gain: , stem_gains: }", [], "Move it further up"),
        ("separator: oracle", ["separator=spectrl"], "Did you mean 'spectral'"),
        ("separator: oracle", ["separator=precomputed"], "separator.folder has no value"),
        ("separator: hdemucs", ["separator.weights=absent.pt"], "absent.pt, which does not exist"),
        ("soft_clip: true", ["separator.weights=a.pt"], "no setting 'separator.weights'"),
        ("amplify: {a: {step: 'own.py:min'}}", [], "Did you mean 'mine'"),
        ("amplify: {a: {step: 'own.py:odd'}}", [], "Name it audio"),
        ("amplify: {a: {step: 'gone.py:mine'}}", [], "gone.py does not exist"),
        ("slot: {step: 'own.py:mine'}", ["separator=oracle"], "takes no separator"),
        ("amplify: {a: {step: 'own.py:clash'}}", [], "'step' is a key of every step"),
        ("amplify:\n\tnalr:", [], "line 2"),
        ("track: esr", [], "for the esr track"),
        ("", [], "key: value"),
    ],
)
def test_a_faulty_recipe_is_refused_on_loading(yaml, overrides, message, folder):
    write_recipe(
        folder,
        yaml,
        "def mine(audio): return audio\ndef odd(x): ...\ndef clash(audio, step=1): ...\n"
        "def rated(audio, sr): ...",
    )
    with pytest.raises(InputError, match=message):
        load_recipe(folder, overrides)


def test_code_that_does_not_load_is_located(folder):
    with pytest.raises(InputError, match=r"own.py failed to load.*no_such_module.*line 2"):
        load_recipe(write_recipe(folder, ONE_STEP, "import no_such_module"))


def test_a_default_is_a_setting_and_a_step_may_work_in_place(folder, data, out, untouched):
    write_recipe(folder, ONE_STEP, "def mine(audio, factor=1):\n  audio *= factor\n  return audio")
    run(folder, data, out, "amplify.mine.factor=0.5")
    for listener in ("mild", "worse"):
        np.testing.assert_allclose(read_signal(out, "remix", listener), untouched / 2, atol=1e-4)
    assert (
        json.loads((out / "record.json").read_text())["settings"]["amplify"]["mine"]["factor"]
        == 0.5
    )


def test_defaults_reach_a_function_as_it_wrote_them(folder, data, out):
    code = """
        def mine(audio, gains={250: 3}, edges=(1, 2), most=float("inf"), _memo=None):
            assert (gains, edges, most) == ({250: 3}, (1, 2), float("inf"))
            return audio
    """
    assert run(write_recipe(folder, ONE_STEP, code), data, out).made == 4


def test_a_library_steps_options_can_be_overridden():
    overrides = ["amplify.nalr.remix_only=true", "amplify.nalr.context_seconds=2"]
    (step,) = load_recipe("nalr_only", overrides).amplify
    assert (step.remix_only, step.context_seconds) == (True, 2)


@pytest.mark.parametrize(
    ("step", "code", "edited"),
    [
        ("source/steps.py:mine", "", "source/steps.py"),
        ("../common/steps.py:mine", "", "../common/steps.py"),
        ("own.py:mine", "from plain_folder.steps import mine", "plain_folder/steps.py"),
    ],
)
def test_an_edit_outside_the_top_folder_is_noticed(step, code, edited, folder, data, out):
    write_recipe(folder, f"amplify: {{mine: {{step: '{step}'}}}}", code)
    (folder / edited).parent.mkdir()
    (folder / "loop").symlink_to(folder)
    for factor, made in ((1, 4), (1, 0), (0, 4)):
        (folder / edited).write_text(f"def mine(audio): return audio * {factor}")
        assert run(folder, data, out).made == made
    assert not read_signal(out, "remix").any()


@pytest.mark.parametrize("source", ["Path(__file__).parent / 'weights.npy'", "weights"])
def test_retrained_weights_are_noticed_without_an_annotation(source, folder, data, out):
    code = f"""
        from pathlib import Path
        def split(audio, weights=""):
            return dict.fromkeys(["bass", "drums", "other", "vocals"], audio * np.load({source}))
    """
    write_recipe(folder, "separator: own.py:split", code)
    path = (folder.parent if source == "weights" else folder) / "weights.npy"
    overrides = [f"separator.weights={path}"] if source == "weights" else []
    for factor, made in ((1.0, 4), (1.0, 0), (0.0, 4)):
        np.save(path, factor)
        assert run(folder, data, out, *overrides).made == made
    assert not read_signal(out, "remix").any()


def test_output_logs_and_environments_in_the_recipes_folder_change_nothing(folder, data):
    write_recipe(folder, ONE_STEP, "NAMES = 'run.log', 'pairs.csv'\ndef mine(audio): return audio")
    run(folder, data, folder / "out")
    (folder / "env").mkdir()
    for name in ("run.log", "env/pyvenv.cfg", "env/package.py"):
        (folder / name).touch()
    assert run(folder, data, folder / "out").made == 0


def test_the_tail_of_a_full_convolution_is_dropped(folder, data, out, untouched):
    write_recipe(folder, ONE_STEP, "def mine(audio): return np.pad(audio, ((0, 0), (0, 220)))")
    run(folder, data, out)
    assert np.array_equal(read_signal(out, "remix"), untouched)


def test_a_step_can_have_the_mixture_at_the_outputs_rate(folder, data, out, untouched):
    yaml = "amplify: {nalr: }\noutput: {mine: {step: 'own.py:mine'}}\nsoft_clip: false"
    run(write_recipe(folder, yaml, "def mine(audio, mixture): return mixture"), data, out)
    assert np.array_equal(read_signal(out, "remix"), untouched)


def test_random_numbers_depend_on_the_pair_alone(folder, data, tmp_path):
    write_recipe(
        folder, ONE_STEP, "def mine(audio, rng): return rng.uniform(-0.1, 0.1, audio.shape)"
    )
    run(folder, data, tmp_path / "all")
    run(folder, data, tmp_path / "one", songs=["second"], listeners=["worse"])
    alone, among, other = (
        read_signal(tmp_path / name, "remix", song=song)
        for name, song in (("one", "second"), ("all", "second"), ("all", "first"))
    )
    assert np.array_equal(alone, among)
    assert not np.array_equal(among, other)


def test_a_whole_slot_function_may_give_a_remix_or_stems(folder, data, out, untouched):
    code = """
        def remix(audio, listener): return audio / 2
        def stems(audio): return dict.fromkeys(["bass", "drums", "other", "vocals"], audio / 4)
    """
    run(write_recipe(folder, "slot: {step: 'own.py:remix'}\nsoft_clip: false", code), data, out)
    np.testing.assert_allclose(read_signal(out, "remix"), untouched / 2, atol=1e-4)
    with pytest.raises(InputError, match="gives_stems: true"):
        run(write_recipe(folder, "slot: own.py:stems"), data, out)
    write_recipe(folder, "slot: {step: 'own.py:stems', gives_stems: true}\nsoft_clip: false")
    run(folder, data, out)
    np.testing.assert_allclose(read_signal(out, "remix"), untouched, atol=1e-4)
    assert len(list((out / "mild" / "first").iterdir())) == 17


def test_a_recipes_own_separator_runs_once_for_each_song(folder, data, out, capsys):
    code = """
        def split(audio, vocals=0.5):
            print("separating")
            return dict.fromkeys(["bass", "drums", "other"], audio * 0) | {"vocals": audio * vocals}
    """
    run(write_recipe(folder, "separator: own.py:split", code), data, out, "separator.vocals=1")
    assert capsys.readouterr().out.count("separating") == 2
    assert (out / "mild/first/mild_first_left_bass.txt").read_text() == "0.0"
    assert read_signal(out, "left_vocals").any()


def test_two_recipes_keep_their_own_helper_modules(tmp_path, data):
    for name, factor in (("a", 1), ("b", 0)):
        code = "import helper\ndef mine(audio): return audio * helper.FACTOR"
        (write_recipe(tmp_path / name, ONE_STEP, code) / "helper.py").write_text(
            f"FACTOR = {factor}"
        )
        run(tmp_path / name, data, tmp_path / f"out_{name}")
        assert read_signal(tmp_path / f"out_{name}", "remix").any() == bool(factor)


def test_a_file_setting_is_tracked_and_leaves_no_path_in_the_record(folder, data, out, tmp_path):
    code = """
        from pathlib import Path
        def mine(audio, gain_file=Path(__file__).parent / "gain.txt"):
            return audio * float(gain_file.read_text())
    """
    gain_file = write_recipe(folder, ONE_STEP, code) / "gain.txt"
    for gain, made in (("1", 4), ("1", 0), ("2", 4)):
        gain_file.write_text(gain)
        assert run(folder, data, out).made == made
    assert not any(str(tmp_path).encode() in content for content in contents(out).values())


def test_a_recipe_can_be_installed_through_an_entry_point(tmp_path, monkeypatch):
    (
        write_recipe(tmp_path / "team_recipe", "amplify: {nalr: {order: 440}}") / "__init__.py"
    ).touch()
    (distribution := tmp_path / "team-1.0.dist-info").mkdir()
    (distribution / "METADATA").write_text("Name: team\nVersion: 1.0\n")
    (distribution / "entry_points.txt").write_text("[clarity_kit.recipes]\nteam = team_recipe\n")
    monkeypatch.syspath_prepend(tmp_path)
    recipe = load_recipe("team")
    assert (recipe.name, recipe.amplify[0].arguments["order"]) == ("team", 440)
