"""Making an entry: calling a model on a task's waveforms, and writing its predictions."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import STATE_FOLDER, PathLike, fingerprint
from clarity_kit.data.models import StrictModel, validated
from clarity_kit.data.recipes import RECIPE_FILE, bundled_recipes
from clarity_kit.data.records import read_record, record_kind
from clarity_kit.data.settings import Overrides
from clarity_kit.esr.clips import loose_name
from clarity_kit.esr.entry.predictions import PREDICTIONS_FILE, EntryRecord, write_entry
from clarity_kit.esr.entry.recipe import Recipe, RecipeClassifier, load_recipe
from clarity_kit.esr.model.record import ModelRecord
from clarity_kit.esr.model.workflow import require_torch, train_model
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.task.folder import TaskRecord, task_waveforms
from clarity_kit.esr.workspace import Classifier, Workspace, classify_shares, forget_responses
from clarity_kit.runner import Execution, claim_folder

if TYPE_CHECKING:
    from clarity_kit.esr.model.saved import Model


class _TrainingSettings(StrictModel):
    sounds: Path | list[Path]
    speech: Path
    trials: Path | None = None
    preset: str = "paper"


def run_entry(
    model: PathLike,
    task: PathLike,
    out: PathLike,
    *,
    overrides: Overrides = (),
    device: str = "cpu",
    jobs: int | None = None,
) -> Path:
    """Classify every item of a task, and return the predictions' file. The same call resumes.

    A recipe gets waveforms only, in shuffled order.

    Parameters
    ----------
    model
        The folder that `esr train` wrote, or a recipe's name or folder. A recipe's code is run.
    task
        A task's folder, or its `public` part if that was rendered.
    overrides
        A recipe's settings, as `key=value` or as a mapping.
    """
    out, task_record = Path(out), read_record(task, TaskRecord)
    recipe = _recipe_or_none(model, overrides, device)
    names, shares = task_waveforms(task, for_entrants=bool(recipe and recipe.function))
    with claim_folder(out, kind=EntryRecord.default("kind"), writes=[PREDICTIONS_FILE]) as scratch:
        if recipe and recipe.function:
            classifier: Classifier = RecipeClassifier(recipe, task_record.classes)
            record, key = _record(task_record, recipe, None), recipe.key
        else:
            network = _network(model, recipe, task_record, out, device, jobs)
            classifier = partial(_most_probable, network, _columns(network, task_record))
            record, key = _record(task_record, recipe, network), network.record.weights_digest
        # An entrant's model may be large, so it is loaded once unless more jobs are asked for.
        is_alone = device != "cpu" or isinstance(classifier, RecipeClassifier)
        workspace = Workspace(out, scratch, Execution(jobs or (1 if is_alone else None)))
        key = fingerprint(key, task_record.task, names)
        responses = classify_shares(classifier, shares, workspace, key=key, stage="Classifying")
        write_entry(out, record, names, np.array(task_record.classes)[responses].tolist())
        # A recipe may read files that no key covers, so only an unfinished run is resumed.
        forget_responses(workspace)
    return out / PREDICTIONS_FILE


def _recipe_or_none(model: PathLike, overrides: Overrides, device: str) -> Recipe | None:
    if callable(model):
        raise InputError("Give a recipe's folder, not a function: clarity-kit new DIR --track esr")
    kind = record_kind(model)
    # An entry's folder is often named after its baseline, and must not hide it.
    is_baseline = str(model) in bundled_recipes() and kind != ModelRecord.default("kind")
    is_recipe = is_baseline or Path(model, RECIPE_FILE).is_file()
    if is_recipe or kind is None:
        if not is_recipe and Path(model, STATE_FOLDER).is_dir():
            raise InputError(f"{model} is not trained to the end. Run `esr train` again.")
        recipe = load_recipe(model, overrides)
        if recipe.function and device != "cpu":
            raise InputError("A recipe's function picks its own device. Leave out --device.")
        return recipe
    if overrides:
        raise InputError(f"{model} is a trained model, which has no settings. Leave them out.")
    return None


def _network(
    model: PathLike,
    recipe: Recipe | None,
    task: TaskRecord,
    out: Path,
    device: str,
    jobs: int | None,
) -> "Model":
    """Load a trained model, or train the one that a recipe describes inside the entry's folder."""
    require_torch()
    from clarity_kit.esr.model.saved import load_model

    if recipe is None:
        return load_model(model, device=device)
    given = validated(_TrainingSettings, recipe.settings, source=recipe.folder / RECIPE_FILE)
    return train_model(
        given.sounds,
        given.speech,
        out / "model",
        trials=given.trials,
        simulated_listeners=recipe.train_on == "listeners" and given.trials is None,
        settings=replace(load_settings(given.preset), bands=task.bands),
        device=device,
        jobs=jobs,
    )


def _columns(model: "Model", task: TaskRecord) -> list[int]:
    """Return where each of the task's classes lies among the model's."""
    columns = {loose_name(label): column for column, label in enumerate(model.classes)}
    if unknown := [label for label in task.classes if loose_name(label) not in columns]:
        raise InputError(
            f"The model was not trained on {len(unknown)} of the task's classes, such as "
            f"{unknown[0]!r}. Train it on sounds of every class."
        )
    return [columns[loose_name(label)] for label in task.classes]


def _most_probable(
    model: "Model", columns: list[int], waveforms: list[FloatArray]
) -> NDArray[np.intp]:
    probabilities = model.fold_probabilities(model.front_end(waveforms)).mean(axis=1)
    return probabilities[:, columns].argmax(axis=1)


def _record(task: TaskRecord, recipe: Recipe | None, model: "Model | None") -> EntryRecord:
    teacher = model.record.trained_on if model else None
    description = recipe.description if recipe and not model else f"Network trained on {teacher}"
    if model and model.record.synthetic:
        description += ", with synthetic sounds"
    return EntryRecord(
        task=task.task,
        synthetic=task.synthetic,
        description=description,
        settings=recipe.settings if recipe else {},
        trained_on=teacher,
        heard=model.record.heard if model else [],
    )
