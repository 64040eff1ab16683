"""`clarity-kit score` at CAD1's lengths (eight 30 s stems and a 15 s remix), beside pyclarity.

Name `against_pyclarity` or `sharing` to run only that part.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from benchmarks.challenges import PARTS, write_challenge
from benchmarks.haaqi import medley, pyclarity_score
from benchmarks.haaqi_cases import Case
from benchmarks.timing import Cost, command_cost, cpu_seconds, in_turn, print_table
from clarity_kit import Execution, score_submissions
from clarity_kit.core.listener import EARS
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol
from clarity_kit.metrics.haaqi import warm_up

SONGS, LISTENERS = 2, 53
CAD1_PAIRS = 49 * 53


def score_first_pair_with_pyclarity(root: Path, submission: Path) -> None:
    """Decode, resample and score as CAD1's scripts do. They compute no features."""
    protocol, (song, listener) = load_protocol(), next(load_dataset(root, "test").pairs())
    prefix = submission / listener.name / song.name / f"{listener.name}_{song.name}"
    for part in PARTS:
        output = protocol.remix_output if part == "mixture" else protocol.stem_output
        stereo = soundfile.read(song.file(part))[0][song.cut(output, sample_rate=44_100)].T
        for channel, (ear, reference) in enumerate(zip(EARS, stereo, strict=True)):
            if part == "mixture":
                remix = soundfile.read(f"{prefix}_remix.flac")[0][:, channel]
                processed = soxr.resample(remix, 32_000, 24_000)
            else:
                scale = float(Path(f"{prefix}_{ear}_{part}.txt").read_text())
                processed = scale * soundfile.read(f"{prefix}_{ear}_{part}.flac")[0]
            reference = soxr.resample(np.ascontiguousarray(reference), 44_100, 24_000)
            pyclarity_score(Case(part, reference, processed, 24_000, getattr(listener, ear)))


def against_pyclarity(folder: Path, data: list[object]) -> list[tuple[str, str, str]]:
    """Time the whole command, with its start-up."""

    def score(*options: object) -> Cost:
        shutil.rmtree(folder / "results", ignore_errors=True)
        return command_cost("score", folder / "first", *data, "--out", folder / "results", *options)

    warm_up()
    pyclarity_score(medley(1))
    theirs = cpu_seconds(lambda: score_first_pair_with_pyclarity(folder / "data", folder / "first"))
    one, two = score("--jobs", 1), score("--jobs", 2)
    ours, hours = one.cpu_seconds / (SONGS * LISTENERS), CAD1_PAIRS / 3600
    return [
        row("CPU s for a pair: pyclarity, Clarity Kit", theirs, ours),
        row(f"CPU hours for {CAD1_PAIRS:,} pairs, by extension", theirs * hours, ours * hours),
        row("Wall s: one worker, two", one.wall_seconds, two.wall_seconds),
    ]


def sharing(folder: Path, data: list[object]) -> list[tuple[str, str, str]]:
    """A difference of two times is noisy, so take medians of short runs, in turn."""
    dataset = load_dataset(folder / "data", "test").subset(max_songs=1, max_listeners=4)

    def score(*names: str) -> None:
        shutil.rmtree(folder / "results", ignore_errors=True)
        submissions = [folder / name for name in names]
        score_submissions(submissions, dataset, folder / "results", execution=Execution(1))

    subset = ("--max-songs", 1, "--max-listeners", 4)
    command_cost("run", "e014", "separator=spectral", *data, *subset, "--out", folder / "second")
    warm_up()
    first, both = in_turn(lambda: score("first"), lambda: score("first", "second"), rounds=7)
    pairs = dataset.pair_count
    label = "CPU s for a pair: the first system, a further one"
    return [row(label, first / pairs, (both - first) / pairs)]


def row(measure: str, first: float, second: float) -> tuple[str, str, str]:
    return measure, f"{first:.2f}, {second:.2f}", f"{first / second:.2f}"


def main(folder: Path) -> None:
    data = write_challenge(
        folder / "data", songs=SONGS, listeners=LISTENERS, song_seconds=45, stem_seconds=30
    )
    command_cost("run", "baseline", "separator=oracle", *data, "--out", folder / "first")
    parts = {part.__name__: part for part in (against_pyclarity, sharing)}
    rows = [each for name in sys.argv[1:] or parts for each in parts[name](folder, data)]
    print_table("`score`", ("measure", "figures", "ratio"), rows)


if __name__ == "__main__":
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
