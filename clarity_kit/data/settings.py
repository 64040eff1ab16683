"""Settings from a schema, a file's values and `key=value` overrides. Hydra lives here."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar, cast

import yaml
from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic_core import to_jsonable_python

from clarity_kit.core.arguments import as_names
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.files import invalid_yaml

T = TypeVar("T")
Overrides: TypeAlias = str | Sequence[str] | Mapping[str, Any]
MAX_SWEEP_RUNS = 1000
_CONFIG_NAME = "clarity_kit_settings"


def as_overrides(given: Overrides) -> list[str]:
    """Return `key=value` lines for one line, several, or a mapping of keys to values."""
    if not isinstance(given, Mapping):
        return as_names(given)
    lines = []
    for key, value in to_jsonable_python(given, fallback=lambda array: array.tolist()).items():
        if isinstance(value, dict):
            lines += [f"{key}.{line}" for line in as_overrides(value)]
        else:
            lines.append(f"{key}={_in_hydras_grammar(value)}")
    return lines


def _in_hydras_grammar(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_in_hydras_grammar, value))}]"
    if isinstance(value, str):
        return str(QuotedString(value, Quote.single).with_quotes())
    return "null" if value is None else str(value)


def compose_settings(
    schema: type[T], values: Mapping[str, Any] | None = None, overrides: Overrides = ()
) -> T:
    """Return a plain dataclass: the schema's defaults, then `values`, then `overrides`."""
    with _explained():
        base = OmegaConf.merge(OmegaConf.structured(schema), dict(values or {}))
        return cast(T, _overridden(base, as_overrides(overrides)))


def compose_values(values: Mapping[str, Any], overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Return nested values with `overrides` applied. Only keys that are there can be set."""
    with _explained():
        return cast(dict[str, Any], _overridden(OmegaConf.create(dict(values)), overrides))


def parse_values(text: str, *, source: object) -> dict[str, Any]:
    """Parse YAML settings as Hydra does: `1e-3` is a number, and a repeated key is an error."""
    try:
        values = OmegaConf.to_container(OmegaConf.create(text))
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError, OSError) as error:
        raise invalid_yaml(source, error) from error
    if not isinstance(values, dict) or not values:
        raise InputError(f"{source} must hold `key: value` lines. Correct it.")
    return cast(dict[str, Any], values)


def take_choice(group: str, overrides: Sequence[str]) -> tuple[str | None, list[str]]:
    """Split off `group=name`, which decides what `group.*` keys there are. The last one wins."""
    chosen = [_single(override) for override in overrides if override_key(override) == group]
    others = [override for override in overrides if override_key(override) != group]
    return (str(chosen[-1].value()) if chosen else None), others


def expand_sweeps(given: Overrides) -> list[list[str]]:
    """Return the overrides of each run that sweeps such as `a=1,2` and `b=range(3)` ask for."""
    overrides = as_overrides(given)
    with _explained():
        choices = [_choices(override) for override in overrides]
    keys = [*map(override_key, overrides)]
    for key, values in zip(keys, choices, strict=True):
        if len(values) > 1 and keys.count(key) > 1:
            raise InputError(f"{key} is swept, and is also given another time. Give it once.")
    runs = list(itertools.islice(itertools.product(*choices), MAX_SWEEP_RUNS + 1))
    if not 0 < len(runs) <= MAX_SWEEP_RUNS:
        raise InputError(f"A sweep must have 1 to {MAX_SWEEP_RUNS} runs. Check its values.")
    return [list(run) for run in runs]


def override_key(override: str) -> str:
    """Return the part of `key=value` that names the setting."""
    key, equals, _ = override.partition("=")
    if not equals:
        raise InputError(
            f"{override!r} is not a setting. Write key=value, quoted if it has spaces."
        )
    return key


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        key = getattr(error.__cause__ or error, "full_key", None)
        raise InputError(
            f"The setting{f' {key}' if key else 's'} cannot be used: {cause}"
        ) from error


def _overridden(base: Any, overrides: Sequence[str]) -> Any:
    if not overrides:
        return OmegaConf.to_object(base)
    known = _dotted_keys(OmegaConf.to_container(base))
    for key in map(override_key, overrides):
        if key not in known:
            raise _unknown_setting(key, known)
    lines = [str(_single(override).input_line) for override in overrides]
    ConfigStore.instance().store(name=_CONFIG_NAME, node=base)
    with _own_hydra():
        return OmegaConf.to_object(compose(_CONFIG_NAME, lines))


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Set aside the caller's Hydra, as under `@hydra.main`. A process can have only one."""
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize(version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = callers


def _unknown_setting(key: str, known: list[str]) -> InputError:
    """Where the key is only the end of a longer one, as `order` is, suggest the longer one."""
    if longer := [name for name in known if name.endswith(f".{key}")]:
        return InputError(f"There is no setting {key!r}. Did you mean {longer[0]!r}?")
    groups = {name.rpartition(".")[0] for name in known}
    return unknown_name("setting", key, set(known) - groups)


def _parsed(override: str) -> Override:
    """Parse an override. A value outside Hydra's grammar, such as an accented path, is text."""
    key, parser = override_key(override), OverridesParser.create()
    try:
        return parser.parse_overrides([override])[0]
    except HydraException:
        text = QuotedString(override.removeprefix(f"{key}="), Quote.single)
    with _explained():
        return parser.parse_overrides([f"{key}={text.with_quotes()}"])[0]


def _single(override: str) -> Override:
    parsed = _parsed(override)
    if parsed.is_sweep_override():
        raise InputError(
            f"{override} has several values, and only `run` sweeps. Give one value, or write "
            "a list as [a,b] and text with a comma as \"key='a,b'\"."
        )
    return parsed


def _choices(override: str) -> list[str]:
    parsed = _parsed(override)
    if not parsed.is_sweep_override():
        return [override]
    values = itertools.islice(parsed.sweep_string_iterator(), MAX_SWEEP_RUNS + 1)
    return [f"{override_key(override)}={value}" for value in dict.fromkeys(values)]


def _dotted_keys(node: Any, prefix: str = "") -> list[str]:
    if not isinstance(node, dict):
        return []
    return [
        dotted
        for key, value in node.items()
        for dotted in (f"{prefix}{key}", *_dotted_keys(value, f"{prefix}{key}."))
    ]
