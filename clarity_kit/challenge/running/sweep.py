"""Sweeps over a recipe's settings, with one submission for each combination."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clarity_kit.challenge.running.workflow import Run, RunSummary
from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import Dataset
from clarity_kit.data.files import PathLike, fingerprint
from clarity_kit.data.protocol import DEFAULT_PROTOCOL, ProtocolLike
from clarity_kit.data.records import record_kind
from clarity_kit.data.settings import Overrides, expand_sweeps, override_key
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.runner import Execution

_LONGEST_LABEL = 60


def run_sweep(
    recipe: str | PathLike,
    dataset: Dataset,
    out: PathLike,
    *,
    overrides: Overrides = (),
    protocol: ProtocolLike = DEFAULT_PROTOCOL,
    remix_only: bool = False,
    replace: bool = False,
    execution: Execution | None = None,
) -> list[RunSummary]:
    """Do as `run_recipe` does, for each combination in overrides such as `key=1,2,3`.

    With several combinations, each goes in a folder under `out` that is named for its values.
    All are checked before the first is run.
    """
    combinations = expand_sweeps(overrides)
    recipes = [load_recipe(recipe, combination) for combination in combinations]
    folders = [Path(out)]
    if len(combinations) > 1:
        if kind := record_kind(out):
            raise InputError(f"{out} already holds a {kind}. Give a sweep a folder of its own.")
        folders = [Path(out, f"{recipes[0].name}_{label}") for label in _labels(combinations)]
    runs = [Run(each, dataset, protocol, remix_only) for each in recipes]
    return [
        run.write(folder, execution, replace=replace)
        for run, folder in zip(runs, folders, strict=True)
    ]


def _labels(combinations: list[list[str]]) -> Iterator[str]:
    """Name each combination by what varies. A digest sets apart names that are long or alike."""
    varying = [
        at for at, values in enumerate(zip(*combinations, strict=True)) if len(set(values)) > 1
    ]
    swept = [[combination[at] for at in varying] for combination in combinations]
    labels = ["_".join(map(_label, overrides)) for overrides in swept]
    counts = Counter(label.casefold() for label in labels)
    for label, overrides in zip(labels, swept, strict=True):
        is_plain = counts[label.casefold()] == 1 and len(label) <= _LONGEST_LABEL
        yield label if is_plain else f"{label[:_LONGEST_LABEL]}_{fingerprint(overrides)[:8]}"


def _label(override: str) -> str:
    key = override_key(override)
    value = re.sub(r"[^\w.+-]+", "_", override.removeprefix(f"{key}=")).strip("_.")
    return f"{key.rpartition('.')[2]}={value}"
