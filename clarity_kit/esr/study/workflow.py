"""The whole study: train both variants, test every fold, remove each band, and report."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, as_paths
from clarity_kit.data.records import write_record
from clarity_kit.esr.bands import masker_spectrum_db
from clarity_kit.esr.clips import Clip, classes_of, is_synthetic, read_sounds, read_speech
from clarity_kit.esr.listeners.simulation import SIMULATED_TRIALS_FILE, simulate_trials
from clarity_kit.esr.listeners.trials import (
    read_trials,
    with_own_classes,
    write_trials,
)
from clarity_kit.esr.model.corpus import ground_truth_corpus, listener_corpus
from clarity_kit.esr.model.workflow import require_torch
from clarity_kit.esr.settings import Settings, as_settings
from clarity_kit.esr.study.findings import StudyRecord
from clarity_kit.esr.study.report import STUDY_FILES, write_study_report
from clarity_kit.esr.workspace import Workspace
from clarity_kit.runner import Execution, claim_folder

MODEL_FOLDERS = (Path("models", "listener_trained"), Path("models", "ground_truth"))

logger = logging.getLogger(__name__)


def run_study(
    sounds: PathLike | Sequence[PathLike],
    speech: PathLike,
    out: PathLike,
    *,
    trials: PathLike | Sequence[PathLike] = (),
    settings: Settings | PathLike | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> Path:
    """Run the study and return its report's page. The same call resumes.

    Parameters
    ----------
    trials
        Tables of listeners' trials. Those with a masker train one variant; if there are none,
        simulated listeners do. Those in quiet are only reported.
    settings
        A preset's name or file, or what `load_settings` returns. The default is `paper`.
    """
    require_torch()
    from clarity_kit.esr.model.cross_validation import train_on
    from clarity_kit.esr.model.saved import checked_device
    from clarity_kit.esr.study.evaluation import Evaluation

    settings, out, execution = as_settings(settings).seeded(), Path(out), Execution(jobs)
    checked_device(device)
    clips, sentences = read_sounds(sounds), read_speech(speech)
    masked, quiet = _masked_and_quiet(as_paths(trials), clips)
    train, test = sentences.require("train"), sentences.require("test")
    masker_spectrum_db(train.values(), settings.bands)
    masker_db = masker_spectrum_db(test.values(), settings.bands)
    _check_sizes(settings, len(classes_of(clips)))
    if is_simulated := masked is None:
        logger.info("There are no trials with a masker, so simulated listeners stand in.")
    masked = simulate_trials(clips, train, settings) if masked is None else masked
    corpora = (
        listener_corpus(masked, clips, sentences, settings),
        ground_truth_corpus(clips, sentences, settings),
    )
    synthetic = is_synthetic([*clips.values(), *test.values()])
    record = StudyRecord(settings=settings, listeners=corpora[0].teacher, synthetic=synthetic)
    writes = [*STUDY_FILES, SIMULATED_TRIALS_FILE] if is_simulated else STUDY_FILES
    with claim_folder(out, kind=record.kind, writes=writes) as scratch:
        if is_simulated:
            write_trials(out / SIMULATED_TRIALS_FILE, masked, synthetic=synthetic)
        models = [
            train_on(corpus, out / folder, settings, device=device, execution=execution)
            for corpus, folder in zip(corpora, MODEL_FOLDERS, strict=True)
        ]
        evaluation = Evaluation(clips, test, settings, Workspace(out, scratch, execution))
        findings = evaluation.findings(record, models, masker_db, masked, quiet)
        write_record(out, record)
        return write_study_report(out, findings)


def _masked_and_quiet(
    paths: list[Path], sounds: dict[str, Clip]
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    if not paths:
        return None, None
    trials = pd.concat([read_trials(path) for path in paths], ignore_index=True)
    masked, quiet = trials[trials["tmr_db"].notna()], trials[trials["tmr_db"].isna()]
    return (masked if len(masked) else None), (
        with_own_classes(quiet, sounds) if len(quiet) else None
    )


def _check_sizes(settings: Settings, classes: int) -> None:
    if settings.study.ablated_mixtures < classes:
        raise InputError(
            f"study.ablated_mixtures is {settings.study.ablated_mixtures}, which leaves some of "
            f"the {classes} classes with no mixture. Raise it."
        )
