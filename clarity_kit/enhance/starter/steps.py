"""This recipe's own steps. Audio is float32, shaped (2, time), with the left ear first.

A step's first parameter is `stems` (a dict of audio) or `audio`. It may also ask for `listener`,
`sample_rate`, `mixture` or `rng`. Its other parameters are settings.
"""

from clarity_kit import Listener
from clarity_kit.enhance.contracts import Stems


def lift_vocals(stems: Stems, *, listener: Listener, lift_db: float = 3.0) -> Stems:
    """Raise the vocals by `lift_db` for each 40 dB of loss in the better ear."""
    loss_db = min(ear.mean_threshold_db_hl for ear in listener.audiograms)
    gain = 10 ** (lift_db * loss_db / 40 / 20)
    return {**stems, "vocals": gain * stems["vocals"]}
