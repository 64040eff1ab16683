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
from clarity_kit.data.protocol import Protocol, Scoring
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
    """Of the segment, in both ears."""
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
        part = MIXTURE if signal.part == REMIX else signal.part
        if part not in self._parts:
            self._parts[part] = self._read(part) if self._song.find(part) else []
        return [each for each in self._parts[part] if signal.ear in (None, each.ear)]

    def digest(self) -> str:
        """Return a key for every reference of the song, whether or not any system needed it."""
        parts = filter(self._song.find, (*self._protocol.stems, MIXTURE))
        return fingerprint({part: self._digest_of(part) for part in parts})

    def _digest_of(self, part: str) -> str:
        return self._parts[part][0].digest if part in self._parts else _digest(self._segment(part))

    def _segment(self, part: str) -> FloatArray:
        protocol, rate = self._protocol, self._protocol.sample_rate
        output = protocol.remix_output if part == MIXTURE else protocol.stem_output
        return self._song.read(part, sample_rate=rate, cut=self._song.cut(output, sample_rate=rate))

    def _read(self, part: str) -> list[Reference]:
        stereo, scoring = self._segment(part), self._protocol.scoring
        rates = {"from_rate": self._protocol.sample_rate, "to_rate": scoring.sample_rate}
        digest = _digest(stereo)
        return [
            Reference(
                song=self._song.name,
                part=part,
                ear=ear,
                samples=resample(channel, **rates).astype(np.float32),  # libsoxr's own precision
                rms=rms(channel),
                digest=digest,
                scoring=scoring,
            )
            for ear, channel in zip(EARS, stereo, strict=True)
        ]


def _digest(samples: FloatArray) -> str:
    return hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()
