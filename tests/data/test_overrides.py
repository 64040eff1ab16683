from dataclasses import dataclass

import numpy as np
import pytest
from hydra import initialize
from hydra.core.global_hydra import GlobalHydra

from clarity_kit.core.errors import InputError
from clarity_kit.data.settings import (
    as_overrides,
    compose_settings,
    compose_values,
    expand_sweeps,
    take_choice,
)

VALUES = {"model": {"weights": None, "order": 220}}


@pytest.mark.parametrize(
    "text",
    [
        "/home/me/My Models/best.pt",
        "Téléchargements/poids (1), copie.pt",
        "模型.pt",
        "~/it's here.pt",
        "C:\\models\\best.pt",
        "runs/lr=0.1/best.pt",
        "spleeter separate -p spleeter:4stems -o {output} {input}",
    ],
)
def test_paths_and_commands_arrive_as_typed(text):
    (overrides,) = expand_sweeps([f"model.weights={text}"])
    assert compose_values(VALUES, overrides)["model"]["weights"] == text


def test_sweeps_multiply_and_lists_do_not():
    runs = expand_sweeps(["a=1,2", "b=[1,2]", "c=range(0,2)"])
    assert runs == [[f"a={a}", "b=[1,2]", f"c={c}"] for a in (1, 2) for c in (0, 1)]


def test_a_later_value_cannot_silently_undo_a_sweep():
    with pytest.raises(InputError, match="Give it once"):
        expand_sweeps(["a=1,2", "a=3"])


def test_overrides_work_inside_the_callers_own_hydra_application():
    with initialize(version_base="1.3"):
        callers = GlobalHydra.instance().hydra
        assert compose_values(VALUES, ["model.order=2"])["model"]["order"] == 2
        assert GlobalHydra.instance().hydra is callers


def test_a_huge_sweep_is_refused():
    with pytest.raises(InputError, match="1 to 1000 runs"):
        expand_sweeps(["a=range(0,1000000000)"])


def test_the_last_choice_of_a_group_wins():
    assert take_choice("model", ["model=a", "model.x=1", "model=b"]) == ("b", ["model.x=1"])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.ordr=1", "Did you mean 'model.order'"),
        ("order=1", "Did you mean 'model.order'"),
        ("model.order", "Write key=value"),
        ("model.order=1,2", "several values"),
    ],
)
def test_a_mistaken_override_is_explained(override, message):
    with pytest.raises(InputError, match=message):
        compose_values(VALUES, [override])


def test_a_schema_gives_a_typed_dataclass():
    @dataclass
    class Schema:
        count: int = 1
        level: float = 0

    assert compose_settings(Schema, {"count": 2}, ["level=3"]) == Schema(2, 3.0)
    with pytest.raises(InputError, match="count"):
        compose_settings(Schema, None, ["count=many"])


def test_a_dict_of_overrides_keeps_its_values_as_they_are():
    wanted = {"text": "1e3", "comma": "it's a,b", "gains": np.array([1.5, 2]), "none": None}
    lines = as_overrides({"step": wanted})
    values = compose_values({"step": dict.fromkeys(wanted, 0)}, lines)
    assert values["step"] == wanted | {"gains": [1.5, 2]}
