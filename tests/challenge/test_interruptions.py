"""However a long command is stopped, running it again gives the files of an unbroken run."""

import os
import resource
import signal
import subprocess
import time

import psutil
import pytest

from tests.challenge import slurm_cluster
from tests.challenge.small_challenge import write_challenge
from tests.support import COMMAND, clarity_kit

LEVELS = {f"L{number}": 20 + number for number in range(16)}


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """Each command's arguments, less --out, and the files that it writes when left alone."""
    folder = tmp_path_factory.mktemp("unbroken")
    data = ["--data", write_challenge(folder / "data", levels=LEVELS), "--split", "test"]
    arguments = {
        "run": ["run", "baseline", "separator=oracle", *data],
        "score": ["score", folder / "run", *data],
    }
    for name in arguments:
        clarity_kit(*arguments[name], "--out", folder / name, "--jobs", 1)
    return {name: (arguments[name], files_under(folder / name)) for name in arguments}


def files_under(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def finished_items(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("**/done/*/*.json")}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def start(arguments, prefix=()):
    command = [*prefix, *COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def assert_resumes(arguments, out, expected, prefix=()):
    kept = finished_items(out)
    process = start(arguments, prefix)
    _, messages = process.communicate()
    assert process.returncode == 0, messages
    assert files_under(out) == expected
    assert kept.items() <= finished_items(out).items()


def press_control_c(process):
    os.killpg(process.pid, signal.SIGINT)


def kill_a_worker(process):
    children = psutil.Process(process.pid).children()
    next(child for child in children if "popen_loky" in " ".join(child.cmdline())).kill()


@pytest.mark.parametrize("name", ["run", "score"])
@pytest.mark.parametrize("stop", [press_control_c, subprocess.Popen.kill, kill_a_worker])
def test_a_stopped_command_resumes(commands, tmp_path, name, stop):
    arguments, expected = commands[name]
    process = start([*arguments, "--out", tmp_path, "--jobs", 2])
    wait_until(lambda: finished_items(tmp_path))
    stop(process)
    _, messages = process.communicate()  # returns only when the workers have gone too
    assert process.returncode != 0
    assert "Traceback" not in messages
    assert_resumes([*arguments, "--out", tmp_path, "--jobs", 1], tmp_path, expected)


@pytest.mark.parametrize("name", ["run", "score"])
def test_a_failed_write_is_reported_and_the_command_resumes(commands, tmp_path, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    arguments, expected = commands[name]
    arguments = [*arguments, "--out", tmp_path, "--jobs", 1]
    assert "too large" in clarity_kit(*arguments, status=1, preexec_fn=limit_file_size).stderr
    assert_resumes(arguments, tmp_path, expected)


def test_a_second_command_on_one_folder_is_refused(commands, tmp_path):
    arguments, expected = commands["score"]
    arguments = [*arguments, "--out", tmp_path, "--jobs", 1]
    first = start(arguments)
    wait_until(lambda: finished_items(tmp_path))
    first.send_signal(signal.SIGSTOP)
    try:
        assert "Another command is writing" in clarity_kit(*arguments, status=1).stderr
    finally:
        first.send_signal(signal.SIGCONT)
    first.communicate()
    assert files_under(tmp_path) == expected


@pytest.fixture(scope="module")
def on_cluster(tmp_path_factory):
    with slurm_cluster.single_node(tmp_path_factory.mktemp("slurm")) as prefix:
        yield prefix


def test_a_slurm_array_gives_the_same_files(commands, on_cluster, tmp_path):
    arguments, expected = commands["run"]
    arguments = [*arguments, "--out", tmp_path, "--slurm", "main,minutes=10,memory_gb=1"]
    assert_resumes(arguments, tmp_path, expected, on_cluster)


def test_a_short_job_runs_from_inside_another_allocation(commands, on_cluster, tmp_path):
    arguments, expected = commands["run"]
    arguments = [*arguments, "--out", tmp_path, "--slurm", "main,minutes=1,memory_gb=1"]
    inherited = ["SLURM_MEM_PER_CPU=4000", "SLURM_CPUS_PER_TASK=8", "SLURM_JOB_ID=999"]
    assert_resumes(arguments, tmp_path, expected, [*on_cluster, *inherited])


def test_a_path_that_slurm_would_misread_is_refused(commands, on_cluster, tmp_path):
    arguments = [*commands["run"][0], "--out", tmp_path / "100%joy", "--slurm", "main"]
    assert "misreads %" in start(arguments, on_cluster).communicate()[1]


def running_shard(out):
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if words[1:4] == ["-u", "-m", "submitit.core._submit"] and str(out) in words[-1]:
            return process
    return None


def test_a_killed_shard_is_reported_and_resumed(commands, on_cluster, tmp_path):
    arguments, expected = commands["score"]
    arguments = [*arguments, "--out", tmp_path, "--slurm", "main,memory_gb=1"]
    process = start(arguments, on_cluster)

    shard = wait_until(lambda: running_shard(tmp_path))
    killed = "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format(**shard.environ())
    shard.kill()
    _, messages = process.communicate()
    assert process.returncode == 1
    assert f"shard {killed} did not finish" in messages
    assert 16 <= len(finished_items(tmp_path)) < 32
    assert_resumes(arguments, tmp_path, expected, on_cluster)
