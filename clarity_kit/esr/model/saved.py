"""A trained model: every fold's network, stored as safetensors beside a record."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import nn

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, existing_file, file_digest, write_bytes
from clarity_kit.data.records import read_record
from clarity_kit.esr.clips import SAMPLE_RATE
from clarity_kit.esr.model.network import Network, as_tensors
from clarity_kit.esr.model.record import ModelRecord
from clarity_kit.esr.spectrogram import Features, FrontEnd

WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class Model:
    """The networks of all folds. Load one with `load_model`."""

    record: ModelRecord
    networks: nn.ModuleList
    front_end: FrontEnd
    device: torch.device

    @property
    def classes(self) -> list[str]:
        """The classes, in the order of the probabilities."""
        return self.record.classes

    def probabilities(self, waveforms: Sequence[FloatArray], *, sample_rate: int) -> FloatArray:
        """Return the folds' mean probabilities, shaped (waveforms, classes).

        The waveforms are mono and at the level that `render_mixture` gives.
        """
        if sample_rate != SAMPLE_RATE:
            raise InputError(f"The model takes {SAMPLE_RATE} Hz, not {sample_rate}. Resample.")
        if not len(waveforms) or not all(
            np.ndim(each) == 1 and len(each) and np.isfinite(each).all() for each in waveforms
        ):
            raise InputError("Give a list of waveforms, each one row of finite samples.")
        return self.fold_probabilities(self.front_end(waveforms)).mean(axis=1)

    @torch.no_grad()
    def fold_probabilities(self, features: Features) -> FloatArray:
        """Return each fold's probabilities, shaped (mixtures, folds, classes)."""
        inputs = as_tensors(features, self.device)
        logits = [network(*inputs) for network in self.networks]
        return torch.stack(logits, dim=1).softmax(dim=2).cpu().numpy()


def load_model(folder: PathLike, *, device: str = "cpu") -> Model:
    """Load the folder that `esr train` wrote. This runs no code from it."""
    record, path = read_record(folder, ModelRecord), existing_file(Path(folder, WEIGHTS_FILE))
    front_end = FrontEnd(float(record.settings.bands.edges_hz[-1]))
    training = record.settings.training
    networks = nn.ModuleList(
        Network(front_end.channels, training.channels, len(record.classes))
        for _ in range(training.folds)
    )
    damage = InputError(f"{path} is damaged, or is not this model's. Copy or train it again.")
    if file_digest(path) != record.weights_digest:
        raise damage
    try:
        networks.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise damage from error
    return Model(
        record, networks.eval().to(checked_device(device)), front_end, torch.device(device)
    )


def fold_responses(models: Sequence[Model], waveforms: list[FloatArray]) -> NDArray[np.intp]:
    """Return the class that each fold of each model picks, shaped (waveforms, models, folds).

    The models must share their bands, since the waveforms are analysed only once.
    """
    features = models[0].front_end(waveforms)
    return np.stack([model.fold_probabilities(features).argmax(axis=2) for model in models], axis=1)


def write_weights(path: Path, weights: dict[str, torch.Tensor]) -> None:
    """Write tensors atomically, without pickle."""
    write_bytes(path, safetensors.torch.save({name: each.cpu() for name, each in weights.items()}))


def checked_device(name: str) -> torch.device:
    """Return the device `cpu` or `cuda`, if it is there."""
    if name not in ("cpu", "cuda"):
        raise InputError(f"There is no device {name!r}. Choose cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device. Check its build, or use --device cpu.")
    return torch.device(name)
