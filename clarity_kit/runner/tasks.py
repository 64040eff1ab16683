"""Running tasks in this process, in a pool of processes, or on a cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import TypeVar

import joblib

from clarity_kit.core.errors import ClarityKitError
from clarity_kit.runner.execution import Execution
from clarity_kit.runner.progress import Tick, following, progress_bar
from clarity_kit.runner.slurm import run_on_slurm

T = TypeVar("T")
R = TypeVar("R")


def run_tasks(
    work: Callable[[T, Tick], R],
    tasks: Iterable[T],
    *,
    description: str,
    steps: int,
    execution: Execution,
    scratch: Path,
    group: Callable[[T], Hashable] = id,
) -> list[R]:
    """Call `work(task, tick)` for each task, and return the results in order.

    Keep results small: a task should write its own output, through `Checkpoints` if it is to
    resume. `work` and the tasks must be picklable.

    Parameters
    ----------
    steps
        How many ticks all the tasks make together.
    scratch
        The folder that `claim_folder` gave.
    group
        On a cluster, tasks of one group share a shard.
    """
    with progress_bar(description, steps=steps) as tick:
        if execution.slurm is None and execution.local_workers == 1:
            return [work(task, tick) for task in tasks]
        with following(scratch / f"ticks-{time.monotonic_ns()}", tick) as remote_tick:
            if execution.slurm is None:
                return _run_in_pool(work, tasks, remote_tick, execution.local_workers)
            return run_on_slurm(
                work, list(tasks), remote_tick, execution.slurm, execution.jobs, scratch, group
            )


def _run_in_pool(
    work: Callable[[T, Tick], R], tasks: Iterable[T], tick: Tick, workers: int
) -> list[R]:
    pool = joblib.Parallel(
        workers, batch_size=1, max_nbytes=None, initializer=_follow_parent, initargs=(os.getpid(),)
    )
    try:
        return list(pool(joblib.delayed(work)(task, tick) for task in tasks))
    except BrokenProcessPool as error:
        raise ClarityKitError(
            "A worker died, perhaps for lack of memory. Finished items are kept: run the same "
            "command to resume, with fewer --jobs if it happens again."
        ) from error


def _follow_parent(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent, and stop if it is killed: an orphan would go on writing."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
