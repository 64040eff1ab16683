"""Ratings, sound recognition, listening tests, and the commands whose work is fixed."""

import random
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

import clarity_kit as kit
from benchmarks.challenges import write_challenge
from benchmarks.listening import COLUMNS, TEST, Server
from benchmarks.scale.cells import Row, call, command
from benchmarks.scale.music import ONE_WORKER
from benchmarks.timing import command_cost, real_data
from clarity_kit.data.listeners import write_listeners
from clarity_kit.listening.definition import SOUND_RECOGNITION, definition_file
from clarity_kit.listening.session import Reply, Session
from clarity_kit.listening.study import open_study
from clarity_kit.ratings.simulate import write_simulated_panel

FORMULA = "quality ~ system * severity + (1 | listener) + (1 | song)"
SYSTEMS, SONGS = 25, 2
NAMES = {"Team": "system", "Severity": "severity", "participant_id": "listener", "Song": "song"}


def ratings(folder: Path, size: int) -> Iterator[Row]:
    """Simulated panels of 1,000, 10,000 and 100,000 ratings, of 5, 10 and 25 systems."""
    listeners, songs, systems = ((20, 10, 5), (50, 20, 10), (200, 20, 25))[size]
    names = [f"system {number}" for number in range(systems)]
    panel = write_simulated_panel(
        folder / "panel.csv", systems=names, listeners=listeners, songs=songs
    )
    yield command("ratings fit", "fit_file", panel, "--formula", FORMULA)
    yield command("ratings report", "write_ratings_report", panel, "--out", folder / "report")
    frame = pd.read_csv(panel).rename(columns=NAMES)
    frame["quality"] = frame["audio_quality_overall"] / 100
    yield call("`fit_ordered_beta`", partial(kit.fit_ordered_beta, FORMULA, frame))


def sounds(folder: Path, size: int) -> Iterator[Row]:
    """5 classes with the `quick` preset, then 25 and 50 at the paper's sizes."""
    preset = ("--preset", "paper" if size else "quick")
    sources = (*_sound_sources(folder, classes=(5, 25, 50)[size]), *ONE_WORKER, *preset)
    task, model, entry = ("--task", folder / "task"), folder / "model", folder / "entry"
    yield command("esr task", "make_task", *sources, "--out", task[1])
    yield command("esr train", "train_model", *sources, "--out", model)
    yield command("esr run", "run_entry", model, *task, *ONE_WORKER, "--out", entry)
    yield command("esr check", "check_entry", entry, *task)
    yield command("esr score", "score_entries", entry, *task, "--out", folder / "results")
    yield command("leaderboard", "write_leaderboard", folder / "results", "--out", folder / "site")
    if size != 1:  # `benchmarks.esr --study` has the usual size.
        yield command("esr study", "run_study", *sources, "--out", folder / "study")


def _sound_sources(folder: Path, *, classes: int) -> tuple[object, ...]:
    """Take a real recording for each made-up class, which is good for timing only."""
    real = real_data() / "esr"
    recordings = sorted(real.glob("sounds/*/*/*.flac"))
    for number, path in enumerate(random.Random(0).sample(recordings, classes)):
        (made_up := folder / "sounds" / f"{path.parent.name}_{number}").mkdir(parents=True)
        shutil.copy(path, made_up)
    return "--sounds", folder / "sounds", "--speech", real / "speech"


def listening(folder: Path, size: int) -> Iterator[Row]:
    """5, 53 and 530 participants. They rate 25 systems on two 15 s excerpts, or name 21 sounds."""
    participants, study = (5, 53, 530)[size], folder / "study"
    create = _music_study_arguments(folder, participants)
    yield call("`read_listeners`", partial(kit.read_listeners, create[-1]))
    yield command("listen create", "create_music_study", *create, *ONE_WORKER, "--out", study)
    yield _serving(study)
    _answer_every_trial(study)
    yield command("listen progress", "read_progress", study)
    yield command("listen export", "export_responses", study, "--out", folder / "ratings.csv")
    yield call("`read_responses`", partial(kit.read_responses, study))
    test = definition_file(SOUND_RECOGNITION).read_text()
    (folder / "test.yaml").write_text(test.replace("trials_per_tmr: 10", "trials_per_tmr: 1"))
    sources = (*_sound_sources(folder, classes=25), "--participants", participants, *ONE_WORKER)
    options = ("--test", folder / "test.yaml", "--out", folder / "sounds study")
    yield command("listen create-sounds", "create_sounds_study", *sources, *options)


def _music_study_arguments(folder: Path, participants: int) -> list[object]:
    """The systems differ in gain, and were run for 53 listeners at most."""
    data = write_challenge(
        folder / "data", songs=SONGS, listeners=participants, song_seconds=30, stem_seconds=30
    )
    listeners_file = folder / "data/metadata/listeners.test.json"
    panel = shutil.copy(listeners_file, folder)
    write_listeners(listeners_file, list(kit.read_listeners(panel).values())[:53])
    (folder / "recipe").mkdir()
    (folder / "recipe/recipe.yaml").write_text("amplify: {gain: {}}")
    sweep = f"amplify.gain.gain_db=range(-{SYSTEMS},0)"
    command_cost("run", folder / "recipe", sweep, *data, *ONE_WORKER, "--out", folder / "systems")
    return [*sorted((folder / "systems").iterdir()), *data, "--participants", panel]


def _serving(study: Path) -> Row:
    server = Server(study)
    process = psutil.Process(server.process.pid)
    cell = f"{sum(process.cpu_times()[:2]):.1f} s, {process.memory_info().rss / 2**20:.0f} MB"
    server.kill()
    return "`listen serve` (`serve_studies`), until it listens", cell


def _answer_every_trial(folder: Path) -> None:
    answer = dict.fromkeys(COLUMNS, 50)
    reply = Reply(answer=answer, plays=1, seconds=1, visit="a", headphones="both ears")
    with open_study(folder) as study, study.database.transaction():
        for session in (Session(study, each) for each in study.database.participants()):
            session.consent()
            for step in range(TEST.practice_trials + SYSTEMS * SONGS):
                session.save(step, reply)


def fixed(folder: Path, size: int) -> Iterator[Row]:
    """These take no input, so they have one size. The demo has one worker for each core."""
    commands = {
        "--help": (),
        "list": (),
        "protocol": (),
        "new": (folder / "recipe",),
        "listen definition": ("music_ratings",),
        "demo": ("--out", folder / "demo"),
    }
    for words, arguments in commands.items() if size == 0 else ():
        cost = command_cost(*words.split(), *arguments)
        yield f"`{words}`", f"{cost.wall_seconds:.2g} s of wall time, {cost.peak_mb:.0f} MB"
