"""Name the parts to run, or none for all. `--sizes` picks among 0 (small), 1 and 2 (large)."""

import argparse
import sys
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.scale import music, studies
from benchmarks.timing import print_table

SIZES = ("Small", "Usual", "Large")
PARTS = {
    part.__name__: part
    for part in (
        *(music.one_file, music.submission, music.whole_song, music.many_pairs, music.leaderboard),
        *(studies.ratings, studies.sounds, studies.listening, studies.fixed),
    )
}


def run_part(name: str, sizes: list[int]) -> None:
    rows: dict[str, dict[int, str]] = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for label, cell in PARTS[name](Path(folder), size):
                print(f"{name}, {SIZES[size]}, {label}: {cell}", file=sys.stderr)
                rows.setdefault(label, {})[size] = cell
    cells = [[label, *(row.get(size, "") for size in sizes)] for label, row in rows.items()]
    print_table(name, ["", *(SIZES[size] for size in sizes)], cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--sizes", nargs="+", type=int, default=range(len(SIZES)))
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.parts or PARTS:
            run_part(name, list(arguments.sizes))
