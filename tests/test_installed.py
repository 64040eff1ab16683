"""The package as a new user gets it: built, installed outside the checkout, and with no extras."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import clarity_kit
from tests.support import clarity_kit as command

ROOT = Path(__file__).parents[1]
HIDE_EXTRAS = """
from importlib.machinery import PathFinder
extras = ("torch", "torchaudio", "demucs", "openunmix", "rpy2", "submitit", "fastapi", "uvicorn")
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in extras else find(name, *rest)
"""


@pytest.fixture(scope="module")
def without_extras(tmp_path_factory):
    """Options that make a command use an installed wheel, in a folder of its own."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site"]
    subprocess.run([*install, *folder.glob("*.whl")], check=True, capture_output=True)
    (folder / "site" / "sitecustomize.py").write_text(HIDE_EXTRAS)
    return {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "site")}}


def test_the_demo_runs_from_a_wheel(without_extras):
    folder = without_extras["cwd"]
    where = [sys.executable, "-c", "import clarity_kit; print(clarity_kit.__file__)"]
    assert str(folder) in subprocess.check_output(where, text=True, **without_extras)
    result = command("demo", **without_extras)
    assert "torch is not installed" in result.stderr
    assert result.stdout.strip().endswith(str(Path("demo", "index.html")))
    rows = json.loads((folder / "demo" / "leaderboard.json").read_text())["music"]
    scores = {row["system"]: row["remix_haaqi"] for row in rows}
    assert scores["headroom"] > scores["baseline"] > scores["do_nothing"]
    assert "are synthetic" in (folder / "demo" / "index.html").read_text()
    assert "simulated" in (folder / "demo" / "ratings" / "index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("run baseline --data data --out out", "torch"),
        ("run do_nothing --data data --out out --slurm main", "slurm"),
    ],
)
def test_a_missing_extra_gives_its_install_command(without_extras, arguments, extra):
    from clarity_kit.demo.data import write_demo_data

    write_demo_data(without_extras["cwd"] / "data")
    result = command(*arguments.split(), status=1, **without_extras)
    assert f'pip install "clarity-kit[{extra}]"' in result.stderr


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "holds other files" in command("demo", "--out", tmp_path, status=1).stderr


def test_help_loads_no_heavy_library():
    listing = "import sys, clarity_kit.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert {"numpy", "pandas", "hydra", "matplotlib"}.isdisjoint(loaded)


def test_every_public_name_loads_and_is_documented():
    names = [name for name in clarity_kit.__all__ if not name.startswith("_")]
    reference = (ROOT / "docs" / "commands.md").read_text()
    assert [name for name in names if not getattr(clarity_kit, name).__doc__] == []
    assert [name for name in names if name not in reference] == []
