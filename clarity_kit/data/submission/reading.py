"""Opening a submission: finding its top folder, and telling its files from everything else."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import Dataset, check_dataset
from clarity_kit.data.files import PathLike
from clarity_kit.data.names import MAX_NAME_BYTES, checked_name, printable
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.records import RECORD_FILE
from clarity_kit.data.songs import Song
from clarity_kit.data.submission.archives import ArchiveSource
from clarity_kit.data.submission.layout import PAIRS_FILE, Signal, remix_signal, stem_signals
from clarity_kit.data.submission.manifest import MANIFEST_FILE, PairEntry, pair_key, read_manifest
from clarity_kit.data.submission.pair import Lengths, PairFiles
from clarity_kit.data.submission.problems import Fault, Problem
from clarity_kit.data.submission.sources import FolderSource, Parts, Source

logger = logging.getLogger(__name__)

MAX_ENTRIES = 150_000
MAX_ENTRIES_PER_PAIR = 40
_OWN_FILES = (RECORD_FILE, PAIRS_FILE, MANIFEST_FILE)
_ARCHIVE_SUFFIX = re.compile(r"(\.tar)?\.[^.]+$", re.IGNORECASE)


def submission_name(path: PathLike) -> str:
    """Return a folder's name, or an archive's without its suffix."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    if not path.exists():
        raise InputError(f"The submission {path} does not exist. Check the path.")
    name = path.name if path.is_dir() else _ARCHIVE_SUFFIX.sub("", path.name)
    return checked_name(name, kind="submission", source=path)


def open_submission(path: PathLike, dataset: Dataset, protocol: Protocol) -> "Submission":
    """Open a folder, zip or tar. Raise `InputError` if none of it can safely be read."""
    check_dataset(dataset)
    name, path = submission_name(path), Path(path).absolute()
    source = (FolderSource if path.is_dir() else ArchiveSource)(path, _max_entries(dataset))
    submission = Submission(name, path, source, dataset, protocol)
    if (run := submission.record) and run.protocol != protocol.name:
        stated = printable(run.protocol, longest=MAX_NAME_BYTES)
        logger.warning("%s was made for --protocol %s, not %s.", name, stated, protocol.name)
    return submission


def _max_entries(dataset: Dataset) -> int:
    return max(MAX_ENTRIES, MAX_ENTRIES_PER_PAIR * dataset.pair_count)


class Submission:
    """A submission, seen as the pairs of one data set.

    Attributes
    ----------
    record
        How it was made, if it says.
    signals
        What each pair must have: every stem and the remix, or only the remix.
    """

    def __init__(
        self, name: str, path: Path, source: Source, dataset: Dataset, protocol: Protocol
    ) -> None:
        self.name, self.path = name, path
        self._source, self._dataset, self._protocol = source, dataset, protocol
        self._lengths: dict[str, Lengths] = {}
        self._top, has_stem_files = self._survey()
        top_files = source.files_in(self._top)
        self._manifest = read_manifest(top_files, path, max_entries=_max_entries(dataset))
        self.record = self._manifest.run if self._manifest else None
        self.has_stems = has_stem_files and (self.record is None or self.record.has_stems)
        stems = stem_signals(protocol) if self.has_stems else []
        self.signals = [*stems, remix_signal(protocol)]

    def pair(self, song: str, listener: str) -> PairFiles:
        """Return the files of one pair."""
        if song not in self._lengths:
            self._lengths[song] = _lengths(self._dataset.songs[song], self._protocol)
        listed = (
            self._manifest.pairs.get(pair_key(song, listener)) if self._manifest else PairEntry()
        )
        members = self._source.files_in((*self._top, listener, song))
        return PairFiles(song, listener, members, self._lengths[song], listed)

    def unused_files(self) -> Iterator[Problem]:
        """Yield a note of each file that is neither scored nor packed, or of its folder."""
        signals = {signal.name: signal for signal in self.signals}
        other_folders: dict[Parts, None] = {}
        for parts in self._source.paths():
            if parts[:-1] == self._top and parts[-1] in _OWN_FILES:
                continue
            if parts[:-3] == self._top and self._is_in_a_pair(parts):
                if fault := _fault_of_file(parts, signals):
                    yield Problem(fault, "/".join(parts[-3:]))
            else:
                other_folders[parts[:-1] or parts] = None
        yield from (Problem(Fault.STRAY, "/".join(parts)) for parts in other_folders)

    def _is_in_a_pair(self, parts: Parts) -> bool:
        listeners, songs = self._dataset.listeners, self._dataset.songs
        return len(parts) >= 3 and parts[-3] in listeners and parts[-2] in songs

    def _survey(self) -> tuple[Parts, bool]:
        """Return the folder that holds the listeners' folders, and whether there are stems."""
        stems = {signal.name for signal in stem_signals(self._protocol)}
        tops: dict[Parts, bool] = {}
        for parts in filter(self._is_in_a_pair, self._source.paths()):
            tops[parts[:-3]] = tops.get(parts[:-3], False) or _ending(parts)[0] in stems
        if not tops:
            raise InputError(
                f"{self.path} has no <listener>/<song>/ folder for these songs and listeners. "
                "Check --data and --split, and that it does not hold another archive."
            )
        if len(tops) > 1:
            first, second, *_ = (repr("/".join(top) or ".") for top in tops)
            raise InputError(
                f"{self.path} holds more than one submission, in {first} and {second}. "
                "Give one at a time."
            )
        return tops.popitem()


def _ending(parts: Parts) -> tuple[str, str]:
    """Return the signal's name and the suffix of `<listener>_<song>_<signal>.<suffix>`."""
    listener, song, name = parts[-3:]
    prefix = f"{listener}_{song}_"
    signal, _, suffix = name[len(prefix) :].rpartition(".")
    return (signal, suffix) if name.startswith(prefix) else ("", "")


def _fault_of_file(parts: Parts, signals: dict[str, Signal]) -> Fault | None:
    name, suffix = _ending(parts)
    if name not in signals or suffix not in ("flac", "txt"):
        return Fault.STRAY
    return Fault.UNUSED_SCALE if suffix == "txt" and signals[name].output.level != "scale" else None


def _lengths(song: Song, protocol: Protocol) -> Lengths:
    outputs = (protocol.stem_output, protocol.remix_output)
    seconds = {output: song.output_seconds(output) for output in outputs}
    return Lengths(seconds, protocol.length_tolerance_ms / 1000)
