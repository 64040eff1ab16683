"""A function's keyword parameters are its settings: their names, types and defaults."""

import inspect
import math
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic_core import PydanticSerializationError, to_jsonable_python

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.files import file_digest, fingerprint
from clarity_kit.data.models import validated
from clarity_kit.data.names import children

SIGNALS = ("audio", "stems")
SUPPLIED = ("listener", "sample_rate", "mixture", "rng")
"""What the slot passes to a function that names it."""

_STRICT = ConfigDict(
    extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True
)


@dataclass(frozen=True)
class Parameters:
    """The settings of a function or class. `place` is their key in the recipe."""

    place: str
    folder: Path
    settings: Mapping[str, inspect.Parameter]

    @classmethod
    def of(cls, function: Callable[..., Any], *, place: str, folder: Path) -> "Parameters":
        """Read them from the signature."""
        try:
            parameters = inspect.signature(function, eval_str=True).parameters
        except (NameError, ValueError) as error:
            raise InputError(f"The parameters of {place} cannot be read: {error}.") from error
        settings = {
            name: parameter
            for name, parameter in parameters.items()
            if name not in SIGNALS + SUPPLIED and _can_be_set(parameter)
        }
        return cls(place, folder, settings)

    def with_defaults(self, given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        """Return every option and setting as plain data. One with no default or value is None."""
        defaults = {**options} | {name: self._default(each) for name, each in self.settings.items()}
        for name in given.keys() - defaults.keys():
            unknown = unknown_name("setting", str(name), defaults or ["(it has none)"])
            raise InputError(f"Under {self.place}: {unknown}")
        return defaults | dict(given)

    def arguments(self, values: Mapping[str, Any], typed_keys: Collection[str]) -> dict[str, Any]:
        """Check the values' types, and find the files that they name.

        A path starts at the working folder if it was typed as an override, else at the recipe's.
        """
        for name, parameter in self.settings.items():
            if parameter.default is parameter.empty and values[name] is None:
                raise self._no_value(name)
        chosen = {
            name: each.default if values[name] == self._default(each) else values[name]
            for name, each in self.settings.items()
        }
        checked = validated(self._schema(), chosen, source=f"The setting under {self.place}")
        return {
            name: self._located(name, value, typed_keys) if isinstance(value, Path) else value
            for name, value in checked
        }

    def _no_value(self, name: str) -> InputError:
        key = f"{self.place}.{name}"
        instead = "" if self.place == "separator" else f", or ask for one of {', '.join(SUPPLIED)}"
        return InputError(f"{key} has no value. Give {key}=VALUE{instead}.")

    def _schema(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (_type_of(each), ...) for name, each in self.settings.items()
        }
        return create_model("Settings", __config__=_STRICT, **fields)

    def _default(self, parameter: inspect.Parameter) -> Any:
        default = parameter.default
        if isinstance(default, Path) and default.is_absolute():
            return os.path.relpath(default, self.folder)
        if isinstance(default, dict):  # Keys such as frequencies stay numbers.
            return {key: to_jsonable_python(value) for key, value in default.items()}
        return None if default is parameter.empty else to_jsonable_python(default)

    def _located(self, name: str, path: Path, typed_keys: Collection[str]) -> Path:
        key = f"{self.place}.{name}"
        start = Path.cwd() if key in typed_keys or self.place in typed_keys else self.folder
        if not (located := start / path.expanduser()).exists():
            raise InputError(f"{key} names {located}, which does not exist. Check the path.")
        return located


def identity_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return arguments as plain data, with a digest of its content in place of each path."""
    return {
        name: content_digest(value) if isinstance(value, Path) else to_jsonable_python(value)
        for name, value in arguments.items()
    }


def content_digest(path: Path) -> str:
    """Return a digest of a file, or of everything in a folder that is not hidden."""
    if not path.is_dir():
        return file_digest(path)
    entries = children(path).items()
    return fingerprint({name: content_digest(entry) for name, entry in entries if name[0] != "."})


def _can_be_set(parameter: inspect.Parameter) -> bool:
    """Leave out `*args`, `**kwargs`, `_private`, and any default that YAML could not hold."""
    if (
        parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        or parameter.name[0] == "_"
    ):
        return False
    try:
        to_jsonable_python(None if parameter.default is parameter.empty else parameter.default)
    except (PydanticSerializationError, UnicodeDecodeError):
        return False
    return True


def _type_of(parameter: inspect.Parameter) -> Any:
    """Return the annotation, or else what the default suggests."""
    if isinstance(parameter.default, float) and math.isinf(parameter.default):
        return Annotated[float, Field(allow_inf_nan=True)]
    if parameter.annotation is not parameter.empty:
        return parameter.annotation | None if parameter.default is None else parameter.annotation
    suggested = ((bool, bool), (int, int | float), (float, float), (Path, Path))
    return next((hint for kind, hint in suggested if isinstance(parameter.default, kind)), Any)
