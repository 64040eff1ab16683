"""A corpus's features on disk, so that training holds only one batch of them in memory."""

from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from clarity_kit.esr.spectrogram import DETAIL_FRAMES, LEVEL_FRAMES, Features


@dataclass(frozen=True)
class RowFile:
    """An array in a file, read and written by rows. Any number of processes can share it.

    A memory map would count every row that was ever touched toward a process's memory.
    """

    path: Path
    row_shape: tuple[int, ...]
    dtype: type[np.generic]

    @property
    def row_bytes(self) -> int:
        """The size of one row."""
        return prod(self.row_shape) * np.dtype(self.dtype).itemsize

    def read(self, rows: NDArray[np.intp]) -> np.ndarray:
        """Return some rows."""
        values = np.empty((len(rows), prod(self.row_shape)), self.dtype)
        with self.path.open("rb", buffering=0) as file:
            for offset, row in zip(rows * self.row_bytes, values, strict=True):
                file.seek(offset)
                file.readinto(row)
        return values.reshape(len(rows), *self.row_shape)

    def write(self, rows: NDArray[np.intp], values: np.ndarray) -> None:
        """Replace some rows."""
        with self.path.open("r+b") as file:
            for offset, row in zip(rows * self.row_bytes, values, strict=True):
                file.seek(offset)
                file.write(row.astype(self.dtype, copy=False).tobytes())


class FeatureFiles:
    """The first 3 s of each mixture's `Features`, in half precision."""

    def __init__(self, folder: Path, channels: int) -> None:
        self.levels = RowFile(folder / "levels", (LEVEL_FRAMES, channels), np.float16)
        self.detail = RowFile(folder / "detail", (DETAIL_FRAMES, channels), np.float16)
        self.frames = RowFile(folder / "frames", (), np.intp)
        self._files = (self.levels, self.detail, self.frames)

    @property
    def mixture_bytes(self) -> int:
        """The room that one mixture takes."""
        return sum(file.row_bytes for file in self._files)

    def create(self) -> None:
        """Make the files, empty."""
        for file in self._files:
            file.path.touch()

    def read(self, rows: NDArray[np.intp]) -> Features:
        """Return some mixtures' features."""
        return Features(*(file.read(rows) for file in self._files))

    def write(self, rows: NDArray[np.intp], features: Features) -> None:
        """Keep some mixtures' features."""
        levels = features.levels[:, :LEVEL_FRAMES]
        levels = np.pad(levels, [(0, 0), (0, LEVEL_FRAMES - levels.shape[1]), (0, 0)])
        self.levels.write(rows, _halved(levels))
        self.detail.write(rows, _halved(features.detail))
        self.frames.write(rows, np.minimum(features.frames, LEVEL_FRAMES))


def _halved(values: np.ndarray) -> np.ndarray:
    """Convert to float16, which torch does many times faster than NumPy."""
    return torch.from_numpy(values).half().numpy()
