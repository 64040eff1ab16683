import os

import pytest

from clarity_kit import ClarityKitError, InputError
from clarity_kit.runner import Execution, Slurm, progress, progress_bar, run_tasks
from clarity_kit.runner.slurm import cancel_abandoned_jobs, shard_positions


def run(work, tasks, jobs, scratch):
    return run_tasks(
        work,
        iter(tasks),
        description="",
        steps=len(tasks),
        execution=Execution(jobs),
        scratch=scratch,
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_back_in_order(tmp_path, jobs):
    assert run(lambda task, _: task**2, range(9), jobs, tmp_path) == [n**2 for n in range(9)]


def test_a_workers_input_error_reaches_the_caller(tmp_path):
    with pytest.raises(InputError, match="1 or more"):
        run(lambda task, _: Execution(task), [1, 0], 2, tmp_path)


def test_a_dead_worker_is_one_message(tmp_path):
    with pytest.raises(ClarityKitError, match="A worker died"):
        run(lambda *_: os._exit(1), [0], 2, tmp_path)


def test_every_tick_of_a_worker_is_passed_on(tmp_path):
    ticks = []
    with progress.following(tmp_path / "ticks", lambda: ticks.append(1)) as remote_tick:
        for _ in range(5):
            remote_tick()
    assert len(ticks) == 5


def test_a_log_gets_the_time_left(monkeypatch, capsys):
    clock = [0]
    with monkeypatch.context() as patch:
        patch.setattr(progress.time, "monotonic", lambda: clock[0])
        with progress_bar("[b]Scoring", steps=10) as tick:
            for _ in range(3):
                clock[0] += 20
                tick()
    assert capsys.readouterr() == ("", "[b]Scoring: 2/10, 0:02:40 left\n")


def test_shards_keep_each_group_whole():
    assert shard_positions("aabcca", 2) == [[0, 1, 3, 4, 5], [2]]
    assert shard_positions("aab", 1000) == [[0, 1], [2]]


def test_the_slurm_option_takes_partitions_and_settings():
    assert Slurm.parse("cpu,long,minutes=5") == Slurm("cpu,long", minutes=5)
    with pytest.raises(InputError, match="minuets"):
        Slurm.parse("cpu,minuets=5")


def test_one_failure_of_squeue_is_ridden_out(tmp_path, monkeypatch):
    for name, script in {"squeue": "[ -e tried ] || { : > tried; exit 1; }", "scancel": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "slurm-job").write_text("7")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    cancel_abandoned_jobs(tmp_path)
    assert (tmp_path / "tried").exists()
    assert not (tmp_path / "slurm-job").exists()
