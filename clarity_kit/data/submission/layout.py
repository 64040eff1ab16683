"""The files of a submission: CAD1's `<listener>/<song>/` folders, and what `run` adds to them."""

from dataclasses import dataclass
from typing import Any

from clarity_kit.core.listener import EARS
from clarity_kit.data.protocol import Output, Protocol
from clarity_kit.data.records import Record

REMIX = "remix"

PAIRS_FILE = "pairs.csv"
"""Lists every pair that was made with the settings in the record, and no other.

`run` removes it before changing anything and writes it last, so a record without it marks a run
that did not finish, and a pair that it does not list was left by an earlier run.
"""
OVER_FULL_SCALE = "OverFullScaleShare"
"""The share of the remix's samples beyond ±1 before the output stage."""
PAIRS_COLUMNS = ("song", "listener", OVER_FULL_SCALE)


class RunRecord(Record):
    """What made a submission."""

    kind: str = "submission"
    protocol: str
    protocol_version: int
    split: str | None
    recipe: str
    separator: str | None
    uses_true_stems: bool
    has_stems: bool
    settings: dict[str, Any]


@dataclass(frozen=True)
class Signal:
    """One of a pair's audio files: a stem for one ear, or the stereo remix."""

    part: str
    ear: str | None
    output: Output

    @property
    def name(self) -> str:
        """`left_bass`, say, or `remix`."""
        return f"{self.ear}_{self.part}" if self.ear else self.part

    @property
    def channels(self) -> int:
        """One for a stem, two for the remix."""
        return 1 if self.ear else len(EARS)

    def audio_file(self, listener: str, song: str) -> str:
        """Return the name of the FLAC file."""
        return f"{listener}_{song}_{self.name}.flac"

    def scale_file(self, listener: str, song: str) -> str:
        """Return the name of the file for the peak that a `scale` output divided out."""
        return f"{listener}_{song}_{self.name}.txt"


def stem_signals(protocol: Protocol) -> list[Signal]:
    """Return a pair's stem signals, in the order of CAD1's score columns."""
    return [Signal(stem, ear, protocol.stem_output) for stem in protocol.stems for ear in EARS]


def remix_signal(protocol: Protocol) -> Signal:
    """Return a pair's remix signal."""
    return Signal(REMIX, None, protocol.remix_output)
