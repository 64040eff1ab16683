"""A song's references, prepared once for every listener and system."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.core.seeds import seed_for
from clarity_kit.data.files import fingerprint
from clarity_kit.data.protocol import Output, Protocol, Scoring
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.data.submission.layout import REMIX, Signal
from clarity_kit.dsp.loudness import rms
from clarity_kit.dsp.resample import resample
from clarity_kit.metrics.haaqi import (
    METRIC_VERSION,
    InaudibleReferenceWarning,
    UnscorableReferenceError,
    haaqi_many,
)


@dataclass(frozen=True)
class Reference:
    """One ear of a true stem or of the mixture, cut to its segment, at the scoring rate."""

    song: str
    part: str
    ear: str
    samples: FloatArray
    rms: float
    """Taken before resampling, as CAD1 does."""
    digest: str
    scoring: Scoring

    def key(self, listener: Listener) -> str:
        """Return a key for all that a score depends on, other than the processed signal."""
        audiogram = getattr(listener, self.ear)
        settings = self.scoring.model_dump()
        return fingerprint(self.digest, vars(audiogram), settings, METRIC_VERSION)

    def score(self, processed: Sequence[FloatArray], listener: Listener) -> list[float | None]:
        """Return each processed signal's HAAQI, or None for all if the reference is silent."""
        if self.rms == 0:
            return [None] * len(processed)
        try:
            with warnings.catch_warnings(action="ignore", category=InaudibleReferenceWarning):
                results = haaqi_many(
                    self.samples,
                    processed,
                    sample_rate=self.scoring.sample_rate,
                    audiogram=getattr(listener, self.ear),
                    reference_amplified=self.scoring.reference_amplified,
                    level_db_spl=self.scoring.reference_level_db_spl - 20 * np.log10(self.rms),
                    seed=seed_for(self.song, listener.name, self.part, self.ear),
                )
        except UnscorableReferenceError:
            return [None] * len(processed)
        return [result.score for result in results]


class SongReferences:
    """Reads each part of a song when it is first needed."""

    def __init__(self, song: Song, protocol: Protocol) -> None:
        self._song, self._protocol = song, protocol
        self._parts: dict[str, list[Reference]] = {}

    def of(self, signal: Signal) -> list[Reference]:
        """Return the reference for each channel of a signal; none if the song has no such stem."""
        if signal.part not in self._parts:
            self._parts[signal.part] = self._read(signal)
        return [each for each in self._parts[signal.part] if signal.ear in (None, each.ear)]

    def digest(self) -> str:
        """Return a key for every reference of the song, whether or not any system needed it."""
        protocol = self._protocol
        outputs = dict.fromkeys(protocol.stems, protocol.stem_output)
        digests = {
            part: _digest(self._segment(part, output))
            for part, output in (outputs | {MIXTURE: protocol.remix_output}).items()
            if self._song.find(part)
        }
        return fingerprint(digests)

    def _segment(self, part: str, output: Output) -> FloatArray:
        rate = self._protocol.sample_rate
        return self._song.read(part, sample_rate=rate, cut=self._song.cut(output, sample_rate=rate))

    def _read(self, signal: Signal) -> list[Reference]:
        part = MIXTURE if signal.part == REMIX else signal.part
        if self._song.find(part) is None:
            return []
        rate, scoring = self._protocol.sample_rate, self._protocol.scoring
        stereo = self._segment(part, signal.output)
        return [
            Reference(
                song=self._song.name,
                part=part,
                ear=ear,
                samples=resample(channel, from_rate=rate, to_rate=scoring.sample_rate),
                rms=rms(channel),
                digest=_digest(channel),
                scoring=scoring,
            )
            for ear, channel in zip(EARS, stereo, strict=True)
        ]


def _digest(samples: FloatArray) -> str:
    return hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()
