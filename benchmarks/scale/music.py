"""The music track. Songs are loops of real ones."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import clarity_kit as kit
from benchmarks.challenges import SAMPLE_RATE, write_challenge
from benchmarks.scale.cells import Row, call, command
from benchmarks.timing import command_cost
from clarity_kit.challenge.scoring.results import FEATURES_FILE, SCORES_FILE
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.records import write_record
from clarity_kit.metrics.haaqi import warm_up

ONE_WORKER = ("--jobs", 1)
ORACLE = ("baseline", "separator=oracle")


def one_file(folder: Path, size: int) -> Iterator[Row]:
    """A stereo song of 7 s, 4 minutes and 20 minutes, which is the limit."""
    write_challenge(folder, songs=1, listeners=1, song_seconds=(7, 240, 1200)[size], stem_seconds=1)
    dataset, out = kit.load_dataset(folder, "test"), folder / "out.flac"
    song, ear = dataset.songs["Song 0"].file("mixture"), dataset.listeners["L0"].left
    listener = ("--listeners", folder / "metadata/listeners.test.json", "--listener", "L0")
    warm_up()
    yield command("enhance", "enhance_file", song, out, *listener)
    yield command("compare", "compare_files", song, out, *listener)
    yield call("`read_audio`, from FLAC", partial(kit.read_audio, out))
    reference, processed = kit.read_audio(song).samples, kit.read_audio(out).samples
    rate = {"sample_rate": SAMPLE_RATE}
    yield call("`signal_features`", partial(kit.signal_features, processed, **rate))
    settings = rate | {"audiogram": ear, "level_db_spl": 90}
    yield call("`haaqi`, one ear", partial(kit.haaqi, reference[0], processed[0], **settings))
    many = partial(kit.haaqi_many, reference[0], [processed[0]] * 25, **settings)
    yield call("`haaqi_many`, 25 systems", many)
    yield call("`nalr_filter`", partial(kit.nalr_filter, ear, order=220, **rate))


def submission(folder: Path, size: int) -> Iterator[Row]:
    """Four-minute songs with CAD1's segments: 1 × 2 listeners, 1 × 53 and 10 × 53."""
    songs, listeners = ((1, 2), (1, 53), (10, 53))[size]
    data = write_challenge(
        folder / "data", songs=songs, listeners=listeners, song_seconds=240, stem_seconds=30
    )
    yield from _recipe_to_scores(folder, data)
    dataset = kit.load_dataset(folder / "data", "test")

    def run_headroom() -> None:
        shutil.rmtree(folder / "headroom", ignore_errors=True)
        kit.run_recipe("headroom", dataset, folder / "headroom", execution=kit.Execution(1))

    yield call("`run_recipe`, with `headroom`", run_headroom)


def whole_song(folder: Path, size: int) -> Iterator[Row]:
    """One pair with no segments, as in CAD1's `valid` split: 30 s, 4 minutes and 20 minutes."""
    seconds = (30, 240, 1200)[size]
    data = write_challenge(folder, songs=1, listeners=1, song_seconds=seconds, stem_seconds=1)
    (folder / "metadata/musdb18.segments.test.json").unlink()
    yield from _recipe_to_scores(folder, data)


def many_pairs(folder: Path, size: int) -> Iterator[Row]:
    """Remixes of 0.05 s, so that only the bookkeeping shows: 265, 2,597 and 25,970 pairs."""
    data = write_challenge(
        folder / "data", songs=(5, 49, 490)[size], listeners=53, song_seconds=0.3, stem_seconds=0.1
    )
    yield from _recipe_to_scores(folder, data, "--remix-only")
    yield call("`load_dataset`", partial(kit.load_dataset, folder / "data", "test"))
    yield call("`read_result`", lambda: kit.read_result(folder / "results/entry").scores)


def _recipe_to_scores(folder: Path, data: list[object], *run_options: str) -> Iterator[Row]:
    data, entry, archive = [*data, *ONE_WORKER], folder / "entry", folder / "entry.zip"
    run = partial(command, "run", "run_sweep", *ORACLE, *run_options, *data, "--out", entry)
    score = partial(command, "score", "score_submissions", *data, "--out", folder / "results")
    warm_up()
    yield run()
    yield run(note=", with nothing to do")
    yield command("check", "check_submission", entry, *data)
    yield command("pack", "pack_submission", entry, *data, "--out", archive)
    yield score(archive)
    yield score(entry, note=", with nothing to do")


def leaderboard(folder: Path, size: int) -> Iterator[Row]:
    """Made-up scores of 49 songs × 53 listeners, for 3, 25 and 250 systems."""
    data = write_challenge(folder, songs=1, listeners=53, song_seconds=1, stem_seconds=0.5)
    command_cost("run", *ORACLE, *data, "--out", folder / "baseline")
    command_cost("score", folder / "baseline", *data, "--out", folder / "one song")
    result, random = kit.read_result(folder / "one song/baseline"), np.random.default_rng(0)
    for name in ["baseline", *(f"system {number}" for number in range(1, (3, 25, 250)[size]))]:
        copy = folder / "results" / name
        shutil.copytree(result.folder, copy, ignore=shutil.ignore_patterns(".*"))
        write_record(copy, result.record.model_copy(update={"songs": 49}))
        for file, table in ((SCORES_FILE, result.scores), (FEATURES_FILE, result.features)):
            table = pd.concat([table.assign(song=f"Song {number}") for number in range(49)])
            numbers = table.select_dtypes("number")
            table[numbers.columns] = numbers * random.uniform(random.random(), 1, numbers.shape)
            write_table(copy / file, table)
    yield command("leaderboard", "write_leaderboard", folder / "results", "--out", folder / "site")
