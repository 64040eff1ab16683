"""What a model learns from: mixtures, and their true classes or listeners' responses."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.seeds import seed_for
from clarity_kit.esr.clips import Clip, Speech, classes_of
from clarity_kit.esr.listeners.trials import listeners_name, spelt_as, with_known_names
from clarity_kit.esr.provenance import Teacher
from clarity_kit.esr.settings import Settings
from clarity_kit.esr.stimuli import MIXTURE_COLUMNS, Stimuli, class_numbers

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """Mixtures, the class that each was given, and by whom."""

    stimuli: Stimuli
    labels: NDArray[np.intp]
    teacher: Teacher

    @property
    def classes(self) -> list[str]:
        """The classes that `labels` counts in."""
        return classes_of(self.stimuli.sounds)

    def folds(self, count: int, *, seed: int) -> NDArray[np.intp]:
        """Give each mixture a fold, so that every fold spans the sounds and the TMRs."""
        mixtures = self.stimuli.mixtures
        tie_break = np.random.default_rng(seed_for(seed, "folds")).random(len(mixtures))
        order = mixtures.assign(tie=tie_break).sort_values(["sound", "tmr_db", "tie"]).index
        return np.argsort(order) % count

    def targets(self, is_training: NDArray[np.bool_]) -> FloatArray:
        """Return each mixture's distribution over the classes.

        A training mixture gets the distribution of the training labels of its sound at its TMR.
        A validation mixture keeps its own label, and has no part in any other's.
        """
        targets = np.eye(len(self.classes), dtype=np.float32)[self.labels]
        training = self.stimuli.mixtures[is_training]
        cells = [training["sound"].to_numpy(), training["tmr_db"].to_numpy()]
        targets[is_training] = pd.DataFrame(targets[is_training]).groupby(cells).transform("mean")
        return targets


def ground_truth_corpus(sounds: dict[str, Clip], speech: Speech, settings: Settings) -> Corpus:
    """Draw the mixtures that are not held out, and label them with their true classes."""
    count = settings.training.mixtures - settings.training.test_mixtures
    stimuli = Stimuli.draw(sounds, speech.require("train"), count, settings, purpose="training")
    return Corpus(stimuli, stimuli.true_classes(classes_of(sounds)), "true labels")


def listener_corpus(
    trials: pd.DataFrame, sounds: dict[str, Clip], speech: Speech, settings: Settings
) -> Corpus:
    """Make again the mixtures that listeners heard, and label them with the responses."""
    classes, sentences = classes_of(sounds), speech.require("train")
    trials = with_known_names(_masked(trials, settings.training.folds), sounds, classes)
    rows = trials.assign(
        sound=spelt_as(trials, "sound", sounds, kind="recording"),
        sentence=_training_sentences(trials, speech),
    )
    stimuli = Stimuli.prepare(sounds, sentences, rows[MIXTURE_COLUMNS], settings.bands)
    return Corpus(stimuli, class_numbers(trials["response"], classes), listeners_name(trials))


def _masked(trials: pd.DataFrame, folds: int) -> pd.DataFrame:
    masked = trials[trials["tmr_db"].notna()]
    if len(masked) < folds:
        raise InputError(
            f"Training needs {folds} or more trials with a sentence and a tmr_db, and there are "
            f"{len(masked)}. Check those columns. Trials in quiet can only be reported, by "
            "`esr study` or `esr score`."
        )
    if len(masked) < len(trials):
        logger.info("%d trials in quiet are not trained on.", len(trials) - len(masked))
    return masked


def _training_sentences(trials: pd.DataFrame, speech: Speech) -> pd.Series:
    """Swap each test sentence for a training one. A soft label does not depend on the sentence."""
    names = spelt_as(trials, "sentence", speech.train | speech.test, kind="sentence")
    is_test = names.isin(list(speech.test))
    if is_test.any():
        logger.warning(
            "%d trials used test sentences, so they are mixed with training sentences instead.",
            is_test.sum(),
        )
    return names.mask(is_test, np.resize(list(speech.train), len(names)))
