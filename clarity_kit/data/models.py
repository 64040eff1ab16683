"""Checking plain data against a pydantic model, with a message that a user can act on."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from clarity_kit.core.errors import InputError

T = TypeVar("T")
_PROBLEMS_SHOWN = 5


class StrictModel(BaseModel):
    """An immutable model in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validated(schema: type[T], value: Any, *, source: object) -> T:
    """Return `value` as a `schema`, or name its source and the keys that are wrong."""
    if value is None:
        raise InputError(f"{source} is empty. Check that it is the right file.")
    try:
        return TypeAdapter(schema).validate_python(value)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'the whole file'}: {problem['msg']}"
            for problem in error.errors(include_url=False, include_input=False)[:_PROBLEMS_SHOWN]
        ]
        raise InputError(f"{source} needs correcting. {'; '.join(problems)}.") from error
