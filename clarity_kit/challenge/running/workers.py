"""How many local workers a run gets by default."""

from collections.abc import Sequence

from clarity_kit.data.audio import audio_info
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.enhance.recipe import Recipe
from clarity_kit.runner import Execution

_WORKER_GB = 0.3
_GB_PER_SONG_MINUTE = 0.35
_WORKERS_ON_A_GPU = 2


def fitted_execution(execution: Execution, recipe: Recipe, songs: Sequence[Song]) -> Execution:
    """Use no more workers than songs and, unless told, no more than memory and a GPU allow."""
    minutes = max(audio_info(song.file(MIXTURE)).seconds for song in songs) / 60
    model_gb = recipe.separator.memory_gb if recipe.separator else 0
    worker_gb = _WORKER_GB + model_gb + _GB_PER_SONG_MINUTE * minutes
    shares_gpu = not execution.jobs and recipe.separator and recipe.separator.uses_gpu()
    tasks = min(len(songs), _WORKERS_ON_A_GPU) if shares_gpu else len(songs)
    return execution.fitted(tasks=tasks, worker_gb=worker_gb)
