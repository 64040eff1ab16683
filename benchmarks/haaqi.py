"""HAAQI beside pyclarity 0.9.0: agreement, speed, sharing, memory and compilation.

Name the parts to run, or none for all. `long` takes pyclarity four minutes and 14 GB.
`record` is never run unasked: it rewrites the scores of pyclarity that the tests compare with.
"""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import threadpool_limits

from benchmarks.haaqi_cases import Case, amplified, audiograms, left_channel, songs, varied_cases
from benchmarks.timing import (
    ONE_THREAD,
    added_peak_mb,
    cpu_seconds,
    in_turn,
    print_table,
    real_data,
)
from clarity_kit.metrics.haaqi import haaqi_many, warm_up

RECORDED = Path(__file__).parent.parent / "tests/metrics/pyclarity_scores.csv"
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
SPEED_HEADER = ("signal", "pyclarity, s", "Clarity Kit, ms", "ratio", "difference")


def pyclarity_score(case: Case) -> float:
    from clarity.evaluator.haaqi import haaqi_v1
    from clarity.utils.audiogram import Audiogram

    ear = Audiogram(np.array(case.audiogram.levels), np.array(case.audiogram.frequencies))
    np.random.seed(0)  # noqa: NPY002 (pyclarity draws its noise from the global generator)
    rate, level = case.sample_rate, case.settings["level_db_spl"]
    mode = 2 if case.reference_amplified else 1
    return float(haaqi_v1(case.reference, rate, case.processed, rate, ear, mode, level)[0])


def medley(seconds: int, sample_rate: int = 24_000, part: str = "mixture") -> Case:
    """Songs end to end, against their amplified and soft-clipped version."""
    signals = [left_channel(song, part, sample_rate) for song in songs(real_data())]
    reference = np.resize(np.concatenate(signals), seconds * sample_rate)
    audiogram = audiograms(real_data())[0]
    processed = np.tanh(amplified(reference, audiogram, sample_rate))
    name = f"{seconds} s at {sample_rate / 1000:g} kHz"
    return Case(name, reference, processed, sample_rate, audiogram)


def with_silence(case: Case) -> Case:
    gate = np.ones(len(case.reference))
    gate[2 * case.sample_rate : -2 * case.sample_rate] = 0
    name = f"{case.name}, a stem with 11 s of digital silence"
    return replace(
        case, name=name, reference=case.reference * gate, processed=case.processed * gate
    )


def in_fresh_process(function: Callable, *arguments: object, **environment: str) -> object:
    with (
        mock.patch.dict(os.environ, ONE_THREAD | environment),
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        return pool.apply(function, arguments)


def speed_row(case: Case, rounds: int) -> tuple:
    """Time both in turn, after each has compiled. Ours is the mean of five calls a round."""
    pyclarity_score(medley(1))
    score, scores = case.score(), []
    theirs, ours = in_turn(
        lambda: scores.append(pyclarity_score(case)),
        lambda: [case.score() for _ in range(5)],
        rounds=rounds,
    )
    figures = f"{theirs:.2f}", f"{200 * ours:.1f}", round(5 * theirs / ours)
    return case.name, *figures, f"{abs(score - scores[0]):.0e}"


def speed() -> None:
    cases = [(medley(15), 3), (medley(1), 5), (medley(30), 1), (medley(15, 44_100), 1)]
    cases.append((with_silence(medley(15, part="vocals")), 1))
    rows = [speed_row(case, rounds) for case, rounds in cases]
    features = get_host_cpu_features()
    if features.get("avx512f"):
        case = replace(medley(15), name="15 s at 24 kHz, compiled for AVX2 only")
        rows.append(in_fresh_process(speed_row, case, 1, **AVX2_ONLY))
    kind = "with" if features.get("avx512f") else "without"
    print_table(f"HAAQI, CPU time on one core {kind} AVX-512", SPEED_HEADER, rows)


def long() -> None:
    print_table("HAAQI on five minutes", SPEED_HEADER, [speed_row(medley(300), 1)])


def sharing() -> None:
    case, counts = medley(30), (1, 2, 8, 24)
    systems = [np.tanh(gain * case.processed) for gain in np.linspace(1, 2, max(counts))]
    calls = [partial(haaqi_many, case.reference, systems[:n], **case.settings) for n in counts]
    first, *others = in_turn(*calls, rounds=7)
    further = [(time - first) / (n - 1) for n, time in zip(counts[1:], others, strict=True)]
    print_table(
        "Systems that share one 30 s reference, CPU time",
        ("systems", "first, ms", "each further, ms", "ratio"),
        [
            (n, f"{1000 * first:.0f}", f"{1000 * time:.0f}", f"{first / time:.2f}")
            for n, time in zip(counts[1:], further, strict=True)
        ],
    )


def added_megabytes(case: Case, systems: int) -> int:
    """Measure one call, with pyclarity for no systems."""
    if not systems:
        pyclarity_score(replace(case, reference=case.reference[:24_000]))
        return added_peak_mb(partial(pyclarity_score, case))
    warm_up()
    signals = [case.processed] * systems
    return added_peak_mb(partial(haaqi_many, case.reference, signals, **case.settings))


def memory() -> None:
    runs = [(30, 0), (15, 1), (30, 1), (60, 1), (300, 1), (30, 8), (30, 25)]
    rows = [
        (
            f"Clarity Kit, {systems} at once" if systems else "pyclarity",
            seconds,
            in_fresh_process(added_megabytes, medley(seconds), systems),
        )
        for seconds, systems in runs
    ]
    print_table("Added peak memory", ("program and systems", "seconds", "MB"), rows)


def compilation() -> None:
    with tempfile.TemporaryDirectory() as cache:
        rows = [
            (start, f"{in_fresh_process(cpu_seconds, warm_up, NUMBA_CACHE_DIR=cache):.1f}")
            for start in ("first", "second")
        ]
    print_table("Compiling or loading the kernels", ("start", "CPU s"), rows)


def pyclarity_scores(case: Case) -> tuple[float, float]:
    """Return its score as it comes, and with its random numbers replaced by zeros."""
    with mock.patch("numpy.random.standard_normal", np.zeros):
        noise_free = pyclarity_score(case)
    return pyclarity_score(case), noise_free


def agreement() -> None:
    cases = list(varied_cases(real_data()))
    ours = np.array([(case.score(), case.score(noise=False)) for case in cases])
    differences = abs(ours - [pyclarity_scores(case) for case in cases])
    print_table(
        f"Agreement with pyclarity on {len(cases)} cases of real music, "
        f"which score {ours.min():.2f} to {ours.max():.3f}",
        ("threshold noise", "median difference", "largest difference"),
        [
            (noise, f"{np.median(column):.0e}", f"{column.max():.0e}")
            for noise, column in zip(("each its own", "left out"), differences.T, strict=True)
        ],
    )


def record() -> None:
    rows = [(case.name, *pyclarity_scores(case)) for case in varied_cases(real_data())]
    frame = pd.DataFrame(rows, columns=["case", "with_noise", "without_noise"])
    frame.to_csv(RECORDED, index=False, float_format="%.9f")


if __name__ == "__main__":
    usual = {part.__name__: part for part in (agreement, speed, sharing, memory, compilation, long)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or usual:
            (usual | {"record": record})[name]()
