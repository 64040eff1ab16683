"""What a submission says about itself: an archive's manifest, or the record that `run` wrote."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import from_json

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import decode_text
from clarity_kit.data.models import StrictModel, validated
from clarity_kit.data.records import RECORD_FILE, Record, parse_record
from clarity_kit.data.submission.layout import OVER_FULL_SCALE, PAIRS_FILE, RunRecord
from clarity_kit.data.submission.sources import Member
from clarity_kit.data.tables import parse_rows

MANIFEST_FILE = "manifest.json"
MAX_MANIFEST_BYTES = 100_000_000
MAX_RECORD_BYTES = 1_000_000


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


def read_manifest(top_files: Mapping[str, Member], submission: Path) -> Manifest | None:
    """Read the manifest from the files of a submission's top folder, as plain data.

    Files of these names that other tools wrote are not ours, and give None.
    """
    record = _own_json(top_files, RECORD_FILE, RunRecord, MAX_RECORD_BYTES, submission)
    if record is not None:
        run = parse_record(record, RunRecord, source=submission / RECORD_FILE)
        return Manifest(run=run, pairs=_pairs_of_run(top_files, submission))
    packed = _own_json(top_files, MANIFEST_FILE, Manifest, MAX_MANIFEST_BYTES, submission)
    if packed is None:
        return None
    if len(json.dumps(packed.get("run"))) > MAX_RECORD_BYTES:
        raise InputError(f"{submission}: the settings in {MANIFEST_FILE} are far too large.")
    return parse_record(packed, Manifest, source=submission / MANIFEST_FILE)


def _own_json(
    files: Mapping[str, Member], name: str, schema: type[Record], max_bytes: int, submission: Path
) -> dict[str, Any] | None:
    if name not in files:
        return None
    text = _text(files[name], max_bytes, submission / name)
    try:
        content = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"{submission / name} is not valid JSON: {error}.") from error
    is_own = isinstance(content, dict) and content.get("kind") == schema.default("kind")
    return content if is_own else None


def _pairs_of_run(files: Mapping[str, Member], submission: Path) -> dict[str, PairEntry]:
    if PAIRS_FILE not in files:
        raise InputError(
            f"{submission} has no {PAIRS_FILE}, so the run that wrote it did not finish. "
            "Run the same command again to resume."
        )
    path = submission / PAIRS_FILE
    lines = _text(files[PAIRS_FILE], MAX_MANIFEST_BYTES, path).splitlines()
    entries = {
        pair_key(row.get("song", ""), row.get("listener", "")): {
            "over_full_scale_share": row.get(OVER_FULL_SCALE) or None
        }
        for row in parse_rows(lines, source=path)
    }
    return validated(dict[str, PairEntry], entries, source=path)


def _text(member: Member, max_bytes: int, path: Path) -> str:
    if member.size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes / 1e6:g} MB.")
    try:
        return decode_text(member.read(), name=path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
