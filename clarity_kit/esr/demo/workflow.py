"""The sound recognition part of `clarity-kit demo`: the quick preset on synthetic sounds."""

import json
from pathlib import Path

from clarity_kit.esr.demo.synthetic import write_synthetic_data
from clarity_kit.esr.entry.workflow import run_entry
from clarity_kit.esr.listeners.simulation import SIMULATED_TRIALS_FILE
from clarity_kit.esr.scoring.workflow import score_entries
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.study.workflow import MODEL_FOLDERS, run_study
from clarity_kit.esr.task.workflow import make_task


def run_demo(folder: Path, results: Path) -> Path:
    """Run the study, enter the four baselines in a task, and score them into `results`.

    Returns the study's page. Needs torch.
    """
    settings, study, task = load_settings("quick", ["seed=0"]), folder / "study", folder / "task"
    sounds, speech = folder / "data" / "sounds", folder / "data" / "speech"
    write_synthetic_data(folder / "data")
    known = [sounds / "closed_set", sounds / "more_training"]
    # One job: at this size, starting workers would take longer than the work.
    page = run_study(known, speech, study, settings=settings, jobs=1)
    make_task([sounds / "unseen", known[0]], speech, task, settings=settings)
    listener_trained, ground_truth = (study / model for model in MODEL_FOLDERS)
    template_sounds = f"sounds={json.dumps(str(known[0]), ensure_ascii=False)}"
    models: dict[str, tuple[Path | str, list[str]]] = {
        "esr_chance": ("esr_chance", []),
        "esr_template": ("esr_template", [template_sounds]),
        "esr_ground_truth": (ground_truth, []),
        "esr_simulated_listeners": (listener_trained, []),
    }
    entries = [
        run_entry(model, task, folder / "entries" / name, overrides=overrides, jobs=1).parent
        for name, (model, overrides) in models.items()
    ]
    score_entries(
        entries, task, results, trials=study / SIMULATED_TRIALS_FILE, reference=entries[-1]
    )
    return page
