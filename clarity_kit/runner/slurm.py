"""Running tasks as a Slurm job array, through submitit, over a shared file system."""

import shutil
import subprocess
import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from clarity_kit.core.errors import ClarityKitError, InputError, import_extra
from clarity_kit.runner.execution import Slurm
from clarity_kit.runner.progress import Tick

T = TypeVar("T")
R = TypeVar("R")

_PROGRAMS = ("sbatch", "srun", "squeue", "scancel")
_JOB_FILE = "slurm-job"
_MOST_SHARDS = 1000  # Slurm's default MaxArraySize is 1001.
_LONGEST_POLL_SECONDS = 30
_SQUEUE_PAUSES_SECONDS = (0, 1, 10, 60, 120)
_LOG_LINES_SHOWN = 5


def run_on_slurm(
    work: Callable[[T, Tick], R],
    tasks: Sequence[T],
    tick: Tick,
    slurm: Slurm,
    most_shards: int | None,
    scratch: Path,
    group: Callable[[T], Hashable],
) -> list[R]:
    """Submit shards of tasks, wait for all of them, and return the results in order."""
    shards = shard_positions([group(task) for task in tasks], most_shards or _MOST_SHARDS)
    if not shards:
        return []
    jobs = _submit(
        [_Shard(work, {at: tasks[at] for at in shard}, tick) for shard in shards], slurm, scratch
    )
    array_id = jobs[0].job_id.partition("_")[0]
    (scratch / _JOB_FILE).write_text(array_id)
    try:
        _wait_for(array_id)
    finally:
        cancel_abandoned_jobs(scratch)
    results = _collect(jobs)
    return [results[position] for position in range(len(tasks))]


def shard_positions(groups: Sequence[Hashable], most_shards: int) -> list[list[int]]:
    """Deal tasks' positions into shards, keeping each group whole."""
    shard_of = {group: order % most_shards for order, group in enumerate(dict.fromkeys(groups))}
    shards: list[list[int]] = [[] for _ in range(min(len(shard_of), most_shards))]
    for position, group in enumerate(groups):
        shards[shard_of[group]].append(position)
    return shards


def cancel_abandoned_jobs(scratch: Path) -> None:
    """Stop the array that an interrupted command left running, before anything else writes."""
    job_file = scratch / _JOB_FILE
    if job_file.exists() and shutil.which("scancel"):
        array_id = job_file.read_text()
        if array_id in _queued_arrays():
            # submitit ignores the SIGTERM of a plain scancel.
            subprocess.run(["scancel", "--signal=KILL", "--full", array_id], check=False)
            subprocess.run(["scancel", "--quiet", array_id], check=False)
            _wait_for(array_id)
        job_file.unlink()


class _Shard:
    """One array task. A user's error comes back as itself, not as a failed job."""

    def __init__(self, work: Callable[[Any, Tick], Any], tasks: dict[int, Any], tick: Tick) -> None:
        self._work, self._tasks, self._tick = work, tasks, tick

    def __call__(self) -> dict[int, Any] | Exception:
        try:
            return {at: self._work(task, self._tick) for at, task in self._tasks.items()}
        except (ClarityKitError, OSError) as error:
            return error


def _submit(shards: list[_Shard], slurm: Slurm, scratch: Path) -> list[Any]:
    submitit = import_extra("submitit", extra="slurm")
    for program in filter(lambda name: not shutil.which(name), _PROGRAMS):
        raise ClarityKitError(f"{program} is not on the PATH. Use --slurm on a login node.")
    if {"%", "\\"} & set(str(scratch)):
        raise InputError("Slurm misreads % and \\ in a path. Choose an output folder with neither.")
    executor = submitit.SlurmExecutor(scratch / "slurm")
    executor.update_parameters(
        job_name="clarity-kit",
        partition=slurm.partition,
        time=slurm.minutes,
        mem=f"{slurm.memory_gb}G",
        cpus_per_task=1,
        setup=["export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"],
        # A job step would inherit the settings of an allocation that we run in. It would also get
        # submitit's warning of the time limit, as an exception inside the entrant's code.
        use_srun=False,
        additional_parameters={"no_requeue": True},
        **({"gpus_per_node": slurm.gpus} if slurm.gpus else {}),
    )
    errors = submitit.core.utils
    try:
        return list(executor.submit_array(shards))
    except (errors.FailedJobError, errors.FailedSubmissionError) as error:
        raise ClarityKitError(f"Slurm refused the job: {error}") from error


def _queued_arrays() -> list[str]:
    """Ask squeue, which works without the accounting database that submitit's states need.

    A busy controller often times out, which must not end hours of work.
    """
    command = ["squeue", "--me", "--noheader", "--name=clarity-kit", "--format=%F"]
    for pause_seconds in _SQUEUE_PAUSES_SECONDS:
        time.sleep(pause_seconds)
        listing = subprocess.run(command, capture_output=True, text=True, check=False)
        if listing.returncode == 0:
            return listing.stdout.split()
    raise ClarityKitError(
        f"squeue failed: {listing.stderr.strip()} Run the same command to resume."
    )


def _wait_for(array_id: str) -> None:
    pause_seconds = 0.5
    while array_id in _queued_arrays():
        time.sleep(pause_seconds)
        pause_seconds = min(1.1 * pause_seconds, _LONGEST_POLL_SECONDS)


def _collect(jobs: list[Any]) -> dict[int, Any]:
    submitit = import_extra("submitit", extra="slurm")
    results: dict[int, Any] = {}
    for job in jobs:
        try:
            outcome = job.result() if job.paths.result_pickle.exists() else None
        except submitit.core.utils.UncompletedJobError:
            outcome = None
        if outcome is None:
            raise _unfinished(job)
        if isinstance(outcome, Exception):
            raise outcome
        results |= outcome
    return results


def _unfinished(job: Any) -> ClarityKitError:
    log = "\n".join((job.stderr() or "").splitlines()[-_LOG_LINES_SHOWN:])
    return ClarityKitError(
        f"The Slurm shard {job.job_id} did not finish. Finished items are kept: run the same "
        f"command to resume, with more minutes or memory if it ran out. Its log ends:\n{log}"
    )
