"""`clarity-kit score` at CAD1's lengths (eight 30 s stems and a 15 s remix), beside pyclarity."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from benchmarks.challenges import PARTS, write_challenge
from benchmarks.haaqi import medley, pyclarity_score
from benchmarks.haaqi_cases import Case
from benchmarks.timing import Cost, command_cost, cpu_seconds, print_table
from clarity_kit.core.listener import EARS
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol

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


def main(folder: Path) -> None:
    data = write_challenge(
        folder / "data", songs=SONGS, listeners=LISTENERS, song_seconds=45, stem_seconds=30
    )
    first, second = folder / "first", folder / "second"
    command_cost("run", "baseline", "separator=oracle", *data, "--out", first)
    command_cost("run", "e014", "separator=spectral", *data, "--out", second)

    def score(*arguments: object) -> Cost:
        shutil.rmtree(folder / "results", ignore_errors=True)
        return command_cost("score", *arguments, *data, "--out", folder / "results")

    score(first, "--max-songs", 1, "--max-listeners", 1, "--jobs", 1)
    pyclarity_score(medley(1))
    theirs = cpu_seconds(lambda: score_first_pair_with_pyclarity(folder / "data", first))
    one, two, both = (
        score(first, "--jobs", 1),
        score(first, "--jobs", 2),
        score(first, second, "--jobs", 1),
    )
    ours, further = (
        seconds / (SONGS * LISTENERS)
        for seconds in (one.cpu_seconds, both.cpu_seconds - one.cpu_seconds)
    )
    rows = [
        (
            "CPU s for a pair: pyclarity, Clarity Kit",
            f"{theirs:.1f}, {ours:.2f}",
            f"{theirs / ours:.0f}",
        ),
        (
            "Wall s: one worker, two",
            f"{one.wall_seconds:.1f}, {two.wall_seconds:.1f}",
            f"{one.wall_seconds / two.wall_seconds:.2f}",
        ),
        (
            "CPU s for a pair: first system, a further one",
            f"{ours:.2f}, {further:.2f}",
            f"{ours / further:.2f}",
        ),
        (
            f"CPU hours for {CAD1_PAIRS:,} pairs, by extension",
            f"{theirs * CAD1_PAIRS / 3600:.0f}, {ours * CAD1_PAIRS / 3600:.2f}",
            "",
        ),
        ("Peak MB: one system, two", f"{one.peak_mb:.0f}, {both.peak_mb:.0f}", ""),
    ]
    print_table(f"`score` on {SONGS * LISTENERS} pairs", ("measure", "figures", "ratio"), rows)


if __name__ == "__main__":
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
