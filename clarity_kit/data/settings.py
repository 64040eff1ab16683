"""Settings from a dataclass schema, a file's values and `key=value` overrides. Hydra lives here."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from clarity_kit.core.errors import InputError, unknown_name

T = TypeVar("T")
_CONFIG_NAME = "clarity_kit_settings"


def compose_settings(
    schema: type[T], values: Mapping[str, Any] | None = None, overrides: Sequence[str] = ()
) -> T:
    """Return a plain dataclass: the schema's defaults, then `values`, then `overrides`."""
    try:
        base = OmegaConf.merge(OmegaConf.structured(schema), dict(values or {}))
        _check_keys(overrides, _dotted_keys(OmegaConf.to_container(base)))
        ConfigStore.instance().store(name=_CONFIG_NAME, node=base)
        with initialize(version_base="1.3"):
            return cast(T, OmegaConf.to_object(compose(_CONFIG_NAME, list(overrides))))
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise InputError(f"The settings need correcting: {cause}") from error


def _check_keys(overrides: Sequence[str], known: list[str]) -> None:
    for override in overrides:
        key = override.partition("=")[0]
        if key not in known:
            raise unknown_name("setting", key, known)


def _dotted_keys(node: Any, prefix: str = "") -> list[str]:
    if not isinstance(node, dict):
        return []
    return [
        dotted
        for key, value in node.items()
        for dotted in (f"{prefix}{key}", *_dotted_keys(value, f"{prefix}{key}."))
    ]
