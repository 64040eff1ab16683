"""HAAQI and the signal features for two files and one listener."""

import logging
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import EARS, Listener, check_listener
from clarity_kit.data.audio import Audio, AudioInfo, audio_info, check_mono_or_stereo, read_stereo
from clarity_kit.data.files import PathLike
from clarity_kit.data.protocol import Scoring, load_protocol
from clarity_kit.dsp.loudness import rms
from clarity_kit.metrics.features import FEATURES_VERSION, SignalFeatures, signal_features
from clarity_kit.metrics.haaqi import METRIC_VERSION, HaaqiResult, UnscorableReferenceError, haaqi
from clarity_kit.metrics.haaqi.index import LONGEST_S

_LATENCY_ALLOWANCE_S, _LATENCY_ALLOWANCE_SHARE = 1.0, 0.1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """A processed file against its reference."""

    listener: str
    ears: dict[str, HaaqiResult | None]
    """`None` for an ear whose reference channel is silent."""
    reference_features: SignalFeatures
    processed_features: SignalFeatures
    features_sample_rate: int

    @property
    def score(self) -> float:
        """HAAQI, as the mean of the ears that have one."""
        return fmean(result.score for result in self.ears.values() if result)

    def as_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        return {
            "metric_version": METRIC_VERSION,
            "features_version": FEATURES_VERSION,
            "listener": self.listener,
            "score": self.score,
            **{ear: asdict(result) if result else None for ear, result in self.ears.items()},
            "features_sample_rate": self.features_sample_rate,
            "reference_features": self.reference_features.as_row(),
            "processed_features": self.processed_features.as_row(),
        }


def compare_files(
    reference: PathLike,
    processed: PathLike,
    listener: Listener,
    *,
    reference_level_db_spl: float | None = None,
    reference_amplified: bool | None = None,
) -> Comparison:
    """Score a processed file against its reference, ear by ear, and describe both.

    A mono file is played to both ears. Features are taken at the lower of the files' rates.

    Parameters
    ----------
    reference_level_db_spl
        The level at which each channel of the reference plays; by default CAD1's 65 dB SPL.
    reference_amplified
        Whether the reference is already amplified for this listener; by default it is not.
    """
    given = {"reference_level_db_spl": reference_level_db_spl}
    given |= {"reference_amplified": reference_amplified}
    scoring = load_protocol().scoring.model_copy(
        update={name: value for name, value in given.items() if value is not None}
    )
    check_listener(listener)
    _check_files(reference, processed)
    rate = min(audio_info(path).sample_rate for path in (reference, processed))
    before, after = (_Measured.of(path, rate, scoring) for path in (reference, processed))
    ears = _score_ears(before, after, listener, scoring, reference)
    return Comparison(listener.name, ears, before.features, after.features, rate)


@dataclass(frozen=True)
class _Measured:
    """All that is needed of a file, in a quarter of the memory of its samples."""

    features: SignalFeatures
    ears: list[FloatArray]
    """At the scoring rate."""
    levels: list[float]

    @classmethod
    def of(cls, path: PathLike, features_rate: int, scoring: Scoring) -> "_Measured":
        """Mono goes to both ears, or it would seem 3 dB quieter than the same in stereo."""
        own_rate = audio_info(path).sample_rate
        audio = Audio(read_stereo(path, sample_rate=own_rate), own_rate)
        return cls(
            signal_features(audio.at_rate(features_rate), sample_rate=features_rate),
            list(audio.at_rate(scoring.sample_rate).astype(np.float32)),
            [rms(ear) for ear in audio.samples],
        )


def _check_files(reference: PathLike, processed: PathLike) -> None:
    reference_s, processed_s = _checked_info(reference).seconds, _checked_info(processed).seconds
    allowance_s = min(_LATENCY_ALLOWANCE_S, _LATENCY_ALLOWANCE_SHARE * reference_s)
    if abs(reference_s - processed_s) > allowance_s:
        raise InputError(
            f"{reference} lasts {reference_s:.2f} s and {processed} lasts {processed_s:.2f} s, so "
            "a score would cover only part of one. Cut both to the same passage."
        )


def _checked_info(path: PathLike) -> AudioInfo:
    info = audio_info(path)
    check_mono_or_stereo(info, name=path)
    if info.seconds > LONGEST_S:
        raise InputError(f"{path} is longer than {LONGEST_S // 60} minutes. Compare excerpts.")
    return info


def _score_ears(
    reference: _Measured, processed: _Measured, listener: Listener, scoring: Scoring, name: PathLike
) -> dict[str, HaaqiResult | None]:
    results: dict[str, HaaqiResult | None] = dict.fromkeys(EARS)
    problems = {}
    for channel, (ear, audiogram) in enumerate(zip(EARS, listener.audiograms, strict=True)):
        level_db = 20 * np.log10(reference.levels[channel] or 1)
        try:
            results[ear] = haaqi(
                reference.ears[channel],
                processed.ears[channel],
                sample_rate=scoring.sample_rate,
                audiogram=audiogram,
                reference_amplified=scoring.reference_amplified,
                level_db_spl=scoring.reference_level_db_spl - level_db,
            )
        except UnscorableReferenceError as error:
            problems[ear] = error
    for ear, problem in problems.items():
        if len(problems) == len(EARS):
            raise InputError(f"{name}: {problem}")
        logger.warning("%s has no score for the %s ear. %s", name, ear, problem)
    return results
