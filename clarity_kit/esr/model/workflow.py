"""Training a model on true labels, or on listeners' trials."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clarity_kit.core.errors import InputError, import_extra
from clarity_kit.data.files import PathLike
from clarity_kit.esr.bands import masker_spectrum_db
from clarity_kit.esr.clips import read_sounds, read_speech
from clarity_kit.esr.listeners.simulation import SIMULATED_TRIALS_FILE, simulate_trials
from clarity_kit.esr.listeners.trials import read_trials, write_trials
from clarity_kit.esr.model.corpus import ground_truth_corpus, listener_corpus
from clarity_kit.esr.settings import Settings, as_settings
from clarity_kit.runner import Execution

if TYPE_CHECKING:
    from clarity_kit.esr.model.saved import Model


def train_model(
    sounds: PathLike | Sequence[PathLike],
    speech: PathLike,
    out: PathLike,
    *,
    trials: PathLike | None = None,
    simulated_listeners: bool = False,
    settings: Settings | PathLike | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> "Model":
    """Train one network for each fold, and save them as one model. The same call resumes.

    Parameters
    ----------
    trials
        A table of listeners' trials, whose responses stand in for the true labels.
    simulated_listeners
        Learn from simulated listeners instead. Their trials are saved beside the model.
    settings
        A preset's name or file, or what `load_settings` returns. The default is `paper`.
    """
    require_torch()
    from clarity_kit.esr.model.cross_validation import train_on
    from clarity_kit.esr.model.saved import checked_device

    if trials is not None and simulated_listeners:
        raise InputError("Both trials and simulated listeners were given. Choose one.")
    settings, execution = as_settings(settings).seeded(), Execution(jobs)
    checked_device(device)
    table = None if trials is None else read_trials(trials)
    clips, sentences = read_sounds(sounds), read_speech(speech)
    masker_spectrum_db(sentences.require("train").values(), settings.bands)
    if simulated_listeners:
        table = simulate_trials(clips, sentences.train, settings)
    if table is None:
        corpus = ground_truth_corpus(clips, sentences, settings)
    else:
        corpus = listener_corpus(table, clips, sentences, settings)
    model = train_on(corpus, Path(out), settings, device=device, execution=execution)
    if table is not None and simulated_listeners:
        write_trials(Path(out, SIMULATED_TRIALS_FILE), table, synthetic=model.record.synthetic)
    return model


def require_torch() -> None:
    """Say how to install what the networks need, if it is missing."""
    for module in ("torch", "safetensors"):
        import_extra(module, extra="torch")
