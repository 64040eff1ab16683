"""E022's remix."""

import numpy as np

from clarity_kit.enhance.contracts import Stems


def weighted_stems(
    stems: Stems, *, vocals: float, bass: float, drums: float, other: float, silent_peak: float
) -> Stems:
    """Weight each stem. A silent one is left out, and if all are silent their weights are equal."""
    weights = {"vocals": vocals, "bass": bass, "drums": drums, "other": other}
    silent = {name for name, audio in stems.items() if np.abs(audio).max() < silent_peak}
    if len(silent) == len(stems):
        return {name: audio / len(stems) for name, audio in stems.items()}
    return {name: audio * (0 if name in silent else weights[name]) for name, audio in stems.items()}
