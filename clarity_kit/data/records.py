"""The record in every output folder: what it is, what made it, and its format's version."""

from pathlib import Path
from typing import Any, TypeVar

from clarity_kit.core.errors import InputError
from clarity_kit.core.version import __version__
from clarity_kit.data.files import PathLike, read_json, write_json
from clarity_kit.data.models import StrictModel, validated

RECORD_FILE = "record.json"


class Record(StrictModel):
    """The base of all records. A subclass gives `kind` a default, and adds its own fields."""

    kind: str
    format_version: int = 1
    package_version: str = __version__

    @classmethod
    def default(cls, field: str) -> Any:
        """Return a field's default, such as the `kind` of this class of record."""
        return cls.model_fields[field].default


R = TypeVar("R", bound=Record)


def write_record(folder: PathLike, record: Record) -> None:
    """Write a folder's record."""
    write_json(Path(folder, RECORD_FILE), record.model_dump(mode="json"))


def record_kind(folder: PathLike) -> str | None:
    """Return the kind of output that a folder holds, or None if it has no record."""
    path = Path(folder, RECORD_FILE)
    content = read_json(path) if path.is_file() else None
    kind = content.get("kind") if isinstance(content, dict) else None
    return kind if isinstance(kind, str) else None


def read_record(folder: PathLike, schema: type[R]) -> R:
    """Read a folder's record, which must be of the schema's kind."""
    path = Path(folder, RECORD_FILE)
    if not path.is_file():
        kind = schema.default("kind")
        raise InputError(f"{folder} has no {RECORD_FILE}. Give a folder that holds a {kind}.")
    return parse_record(read_json(path), schema, source=path)


def parse_record(content: Any, schema: type[R], *, source: object) -> R:
    """Check a record's kind and format version, and then its fields."""
    kind, version = schema.default("kind"), schema.default("format_version")
    if not isinstance(content, dict) or content.get("kind") != kind:
        raise InputError(f"{source} does not describe a {kind}. Check the path.")
    if content.get("format_version") != version:
        raise InputError(
            f"{source} has format version {content.get('format_version')!r}, and this release "
            f"reads version {version}. Upgrade Clarity Kit."
        )
    return validated(schema, content, source=source)
