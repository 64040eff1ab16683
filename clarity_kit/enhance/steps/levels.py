"""Steps that apply fixed gains."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from clarity_kit.core.arrays import FloatArray
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.steps.context import context
from clarity_kit.enhance.steps.filters import Decibels


@context(lambda _: 0)
def gain(audio: FloatArray, *, gain_db: Decibels = 0) -> FloatArray:
    """Raise or lower the level."""
    return audio * 10 ** (gain_db / 20)


@context(lambda _: 0)
def stem_gains(
    stems: Stems,
    *,
    bass_db: Decibels = 0,
    drums_db: Decibels = 0,
    other_db: Decibels = 0,
    vocals_db: Decibels = 0,
) -> Stems:
    """Raise or lower each stem in the remix."""
    gains_db = {"bass": bass_db, "drums": drums_db, "other": other_db, "vocals": vocals_db}
    return {name: gain(audio, gain_db=gains_db.get(name, 0)) for name, audio in stems.items()}


def normalise_peak(
    audio: FloatArray, *, peak: PositiveFloat = 1, only_down: bool = False
) -> FloatArray:
    """Scale so that the largest sample is `peak`. Silence stays silent."""
    largest = float(np.abs(audio).max())
    return audio if largest <= (peak if only_down else 0) else audio / largest * peak


def match_loudness(
    audio: FloatArray,
    *,
    sample_rate: int,
    mixture: FloatArray,
    target_lufs: Annotated[float, Field(gt=-70, le=20)] | None = None,
) -> FloatArray:
    """Scale to the BS.1770 loudness of the unprocessed mixture, or to `target_lufs`.

    Audio that is too short or too quiet to have a loudness is left as it is.
    """
    from clarity_kit.dsp.loudness import loudness_lufs

    wanted = loudness_lufs(mixture, sample_rate) if target_lufs is None else target_lufs
    measured = loudness_lufs(audio, sample_rate)
    return audio if wanted is None or measured is None else gain(audio, gain_db=wanted - measured)
