"""Fitting one fold's network to analysed mixtures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from clarity_kit.core.arrays import FloatArray
from clarity_kit.esr.model.feature_files import FeatureFiles
from clarity_kit.esr.model.network import Network, as_tensor, as_tensors
from clarity_kit.esr.stimuli import BATCH_SIZE, batches
from clarity_kit.runner import Tick

ONSET_EPOCHS = 6
_MIN_STEPS = 40
_CROP_FRAMES = 72
_LABEL_SMOOTHING = 0.05
_MAX_SHIFT_CHANNELS = 4
_MAX_STRETCH = 1.25


@dataclass(frozen=True)
class Fold:
    """Which mixtures a network learns from and is validated on, and every mixture's target.

    `is_varied` says that the classes have several recordings each, so that the network should
    learn to tolerate changes of pitch, pace and colour.
    """

    training: NDArray[np.intp]
    validation: NDArray[np.intp]
    targets: FloatArray
    is_varied: bool


def fit(network: Network, features: FeatureFiles, fold: Fold, *, epochs: int, tick: Tick) -> float:
    """Train a network where it lies, ticking each epoch. Return its validation cross-entropy."""
    device = network.branch_weights.device
    targets = as_tensor(fold.targets, device)

    def texture_logits(rows: np.ndarray) -> Tensor:
        levels = as_tensor(_crops(features, rows, is_varied=fold.is_varied), device)
        frames = torch.full((len(rows),), levels.shape[1], device=device)
        return network.texture(_recoloured(levels) if fold.is_varied else levels, frames)

    def onset_logits(rows: np.ndarray) -> Tensor:
        return network.onset(as_tensor(features.detail.read(rows), device))

    network.train()
    smoothed = (1 - _LABEL_SMOOTHING) * targets + _LABEL_SMOOTHING / targets.shape[1]
    _descend(network.texture, texture_logits, smoothed, fold.training, epochs, 5e-3, tick)
    _descend(network.onset, onset_logits, targets, fold.training, ONSET_EPOCHS, 1e-2, tick)
    network.eval()
    return _weigh_branches(network, features, targets, fold.validation)


def _descend(
    branch: nn.Module,
    logits_of: Callable[[np.ndarray], Tensor],
    targets: Tensor,
    rows: NDArray[np.intp],
    epochs: int,
    learning_rate: float,
    tick: Tick,
) -> None:
    """Run AdamW over one cycle. A small set is repeated, so that it gets enough steps."""
    steps = max(len(rows) // BATCH_SIZE, -(-_MIN_STEPS // epochs))
    optimiser = torch.optim.AdamW(branch.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, learning_rate, epochs * steps)
    for _ in range(epochs):
        for batch in np.resize(rows[torch.randperm(len(rows)).numpy()], (steps, BATCH_SIZE)):
            optimiser.zero_grad()
            cross_entropy(logits_of(batch), targets[batch]).backward()
            optimiser.step()
            schedule.step()
        tick()


def _crops(features: FeatureFiles, rows: np.ndarray, *, is_varied: bool) -> FloatArray:
    """Cut a random part of one length from each mixture; if varied, at a random pace."""
    frames = features.frames.read(rows)[:, None]
    length = min(_CROP_FRAMES, frames.min())
    stretch, start = torch.rand(2, len(rows), 1).numpy()
    pace = np.minimum(_MAX_STRETCH ** (2 * stretch - 1) if is_varied else 1, frames / length)
    positions = start * (frames - pace * length) + pace * np.arange(length)
    return features.levels.read(rows)[np.arange(len(rows))[:, None], positions.astype(np.intp)]


def _recoloured(levels: Tensor) -> Tensor:
    """Shift half of the mixtures in frequency, and pass all through a random smooth filter."""
    count, _, channels = levels.shape
    shifts = torch.randint(-_MAX_SHIFT_CHANNELS, _MAX_SHIFT_CHANNELS + 1, (count, 1))
    sources = torch.arange(channels) + shifts * (torch.rand(count, 1) < 0.5)
    sources = sources.clamp(0, channels - 1)[:, None].to(levels.device)
    ripples = torch.cos(torch.arange(5)[:, None] * torch.linspace(0, torch.pi, channels))
    colour = (0.2 * torch.randn(count, 1, 5) @ ripples).to(levels.device)
    return levels.gather(2, sources.expand_as(levels)) + colour


@torch.no_grad()
def _weigh_branches(
    network: Network, features: FeatureFiles, targets: Tensor, rows: NDArray[np.intp]
) -> float:
    """Choose the branches' weights, from a grid, that best predict the validation fold."""
    parts = map(features.read, batches(rows))
    logits = torch.cat([network.branch_logits(*as_tensors(part, targets.device)) for part in parts])
    steps = torch.linspace(0, 2, 21, device=targets.device)
    grid = torch.cartesian_prod(steps, steps)
    grid = grid[grid.sum(1) >= 0.5]
    losses = torch.stack([cross_entropy(logits @ weights, targets[rows]) for weights in grid])
    network.branch_weights.copy_(grid[losses.argmin()])
    return float(losses.min())
