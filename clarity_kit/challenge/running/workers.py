"""How many local workers a run gets by default."""

from collections.abc import Sequence
from dataclasses import replace

import psutil

from clarity_kit.data.audio import audio_info
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.enhance.recipe import Recipe
from clarity_kit.runner import Execution

_WORKER_GB = 0.3
_GB_PER_SONG_MINUTE = 0.35
_WORKERS_ON_A_GPU = 2


def fitted_execution(execution: Execution, recipe: Recipe, songs: Sequence[Song]) -> Execution:
    """Use no more workers than songs and, unless told, no more than memory and a GPU allow."""
    if execution.slurm:
        return execution
    workers = min(execution.local_workers, len(songs))
    if execution.jobs is None:
        workers = min(workers, _workers_that_fit(recipe, songs))
    return replace(execution, jobs=max(workers, 1))


def _workers_that_fit(recipe: Recipe, songs: Sequence[Song]) -> int:
    minutes = max(audio_info(song.file(MIXTURE)).seconds for song in songs) / 60
    model_gb = recipe.separator.memory_gb if recipe.separator else 0
    worker_gb = _WORKER_GB + model_gb + _GB_PER_SONG_MINUTE * minutes
    fitting = int(psutil.virtual_memory().available / 1e9 / worker_gb)
    on_gpu = recipe.separator is not None and recipe.separator.uses_gpu()
    return min(fitting, _WORKERS_ON_A_GPU) if on_gpu else fitting
