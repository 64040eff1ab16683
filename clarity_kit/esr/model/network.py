"""The one architecture: two branches on a shared front end, whose logits are added."""

import numpy as np
import torch
from torch import Tensor, nn

from clarity_kit.esr.spectrogram import DETAIL_FRAMES, Features

# Each convolution's (width, stride, dilation) along time.
_LAYERS = ((2, 2, 1), (3, 1, 1), (3, 2, 1), (3, 1, 2))
_STRIDE_FRAMES = 4
_SPAN_FRAMES = 26
_DETAIL_SCALE = 10.0


class TextureBranch(nn.Module):
    """Convolutions along time, pooled by mean and maximum: what a class sounds like anywhere."""

    def __init__(self, inputs: int, channels: int, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for position, (width, stride, dilation) in enumerate(_LAYERS):
            size = channels if position else inputs
            layers += [
                nn.Conv2d(size, channels, (1, width), (1, stride), 0, (1, dilation), bias=False),
                nn.BatchNorm2d(channels),
                nn.ReLU(inplace=True),
            ]
        self.convolutions = nn.Sequential(*layers)
        self.output = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * channels, classes))

    def forward(self, levels: Tensor, frames: Tensor) -> Tensor:
        """Return logits. Whatever lies beyond a mixture's own frames has no effect."""
        hidden = self.convolutions(levels.transpose(1, 2).unsqueeze(2)).squeeze(2).transpose(1, 2)
        ends = torch.arange(hidden.shape[1], device=frames.device) * _STRIDE_FRAMES + _SPAN_FRAMES
        is_inside = (ends <= frames[:, None]).unsqueeze(2)
        hidden = hidden * is_inside
        return self.output(torch.cat([hidden.sum(1) / is_inside.sum(1), hidden.amax(1)], dim=1))


class OnsetBranch(nn.Module):
    """A weight for each class, time and frequency: what a known recording does after its onset."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.output = nn.Linear(DETAIL_FRAMES * inputs, classes)
        nn.init.zeros_(self.output.weight)

    def forward(self, detail: Tensor) -> Tensor:
        """Return logits."""
        # With so few outputs, the product is faster this way round than as `self.output(...)`.
        return ((self.output.weight @ detail.flatten(1).T).T + self.output.bias) * _DETAIL_SCALE


class Network(nn.Module):
    """One fold's network. The branches are trained apart, then weighted on the validation fold."""

    branch_weights: Tensor

    def __init__(self, inputs: int, channels: int, classes: int) -> None:
        super().__init__()
        self.texture = TextureBranch(inputs, channels, classes)
        self.onset = OnsetBranch(inputs, classes)
        self.register_buffer("branch_weights", torch.ones(2))

    def branch_logits(self, levels: Tensor, detail: Tensor, frames: Tensor) -> Tensor:
        """Return each branch's logits, shaped (mixtures, classes, 2)."""
        return torch.stack([self.texture(levels, frames), self.onset(detail)], dim=2)

    def forward(self, levels: Tensor, detail: Tensor, frames: Tensor) -> Tensor:
        """Return logits, shaped (mixtures, classes)."""
        if self.branch_weights[0] == 0:  # As it often is on a closed set; this is most of the cost.
            return self.onset(detail) * self.branch_weights[1]
        return self.branch_logits(levels, detail, frames) @ self.branch_weights


def as_tensors(features: Features, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Return a network's arguments."""
    frames = torch.from_numpy(features.frames).to(device)
    return as_tensor(features.levels, device), as_tensor(features.detail, device), frames


def as_tensor(values: np.ndarray, device: torch.device) -> Tensor:
    """Return values as float32 on a device."""
    return torch.from_numpy(values).to(device, torch.float32)
