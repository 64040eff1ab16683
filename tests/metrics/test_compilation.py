"""A copy of the package, in a folder that cannot hold a cache, on a processor with no extras."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import clarity_kit

SCRIPT = """
from numba.core import event
from clarity_kit.metrics.haaqi import haaqi_many, warm_up
from tests.metrics.signals import SLOPING, check_pair

with event.install_recorder("numba:compile") as warming:
    warm_up()
with event.install_recorder("numba:compile") as scoring:
    reference, processed = check_pair(44100)
    results = haaqi_many(
        reference, [processed, processed[1:].astype("f4")], sample_rate=44100, audiogram=SLOPING,
        level_db_spl=75, noise=False,
    )
print(len(warming.buffer), len(scoring.buffer), results[0].score)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    source, ignore = Path(clarity_kit.__file__).parent, shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(source, folder / "clarity_kit", ignore=ignore)
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()  # a file in its way stops even the root user
    return folder


def run(folder, script, **environment):
    environment = {
        "HOME": str(folder / "home"),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "NUMBA_CPU_NAME": "generic",
        "PATH": os.environ["PATH"],
    } | environment
    command = [sys.executable, "-c", script]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


@pytest.fixture(scope="module")
def starts(installed):
    return [[float(word) for word in run(installed, SCRIPT).stdout.split()] for _ in range(2)]


def test_a_generic_processor_gives_the_check_value(starts):
    assert [score for _, _, score in starts] == pytest.approx([0.6428734] * 2, abs=5e-5)


def test_only_the_first_warm_up_compiles(starts):
    (first_warm_up, first_score, _), (second_warm_up, second_score, _) = starts
    assert first_warm_up > 0
    assert first_score == second_warm_up == second_score == 0


def test_editing_an_inlined_file_renames_the_cache(installed, starts):
    script = "from clarity_kit.metrics.haaqi.cochlea import respond; print(respond.__qualname__)"
    before = run(installed, script).stdout.strip()
    assert list((installed / "home").rglob(f"*{before}*"))
    edited = installed / "clarity_kit/metrics/simd/functions.py"
    edited.write_bytes(edited.read_bytes() + b"\n")
    assert run(installed, script).stdout.strip() != before


def test_having_nowhere_to_cache_is_a_warning(installed):
    result = run(installed, "import clarity_kit.metrics.haaqi", HOME=os.devnull)
    assert result.stderr.count("Set NUMBA_CACHE_DIR") == 1
