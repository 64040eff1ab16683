"""The demo's data set: a plain folder of synthetic songs, with made-up audiograms."""

from pathlib import Path

import numpy as np

from clarity_kit.core.listener import Audiogram, Listener
from clarity_kit.data.audio import write_audio
from clarity_kit.data.dataset import SYNTHETIC_MARKER, Dataset, load_dataset
from clarity_kit.data.files import write_text
from clarity_kit.data.listeners import write_listeners
from clarity_kit.data.songs import MIXTURE
from clarity_kit.demo.instruments import SAMPLE_RATE
from clarity_kit.demo.songs import TUNES, synthesise

_FREQUENCIES_HZ = (250, 500, 1000, 2000, 3000, 4000, 6000, 8000)
_SLOPE_DB = np.array([-16, -13, -6, 4, 11, 15, 20, 23])
_MEAN_THRESHOLDS_DB_HL = (22, 27, 32, 37, 42, 47, 52, 57, 62)


def write_demo_data(root: Path) -> Dataset:
    """Write the songs and listeners under `root`, marked as synthetic."""
    write_text(root / SYNTHETIC_MARKER, "These songs and audiograms were made by a program.\n")
    write_listeners(root / "listeners.json", _listeners())
    for tune in TUNES:
        stems = synthesise(tune)
        for part, samples in (stems | {MIXTURE: np.sum([*stems.values()], axis=0)}).items():
            write_audio(root / tune.name / f"{part}.flac", samples, sample_rate=SAMPLE_RATE)
    return load_dataset(root)


def _listeners() -> list[Listener]:
    """Three in each severity group, with losses that rise with frequency at different rates."""
    listeners = []
    for number, mean_db_hl in enumerate(_MEAN_THRESHOLDS_DB_HL, start=1):
        better = np.round(mean_db_hl + (0.6 + 0.3 * (number % 3)) * _SLOPE_DB)
        left, right = (better, better + 5) if number % 2 else (better + 5, better)
        ears = (Audiogram(_FREQUENCIES_HZ, levels) for levels in (left, right))
        listeners.append(Listener(f"synthetic{number}", *ears))
    return listeners
