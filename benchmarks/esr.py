"""Sound recognition: ablation beside a plain loop and, with `--study DIR`, the full study.

Run as `python -m benchmarks.esr [--study DIR]`. The ablation takes about two minutes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import torch
from threadpoolctl import threadpool_limits

from benchmarks.timing import in_turn, print_table, real_data
from clarity_kit.esr.clips import read_sounds, read_speech
from clarity_kit.esr.mixing import excerpt, mix
from clarity_kit.esr.model.saved import Model, fold_responses, load_model
from clarity_kit.esr.model.workflow import train_model
from clarity_kit.esr.settings import load_settings
from clarity_kit.esr.stimuli import INTACT, Stimuli
from clarity_kit.esr.study.workflow import MODEL_FOLDERS
from clarity_kit.esr.workspace import Workspace, classify_shares
from clarity_kit.runner import Execution

ABLATED_MIXTURES = 2000
LOOPED_ITEMS = 3000


def plain_loop(model: Model, stimuli: Stimuli, items: np.ndarray) -> np.ndarray:
    """Cut, filter, mix and classify one mixture at a time, with the same filter and model."""
    rows, responses = list(stimuli.mixtures.itertuples()), []
    for mixture, band in items:
        row = rows[mixture]
        masker = stimuli.sentences[row.sentence].samples
        target = excerpt(stimuli.sounds[row.sound].samples, row.offset_s, len(masker))
        if band != INTACT:
            target = stimuli.bands.without(band, target)
        waveform = mix(target, masker, row.target_gain, row.masker_gain)
        responses.append(fold_responses([model], [waveform])[0])
    return np.array(responses)


def product(model: Model, stimuli: Stimuli, items: np.ndarray) -> np.ndarray:
    """Classify the items as `esr study` does, in one process and with nothing kept from before."""
    with tempfile.TemporaryDirectory() as folder:
        return classify_shares(
            lambda waveforms: fold_responses([model], waveforms),
            stimuli.shares(items),
            Workspace(Path(folder), Path(folder), Execution(1)),
            key="",
            stage="Removing bands",
        )


def ablation(model: Model, sounds: Path, speech: Path) -> None:
    """Time both ways for each item. The loop costs the same at any size, so it gets a sample."""
    clips, sentences = read_sounds(sounds), read_speech(speech).test
    stimuli = Stimuli.draw(clips, sentences, ABLATED_MIXTURES, load_settings(), purpose="benchmark")
    items = stimuli.items(ABLATED_MIXTURES)
    sample = np.random.default_rng(0).choice(len(items), LOOPED_ITEMS, replace=False)
    responses = {}
    loop_s, product_s = in_turn(
        lambda: responses.update(loop=plain_loop(model, stimuli, items[sample])),
        lambda: responses.update(product=product(model, stimuli, items)[sample]),
        rounds=1,
    )
    loop_ms, product_ms = 1000 * loop_s / len(sample), 1000 * product_s / len(items)
    same = np.mean(responses["loop"] == responses["product"])
    print_table(
        f"Ablation of {ABLATED_MIXTURES} mixtures in 35 bands through five folds, CPU ms an item",
        ["Plain loop", "Clarity Kit", "Ratio", f"Same predictions, on {LOOPED_ITEMS} items"],
        [[f"{loop_ms:.2f}", f"{product_ms:.2f}", f"{loop_ms / product_ms:.1f}", f"{same:.2%}"]],
    )


def study(out: Path, sounds: Path, speech: Path, quiet_trials: Path) -> None:
    """Run the full study, sampling the CPU time and the memory (PSS) of all its processes."""
    options = ["--sounds", sounds, "--speech", speech, "--trials", quiet_trials, "--out", out]
    started, cpu_s, peak_bytes = time.monotonic(), {}, 0
    command = psutil.Popen(
        [sys.executable, "-m", "clarity_kit", "esr", "study", *options], stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            processes = [command, *command.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(each.memory_full_info().pss for each in processes))
            cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in processes}
        time.sleep(1)
    if command.returncode:
        sys.exit("clarity-kit esr study failed.")
    figures = ((time.monotonic() - started) / 60, sum(cpu_s.values()) / 60, peak_bytes / 1e9)
    print_table(
        "`esr study` at the paper's size",
        ["Minutes", "CPU minutes", "Peak memory of all processes (GB)"],
        [[f"{figure:.1f}" for figure in figures]],
    )


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path, help="Run the full study into this new folder.")
    out, data = parser.parse_args().study, real_data() / "esr"
    sounds, speech = data / "sounds" / "closed_set", data / "speech"
    if out:
        if out.exists():
            sys.exit(f"{out} exists, so the study would resume and seem fast. Name a new folder.")
        study(out, sounds, speech, data / "human_esc50_trials.csv")
    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        if out:
            model = load_model(out / MODEL_FOLDERS[1])
        else:
            settings = load_settings("paper", ["training.mixtures=3000", "training.epochs=4"])
            model = train_model(sounds, speech, folder, settings=settings, jobs=1)
        ablation(model, sounds, speech)


if __name__ == "__main__":
    main()
