"""Making a submission's pairs, and telling which are already made."""

from dataclasses import asdict, dataclass
from pathlib import Path

from clarity_kit.challenge.running.output import PairFolder
from clarity_kit.core.listener import Listener
from clarity_kit.data.files import fingerprint
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.enhance.recipe import Recipe
from clarity_kit.enhance.slot import SongSlot
from clarity_kit.runner import Checkpoints, Tick


@dataclass(frozen=True)
class SongTask:
    """A song, with its key, and the listeners whose pairs are still to be made."""

    song: Song
    key: str
    listeners: list[Listener]


@dataclass(frozen=True)
class MadePair:
    """A pair's checkpoint: the keys of its inputs, and the checksums of its files."""

    song_key: str
    listener_key: str
    checksums: dict[str, int]
    over_full_scale: float


@dataclass(frozen=True)
class PairMaker:
    """What a worker needs. `settings_key` is a digest of everything that all pairs depend on."""

    recipe: Recipe
    protocol: Protocol
    with_stems: bool
    out: Path
    scratch: Path
    settings_key: str

    def song_key(self, song: Song) -> str:
        """Return a digest of the song's audio and segments."""
        outputs = [self.protocol.remix_output, *[self.protocol.stem_output] * self.with_stems]
        cuts = [str(song.cut(each, sample_rate=self.protocol.sample_rate)) for each in outputs]
        separator = self.recipe.separator
        stem_files = separator.song_inputs(song, self.protocol) if separator else None
        return fingerprint(song.digest(MIXTURE), cuts, stem_files)

    def made(self, song: str, listener: str) -> MadePair | None:
        """Return a pair's checkpoint, if it was made with these settings."""
        stored = Checkpoints(self.out).load((song, listener), key=self.settings_key)
        return MadePair(**stored) if stored else None

    def is_current(
        self, song: str, listener: str, song_key: str | None, person: Listener | None
    ) -> bool:
        """Tell whether a pair is made and intact, from whichever of its inputs are given."""
        made = self.made(song, listener)
        return (
            made is not None
            and song_key in (None, made.song_key)
            and (person is None or _listener_key(person) == made.listener_key)
            and PairFolder(self.out, self.protocol, song, listener).checksums() == made.checksums
        )

    def make(self, task: SongTask, tick: Tick) -> None:
        """Separate a song once, and write and checkpoint each of its pairs."""
        slot = SongSlot(
            self.recipe, task.song, self.protocol, with_stems=self.with_stems, scratch=self.scratch
        )
        for listener in task.listeners:
            pair = (task.song.name, listener.name)
            folder = PairFolder(self.out, self.protocol, *pair)
            checksums, share = folder.write(slot, listener, soft_clip=self.recipe.soft_clip)
            made = MadePair(task.key, _listener_key(listener), checksums, share)
            Checkpoints(self.out).save(pair, asdict(made), key=self.settings_key)
            tick()


def _listener_key(listener: Listener) -> str:
    return fingerprint(asdict(listener))
