"""What a submission says about itself: an archive's manifest, or the record that `run` wrote."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import from_json

from clarity_kit.core.errors import InputError
from clarity_kit.data.csv_files import parse_rows
from clarity_kit.data.files import decode_text
from clarity_kit.data.models import StrictModel, validated
from clarity_kit.data.names import MAX_NAME_BYTES
from clarity_kit.data.records import RECORD_FILE, Record, parse_record
from clarity_kit.data.submission.layout import OVER_FULL_SCALE, PAIRS_FILE, RunRecord
from clarity_kit.data.submission.sources import Member

MANIFEST_FILE = "manifest.json"
MAX_RECORD_BYTES = 100_000
_BYTES_PER_ENTRY = 200
_VALUES_PER_ENTRY = 3
_LONGEST_PAIR_KEY = 2 * MAX_NAME_BYTES + 1


class PairEntry(StrictModel):
    """What is known of one pair. `sha256` is keyed by file name, and is empty until packing."""

    over_full_scale_share: Annotated[float, Field(ge=0, le=1)] | None = None
    sha256: dict[str, str] = Field(default_factory=dict)


class Manifest(Record):
    """How a submission was made, and its pairs by `<listener>/<song>`."""

    kind: str = "submission manifest"
    run: RunRecord | None
    pairs: dict[str, PairEntry]


def pair_key(song: str, listener: str) -> str:
    """Return a pair's folder, which is also its key in a manifest."""
    return f"{listener}/{song}"


def read_manifest(
    top_files: Mapping[str, Member], submission: Path, *, max_entries: int
) -> Manifest | None:
    """Read the manifest from the files of a submission's top folder, as plain data.

    Files of these names that other tools wrote are not ours, and give None.
    """
    folder = _TopFolder(top_files, submission, max_entries)
    if (record := folder.own_json(RECORD_FILE, RunRecord)) is not None:
        _check_size(record, {}, submission / RECORD_FILE)
        run = parse_record(record, RunRecord, source=submission / RECORD_FILE)
        return Manifest(run=run, pairs=_pairs_of_run(folder))
    if (packed := folder.own_json(MANIFEST_FILE, Manifest)) is None:
        return None
    _check_size(packed.get("run"), packed.get("pairs"), submission / MANIFEST_FILE)
    return parse_record(packed, Manifest, source=submission / MANIFEST_FILE)


@dataclass(frozen=True)
class _TopFolder:
    files: Mapping[str, Member]
    submission: Path
    max_entries: int

    def own_json(self, name: str, schema: type[Record]) -> dict[str, Any] | None:
        if name not in self.files:
            return None
        text = self.text(name, separators=",[{")
        try:
            content = from_json(text, allow_inf_nan=False)
        except ValueError as error:
            raise _unusable(self.submission / name, f"is not valid JSON: {error}") from error
        is_own = isinstance(content, dict) and content.get("kind") == schema.default("kind")
        return content if is_own else None

    def text(self, name: str, *, separators: str) -> str:
        """Count values before parsing them, as each takes far more memory than its text."""
        path, member = self.submission / name, self.files[name]
        if member.size > _BYTES_PER_ENTRY * self.max_entries:
            raise _unusable(path, "is far too large")
        try:
            text = decode_text(member.read(), name=path)
        except OSError as error:
            raise _unusable(path, f"cannot be read: {error}") from error
        if sum(map(text.count, separators)) > _VALUES_PER_ENTRY * self.max_entries:
            raise _unusable(path, "is far too large")
        return text


def _check_size(run: Any, pairs: Any, path: Path) -> None:
    keys = pairs if isinstance(pairs, dict) else ()
    if len(json.dumps(run)) > MAX_RECORD_BYTES or any(len(key) > _LONGEST_PAIR_KEY for key in keys):
        raise _unusable(path, "is far too large")


def _pairs_of_run(folder: _TopFolder) -> dict[str, PairEntry]:
    if PAIRS_FILE not in folder.files:
        raise InputError(
            f"{folder.submission} has no {PAIRS_FILE}, so the run that wrote it did not finish. "
            "Run the same command again to resume."
        )
    path = folder.submission / PAIRS_FILE
    entries = {
        pair_key(row.get("song", ""), row.get("listener", "")): {
            "over_full_scale_share": row.get(OVER_FULL_SCALE) or None
        }
        for row in parse_rows(folder.text(PAIRS_FILE, separators=",\r\n"), source=path)
    }
    return validated(dict[str, PairEntry], entries, source=path)


def _unusable(path: Path, cause: str) -> InputError:
    return InputError(f"{path} {cause}. Write it again with Clarity Kit, or leave it out.")
