"""The public functions, and the checks on what they are given."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Audiogram
from clarity_kit.dsp.nalr import nalr_filter
from clarity_kit.metrics.haaqi.bands import MODEL_RATE, HearingLoss
from clarity_kit.metrics.haaqi.ear_model import Percept, hear
from clarity_kit.metrics.haaqi.envelope import EnvelopeComparison
from clarity_kit.metrics.haaqi.fine_structure import fine_structure_feature
from clarity_kit.metrics.haaqi.preparation import length_at_model_rate, prepare, to_model_rate
from clarity_kit.metrics.haaqi.result import HaaqiResult, combine, spectral_features
from clarity_kit.metrics.inputs import check_sample_rate, checked_audio

METRIC_VERSION = "haaqi-1"
"""Changes whenever a score would, so that stored results are not mixed."""

LONGEST_S = 1800
LEVEL_RANGE_DB_SPL = (-100, 400)
_NALR_ORDER = 140
_NOISE_DB_SPL = -10
_BATCH = 12  # processed signals in the model at once, which bounds memory


class InaudibleReferenceWarning(UserWarning):
    """The listener cannot hear the reference, so the score says little."""


def haaqi(
    reference: ArrayLike,
    processed: ArrayLike,
    *,
    sample_rate: float,
    audiogram: Audiogram,
    reference_amplified: bool = False,
    level_db_spl: float = 65.0,
    seed: int = 0,
    noise: bool = True,
) -> HaaqiResult:
    """Return the Hearing-Aid Audio Quality Index, version 1, for one ear.

    Parameters
    ----------
    reference, processed
        Mono signals with full scale at 1. The longer is cut to the shorter. Any delay between them
        is found and removed. `processed` is heard as it is, so it must carry its own amplification.
    sample_rate
        Of both signals, in Hz.
    audiogram
        Of the ear that listens.
    reference_amplified
        Whether the reference is already amplified for this ear. If not, it gets NAL-R.
    level_db_spl
        The level at which a signal with an RMS of 1 would play.
    seed
        For the model's threshold noise. NumPy's global generator is not used.
    noise
        Leave the noise out only for exact comparisons: it is part of the index.

    Raises
    ------
    UnscorableReferenceError
        If the reference is silent, or sounds for less than 24 ms.

    References
    ----------
    J. M. Kates and K. H. Arehart, IEEE/ACM Trans. Audio, Speech, Lang. Process. 24(2), 2016.
    """
    return haaqi_many(
        reference,
        [processed],
        sample_rate=sample_rate,
        audiogram=audiogram,
        reference_amplified=reference_amplified,
        level_db_spl=level_db_spl,
        seed=seed,
        noise=noise,
    )[0]


def haaqi_many(
    reference: ArrayLike,
    processed_signals: Iterable[ArrayLike],
    *,
    sample_rate: float,
    audiogram: Audiogram,
    reference_amplified: bool = False,
    level_db_spl: float = 65.0,
    seed: int = 0,
    noise: bool = True,
) -> list[HaaqiResult]:
    """Return exactly what `haaqi` gives for each processed signal, sharing the reference's side."""
    _check_settings(sample_rate, audiogram, level_db_spl, seed)
    reference = _mono(reference, "reference", sample_rate)
    signals = [_mono(signal, "processed signal", sample_rate) for signal in processed_signals]
    if len(reference) == 0:
        return [_empty_reference_result(signal) for signal in signals]
    reference, loss = to_model_rate(reference, sample_rate), HearingLoss.from_audiogram(audiogram)
    taps = (
        None
        if reference_amplified
        else nalr_filter(audiogram, sample_rate=MODEL_RATE, order=_NALR_ORDER)
    )
    deviation = 10 ** ((_NOISE_DB_SPL - level_db_spl) / 20) if noise else 0.0
    lengths = [min(len(reference), length_at_model_rate(each, sample_rate)) for each in signals]
    results: dict[int, HaaqiResult] = {}
    for length, batch in _batches(lengths):
        converted = (to_model_rate(signals[index], sample_rate)[:length] for index in batch)
        sounds = prepare(reference[:length], converted, taps, level_db_spl)
        results.update(zip(batch, _results(hear(sounds, loss, deviation, seed)), strict=True))
        del sounds  # so that the next batch can have their memory
    return [results[index] for index in range(len(signals))]


def warm_up() -> None:
    """Compile every kernel, or load it from the disk cache. Call this before starting workers."""
    tone = np.sin(np.arange(MODEL_RATE // 10))
    haaqi(tone, tone, sample_rate=MODEL_RATE, audiogram=Audiogram([1000], [0]))


def _batches(lengths: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
    """Group signals by the length that the reference is cut to, since that changes its side."""
    for length in dict.fromkeys(lengths):
        indices = [index for index, own in enumerate(lengths) if own == length]
        for start in range(0, len(indices), _BATCH):
            yield length, indices[start : start + _BATCH]


def _empty_reference_result(processed: FloatArray) -> HaaqiResult:
    """Follow pyclarity: nothing matches nothing perfectly, and anything else not at all."""
    value = float(len(processed) == 0)
    message = f"The reference has no samples, so HAAQI is {value:g} by convention."
    warnings.warn(message, InaudibleReferenceWarning, stacklevel=3)
    return HaaqiResult(*[value] * len(fields(HaaqiResult)))


def _results(percepts: Sequence[Percept]) -> list[HaaqiResult]:
    reference, *others = percepts
    envelopes = EnvelopeComparison(reference.envelopes_db)
    if not envelopes.is_audible:
        warnings.warn(
            "The reference is below this ear's threshold, so HAAQI compares only long-term "
            "spectra. Check the level that it is taken to play at.",
            InaudibleReferenceWarning,
            stacklevel=3,
        )
    return [
        combine(
            envelopes.feature(other.envelopes_db),
            fine_structure_feature(reference.segments, other.segments),
            *spectral_features(reference.long_term_db, other.long_term_db),
        )
        for other in others
    ]


def _check_settings(
    sample_rate: float, audiogram: Audiogram, level_db_spl: float, seed: int
) -> None:
    check_sample_rate(sample_rate)
    if not isinstance(audiogram, Audiogram):
        raise InputError("Give one ear's audiogram as clarity_kit.Audiogram(frequencies, levels).")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    lowest, highest = LEVEL_RANGE_DB_SPL
    if not lowest <= level_db_spl <= highest:
        raise InputError(
            f"level_db_spl is {level_db_spl:g}, outside {lowest} to {highest}. "
            "Give the level in dB SPL at which a signal with an RMS of 1 would play."
        )


def _mono(signal: ArrayLike, name: str, sample_rate: float) -> FloatArray:
    samples = checked_audio(signal, name)
    if samples.ndim != 1:
        raise InputError(
            f"The {name} has shape {samples.shape}, but HAAQI takes one channel. "
            "Score each ear separately, with its own audiogram."
        )
    if len(samples) > LONGEST_S * sample_rate:
        raise InputError(
            f"The {name} is longer than {LONGEST_S // 60} minutes. Score excerpts of it."
        )
    return samples
