"""One way to run many items: in parallel, resumably, and with progress."""

from clarity_kit.runner.execution import Execution, Slurm
from clarity_kit.runner.progress import Tick, progress_bar
from clarity_kit.runner.tasks import run_tasks
from clarity_kit.runner.workspace import Checkpoints, claim_folder

__all__ = ["Checkpoints", "Execution", "Slurm", "Tick", "claim_folder", "progress_bar", "run_tasks"]
