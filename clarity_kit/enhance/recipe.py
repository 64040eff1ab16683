"""A music recipe: its YAML, with overrides applied and every setting checked."""

import inspect
import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat

from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.data.files import PathLike
from clarity_kit.data.models import StrictModel, validated
from clarity_kit.data.recipe_inputs import RECIPE_FILE
from clarity_kit.data.recipes import (
    MUSIC_TRACK,
    find_recipe,
    read_recipe_file,
)
from clarity_kit.data.settings import (
    Overrides,
    as_overrides,
    compose_values,
    override_key,
    take_choice,
)
from clarity_kit.enhance.parameters import Parameters
from clarity_kit.enhance.separators import SEPARATORS, OwnSeparator, Separator
from clarity_kit.enhance.step import Code, Step, check_signal_parameter
from clarity_kit.enhance.steps.context import context_seconds_of

STAGES = ("remix", "amplify", "output")
_OPTION_HOMES = {"gives_stems": "slot", "remix_only": "amplify"}
_NO_SEPARATOR = ("none", "None")
_Steps = dict[str, dict[str, Any] | None] | None


class _RecipeFile(StrictModel):
    track: str
    description: str | None = None
    notes: str | None = None
    separator: str | dict[str, Any] | None = None
    slot: str | dict[str, Any] | None = None
    remix: _Steps = None
    amplify: _Steps = None
    output: _Steps = None
    soft_clip: bool = True


class _StepOptions(StrictModel):
    """The keys of a step that are not its function's settings."""

    step: str
    enabled: bool = True
    remix_only: bool = False
    gives_stems: bool = False
    context_seconds: NonNegativeFloat | None = None


@dataclass(frozen=True)
class Recipe:
    """Everything between a mixture and the protocol's output stage."""

    name: str
    settings: dict[str, Any]
    separator_name: str | None
    separator: Separator | None
    slot: Step | None
    remix: tuple[Step, ...]
    amplify: tuple[Step, ...]
    output: tuple[Step, ...]
    soft_clip: bool
    gives_stems: bool

    def steps_identity(self) -> list[Any]:
        """Return plain data that changes with any step's code, setting or file."""
        steps = (self.slot, *self.remix, *self.amplify, *self.output)
        return [self.soft_clip, *(step.identity() for step in steps if step)]


def load_recipe(name_or_folder: PathLike, overrides: Overrides = ()) -> Recipe:
    """Load a recipe by name or folder, with `key=value` overrides. This imports its code."""
    folder = find_recipe(name_or_folder)
    chosen_separator, overrides = take_choice("separator", as_overrides(overrides))
    loader = _Loader(folder, [*map(override_key, overrides)])
    defaults = loader.defaults(_read(folder), chosen_separator)
    name = folder.name if Path(name_or_folder).exists() else str(name_or_folder)
    recipe = loader.recipe(name, compose_values(defaults, overrides))
    _check_order(recipe)
    return recipe


def _read(folder: Path) -> _RecipeFile:
    content, path = read_recipe_file(folder), folder / RECIPE_FILE
    if content["track"] != MUSIC_TRACK:
        raise InputError(
            f"{folder.name} is a recipe for the {content['track']} track, not for music. "
            "See: clarity-kit esr --help"
        )
    for key in content.keys() - _RecipeFile.model_fields.keys():
        raise InputError(f"{path}: {unknown_name('key', str(key), _RecipeFile.model_fields)}")
    for stage in STAGES:
        steps = content.get(stage) or {}
        if not isinstance(steps, dict) or not all(
            isinstance(x, dict | None) for x in steps.values()
        ):
            raise InputError(
                f"{path}: under `{stage}:`, give each step a line of its own with no dash, and "
                "its settings in braces or further indented, as in `gain: {gain_db: 3}`."
            )
    return validated(_RecipeFile, content, source=path)


@dataclass(frozen=True)
class _Loader:
    folder: Path
    typed_keys: list[str]

    def defaults(self, file: _RecipeFile, chosen_separator: str | None) -> dict[str, Any]:
        """Return every key that can be overridden, with its value from the file or the code."""
        values: dict[str, Any] = {
            "separator": self._separator_defaults(file.separator, chosen_separator)
        }
        if file.slot:
            given = {"step": file.slot} if isinstance(file.slot, str) else file.slot
            values["slot"] = self._step_defaults("slot", given)
        for stage in STAGES:
            if steps := getattr(file, stage):
                values[stage] = {
                    label: self._step_defaults(f"{stage}.{label}", {"step": label} | (given or {}))
                    for label, given in steps.items()
                }
        return values | {"soft_clip": file.soft_clip}

    def recipe(self, name: str, values: dict[str, Any]) -> Recipe:
        """Build the steps from their final values."""
        file = validated(_RecipeFile, values | {"track": MUSIC_TRACK}, source="A setting")
        separator = values["separator"]
        slot = self._step("slot", values["slot"]) if file.slot else None
        remix, amplify, output = (self._steps(stage, values.get(stage)) for stage in STAGES)
        return Recipe(
            name=name,
            settings=values,
            separator_name=separator["name"] if separator else None,
            separator=self._separator(separator) if separator else None,
            slot=slot,
            remix=remix,
            amplify=amplify,
            output=output,
            soft_clip=file.soft_clip,
            gives_stems=bool(separator or (slot and _options("slot", values["slot"]).gives_stems)),
        )

    def _code(self, reference: str) -> Code:
        return Code.at(reference, self.folder)

    def _parameters(self, function: Any, place: str) -> Parameters:
        return Parameters.of(function, place=place, folder=self.folder)

    def _step_defaults(self, place: str, given: dict[str, Any]) -> dict[str, Any]:
        code = self._code(_options(place, given).step)
        check_signal_parameter(code, place, may_take_stems=place.startswith("remix."))
        parameters = self._parameters(code.function, place)
        for name in parameters.settings.keys() & _StepOptions.model_fields.keys():
            raise InputError(f"{name!r} is a key of every step. Rename it in {code.reference}.")
        for name in given.keys() & _unused_options(place):
            raise InputError(f"{place}.{name} is only for `{_OPTION_HOMES[name]}:`. Remove it.")
        unset = _StepOptions(step=code.reference).model_dump(exclude=_unused_options(place))
        return parameters.with_defaults(given, options=unset)

    def _steps(self, stage: str, steps: _Steps) -> tuple[Step, ...]:
        built = (
            self._step(f"{stage}.{label}", each or {}) for label, each in (steps or {}).items()
        )
        return tuple(step for step in built if step)

    def _step(self, place: str, values: dict[str, Any]) -> Step | None:
        options = _options(place, values)
        if f"{place}.step" in self.typed_keys:
            raise InputError(f"{place}.step cannot be overridden. Change it in {RECIPE_FILE}.")
        if not options.enabled:
            return None
        code = self._code(options.step)
        arguments = self._parameters(code.function, place).arguments(values, self.typed_keys)
        context_seconds = options.context_seconds
        if context_seconds is None:
            context_seconds = context_seconds_of(code.function, arguments)
        return Step(place, code, arguments, context_seconds, options.remix_only)

    def _separator_defaults(
        self, written: str | dict[str, Any] | None, chosen: str | None
    ) -> dict[str, Any] | None:
        given = dict(written) if isinstance(written, dict) else {"name": written}
        if chosen is not None and chosen != given.get("name"):
            given = {"name": chosen}
        if "name" not in given:
            raise InputError(f"The separator in {self.folder / RECIPE_FILE} needs a `name:`.")
        if (name := str(given.pop("name"))) in _NO_SEPARATOR:
            return None
        return {"name": name} | self._separator_parameters(name).with_defaults(given, options={})

    def _separator_parameters(self, name: str) -> Parameters:
        code = self._code(name)
        if code.is_built_in:
            if name not in SEPARATORS:
                raise unknown_name("separator", name, [*SEPARATORS, "none"])
            return self._parameters(SEPARATORS[name], "separator")
        check_signal_parameter(code, "separator", may_take_stems=False)
        if "listener" in inspect.signature(code.function).parameters:
            raise InputError(
                f"The separator {name} asks for `listener`, but it runs once for all of them. "
                "Use the listener under `remix:` or `amplify:`, or make this function the `slot:`."
            )
        return self._parameters(code.function, "separator")

    def _separator(self, values: dict[str, Any]) -> Separator:
        if "separator.name" in self.typed_keys:
            raise InputError(f"Choose the separator with separator={values['name']}")
        code = self._code(values["name"])
        arguments = self._separator_parameters(code.reference).arguments(values, self.typed_keys)
        if code.is_built_in:
            return SEPARATORS[code.reference](**arguments)
        return OwnSeparator(Step("separator", code, arguments, math.inf))


def _unused_options(place: str) -> set[str]:
    return {name for name, home in _OPTION_HOMES.items() if home != place.partition(".")[0]}


def _options(place: str, values: dict[str, Any]) -> _StepOptions:
    options = {key: value for key, value in values.items() if key in _StepOptions.model_fields}
    return validated(_StepOptions, options, source=f"The step {place}")


def _check_order(recipe: Recipe) -> None:
    if recipe.slot and (recipe.separator or recipe.remix or recipe.amplify):
        raise InputError(
            f"{recipe.name} replaces the whole slot with one function, so it takes no separator "
            "and no remix or amplify steps. Remove them, or move the function under `amplify:`."
        )
    for earlier, step in itertools.pairwise(recipe.remix):
        if step.takes_stems and not earlier.takes_stems:
            raise InputError(
                f"{step.place} needs stems, which {earlier.place} mixes. Move it further up."
            )
    for step in recipe.remix:
        if step.takes_stems and not recipe.separator:
            raise InputError(f"The step {step.place} needs stems. Give separator=spectral, say.")
