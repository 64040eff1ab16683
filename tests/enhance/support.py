"""Synthetic songs, listeners and recipes."""

import json
import textwrap

import numpy as np
import soundfile

from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.core.listener import Audiogram, Listener
from clarity_kit.data.dataset import load_dataset
from clarity_kit.data.protocol import load_protocol
from clarity_kit.data.songs import Song
from clarity_kit.enhance.separators import Track
from clarity_kit.runner import Execution

RATE = 44_100
CAD1 = load_protocol()
FREQUENCIES = [250, 500, 1000, 2000, 4000, 6000]
LEVELS = {
    "mild": ([10, 15, 20, 25, 30, 35], [15, 15, 20, 30, 35, 40]),
    "worse": ([30, 35, 40, 50, 60, 65], [25, 30, 40, 45, 55, 60]),
}
LISTENERS = {
    name: Listener(name, *(Audiogram(FREQUENCIES, ear) for ear in ears))
    for name, ears in LEVELS.items()
}


def noise(seconds, seed=0, level=0.02):
    shape = (2, round(seconds * RATE))
    return (level * np.random.default_rng(seed).normal(size=shape)).astype(np.float32)


def tone(frequency_hz, seconds=1.0, amplitude=0.1):
    wave = amplitude * np.sin(2 * np.pi * frequency_hz * np.arange(round(seconds * RATE)) / RATE)
    return np.array([wave, wave], np.float32)


def gain_db(before, after):
    """Compare the levels of the middle halves, away from where filters start and stop."""
    middle = slice(before.shape[-1] // 4, 3 * before.shape[-1] // 4)
    return 10 * np.log10(np.mean(after[..., middle] ** 2) / np.mean(before[..., middle] ** 2))


def write_song(folder, seconds=0.5, seed=0):
    """Write four stems of noise whose level swells, and their exact sum."""
    folder.mkdir(parents=True, exist_ok=True)
    swell = 1.2 + np.sin(np.arange(round(seconds * RATE)) / RATE * 3)
    stems = {
        name: (noise(seconds, [seed, index]) * swell * 32768).astype(np.int16)
        for index, name in enumerate(CAD1.stems)
    }
    for name, audio in (stems | {"mixture": sum(stems.values())}).items():
        soundfile.write(folder / f"{name}.wav", audio.T, RATE)
    return Song(folder.name, folder)


def write_listeners(path, levels=LEVELS):
    listeners = {
        name: {
            "name": name,
            "audiogram_cfs": FREQUENCIES,
            "audiogram_levels_l": left,
            "audiogram_levels_r": right,
        }
        for name, (left, right) in levels.items()
    }
    path.write_text(json.dumps(listeners))
    return path


def write_data(root, songs=("first", "second"), seconds=0.5):
    for seed, name in enumerate(songs):
        write_song(root / name, seconds, seed)
    write_listeners(root / "listeners.json")
    return root


def write_recipe(folder, yaml, code=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recipe.yaml").write_text(textwrap.dedent(yaml))
    if code:
        (folder / "own.py").write_text("import numpy as np\n" + textwrap.dedent(code))
    return folder


def run(recipe, data, out, *overrides, jobs=1, remix_only=False, **subset):
    dataset, execution = load_dataset(data).subset(**subset), Execution(jobs)
    options = {"overrides": overrides, "remix_only": remix_only, "execution": execution}
    return run_recipe(recipe, dataset, out, **options)


def contents(folder):
    """Return every file of a submission but its private state."""
    paths = (path for path in folder.rglob("*") if ".clarity-kit" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def read_signal(out, name, listener="worse", song="first"):
    """Read a submitted signal, times its scale factor."""
    path = out / listener / song / f"{listener}_{song}_{name}.flac"
    scale = path.with_suffix(".txt")
    return soundfile.read(path)[0].T * (float(scale.read_text()) if scale.exists() else 1)


def separated(separator, song, span=None):
    """Return a song's stems as one array, in the protocol's order."""
    track = Track(song, RATE, CAD1.stems)
    (stems,) = separator.separate(track, [span or slice(0, track.length)])
    return np.array(list(stems.values()))
