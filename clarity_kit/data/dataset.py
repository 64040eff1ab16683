"""Songs and listeners: a split in CAD1's layout, or a plain folder of songs."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field

from clarity_kit.core.arguments import as_names, check_type
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.listener import Listener
from clarity_kit.data.files import PathLike, read_json
from clarity_kit.data.listeners import read_listeners
from clarity_kit.data.models import validated
from clarity_kit.data.names import check_distinct, checked_name, children, normal_name
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import MIXTURE, Segment, Song

logger = logging.getLogger(__name__)

T = TypeVar("T")

SYNTHETIC_MARKER = "SYNTHETIC.txt"
"""A file of this name in the data's root has every result labelled as synthetic."""

_AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".aiff")
_LISTENER_SUFFIXES = (".json", ".csv", ".tsv", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Dataset:
    """Every song with every listener. Both are keyed by name, in their files' order."""

    split: str | None
    songs: Mapping[str, Song]
    listeners: Mapping[str, Listener]
    synthetic: bool = False
    pairs_left_out: int = 0
    """How many of the split's pairs `subset` has dropped."""

    def pairs(self) -> Iterator[tuple[Song, Listener]]:
        """Yield CAD1's work list, with songs in the outer loop."""
        return ((song, each) for song in self.songs.values() for each in self.listeners.values())

    @property
    def pair_count(self) -> int:
        """The length of the work list."""
        return len(self.songs) * len(self.listeners)

    def longest_output_minutes(self, protocol: Protocol) -> float:
        """Return the length of the longest signal in a submission, as far as it is known."""
        outputs = (protocol.stem_output, protocol.remix_output)
        songs = self.songs.values()
        return max(song.output_seconds(each) or 0 for song in songs for each in outputs) / 60

    def subset(
        self,
        *,
        songs: str | Sequence[str] = (),
        listeners: str | Sequence[str] = (),
        max_songs: int | None = None,
        max_listeners: int | None = None,
    ) -> "Dataset":
        """Keep only the songs and listeners named, and then only the first few."""
        kept = replace(
            self,
            songs=_chosen(self.songs, as_names(songs), max_songs, "song"),
            listeners=_chosen(self.listeners, as_names(listeners), max_listeners, "listener"),
        )
        return replace(kept, pairs_left_out=self.pairs_left_out + self.pair_count - kept.pair_count)


def check_dataset(dataset: Dataset) -> None:
    """Refuse a path given in place of a data set."""
    check_type(dataset, Dataset, made_by="load_dataset(ROOT, SPLIT)")


class _Track(BaseModel):
    name: str = Field(alias="Track Name")
    split: str = Field(alias="Split")


def load_dataset(
    root: PathLike, split: str | None = None, *, listeners_file: PathLike | None = None
) -> Dataset:
    """Read a data set's metadata. No audio is opened, and none need be there.

    Parameters
    ----------
    root
        CAD1's root, which holds `metadata/`; or a folder of songs with a listeners file.
    split
        One of CAD1's splits, or a subfolder of songs such as MUSDB18-HQ's `test`.
    listeners_file
        Listeners to use in place of the data's own.
    """
    root = Path(root).resolve()
    if not root.is_dir():
        raise InputError(f"The data folder {root} does not exist. Check the path.")
    metadata = _metadata_folder(root)
    songs = _listed_songs(root, metadata, split) if metadata else _found_songs(root, split)
    check_distinct((song.name for song in songs), kind="song", source=root)
    listeners = read_listeners(listeners_file or _listeners_file(root, metadata, split))
    synthetic = (root / SYNTHETIC_MARKER).exists()
    return Dataset(split, {song.name: song for song in songs}, listeners, synthetic)


def _metadata_folder(root: Path) -> Path | None:
    folders = (root / "metadata", root / "metadata" / "musdb18hq")
    return next((folder for folder in folders if any(folder.glob("musdb18.*.json"))), None)


def _listed_songs(root: Path, metadata: Path, split: str | None) -> list[Song]:
    splits = {path.name.split(".")[1] for path in metadata.glob("musdb18.*.json")} - {"segments"}
    if split is None:
        raise InputError(f"{root} has splits. Give --split: {', '.join(sorted(splits))}.")
    if split not in splits:
        raise unknown_name("split", split, splits)
    path = metadata / f"musdb18.{split}.json"
    tracks = validated(list[_Track], read_json(path), source=path)
    if not tracks:
        raise InputError(f"{path} lists no songs. Check that it is the right file.")
    names = [checked_name(track.name, kind="song", source=path) for track in tracks]
    segments = _segments(metadata / f"musdb18.segments.{split}.json", names)
    audio = root / "audio" / "musdb18hq"
    found = {subset: children(audio / subset) for subset in ("train", "test")}
    subsets = ["test" if track.split.strip().lower() == "test" else "train" for track in tracks]
    return [
        Song(name, found[subset].get(name, audio / subset / name), segments.get(name, {}))
        for name, subset in zip(names, subsets, strict=True)
    ]


def _segments(path: Path, songs: list[str]) -> dict[str, dict[str, Segment]]:
    if not path.exists():
        return {}
    listed = validated(dict[str, dict[str, Segment]], read_json(path), source=path)
    segments = {normal_name(name): value for name, value in listed.items()}
    for song in songs:
        if not segments.get(song):
            raise InputError(f"{path} has no segments for {song!r}. Add them.")
    return segments


def _found_songs(root: Path, split: str | None) -> list[Song]:
    """Find songs in the split's subfolder or, where the songs are not split, in the root."""
    if songs := (split and _songs_in(root / split)) or _songs_in(root):
        _warn_of_other_audio(songs)
        return songs
    if splits := [name for name, folder in children(root).items() if _songs_in(folder)]:
        raise InputError(
            f"{root} keeps its songs in subfolders. Give --split: {', '.join(splits)}."
        )
    raise InputError(
        f"{root} has neither CAD1's metadata folder nor songs. Give each song a folder there, "
        "with mixture.wav and, to score stems, bass.wav, drums.wav, other.wav and vocals.wav."
    )


def _songs_in(parent: Path) -> list[Song]:
    folders = [Song(name, folder) for name, folder in children(parent).items()]
    return [
        Song(checked_name(song.name, kind="song", source=parent), song.folder)
        for song in folders
        if song.find(MIXTURE) or song.find("vocals")
    ]


def _warn_of_other_audio(songs: list[Song]) -> None:
    """Name what looks like a song, beside those that were found."""
    found, patterns = {song.name for song in songs}, ("*.wav", "mixture.*", "*/mixture.*")
    skipped = [
        name
        for name, path in children(songs[0].folder.parent).items()
        if name not in found
        and (path.suffix.lower() in _AUDIO_SUFFIXES or any(any(path.glob(x)) for x in patterns))
    ]
    if skipped:
        logger.warning(
            "These are left out, as a song is a folder with mixture.wav or mixture.flac in it: %s.",
            ", ".join(skipped),
        )


def _listeners_file(root: Path, metadata: Path | None, split: str | None) -> Path:
    folder = metadata or root
    for stem in (f"listeners.{split}", "listeners"):
        found = [path for end in _LISTENER_SUFFIXES if (path := folder / f"{stem}{end}").is_file()]
        if len(found) > 1:
            raise InputError(f"{folder} has several {stem} files. Choose one with --listeners.")
        if found:
            return found[0]
    expected = f"listeners.{split}.json" if metadata else "listeners.json, .csv or .xlsx"
    raise InputError(f"{folder} has no {expected}. Add it, or give --listeners FILE.")


def _chosen(
    items: Mapping[str, T], names: Sequence[str], most: int | None, kind: str
) -> dict[str, T]:
    wanted = {normal_name(name) for name in names}
    for name in sorted(wanted - set(items)):
        raise unknown_name(kind, name, items)
    if most is not None and most < 1:
        raise InputError(f"Keep at least one {kind}, not {most}.")
    return dict([item for item in items.items() if not wanted or item[0] in wanted][:most])
