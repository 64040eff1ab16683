"""Scoring entries against a task's answers. It reads predictions only, and needs no torch."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.seeds import seed_for
from clarity_kit.data.files import PathLike, as_paths
from clarity_kit.data.names import check_distinct
from clarity_kit.esr.entry.predictions import Entry, read_entry
from clarity_kit.esr.listeners.trials import listeners_name, read_trials, within_classes
from clarity_kit.esr.measures.importance import (
    accuracy_drops,
    band_importance,
    crossover_hz,
    split_items,
)
from clarity_kit.esr.measures.likeness import Yardstick
from clarity_kit.esr.measures.responses import UNANSWERED, Responses, mixture_weights
from clarity_kit.esr.scoring.results import (
    PROBLEMS_FILE,
    RESULT_FILES,
    ResultRecord,
    SetResult,
    as_columns,
    without_nan,
    write_result,
)
from clarity_kit.esr.task.folder import Task, read_task
from clarity_kit.runner import claim_folder


@dataclass(frozen=True)
class Result:
    """An entry's results folder, its record, and what was wrong with the entry."""

    folder: Path
    record: ResultRecord
    problems: pd.DataFrame


def score_entries(
    entries: PathLike | Sequence[PathLike],
    task: PathLike,
    out: PathLike,
    *,
    trials: PathLike | None = None,
    reference: PathLike | None = None,
) -> list[Result]:
    """Score each entry into `out/<name>`. An item with no valid prediction counts as wrong.

    Parameters
    ----------
    trials
        Listeners' trials, for likeness in psychometric function and confusions.
    reference
        The entry of a model that stands for listeners, for likeness in band importance. Without
        masked trials it serves for the other measures too.
    """
    scorer = _Scorer(read_task(task))
    read = [read_entry(path, scorer.task) for path in as_paths(entries)]
    check_distinct((entry.name for entry in read), kind="folder or file", source="The entries")
    yardstick = _yardstick(scorer, trials, reference)
    results = []
    for entry in read:
        folder = Path(out, entry.name)
        with claim_folder(folder, kind=ResultRecord.default("kind"), writes=RESULT_FILES):
            sets = scorer.responses(entry)
            record = _record(scorer, entry, sets, yardstick)
            write_result(folder, record, _tables(sets) | {PROBLEMS_FILE: entry.problems})
        results.append(Result(folder, record, entry.problems))
    return results


@dataclass(frozen=True)
class _Scorer:
    task: Task

    @cached_property
    def truth(self) -> np.ndarray:
        return self.task.stimuli.true_classes(self.task.record.classes)

    @cached_property
    def weights(self) -> FloatArray:
        """The bootstrap's weights for all mixtures, which depend on the task alone."""
        task, draws = self.task, self.task.answers.settings.bootstrap_draws
        sets = task.stimuli.mixtures.groupby("set", sort=False)["sound"]
        seed = seed_for(task.record.task)
        return np.hstack([mixture_weights(sounds, draws, seed=seed) for _, sounds in sets])

    def responses(self, entry: Entry) -> dict[str, Responses]:
        """Return the responses to each set's intact mixtures."""
        mixtures, classes = self.task.stimuli.mixtures, self.task.record.classes
        intact, tmr_db = entry.responses[: len(mixtures)], mixtures["tmr_db"].to_numpy()
        sets = mixtures.groupby("set", sort=False).indices
        return {
            str(name): Responses(
                classes, self.truth[rows], intact[rows], tmr_db[rows], self.weights[:, rows]
            )
            for name, rows in sets.items()
        }

    def bif(self, entry: Entry) -> pd.DataFrame | None:
        """Return the BIF over the mixtures that have every prediction, if any do."""
        bands = self.task.record.bands
        intact, ablated = split_items(entry.responses, len(self.truth), bands)
        is_answered = (intact[: len(ablated)] != UNANSWERED) & (ablated != UNANSWERED).all(axis=1)
        if len(rows := np.flatnonzero(is_answered)) == 0:
            return None
        drops = accuracy_drops(self.truth[rows], intact[rows], ablated[rows])
        table = band_importance(drops, self.weights[:, rows], bands)
        return table.assign(masker_db=self.task.answers.masker_db)


def _record(
    scorer: _Scorer, entry: Entry, sets: dict[str, Responses], yardstick: Yardstick | None
) -> ResultRecord:
    task, ranked, made = scorer.task, scorer.task.sets[0], entry.record
    bif = scorer.bif(entry)
    importance = None if bif is None else bif["importance"].to_numpy()
    crossover = np.nan if importance is None else crossover_hz(importance, task.record.bands)
    likeness = yardstick.likeness(sets[yardstick.set_name], importance) if yardstick else {}
    heard = set(made.heard if made else ())
    return ResultRecord(
        task=task.record.task,
        task_description=_describe(task),
        synthetic=task.record.synthetic,
        description=made.description if made else "",
        trained_on=made.trained_on if made else None,
        faults=Counter(entry.problems["fault"]),
        ranked_set=ranked,
        sets={name: _set_result(responses) for name, responses in sets.items()},
        accuracy_draws=sets[ranked].accuracy_draws[1:].tolist() if entry.is_complete else [],
        bif={} if bif is None else as_columns(bif),
        crossover_hz=None if np.isnan(crossover) else crossover,
        recordings_heard=sum(
            task.answers.sounds[name].digest in heard for name in task.recordings(ranked)
        ),
        sentences_heard=sum(clip.digest in heard for clip in task.answers.sentences.values()),
        compared_with=yardstick.description if yardstick else None,
        likeness=without_nan(likeness),
    )


def _set_result(responses: Responses) -> SetResult:
    return SetResult(
        mixtures=len(responses.truth),
        scores=without_nan(responses.scores()),
        psychometric=as_columns(responses.psychometric()),
    )


def _describe(task: Task) -> str:
    settings, ranked = task.answers.settings, task.sets[0]
    return (
        f"{settings.task.mixtures:,} mixtures of {len(task.recordings(ranked))} recordings in "
        f"{len(task.record.classes)} classes, at TMRs from {settings.tmr.low_db:g} to "
        f"{settings.tmr.high_db:g} dB"
    )


def _tables(sets: dict[str, Responses]) -> dict[str, pd.DataFrame]:
    makers: dict[str, Callable[[Responses], pd.DataFrame]] = {
        "psychometric.csv": Responses.psychometric,
        "classes.csv": Responses.by_class,
        "confusions.csv": Responses.confusion_table,
    }
    return {
        file: pd.concat(
            [make(each) for each in sets.values()], keys=list(sets), names=["set"]
        ).reset_index("set")
        for file, make in makers.items()
    }


def _yardstick(
    scorer: _Scorer, trials: PathLike | None, reference: PathLike | None
) -> Yardstick | None:
    of_model = None if reference is None else _model_yardstick(scorer, reference)
    if trials is None:
        return of_model
    of_trials = _trials_yardstick(scorer.task, trials)
    if of_model is None:
        return of_trials
    description = f"{of_trials.description}, and for the rest with {of_model.description}"
    if of_trials.masked is None:
        return replace(of_model, description=description, confusions=of_trials.confusions)
    return replace(of_trials, description=description, importance=of_model.importance)


def _model_yardstick(scorer: _Scorer, reference: PathLike) -> Yardstick:
    entry, ranked = read_entry(reference, scorer.task), scorer.task.sets[0]
    if not entry.is_complete:
        raise InputError(f"The reference {reference} is incomplete. Run its model again.")
    teacher = entry.record.trained_on if entry.record else None
    description = f"the model {entry.name}" + (f", trained on {teacher}" if teacher else "")
    responses, bif = scorer.responses(entry)[ranked], scorer.bif(entry)
    importance = None if bif is None else bif["importance"].to_numpy()
    return Yardstick(description, ranked, responses, responses.confusions(), importance)


def _trials_yardstick(task: Task, path: PathLike) -> Yardstick:
    """Use the masked trials if there are any, and the set that has most of their recordings."""
    classes = task.record.classes
    trials = within_classes(read_trials(path), task.answers.sounds, classes)
    is_masked = trials["tmr_db"].notna()
    trials = trials[is_masked] if is_masked.any() else trials
    set_name = max(task.sets, key=lambda name: trials["sound"].isin(task.recordings(name)).sum())
    responses = Responses.of_trials(trials, classes, draws=100, seed=0)
    where = "" if is_masked.any() else " in quiet"
    description = f"{len(trials):,} trials of {listeners_name(trials)}{where}, on {set_name}"
    masked = responses if is_masked.any() else None
    return Yardstick(description, set_name, masked, responses.confusions(), None)
