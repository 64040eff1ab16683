"""Testing every fold of both variants, intact and with each band removed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from clarity_kit.core.seeds import seed_for
from clarity_kit.data.files import fingerprint
from clarity_kit.esr.clips import Clip, classes_of
from clarity_kit.esr.listeners.trials import (
    listeners_name,
    named_classes,
    with_known_names,
)
from clarity_kit.esr.measures.importance import accuracy_drops, split_items
from clarity_kit.esr.measures.responses import Responses, mixture_weights
from clarity_kit.esr.model.saved import Model, fold_responses
from clarity_kit.esr.settings import Settings
from clarity_kit.esr.stimuli import Stimuli
from clarity_kit.esr.study.findings import Findings, StudyRecord, Variant
from clarity_kit.esr.workspace import Workspace, classify_shares


@dataclass(frozen=True)
class Evaluation:
    """The recordings and test sentences on which trained models are tested."""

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
        """Test the models, and set their responses beside the listeners' own."""
        settings, classes = self.settings, classes_of(self.sounds)
        sizes = (settings.study.listener_test_mixtures, settings.training.test_mixtures)
        tests = [self._test(model, size) for model, size in zip(models, sizes, strict=True)]
        variants = [
            Variant(model.record.trained_on, test, *ablation)
            for model, test, ablation in zip(models, tests, self._ablate(models), strict=True)
        ]
        of_trials = partial(
            Responses.of_trials, draws=settings.bootstrap_draws, seed=settings.seed_or_zero
        )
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
        seed = seed_for(self.settings.seed_or_zero, "bootstrap")
        weights = mixture_weights(mixtures["sound"], self.settings.bootstrap_draws, seed=seed)
        truth, tmr_db = stimuli.true_classes(classes), mixtures["tmr_db"].to_numpy()
        return [Responses(classes, truth, fold, tmr_db, weights) for fold in responses.T]
