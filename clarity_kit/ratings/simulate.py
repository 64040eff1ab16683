"""A small SIMULATED listening panel, for the demo and for tests. No listener gave these ratings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from clarity_kit.core.severity import SEVERITY_GROUPS
from clarity_kit.data.csv_files import write_table
from clarity_kit.data.files import PathLike
from clarity_kit.ratings.distribution import OrderedBeta

_RATING = OrderedBeta(dispersion=9, lower_cut=-3.5, upper_cut=3.8)

# Everything derives from two made-up properties of a signal: brightness and loudness.
_FEATURES = {  # mean, spread, then the weight of each property
    "SpecCentroid": (1900, 350, 0.94, 0.1),
    "SpecEntropy": (0.55, 0.06, 0.9, 0.15),
    "SpecFlat": (0.05, 0.01, 0.8, 0.2),
    "SpecFlux": (0.03, 0.006, 0.0, 0.9),
    "SpecRollOff": (5200, 900, 0.97, 0.1),
    "SpecSkew": (5, 0.9, -0.7, 0.0),
    "Loud": (-16, 3, 0.35, 0.82),
    "Harshness": (0.25, 0.05, 0.8, 0.0),
    "Clipping": (0.35, 0.06, 0.0, 0.92),
}
_ATTRIBUTES = {  # the weight of each property, then the attribute's weight in quality
    "clarity": (0.3, -0.2, 2.2),
    "harshness": (0.35, 0.6, -0.3),
    "distortion": (0.0, 0.45, -1.2),
    "frequency_balance": (0.3, 0.0, 0.0),
    "preference": (0.0, -0.1, 0.7),
}


def write_simulated_panel(
    path: PathLike,
    *,
    seed: int = 0,
    systems: Sequence[str] = ("system_a", "system_b", "system_c", "system_d"),
    listeners: int = 12,
    songs: int = 8,
) -> Path:
    """Write a made-up panel with CAD1's column names, and a `simulated` column that says so."""
    generator = np.random.default_rng(seed)
    listener, song, system = np.indices((listeners, songs, len(systems))).reshape(3, -1)
    severity = listener % len(SEVERITY_GROUPS)

    def effect(groups: np.ndarray, deviation: float) -> np.ndarray:
        return generator.normal(0, deviation, groups.max() + 1)[groups]

    row, gain = np.arange(len(song)), np.linspace(1, 0, len(systems))[system]
    brightness = effect(song, 0.7) + effect(system, 0.4) + effect(row, 0.6)
    loudness = effect(song, 0.4) + gain * (0.4 + severity) - 0.7 + effect(row, 0.6)
    columns: dict[str, np.ndarray] = {}
    quality = effect(listener, 0.3) + effect(listener * len(systems) + system, 0.2) - 0.7
    for name, (bright, loud, weight) in _ATTRIBUTES.items():
        logits = bright * brightness + loud * loudness + effect(listener, 0.3) + effect(song, 0.2)
        columns[name] = np.round(100 * _RATING.draw(logits, generator))
        quality += weight * columns[name] / 100
    quality += effect(song, 0.25) - 0.2 * loudness
    columns["audio_quality_overall"] = np.round(100 * _RATING.draw(quality, generator))
    columns["remix_score"] = expit(gain * quality + effect(row, 0.5)).round(4)
    for name, (mean, spread, bright, loud) in _FEATURES.items():
        noise = effect(row, np.sqrt(1 - bright**2 - loud**2))
        columns[name] = (mean + spread * (bright * brightness + loud * loudness + noise)).round(5)

    labels = {
        "participant_id": [f"simulated_listener_{number + 1}" for number in listener],
        "Song": [f"simulated_song_{number + 1}" for number in song],
        "Team": np.array(systems)[system],
        "Severity": np.array(SEVERITY_GROUPS)[severity],
    }
    write_table(path, pd.DataFrame(labels | columns).assign(simulated=True))
    return Path(path)
