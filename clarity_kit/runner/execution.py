"""Where work runs."""

from dataclasses import dataclass, replace

import joblib
import psutil

from clarity_kit.core.errors import InputError
from clarity_kit.data.settings import compose_settings


@dataclass
class Slurm:
    """A Slurm job array. The account and the like come from Slurm's own `SBATCH_*` variables."""

    partition: str
    minutes: int = 240
    memory_gb: int = 8
    gpus: int = 0

    @classmethod
    def parse(cls, text: str) -> "Slurm":
        """Read `PARTITION[,key=value...]`."""
        parts = text.split(",")
        partition = ",".join(part for part in parts if "=" not in part)
        overrides = [part for part in parts if "=" in part]
        return compose_settings(cls, {"partition": partition}, overrides)


@dataclass(frozen=True)
class Execution:
    """How many workers to use, and where.

    `jobs` is the number of local processes, by default one for each core, as memory allows.
    With `slurm` it is the most shards, by default one for each group of tasks.
    """

    jobs: int | None = None
    slurm: Slurm | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"The number of jobs must be 1 or more, not {self.jobs}.")

    @property
    def local_workers(self) -> int:
        """The number of processes on this machine."""
        return self.jobs or joblib.cpu_count()

    def fitted(self, *, tasks: int, worker_gb: float) -> "Execution":
        """Use no more local workers than tasks and, unless told, than the free memory holds."""
        if self.slurm:
            return self
        most = self.jobs or int(psutil.virtual_memory().available / 1e9 / worker_gb)
        return replace(self, jobs=max(1, min(self.local_workers, tasks, most)))
