"""How far from a sample a step looks, so that an excerpt comes out as in the whole song."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

SETTLING_TIME_CONSTANTS = 14
"""After this many time constants, a difference has fallen below one part in a million."""


def context(seconds: Callable[[Mapping[str, Any]], float]) -> Callable[[F], F]:
    """Declare a step's context as a function of its settings. Without it, it is the whole song."""

    def declare(function: F) -> F:
        function.context_seconds = seconds  # type: ignore[attr-defined]
        return function

    return declare


def context_seconds_of(function: Callable[..., Any], settings: Mapping[str, Any]) -> float:
    """Return the seconds that a step needs on each side of an excerpt."""
    declared = getattr(function, "context_seconds", None)
    return declared(settings) if declared else math.inf
