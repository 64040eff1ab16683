"""Working through shares of items: in parallel, resumably, and with progress."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.files import STATE_FOLDER, fingerprint
from clarity_kit.esr.stimuli import Share, batches
from clarity_kit.runner import Checkpoints, Execution, Tick, run_tasks

Classifier: TypeAlias = Callable[[list[FloatArray]], NDArray[np.intp]]
"""From waveforms to class numbers: one for each waveform, or a row of one for each model."""

T = TypeVar("T")
R = TypeVar("R")
_WORKER_GB = 1.2
_RESPONSES = Path(STATE_FOLDER, "responses")


@dataclass(frozen=True)
class Workspace:
    """A claimed output folder, and the workers that fill it."""

    folder: Path
    scratch: Path
    execution: Execution

    def run(
        self, work: Callable[[T, Tick], R], tasks: Sequence[T], description: str, *, steps: int
    ) -> list[R]:
        """Run tasks on no more workers than can be kept busy, and fit in memory."""
        return run_tasks(
            work,
            tasks,
            description=description,
            steps=steps,
            execution=self.execution.fitted(tasks=len(tasks), worker_gb=_WORKER_GB),
            scratch=self.scratch,
        )

    def check_room(self, size_bytes: int, *, remedy: str) -> None:
        """Refuse work that would fill the disk."""
        if size_bytes > shutil.disk_usage(self.scratch).free:
            raise InputError(
                f"This needs {size_bytes / 1e9:.1f} GB free in {self.folder}. "
                f"Make room, or {remedy}."
            )

    def run_shares(
        self, work: Callable[[Share, Tick], R], shares: Sequence[Share], description: str
    ) -> list[R]:
        """Run work that ticks once for each batch of a share."""
        steps = sum(len(batches(share.positions)) for share in shares)
        return self.run(work, shares, description, steps=steps)


def classify_shares(
    classifier: Classifier, shares: Sequence[Share], workspace: Workspace, *, key: str, stage: str
) -> NDArray[np.intp]:
    """Return the response to every item, in the items' own order.

    Shares that were finished under the same `stage` and `key` are not classified again.
    """
    checkpoints = Checkpoints(workspace.folder / _RESPONSES)
    waiting = [share for share in shares if checkpoints.load(_name(stage, share), key=key) is None]
    workspace.run_shares(partial(_classify, classifier, checkpoints, stage, key), waiting, stage)
    responses = np.concatenate([checkpoints.load(_name(stage, share)) for share in shares])
    return responses[np.argsort(np.concatenate([share.positions for share in shares]))]


def forget_responses(workspace: Workspace) -> None:
    """Remove what `classify_shares` kept for resuming."""
    shutil.rmtree(workspace.folder / _RESPONSES)


def _name(stage: str, share: Share) -> list[str]:
    return [stage, fingerprint(share.positions.tolist())]


def _classify(
    classifier: Classifier, checkpoints: Checkpoints, stage: str, key: str, share: Share, tick: Tick
) -> None:
    responses = []
    for waveforms in share.waveforms():
        responses += classifier(waveforms).tolist()
        tick()
    checkpoints.save(_name(stage, share), responses, key=key)
