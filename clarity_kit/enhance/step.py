"""One step of a recipe: a function with its settings, called so that mistakes are explained."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.listener import Listener
from clarity_kit.core.seeds import seed_for
from clarity_kit.data.recipe_inputs import recipe_code_digest, recipe_inputs_digest
from clarity_kit.data.recipes import describe_exception, load_function
from clarity_kit.enhance.parameters import SIGNALS, SUPPLIED, identity_of
from clarity_kit.enhance.steps import STEPS
from clarity_kit.enhance.steps.filters import Filter, nalr_design

LONGEST_TAIL_SECONDS = 0.1
"""A result may be this much longer than the input, as a full convolution is. Its tail is cut."""


@dataclass(frozen=True)
class Code:
    """A built-in step's name, or `file.py:name` in a recipe's folder. Workers load it afresh."""

    reference: str
    folder: Path
    digest: str | None

    @classmethod
    def at(cls, reference: str, folder: Path) -> "Code":
        """Note the code as it is now."""
        digest = recipe_code_digest(folder, reference) if ":" in reference else None
        return cls(reference, folder, digest)

    @property
    def is_built_in(self) -> bool:
        """Tell a library step from a recipe's own."""
        return self.digest is None

    @property
    def function(self) -> Callable[..., Any]:
        """The function itself."""
        return _function_of(self)

    def inputs_digest(self, settings: Mapping[str, Any]) -> str | None:
        """Return a digest of the libraries and files that a recipe's own function uses."""
        if self.is_built_in:
            return None
        _function_of(self)
        return recipe_inputs_digest(self.folder, self.reference, settings)


@functools.cache
def _function_of(code: Code) -> Callable[..., Any]:
    if code.is_built_in:
        if code.reference not in STEPS:
            raise InputError(
                f"{unknown_name('step', code.reference, STEPS)} "
                "Name a function of your own as `step: file.py:function`."
            )
        return STEPS[code.reference]
    if recipe_code_digest(code.folder, code.reference) != code.digest:
        raise InputError(f"The code in {code.folder} changed during the run. Run it again.")
    return load_function(code.folder, code.reference)


@dataclass(frozen=True)
class Item:
    """What a step is working on. A separator has no listener.

    `mixture` returns the unprocessed song over the same samples as the step's signal.
    """

    song: str
    listener: Listener | None
    sample_rate: int
    mixture: Callable[[], FloatArray]
    part: str = "remix"


@dataclass(frozen=True)
class Step:
    """A function with its checked settings. `place` is its key, such as `amplify.nalr`."""

    place: str
    code: Code
    arguments: Mapping[str, Any]
    context_seconds: float
    remix_only: bool = False

    @functools.cached_property
    def _names(self) -> list[str]:
        return list(inspect.signature(self.code.function).parameters)

    @property
    def takes_stems(self) -> bool:
        """Tell whether the function works on stems, as its first parameter's name says."""
        return self._names[:1] == ["stems"]

    def identity(self) -> list[Any]:
        """Return plain data that changes with the step's code, settings, libraries and files."""
        code, options = self.code, [self.place, str(self.context_seconds), self.remix_only]
        files = code.inputs_digest(self.arguments)
        return [code.reference, code.digest, files, *options, identity_of(self.arguments)]

    def __call__(self, signal: Any, item: Item) -> Any:
        """Call the function. A recipe's own gets a copy, which it may change."""
        supplied = {name: self._supply(name, item) for name in SUPPLIED if name in self._names}
        given = signal if self.code.is_built_in else _copied(signal)
        try:
            return self.code.function(given, **supplied, **self.arguments)
        except InputError as error:
            raise self.mistake(item, str(error)) from error
        except (Exception, SystemExit) as error:
            cause = describe_exception(error, self.code.folder)
            raise self.mistake(item, f"it raised {cause}") from error

    def as_filter(self, item: Item) -> Filter | None:
        """Return the step's taps, if it is NAL-R, which most recipes end with."""
        if self.code.reference != "nalr" or item.listener is None:
            return None
        return nalr_design(item.listener, item.sample_rate, **self.arguments)

    def checked_audio(self, result: Any, length: int, item: Item) -> FloatArray:
        """Return what the function gave as finite float32 stereo of `length` samples."""
        if not isinstance(result, np.ndarray) or result.dtype.kind != "f":
            kind = f"{result.dtype} samples" if isinstance(result, np.ndarray) else type(result)
            shown = getattr(kind, "__name__", kind)
            raise self.mistake(item, f"it returned {shown}. Return a NumPy array of floats")
        longest = length + LONGEST_TAIL_SECONDS * item.sample_rate
        if result.shape[:-1] != (2,) or not length <= result.shape[-1] <= longest:
            raise self.mistake(
                item, f"it returned shape {result.shape}. Return (2, {length}): ears, then time"
            )
        with np.errstate(over="ignore"):
            audio = result[:, :length].astype(np.float32, copy=False)
        if not np.isfinite(audio).all():
            raise self.mistake(item, "it returned NaN or infinite samples. Check it on silence")
        return audio

    def checked_stems(
        self, result: Any, names: tuple[str, ...], length: int, item: Item
    ) -> dict[str, FloatArray]:
        """Return what the function gave as checked audio for exactly the stems named."""
        if not isinstance(result, Mapping) or set(result) != set(names):
            found = list(result) if isinstance(result, Mapping) else type(result).__name__
            raise self.mistake(item, f"it returned {found}. Return a dict of {', '.join(names)}")
        return {name: self.checked_audio(result[name], length, item) for name in names}

    def mistake(self, item: Item, cause: str) -> InputError:
        """Return an error that names the step, the song and the listener."""
        function = "" if self.code.is_built_in else f" ({self.code.reference})"
        part = "" if item.part == "remix" else f"the {item.part} of "
        listener = f" for the listener {item.listener.name!r}" if item.listener else ""
        return InputError(
            f"The step {self.place}{function} failed on {part}the song {item.song!r}{listener}: "
            f"{cause.rstrip('.')}."
        )

    def _supply(self, name: str, item: Item) -> Any:
        if name == "mixture":
            return item.mixture().copy()
        if name != "rng":
            return getattr(item, name)
        listener = item.listener.name if item.listener else ""
        return np.random.default_rng(seed_for(item.song, listener, item.part, self.place))


def check_signal_parameter(code: Code, place: str, *, may_take_stems: bool) -> None:
    """Refuse a function whose first parameter does not say what it works on."""
    allowed = SIGNALS if may_take_stems else SIGNALS[:1]
    first = next(iter(inspect.signature(code.function).parameters), None)
    if first == "stems" and not may_take_stems:
        raise InputError(f"The step {place} works on stems. Move it under `remix:`.")
    if first not in allowed:
        raise InputError(
            f"The first parameter of {place} ({code.reference}) is {first!r}. "
            f"Name it {' or '.join(allowed)}."
        )


def _copied(signal: Any) -> Any:
    if isinstance(signal, Mapping):
        return {name: audio.copy() for name, audio in signal.items()}
    return signal.copy()
