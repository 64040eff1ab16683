"""What `run` costs: a pair beside pyclarity, separating only the segments, and memory.

Also the SDR of the `spectral` separator. Name parts to run only those: pair, segments, sdr, memory.
"""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import command_cost, cpu_seconds, in_turn, print_table, real_data
from clarity_kit.challenge.running.output import PairFolder
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.data.audio import write_audio
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol
from clarity_kit.data.songs import MIXTURE, Segment, Song
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.enhance.separators import Track
from clarity_kit.enhance.separators.chunks import cad1_chunks
from clarity_kit.enhance.separators.spectral import Spectral
from clarity_kit.enhance.slot import SongSlot

CAD1 = load_protocol()
RATE = CAD1.sample_rate
FULL_SONG_SECONDS = 240
CAD1_SEGMENTS = {
    "objective_evaluation": Segment(start=100.25, end=130.25),
    "subjective_evaluation": Segment(start=40.5, end=55.5),
}


def looped_song(folder: Path, seconds: float) -> Song:
    """Write a real song and its stems, repeated or cut to a length."""
    source = load_dataset(real_data() / "cadenza", "test").songs["Music Delta - Hendrix"]
    for part in (MIXTURE, *CAD1.stems):
        audio = source.read(part, sample_rate=RATE)
        looped = np.take(audio, np.arange(round(seconds * RATE)), axis=1, mode="wrap")
        write_audio(folder / f"{part}.wav", looped, sample_rate=RATE)
    return Song(folder.name, folder)


def pyclarity_pair(stems: dict, song: Song, listener: Listener, out: Path) -> None:
    """Amplify whole stems, cut them, and write 17 files, with pyclarity's functions."""
    from clarity.enhancer.nalr import NALR
    from clarity.utils.audiogram import Audiogram
    from clarity.utils.flac_encoder import save_flac_signal

    enhancer, remix = NALR(nfir=220, sample_rate=RATE), []
    stem_cut = song.cut(CAD1.stem_output, sample_rate=RATE)
    for channel, (ear, audiogram) in enumerate(zip(EARS, listener.audiograms, strict=True)):
        taps, _ = enhancer.build(
            Audiogram(*map(np.array, (audiogram.levels, audiogram.frequencies)))
        )
        amplified = {name: enhancer.apply(taps, audio[channel]) for name, audio in stems.items()}
        for name, audio in amplified.items():
            path = out / f"{ear}_{name}.flac"
            save_flac_signal(audio[stem_cut], path, RATE, 24_000, do_scale_signal=True)
        remix.append(sum(amplified.values())[song.cut(CAD1.remix_output, sample_rate=RATE)])
    stereo = np.stack(remix, axis=1)
    save_flac_signal(
        stereo, out / "remix.flac", RATE, 32_000, do_clip_signal=True, do_soft_clip=True
    )


def pair_costs(song: Song, out: Path) -> list[str]:
    """Time one listener's files on each side, from stems that are already in memory."""
    listener = next(iter(load_dataset(real_data() / "cadenza", "test").listeners.values()))
    stems = {name: song.read(name, sample_rate=RATE).astype(np.float32) for name in CAD1.stems}
    slot = SongSlot(load_recipe("baseline", ["separator=oracle"]), song, CAD1, with_stems=True)
    folder = PairFolder(out, CAD1, song.name, listener.name)
    ours, theirs = in_turn(
        lambda: folder.write(slot, listener, soft_clip=True),
        lambda: pyclarity_pair(stems, song, listener, out),
        rounds=5,
    )
    return [f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}"]


def pair(work: Path) -> None:
    """Print what a pair costs apart from separation."""
    full = looped_song(work / "full", FULL_SONG_SECONDS)
    real_test_split = load_dataset(real_data() / "cadenza", "test")
    cases = {
        "4 min song, CAD1's 30 s and 15 s segments": replace(full, segments=CAD1_SEGMENTS),
        "30 s song, whole": looped_song(work / "short", 30),
        "15 s song, 10 s and 8 s segments": real_test_split.songs["Music Delta - Britpop"],
    }
    print_table(
        "NAL-R, resampling and FLAC writing for one pair, in CPU seconds",
        ["Case", "Clarity Kit", "pyclarity", "Share"],
        [[name, *pair_costs(song, work)] for name, song in cases.items()],
    )


def segments(work: Path) -> None:
    """Print what separating only the segments saves, with the cache off."""
    os.environ["CLARITY_KIT_CACHE_GB"] = "0"
    song = looped_song(work / "full", FULL_SONG_SECONDS)
    rows = []
    for overrides in (
        ["separator=spectral"],
        ["separator=demucs", "separator.model=demucs_unittest"],
    ):
        recipe = load_recipe("baseline", overrides)
        recipe.separator.check(CAD1)
        whole, part = (
            cpu_seconds(
                lambda each=each, recipe=recipe: SongSlot(recipe, each, CAD1, with_stems=True)
            )
            for each in (song, replace(song, segments=CAD1_SEGMENTS))
        )
        rows.append([" ".join(overrides), f"{whole:.1f}", f"{part:.1f}", f"{whole / part:.1f}"])
    print_table(
        "Separating a 4 min song, in CPU seconds",
        ["Separator", "Whole song", "CAD1's segments", "Times less"],
        rows,
    )
    print(
        f"\nWith segments placed at random, {chunk_saving(song):.1f} times fewer 11 s chunks run."
    )


def chunk_saving(song: Song) -> float:
    """Return the song's chunks over the mean number that a 30 s and a 15 s segment touch."""
    chunks, random = cad1_chunks(Track(song, RATE, CAD1.stems)), np.random.default_rng(0)
    counts = []
    for _ in range(1000):
        starts = {size: random.integers((FULL_SONG_SECONDS - size) * RATE) for size in (30, 15)}
        spans = [slice(start, start + size * RATE) for size, start in starts.items()]
        counts.append(sum(any(map(chunk.overlap_with, spans)) for chunk in chunks))
    return len(chunks) / np.mean(counts)


def sdr_db(reference: np.ndarray, estimate: np.ndarray) -> float:
    """Return the whole-song signal-to-distortion ratio; NaN for a silent reference."""
    energy = np.sum(reference**2)
    return 10 * np.log10(energy / np.sum((reference - estimate) ** 2)) if energy else np.nan


def sdr(_: Path) -> None:
    """Print the median SDR of `spectral`, beside that of giving each stem a quarter of the mix."""
    rows = []
    for label, splits in (("tuned on", ["train"]), ("held out", ["valid", "test"])):
        datasets = [load_dataset(real_data() / "cadenza", split) for split in splits]
        songs = [song for dataset in datasets for song in dataset.songs.values()]
        ratios: dict[str, list] = {"spectral": [], "a quarter of the mixture": []}
        for song in songs:
            track = Track(song, RATE, CAD1.stems)
            (stems,) = Spectral().separate(track, [slice(0, track.length)])
            true = {name: song.read(name, sample_rate=RATE) for name in CAD1.stems}
            ratios["spectral"].append([sdr_db(true[name], stems[name]) for name in true])
            quarter = [sdr_db(stem, track.mixture / 4) for stem in true.values()]
            ratios["a quarter of the mixture"].append(quarter)
        for name, values in ratios.items():
            medians = np.nanmedian(values, axis=0)
            cells = [f"{value:.1f}" for value in (*medians, medians.mean())]
            rows.append([name, f"{len(songs)}, {label}", *cells])
    print_table(
        "Median SDR over real songs, in dB", ["Estimate", "Songs", *CAD1.stems, "Mean"], rows
    )


def run_cost(root: Path, songs: int, listeners: int, seconds: float, *arguments: str) -> list:
    """Run the command with one worker on a song's copies and repeated real audiograms."""
    song = looped_song(root / "data" / "song 0", seconds)
    for index in range(1, songs):
        (root / "data" / f"song {index}").symlink_to(song.folder)
    real = json.loads((real_data() / "cadenza/metadata/listeners.train.json").read_text())
    panel = list(real.values())
    named = {f"L{at}": panel[at % len(panel)] | {"name": f"L{at}"} for at in range(listeners)}
    (root / "data" / "listeners.json").write_text(json.dumps(named))
    command = ("run", *arguments, "--data", root / "data", "--out", root / "out", "--jobs", 1)
    first, again = command_cost(*command), command_cost(*command)
    times = [f"{cost.cpu_seconds:.1f}" for cost in (first, again)]
    return [" ".join(arguments), f"{seconds:g}", songs * listeners, *times, f"{first.peak_mb:.0f}"]


def memory(work: Path) -> None:
    """Print the command's peak memory as the pairs and the songs' length grow."""
    cases = [
        (49, 53, 0.1, "nalr_only"),
        (490, 53, 0.1, "nalr_only"),
        (1, 2, FULL_SONG_SECONDS, "baseline", "separator=spectral"),
        (1, 12, FULL_SONG_SECONDS, "baseline", "separator=spectral"),
    ]
    print_table(
        "The run command with one worker, on whole songs",
        ["Recipe", "Song (s)", "Pairs", "CPU (s)", "Again, all made (s)", "Peak memory (MB)"],
        [run_cost(work / str(index), *case) for index, case in enumerate(cases)],
    )


def main() -> None:
    """Run the parts named, or all. Memory goes first: a child's peak includes its parent's."""
    parts = {part.__name__: part for part in (memory, pair, segments, sdr)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as work, threadpool_limits(1):
            parts[name](Path(work))


if __name__ == "__main__":
    main()
