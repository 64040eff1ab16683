"""An entrant's recipe: one function from a batch of waveforms to class probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, fingerprint
from clarity_kit.data.models import StrictModel, validated
from clarity_kit.data.recipe_inputs import recipe_code_digest, recipe_inputs_digest
from clarity_kit.data.recipes import (
    RECIPE_FILE,
    describe_exception,
    find_recipe,
    load_function,
    read_recipe_file,
)
from clarity_kit.data.settings import Overrides, as_overrides, compose_values
from clarity_kit.esr.clips import SAMPLE_RATE

TRACK = "esr"
_SUM_TOLERANCE = 0.02


class _RecipeFile(StrictModel):
    track: str
    description: str
    notes: str = ""
    function: str | None = None
    train_on: Literal["true labels", "listeners"] | None = None
    required: tuple[str, ...] = ()
    settings: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """A recipe with its settings. It names a function, or else trains the track's network."""

    folder: Path
    description: str
    function: str | None
    train_on: str | None
    settings: dict[str, Any]

    @property
    def key(self) -> str:
        """Changes with the code, the settings, the files that they name, and those beside them."""
        folder, function = self.folder, str(self.function)
        load_function(folder, function)  # Its file may add to the path that its libraries are on.
        beside = {path.name: path.stat().st_mtime_ns for path in folder.iterdir() if path.is_file()}
        named = recipe_inputs_digest(folder, function, self.settings)
        return fingerprint(recipe_code_digest(folder, function), self.settings, named, beside)


def load_recipe(name_or_folder: PathLike, overrides: Overrides = ()) -> Recipe:
    """Read a recipe, and apply `key=value` overrides to its settings. None of its code runs."""
    folder = find_recipe(name_or_folder)
    content, source = read_recipe_file(folder), folder / RECIPE_FILE
    if content["track"] != TRACK:
        raise InputError(
            f"{source} is a {content['track']} recipe. Start one for this track with: "
            f"clarity-kit new DIR --track {TRACK}"
        )
    file = validated(_RecipeFile, content, source=source)
    if (file.function is None) == (file.train_on is None):
        raise InputError(f"{source} needs either `function: file.py:name` or `train_on`. Give one.")
    settings = compose_values(dict.fromkeys(file.required) | file.settings, as_overrides(overrides))
    if unset := [name for name in file.required if settings[name] is None]:
        arguments = " ".join(f"{name}=..." for name in unset)
        raise InputError(f"The recipe {folder.name} needs more settings. Add {arguments}")
    return Recipe(folder, file.description, file.function, file.train_on, settings)


@dataclass(frozen=True)
class RecipeClassifier:
    """Calls a recipe's function, and checks what it returns. It runs the entrant's code."""

    recipe: Recipe
    classes: list[str]

    def __call__(self, waveforms: list[FloatArray]) -> NDArray[np.intp]:
        """Return the most probable class of each waveform."""
        recipe, shape = self.recipe, (len(waveforms), len(self.classes))
        function = self._function
        try:
            returned = function(
                waveforms, sample_rate=SAMPLE_RATE, classes=list(self.classes), **recipe.settings
            )
            probabilities = np.asarray(returned, dtype=float)
        except (Exception, SystemExit) as error:
            cause = describe_exception(error, recipe.folder)
            raise InputError(f"{recipe.folder / str(recipe.function)} failed: {cause}") from error
        if fault := _fault(probabilities, shape):
            raise InputError(
                f"{recipe.folder / str(recipe.function)} returned {fault}. Return an array shaped "
                f"(waveforms, classes), here {shape}, whose rows are probabilities."
            )
        return probabilities.argmax(axis=1)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return load_function(self.recipe.folder, str(self.recipe.function))


def _fault(probabilities: FloatArray, shape: tuple[int, int]) -> str | None:
    if probabilities.shape != shape:
        return f"the shape {probabilities.shape}"
    if not np.isfinite(probabilities).all():
        return "NaN or infinite values"
    if probabilities.min() < 0 or np.abs(probabilities.sum(axis=1) - 1).max() > _SUM_TOLERANCE:
        return "rows that are negative or do not sum to 1 (logits need a softmax)"
    return None
