"""Arguments as Python's callers give them."""

from collections.abc import Iterable

from clarity_kit.core.errors import InputError


def as_names(one_or_several: str | Iterable[str]) -> list[str]:
    """Return a list of names, so that one name is not read as its letters."""
    return [one_or_several] if isinstance(one_or_several, str) else list(one_or_several)


def check_type(value: object, wanted: type, *, made_by: str) -> None:
    """Refuse a name or a path where the loaded thing is needed."""
    if not isinstance(value, wanted):
        raise InputError(f"Give a {wanted.__name__}, as from {made_by}, not {value!r:.80}.")
