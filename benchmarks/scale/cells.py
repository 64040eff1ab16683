"""Measuring one cell of the tables."""

import os
import subprocess
import sys
from collections.abc import Callable

from benchmarks.timing import ONE_THREAD, added_peak_mb, in_turn

Row = tuple[str, str]


def command(words: str, function: str, *arguments: object, note: str = "") -> Row:
    """Give a command's CPU seconds, those of its Python function, and its peak megabytes."""
    probe = [sys.executable, "-m", "benchmarks.scale.probe", function, *words.split()]
    printed = subprocess.check_output([*probe, *map(str, arguments)], env=os.environ | ONE_THREAD)
    whole, inside, peak_mb = map(float, printed.split()[-3:])
    cell = f"{_rounded(whole)} s ({_rounded(inside)}), {peak_mb:,.0f} MB"
    return f"`{words}` (`{function}`){note}", cell


def call(label: str, function: Callable[[], object]) -> Row:
    """Give the CPU seconds of a second call, and the megabytes that the first one adds."""
    added_mb, [seconds] = added_peak_mb(function), in_turn(function, rounds=1)
    return label, f"{_rounded(seconds)} s, +{added_mb:,.0f} MB"


def _rounded(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{max(seconds, 1e-4):.2g}"
