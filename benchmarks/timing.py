"""Timing that every benchmark shares."""

import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# A child starts with its parent's peak memory, so the command needs a small parent.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def real_data() -> Path:
    """Return the folder that holds the real `cadenza`, `esr` and `ratings` data."""
    if "CLARITY_KIT_TEST_DATA" not in os.environ:
        sys.exit("Set CLARITY_KIT_TEST_DATA to the folder of real data.")
    return Path(os.environ["CLARITY_KIT_TEST_DATA"]).resolve()


def cpu_seconds(call: Callable[[], object]) -> float:
    """Return the CPU time of one call, over all of this process's threads."""
    started = time.process_time()
    call()
    return time.process_time() - started


def in_turn(*calls: Callable[[], object], rounds: int = 3) -> list[float]:
    """Run the calls in turn, several times over, and return each one's median CPU time."""
    times = [[cpu_seconds(call) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def memory_mb(field: str) -> float:
    """Return this process's resident memory: `VmRSS` for now, or `VmHWM` for its peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def added_peak_mb(call: Callable[[], object]) -> int:
    """Return the growth in peak resident memory over one call."""
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = memory_mb("VmRSS")
    call()
    return round(memory_mb("VmHWM") - before)


@dataclass(frozen=True)
class Cost:
    """What a command took. CPU time includes its workers; memory is its largest process's."""

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def command_cost(*arguments: object) -> Cost:
    """Run `clarity-kit` with one thread for each process."""
    command = [sys.executable, "-m", "clarity_kit", *map(str, arguments)]
    figures = subprocess.check_output(
        [sys.executable, "-c", _MEASURE, *command], env=os.environ | ONE_THREAD
    )
    return Cost(*map(float, figures.split()))


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table, with the hardware that it was measured on."""
    print(f"\n{title} ({platform.machine()}, {os.cpu_count()} cores)\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
