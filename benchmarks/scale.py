"""Time and memory of the commands as the job grows.

Name the parts to run, or none for all but `tenfold`, which takes a quarter of an hour.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.challenges import write_challenge
from benchmarks.timing import command_cost, print_table, real_data

HEADER = ("command", "CPU s", "peak MB")
SYSTEMS = 25


def row(label: str, *arguments: object) -> tuple[str, str, str]:
    cost = command_cost(*arguments)
    return label, f"{cost.cpu_seconds:.1f}", f"{cost.peak_mb:.0f}"


def challenge_rows(
    folder: Path, data: list[object], *run_options: str
) -> list[tuple[str, str, str]]:
    """Take one system from recipe to leaderboard in one process, so that its memory all shows."""
    data, entry, results = [*data, "--jobs", 1], folder / "entry", folder / "results"
    run = ("run", "baseline", "separator=oracle", *run_options, *data, "--out", entry)
    score = ("score", entry, *data, "--out", results)
    rows = [
        row("`run baseline separator=oracle`", *run),
        row("`run` again, with nothing to do", *run),
        row("`check`", "check", entry, *data),
        row("`pack`", "pack", entry, *data, "--out", folder / "entry.zip"),
        row("`score`", *score),
        row("`score` again, with nothing to do", *score),
        row("`score` again, from the zip", "score", folder / "entry.zip", *score[2:]),
    ]
    for number in range(1, SYSTEMS):
        shutil.copytree(
            results / "entry", results / f"copy{number}", ignore=shutil.ignore_patterns(".*")
        )
    site = ("leaderboard", results, "--out", folder / "site")
    return [*rows, row(f"`leaderboard`, {SYSTEMS} systems", *site)]


def songs(folder: Path) -> None:
    data = write_challenge(
        folder / "data", songs=1, listeners=53, song_seconds=240, stem_seconds=30
    )
    rows = challenge_rows(folder, data)
    song = folder / "data/audio/musdb18hq/test/Song 0/mixture.wav"
    listener = ("--listeners", folder / "data/metadata/listeners.test.json", "--listener", "L0")
    rows += [
        row("`run headroom`", "run", "headroom", *data, "--jobs", 1, "--out", folder / "headroom"),
        row("`enhance`, the whole song", "enhance", song, folder / "out.wav", *listener),
        row("`compare`, the whole song", "compare", song, folder / "out.wav", *listener),
    ]
    print_table("A four-minute song with CAD1's segments, and 53 listeners", HEADER, rows)


def pairs(folder: Path, song_count: int = 49, *run_options: str) -> None:
    data = write_challenge(
        folder / "data", songs=song_count, listeners=53, song_seconds=0.3, stem_seconds=0.1
    )
    title = " ".join([f"{song_count * 53:,} pairs of 0.1 s", *run_options])
    print_table(title, HEADER, challenge_rows(folder, data, *run_options))


def tenfold(folder: Path) -> None:
    for song_count in (49, 490):
        pairs(folder / str(song_count), song_count, "--remix-only")


def classes(folder: Path) -> None:
    """Deal each real class's recordings into two made-up classes, which is good for timing only."""
    real, sounds = real_data() / "esr", folder / "sounds"
    for number, path in enumerate(
        sorted(real.glob("sounds/*/*/*.flac"), key=lambda p: p.parent.name)
    ):
        (made_up := sounds / f"{path.parent.name}_{number % 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(path, made_up)
    sources = ("--sounds", sounds, "--speech", real / "speech", "--jobs", 1)
    task, model, entry = ("--task", folder / "task"), folder / "model", folder / "entry"
    rows = [
        row("`esr task`", "esr", "task", *sources, "--out", task[1]),
        row("`esr train`", "esr", "train", *sources, "--out", model),
        row("`esr run`", "esr", "run", model, *task, "--jobs", 1, "--out", entry),
        row("`esr score`", "esr", "score", entry, *task, "--out", folder / "results"),
        row("`leaderboard`", "leaderboard", folder / "results", "--out", folder / "site"),
    ]
    print_table(f"{len(list(sounds.iterdir()))} classes, at the paper's sizes", HEADER, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (songs, pairs, classes, tenfold)}
    for name in sys.argv[1:] or ["songs", "pairs", "classes"]:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
