"""Training a model by cross-validation. Each fold is a task, and finished folds are kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from clarity_kit.core.seeds import seed_for
from clarity_kit.core.version import __version__
from clarity_kit.data.files import STATE_FOLDER, file_digest, fingerprint
from clarity_kit.data.records import write_record
from clarity_kit.esr.clips import is_synthetic
from clarity_kit.esr.listeners.simulation import SIMULATED_TRIALS_FILE
from clarity_kit.esr.model.corpus import Corpus
from clarity_kit.esr.model.feature_files import FeatureFiles
from clarity_kit.esr.model.network import Network
from clarity_kit.esr.model.optimisation import ONSET_EPOCHS, Fold, fit
from clarity_kit.esr.model.record import ModelRecord
from clarity_kit.esr.model.saved import (
    WEIGHTS_FILE,
    Model,
    load_model,
    write_weights,
)
from clarity_kit.esr.settings import Settings
from clarity_kit.esr.spectrogram import FrontEnd
from clarity_kit.esr.stimuli import Share, batches
from clarity_kit.esr.workspace import Workspace
from clarity_kit.runner import Checkpoints, Execution, Tick, claim_folder


def train_on(
    corpus: Corpus, out: Path, settings: Settings, *, device: str, execution: Execution
) -> Model:
    """Train the folds that `out` lacks for this corpus and these settings, and save the model."""
    writes = [WEIGHTS_FILE, SIMULATED_TRIALS_FILE]
    with claim_folder(out, kind=ModelRecord.default("kind"), writes=writes) as scratch:
        job = _Job(corpus, settings, device, out, scratch)
        workspace = Workspace(out, scratch, execution)
        folds = range(settings.training.folds)
        if waiting := [fold for fold in folds if job.finished_loss(fold) is None]:
            job.analyse_all(workspace)
            steps = len(waiting) * (settings.training.epochs + ONSET_EPOCHS)
            workspace.run(job.train, waiting, f"Training on {corpus.teacher}", steps=steps)
        job.save_model()
    return load_model(out, device=device)


@dataclass(frozen=True)
class _Job:
    """One training run. Its features lie in files, so that all workers share one copy."""

    corpus: Corpus
    settings: Settings
    device: str
    out: Path
    scratch: Path

    @property
    def front_end(self) -> FrontEnd:
        return FrontEnd(float(self.settings.bands.edges_hz[-1]))

    @property
    def features(self) -> FeatureFiles:
        return FeatureFiles(self.scratch, self.front_end.channels)

    def analyse_all(self, workspace: Workspace) -> None:
        stimuli, size_bytes = (
            self.corpus.stimuli,
            len(self.corpus.labels) * self.features.mixture_bytes,
        )
        workspace.check_room(size_bytes, remedy="lower training.mixtures")
        self.features.create()
        workspace.run_shares(self._analyse, stimuli.shares(stimuli.items()), "Analysing mixtures")

    def train(self, number: int, tick: Tick) -> None:
        corpus, training = self.corpus, self.settings.training
        is_training = corpus.folds(training.folds, seed=self.settings.seed_or_zero) != number
        fold = Fold(
            np.flatnonzero(is_training),
            np.flatnonzero(~is_training),
            corpus.targets(is_training),
            is_varied=len(corpus.stimuli.sounds) > len(corpus.classes),
        )
        with _reproducible(seed_for(self.settings.seed_or_zero, corpus.teacher, number)):
            network = Network(self.front_end.channels, training.channels, len(corpus.classes))
            network.to(self.device)
            loss = fit(network, self.features, fold, epochs=training.epochs, tick=tick)
        write_weights(self._fold_file(number), network.state_dict(prefix=f"{number}."))
        Checkpoints(self.out).save([str(number)], loss, key=self._key(number))

    def finished_loss(self, number: int) -> float | None:
        if not self._fold_file(number).is_file():
            return None
        return Checkpoints(self.out).load([str(number)], key=self._key(number))

    def save_model(self) -> None:
        folds, stimuli = range(self.settings.training.folds), self.corpus.stimuli
        weights: dict[str, torch.Tensor] = {}
        for fold in folds:
            weights |= safetensors.torch.load_file(self._fold_file(fold))
        write_weights(self.out / WEIGHTS_FILE, weights)
        clips = [*stimuli.sounds.values(), *stimuli.sentences.values()]
        record = ModelRecord(
            classes=self.corpus.classes,
            trained_on=self.corpus.teacher,
            mixtures=len(stimuli.mixtures),
            synthetic=is_synthetic(clips),
            settings=self.settings,
            validation_losses=[self.finished_loss(fold) for fold in folds],
            weights_digest=file_digest(self.out / WEIGHTS_FILE),
            heard=[clip.digest for clip in clips],
        )
        write_record(self.out, record)

    def _analyse(self, share: Share, tick: Tick) -> None:
        features, front_end = self.features, self.front_end
        for rows, waveforms in zip(batches(share.positions), share.waveforms(), strict=True):
            features.write(rows, front_end(waveforms))
            tick()

    def _fold_file(self, number: int) -> Path:
        return self.out / STATE_FOLDER / f"fold-{number}.safetensors"

    def _key(self, number: int) -> str:
        corpus, settings = self.corpus, self.settings
        labels = (corpus.classes, corpus.labels.tolist(), corpus.teacher)
        method = (asdict(settings.training), settings.seed_or_zero, __version__)
        weights = file_digest(self._fold_file(number))
        return fingerprint(corpus.stimuli.fingerprint, labels, method, weights)


@contextmanager
def _reproducible(seed: int) -> Iterator[None]:
    """Seed torch and hold it to one thread, so that the number of workers changes nothing."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
