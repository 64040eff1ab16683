"""Small synthetic inputs, a server process, and a way to answer without a browser."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import yaml
from PIL import Image

from clarity_kit.core.listener import Audiogram, Listener
from clarity_kit.data.audio import write_audio
from clarity_kit.data.files import read_yaml
from clarity_kit.data.listeners import write_listeners
from clarity_kit.listening.definition import definition_file
from clarity_kit.listening.study import audio_path
from tests.support import COMMAND

RATE = 32_000
FREQUENCIES = [250, 500, 1000, 2000, 4000]
LISTENERS = {"L1": (25, 30), "L2": (40, 45), "L3": (55, 70)}
SONGS = ("Ballad", 'Café, "live"', "Waltz")
SYSTEM_GAINS_DB = {"E001": 0, "E014": -6, "E021": -20}
LABELS = [f"tone_{index:02}" for index in range(25)]
COLUMNS = [
    "audio_quality_overall",
    "clarity",
    "harshness",
    "distortion",
    "frequency_balance",
    "preference",
]


def flat_listener(name, left, right):
    ears = (Audiogram(FREQUENCIES, [level] * len(FREQUENCIES)) for level in (left, right))
    return Listener(name, *ears)


def noise(seconds, *, seed=0, channels=2, rate=RATE):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (channels, round(seconds * rate)))


def remix_path(root, system, listener, song):
    return root / system / listener / song / f"{listener}_{song}_remix.flac"


def write_music(root, *, seconds=0.5):
    """Write `data` and a submission for each system, whose remixes differ in level and length."""
    for song in SONGS:
        write_audio(root / "data" / song / "mixture.wav", noise(seconds), sample_rate=RATE)
    listeners = [flat_listener(name, *levels) for name, levels in LISTENERS.items()]
    write_listeners(root / "data" / "listeners.json", listeners)
    for extra_ms, (system, gain_db) in enumerate(SYSTEM_GAINS_DB.items()):
        for seed, (listener, song) in enumerate((a, b) for a in LISTENERS for b in SONGS):
            remix = noise(seconds + extra_ms / 1000, seed=seed) * 10 ** (gain_db / 20)
            write_audio(remix_path(root, system, listener, song), remix, sample_rate=RATE)
    return root


def write_sounds(root):
    """Write a tone for each class, of different lengths, and noises that stand for sentences."""
    for index, label in enumerate(LABELS):
        times = np.arange(15_000 + 500 * index) / 44_100
        tone = 0.3 * np.sin(2 * np.pi * (300 + 150 * index) * times)
        write_audio(root / f"sounds/{label}/take.wav", tone[None], sample_rate=44_100)
    for index in range(12):
        sentence = noise(0.5 + index / 50, seed=index, channels=1, rate=44_100)
        write_audio(root / f"speech/sentence{index}.wav", sentence, sample_rate=44_100)
    return root


def changed_test(folder, name, **changes):
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(read_yaml(definition_file(name)) | changes), encoding="utf-8")
    return path


def reply(answer, **changes):
    conduct = {"plays": 1, "seconds": 2.5, "visit": "a", "headphones": "both ears"}
    return {"answer": answer, **conduct, **changes}


def ratings(value):
    return dict.fromkeys(COLUMNS, value)


class Server:
    """`listen serve` on a free loopback port, which it keeps over a restart."""

    def __init__(self, *studies):
        self._studies, self._port = studies, "0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [*COMMAND, "listen", "serve", *map(str, self._studies), "--port", self._port]
        self._process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.log = self._process.stdout.readline()
        address = re.search(r"http://127\.0\.0\.1:(\d+)", self.log)
        assert address, self.log
        self.url, self._port = address[0], address[1]

    def kill(self):
        """As `kill -9` does."""
        if self._process.returncode is None:
            self._process.kill()
            self.log += self._process.communicate()[0]


def planned(folder, participant, *, is_practice=False):
    """Return the (condition, audio file) of each of a participant's trials, in order."""
    with closing(sqlite3.connect(folder / "study.sqlite")) as database:
        rows = database.execute(
            "SELECT condition, audio FROM trials WHERE participant = ? AND is_practice = ? "
            "ORDER BY number",
            (participant, is_practice),
        )
        return [(json.loads(condition), audio_path(folder, audio)) for condition, audio in rows]


def write_pictures(folder, labels):
    folder.mkdir()
    for index, label in enumerate(labels):
        Image.new("RGB", (900, 600), (10 * index, 90, 160)).save(folder / f"{label}.jpg")
    return folder
