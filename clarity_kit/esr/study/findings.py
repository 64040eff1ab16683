"""What a study found, and the tables that are derived from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clarity_kit.core.arrays import FloatArray
from clarity_kit.data.records import Record
from clarity_kit.esr.bands import Bands
from clarity_kit.esr.measures.importance import band_importance, crossover_hz, peak_share, peaks
from clarity_kit.esr.measures.responses import (
    Responses,
    bootstrap_weights,
    mean_correlation,
    pairwise_correlations,
)
from clarity_kit.esr.provenance import Teacher
from clarity_kit.esr.settings import Settings

ALL_FOLDS = "all"


class StudyRecord(Record):
    """A whole study."""

    kind: str = "sound recognition study"
    settings: Settings
    listeners: Teacher
    synthetic: bool


@dataclass(frozen=True)
class Variant:
    """One variant's folds.

    Attributes
    ----------
    tests, baselines
        Each fold's responses to its test mixtures, and to the BIF's mixtures intact.
    drops
        From `accuracy_drops`, shaped (folds, mixtures, bands).
    """

    teacher: Teacher
    tests: list[Responses]
    baselines: list[Responses]
    drops: FloatArray

    @property
    def name(self) -> str:
        """What the variant is called in tables and figures."""
        return "Ground truth" if self.teacher == "true labels" else f"Trained on {self.teacher}"

    @cached_property
    def pooled(self) -> Responses:
        """All folds' test responses together. A mixture has one weight across the folds."""
        first, count = self.tests[0], len(self.tests)
        truth, tmr_db = np.tile(first.truth, count), np.tile(first.tmr_db, count)
        responses = np.concatenate([fold.response for fold in self.tests])
        return Responses(first.classes, truth, responses, tmr_db, np.tile(first.weights, count))

    @property
    def tests_by_fold(self) -> dict[str, Responses]:
        """Each fold's test responses by its number from 1, and then the pooled ones."""
        return dict(zip(self.drops_by_fold, [*self.tests, self.pooled], strict=True))

    @property
    def drops_by_fold(self) -> dict[str, FloatArray]:
        """Each fold's drops by its number from 1, and then their mean."""
        folds = {str(number): drops for number, drops in enumerate(self.drops, start=1)}
        return folds | {ALL_FOLDS: self.drops.mean(axis=0)}

    @property
    def mean_importance(self) -> FloatArray:
        """The BIF, averaged over the folds."""
        return self.drops.mean(axis=(0, 1), dtype=float)


@dataclass(frozen=True)
class Findings:
    """Both variants (the listener-trained one first), the listeners, and the masker's spectrum."""

    record: StudyRecord
    variants: list[Variant]
    masker_db: FloatArray
    listeners: Responses
    quiet: Responses | None
    quiet_listeners: Teacher | None

    @property
    def bands(self) -> Bands:
        """The bands that were removed."""
        return self.record.settings.bands

    @property
    def listeners_name(self) -> str:
        """`Listeners` or `Simulated listeners`."""
        return self.record.listeners.capitalize()

    @cached_property
    def systems(self) -> dict[tuple[str, str], Responses]:
        """The listeners' responses and every fold's, by system and fold."""
        return {(self.listeners_name, ALL_FOLDS): self.listeners} | {
            (variant.name, fold): responses
            for variant in self.variants
            for fold, responses in variant.tests_by_fold.items()
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Accuracy, macro-F1, threshold, sink classes and the commonest wrong answer."""
        rows = [
            {"system": system, "fold": fold} | responses.scores() | _guessing(responses)
            for (system, fold), responses in self.systems.items()
        ]
        return pd.DataFrame(rows)

    @cached_property
    def psychometric(self) -> pd.DataFrame:
        """Accuracy against TMR."""
        return _stacked({key: each.psychometric() for key, each in self.systems.items()})

    @cached_property
    def classes(self) -> pd.DataFrame:
        """Precision and recall of each class."""
        return _stacked({key: each.by_class() for key, each in self.systems.items()})

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """The count of each response to each class."""
        return _stacked({key: each.confusion_table() for key, each in self.systems.items()})

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Every BIF, with its interval and the masker's level."""
        tables = {
            (variant.name, fold): band_importance(drops, variant.baselines[0].weights, self.bands)
            for variant in self.variants
            for fold, drops in variant.drops_by_fold.items()
        }
        return _stacked(
            {key: each.assign(masker_db=self.masker_db) for key, each in tables.items()}
        )

    @cached_property
    def class_importance(self) -> pd.DataFrame:
        """Every class's BIF in every fold. The intervals resample the class's mixtures."""
        first, settings = self.variants[0].baselines[0], self.record.settings
        tables = []
        for number, label in enumerate(first.classes):
            rows = np.flatnonzero(first.truth == number)
            weights = bootstrap_weights(rows, settings.bootstrap_draws, seed=settings.seed_or_zero)
            by_fold = {
                (variant.name, fold): band_importance(drops[rows], weights, self.bands)
                for variant in self.variants
                for fold, drops in variant.drops_by_fold.items()
            }
            tables.append(_stacked(by_fold))
            tables[-1].insert(2, "class", label)
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def importance_summary(self) -> pd.DataFrame:
        """Each BIF's baseline accuracy, peaks and crossover."""
        rows = []
        for variant in self.variants:
            baselines = pd.DataFrame([fold.scores() for fold in variant.baselines])
            baselines.loc[len(baselines)] = baselines.mean()
            for position, (fold, drops) in enumerate(variant.drops_by_fold.items()):
                intact = baselines[["accuracy", "macro_f1"]].iloc[position].to_dict()
                shape = _shape(drops.mean(axis=0, dtype=float), self.bands)
                rows.append({"system": variant.name, "fold": fold} | intact | shape)
        return pd.DataFrame(rows)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """How well curves agree: over all pairs of folds, and between the variants' means."""
        sets = {}
        for variant in self.variants:
            curves = [fold.psychometric()["accuracy"] for fold in variant.tests]
            sets["Psychometric function", f"{variant.name}: folds"] = np.array(curves)
            sets["BIF", f"{variant.name}: folds"] = variant.drops.mean(axis=1)
        sets["BIF", "The variants' means"] = np.array([v.mean_importance for v in self.variants])
        rows = [
            {"curve": curve, "between": between, **_agreement(curves)}
            for (curve, between), curves in sorted(sets.items())
        ]
        return pd.DataFrame(rows)


def _stacked(tables: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables.values(), keys=list(tables), names=["system", "fold"])
    return stacked.reset_index(["system", "fold"]).reset_index(drop=True)


def _guessing(responses: Responses) -> dict[str, object]:
    classes = responses.by_class()
    top = classes.sort_values("share_of_errors", ascending=False, kind="stable").iloc[0]
    return {
        "favourite_error": None if responses.is_correct.all() else top["class"],
        "favourite_share": top["share_of_errors"],
        "sinks": ", ".join(classes["class"][classes["sink"]]),
    }


def _shape(importance: FloatArray, bands: Bands) -> dict[str, object]:
    return {
        "peaks_hz": ", ".join(f"{hz:.0f}" for hz in bands.centres_hz[peaks(importance)]),
        "peak_share": peak_share(importance),
        "largest_drop": importance.max(),
        "median_drop": np.median(importance),
        "crossover_hz": crossover_hz(importance, bands),
    }


def _agreement(curves: FloatArray) -> dict[str, float]:
    pearson = pairwise_correlations(curves)
    return {
        "pearson": pearson.mean(),
        "lowest_pearson": pearson.min(),
        "highest_pearson": pearson.max(),
        "spearman": mean_correlation(curves, "spearman"),
    }
