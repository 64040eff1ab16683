"""Data sets of any size in CAD1's layout, made by looping the real songs."""

import os
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.timing import real_data
from clarity_kit.data.audio import write_audio
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.files import write_json
from clarity_kit.data.listeners import write_listeners

PARTS = ("mixture", "bass", "drums", "other", "vocals")
SAMPLE_RATE = 44_100


def write_challenge(
    root: Path, *, songs: int, listeners: int, song_seconds: float, stem_seconds: float
) -> list[object]:
    """Write a test split whose remix segment is half the stems'. Return the options for it."""
    real = load_dataset(real_data() / "cadenza", "test")
    people = load_dataset(real_data() / "cadenza", "train").listeners.values()
    names = [f"Song {number}" for number in range(songs)]
    folders = [root / "audio" / "musdb18hq" / "test" / name for name in names]
    for folder, song in zip(folders, real.songs.values(), strict=False):
        for part in PARTS:
            samples = song.read(part, sample_rate=SAMPLE_RATE)
            looped = np.arange(int(song_seconds * SAMPLE_RATE)) + 4 * SAMPLE_RATE
            looped_samples = samples.take(looped, axis=1, mode="wrap")
            write_audio(folder / f"{part}.wav", looped_samples, sample_rate=SAMPLE_RATE)
    for folder, original in zip(folders[len(real.songs) :], cycle(folders[: len(real.songs)])):
        folder.mkdir()
        for path in original.iterdir():
            os.link(path, folder / path.name)
    start = (song_seconds - stem_seconds) / 2
    segments = {
        "objective_evaluation": {"start": start, "end": start + stem_seconds},
        "subjective_evaluation": {"start": start / 2, "end": (start + stem_seconds) / 2},
    }
    metadata = root / "metadata"
    write_json(metadata / "musdb18.test.json", [{"Track Name": n, "Split": "test"} for n in names])
    write_json(metadata / "musdb18.segments.test.json", dict.fromkeys(names, segments))
    panel = enumerate(islice(cycle(people), listeners))
    write_listeners(
        metadata / "listeners.test.json", [replace(each, name=f"L{at}") for at, each in panel]
    )
    return ["--data", root, "--split", "test"]
