"""The protocol's output stage: a pair's signals become its files."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import EARS, Listener
from clarity_kit.data.audio import encode_audio
from clarity_kit.data.files import write_bytes
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.submission.layout import REMIX, Signal, remix_signal, stem_signals
from clarity_kit.enhance.slot import SongSlot


@dataclass(frozen=True)
class PairFolder:
    """One listener's files for one song."""

    submission: Path
    protocol: Protocol
    song: str
    listener: str

    @property
    def path(self) -> Path:
        """The folder, as CAD1 lays it out."""
        return self.submission / self.listener / self.song

    def file_names(self) -> list[str]:
        """Return the name of every file that any recipe could have left here."""
        return [
            name_of(self.listener, self.song)
            for signal in (*stem_signals(self.protocol), remix_signal(self.protocol))
            for name_of in (signal.audio_file, signal.scale_file)
        ]

    def checksums(self) -> dict[str, int]:
        """Return the CRC-32 of each such file that is here."""
        paths = (self.path / name for name in self.file_names())
        return {path.name: zlib.crc32(path.read_bytes()) for path in paths if path.is_file()}

    def write(
        self, slot: SongSlot, listener: Listener, *, soft_clip: bool
    ) -> tuple[dict[str, int], float]:
        """Replace the files. Return their checksums, and the share of the remix beyond ±1.

        Nothing is touched until every signal is made, so a recipe's mistake loses nothing.
        """
        files: dict[str, bytes] = {}
        remix_output, stem_output = self.protocol.remix_output, self.protocol.stem_output
        rates = {"remix_rate": remix_output.sample_rate, "stem_rate": stem_output.sample_rate}
        for part, audio in slot.signals(listener, **rates):
            if part == REMIX:
                over_full_scale = float(np.count_nonzero(np.abs(audio) > 1) / max(audio.size, 1))
                files.update(self._encoded(remix_signal(self.protocol), audio, soft_clip))
            else:
                for ear, channel in zip(EARS, audio, strict=True):
                    files.update(self._encoded(Signal(part, ear, stem_output), channel, soft_clip))
        for name in set(self.file_names()) - set(files):
            (self.path / name).unlink(missing_ok=True)
        for name, content in files.items():
            write_bytes(self.path / name, content)
        return {name: zlib.crc32(content) for name, content in files.items()}, over_full_scale

    def _encoded(
        self, signal: Signal, audio: FloatArray, soft_clip: bool
    ) -> Iterator[tuple[str, bytes]]:
        if signal.output.level == "scale":
            peak = float(np.abs(audio).max(initial=0))
            audio = audio / peak if peak else audio
            yield signal.scale_file(self.listener, self.song), repr(peak).encode()
        elif signal.output.level == "soft_clip" and soft_clip:
            audio = np.tanh(audio)
        content = encode_audio(audio, sample_rate=signal.output.sample_rate)
        yield signal.audio_file(self.listener, self.song), content
