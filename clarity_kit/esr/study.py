"""The whole study: train both variants, test every fold, remove each band, and report."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from clarity_kit.core.errors import InputError
from clarity_kit.core.seeds import seed_for
from clarity_kit.data.files import PathLike, fingerprint
from clarity_kit.data.records import write_record
from clarity_kit.esr.bands import masker_spectrum_db
from clarity_kit.esr.classifying import Workspace, classify_shares
from clarity_kit.esr.clips import Clip, as_paths, classes_of, is_synthetic, read_sounds, read_speech
from clarity_kit.esr.corpus import ground_truth_corpus, listener_corpus
from clarity_kit.esr.findings import Findings, Variant
from clarity_kit.esr.importance import accuracy_drops, split_items
from clarity_kit.esr.measures import Responses, mixture_weights
from clarity_kit.esr.model import Model, checked_device, fold_responses
from clarity_kit.esr.pages.study import STUDY_FILES, write_study_report
from clarity_kit.esr.records import StudyRecord
from clarity_kit.esr.settings import Settings, load_settings
from clarity_kit.esr.simulation import SIMULATED_TRIALS_FILE, simulate_trials
from clarity_kit.esr.stimuli import Stimuli
from clarity_kit.esr.training import train_on
from clarity_kit.esr.trials import (
    listeners_name,
    named_classes,
    read_trials,
    with_known_names,
    with_own_classes,
    write_trials,
)
from clarity_kit.runner import Execution, claim_folder

MODEL_FOLDERS = (Path("models", "listener_trained"), Path("models", "ground_truth"))

logger = logging.getLogger(__name__)


def run_study(
    sounds: PathLike | Sequence[PathLike],
    speech: PathLike,
    out: PathLike,
    *,
    trials: PathLike | Sequence[PathLike] = (),
    settings: Settings | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> Path:
    """Run the study and return its report's page. The same call resumes.

    Parameters
    ----------
    trials
        Tables of listeners' trials. Those with a masker train one variant; if there are none,
        simulated listeners do. Those in quiet are only reported.
    """
    settings, out, execution = settings or load_settings(), Path(out), Execution(jobs)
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
            write_trials(out / SIMULATED_TRIALS_FILE, masked)
        models = [
            train_on(corpus, out / folder, settings, device=device, execution=execution)
            for corpus, folder in zip(corpora, MODEL_FOLDERS, strict=True)
        ]
        evaluation = _Evaluation(clips, test, settings, Workspace(out, scratch, execution))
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


@dataclass(frozen=True)
class _Evaluation:
    sounds: dict[str, Clip]
    sentences: dict[str, Clip]
    settings: Settings
    workspace: Workspace

    def findings(
        self,
        record: StudyRecord,
        models: list[Model],
        masker_db: np.ndarray,
        masked: pd.DataFrame,
        quiet: pd.DataFrame | None,
    ) -> Findings:
        settings, classes = self.settings, classes_of(self.sounds)
        sizes = (settings.study.listener_test_mixtures, settings.training.test_mixtures)
        tests = [self._test(model, size) for model, size in zip(models, sizes, strict=True)]
        variants = [
            Variant(model.record.trained_on, test, *ablation)
            for model, test, ablation in zip(models, tests, self._ablate(models), strict=True)
        ]
        of_trials = partial(Responses.of_trials, draws=settings.bootstrap_draws, seed=settings.seed)
        return Findings(
            record,
            variants,
            masker_db,
            listeners=of_trials(with_known_names(masked, self.sounds, classes), classes),
            quiet=None if quiet is None else of_trials(quiet, named_classes(quiet)),
            quiet_listeners=None if quiet is None else listeners_name(quiet),
        )

    def _test(self, model: Model, size: int) -> list[Responses]:
        stage = f"Testing the model trained on {model.record.trained_on}"
        stimuli = Stimuli.draw(self.sounds, self.sentences, size, self.settings, purpose="test")
        responses = self._classify([model], stimuli, 0, stage)
        return self._each_fold(stimuli, responses[:, 0])

    def _ablate(self, models: list[Model]) -> Iterator[tuple[list[Responses], np.ndarray]]:
        """Yield each model's responses to the intact mixtures, and its drops in accuracy."""
        study = self.settings.study
        size, tmr = study.ablated_mixtures, study.ablated_tmr
        stimuli = Stimuli.draw(
            self.sounds, self.sentences, size, self.settings, purpose="ablation", tmr=tmr
        )
        responses = self._classify(models, stimuli, size, "Removing bands")
        intact, ablated = split_items(responses, size, stimuli.bands)
        for model in range(len(models)):
            folds = self._each_fold(stimuli, intact[:, model])
            drops = [
                accuracy_drops(fold.truth, fold.response, ablated[:, :, model, number])
                for number, fold in enumerate(folds)
            ]
            yield folds, np.stack(drops)

    def _classify(
        self, models: list[Model], stimuli: Stimuli, ablated: int, stage: str
    ) -> np.ndarray:
        key = fingerprint(stimuli.fingerprint, [model.record.weights_digest for model in models])
        shares = stimuli.shares(stimuli.items(ablated))
        classifier = partial(fold_responses, models)
        return classify_shares(classifier, shares, self.workspace, key=key, stage=stage)

    def _each_fold(self, stimuli: Stimuli, responses: np.ndarray) -> list[Responses]:
        classes, mixtures = classes_of(self.sounds), stimuli.mixtures
        seed = seed_for(self.settings.seed, "bootstrap")
        weights = mixture_weights(mixtures["sound"], self.settings.bootstrap_draws, seed=seed)
        truth, tmr_db = stimuli.true_classes(classes), mixtures["tmr_db"].to_numpy()
        return [Responses(classes, truth, fold, tmr_db, weights) for fold in responses.T]
