"""An outside program as the separator, which is how Spleeter runs in its own environment."""

import functools
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import write_audio
from clarity_kit.data.files import file_digest
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import Song
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.parameters import content_digest
from clarity_kit.enhance.separators.base import Track
from clarity_kit.enhance.separators.chunks import Chunk, ChunkedSeparator
from clarity_kit.enhance.separators.files import check_stem_files, read_stems

_LOG_LINES_SHOWN = 8
_LOG_BYTES_READ = 4000


@dataclass(frozen=True)
class Command(ChunkedSeparator):
    """A program that reads the WAV file {input} and writes stems under the folder {output}."""

    command: str
    script: Path | None = None
    timeout_minutes: PositiveFloat = 60
    working_folder: Path = field(default_factory=Path.cwd, init=False)

    memory_gb = 4

    def check(self, protocol: Protocol) -> None:
        needed = ["{input}", "{output}", *["{script}"] * bool(self.script)]
        if not all(placeholder in self.command for placeholder in needed):
            raise InputError(
                f"separator.command must hold {' and '.join(needed)}, as in "
                '"separator.command=spleeter separate -p spleeter:4stems -o {output} {input}".'
            )
        if shutil.which(self._words[0]) is None:
            raise InputError(
                f"The separator's program {self._words[0]!r} was not found. Install it and give "
                "its path in separator.command, or choose another, such as separator=spectral."
            )

    def identity(self) -> Any:
        return self._identity

    def separate_chunk(self, track: Track, chunk: Chunk) -> Stems:
        with tempfile.TemporaryDirectory(dir=track.scratch) as name:
            mixture, output = Path(name, "mixture.wav"), Path(name, "stems")
            write_audio(mixture, track.mixture, sample_rate=track.sample_rate)
            output.mkdir()
            self._run(mixture, output, track.song.name)
            source = self._written_stems(output, track)
            check_stem_files(source, track.song, track.stems)
            return read_stems(source, track, slice(0, track.length))

    @functools.cached_property
    def _words(self) -> list[str]:
        """Split the command as a shell would. No shell runs, so a name can never become code."""
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise InputError(f"separator.command cannot be read: {error}. Correct it.") from error
        words = [word.replace("{script}", str(self.script or "{script}")) for word in words]
        return [str(Path(word).expanduser()) if word.startswith("~/") else word for word in words]

    @functools.cached_property
    def _identity(self) -> Any:
        """The command, and the content of each file that it names."""
        paths = (self.working_folder / word for word in self._words if len(word) < 250)
        digests = [file_digest(path) for path in paths if path.is_file()]
        return ["command", self.command, digests, self.script and content_digest(self.script)]

    def _run(self, mixture: Path, output: Path, song: str) -> None:
        words = [
            word.replace("{input}", str(mixture)).replace("{output}", str(output))
            for word in self._words
        ]
        with mixture.with_name("log").open("w+b") as log:
            try:
                subprocess.run(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.working_folder,
                    timeout=60 * self.timeout_minutes,
                    check=True,
                )
            except subprocess.SubprocessError as error:
                log.seek(max(0, log.seek(0, 2) - _LOG_BYTES_READ))
                lines = log.read().decode(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
                raise self._failure(error, song, lines) from error

    def _failure(self, error: subprocess.SubprocessError, song: str, log: list[str]) -> InputError:
        cause = (
            f"ended with status {error.returncode}"
            if isinstance(error, subprocess.CalledProcessError)
            else f"ran past separator.timeout_minutes={self.timeout_minutes:g}"
        )
        said = "\n".join([" Its output ends:", *log]) if log else ""
        return InputError(f"The separator {self._words[0]} {cause} on the song {song!r}.{said}")

    def _written_stems(self, output: Path, track: Track) -> Song:
        """Find the one folder with every stem. Tools nest it under the model's or input's name."""
        folders = (Song(track.song.name, path) for path in (output, *output.rglob("*")))
        found = [folder for folder in folders if all(map(folder.find, track.stems))]
        if len(found) != 1:
            raise InputError(
                f"The separator {self._words[0]} wrote {len(found)} sets of stems for the song "
                f"{track.song.name!r}. Have it write one folder under {{output}} with "
                f"{', '.join(track.stems)}, each as .wav or .flac."
            )
        return found[0]
