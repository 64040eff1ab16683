"""Simulated listeners, who recognise a sound as far as it is audible in auditory bands.

They let the listener-trained path run without real trials. They are no evidence about people.
"""

import numpy as np
import pandas as pd
from scipy import optimize, special

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import unknown_name
from clarity_kit.core.seeds import seed_for
from clarity_kit.esr.clips import Clip, classes_of, loose_name
from clarity_kit.esr.mixing import excerpt
from clarity_kit.esr.settings import Settings
from clarity_kit.esr.spectrogram import band_powers, erb_edges
from clarity_kit.esr.stimuli import MIXTURE_COLUMNS, Stimuli, draw_mixtures

SIMULATED_TRIALS_FILE = "simulated_trials.csv"
FAVOURITE_SHARE = 0.45
"""Of guesses."""
CONFUSION_RATE = 0.06
"""Of recognised sounds: the answer is a class with a similar spectrum."""
_LISTENER_SD_DB = 2.0
_STEEPNESS = 2.5
_SPREAD_DB_PER_BAND = 15.0
_DECAY_DB_PER_FRAME = 7.0
_HEARING_FLOOR_DB = -70.0


def favourite_guess(classes: list[str], wanted: str | None) -> str:
    """Return the class that simulated listeners favour when they hear nothing."""
    spellings = {loose_name(label): label for label in classes}
    if wanted is None:
        return spellings.get("oceanwaves") or spellings.get("seawaves") or classes[0]
    if loose_name(wanted) not in spellings:
        raise unknown_name("class", wanted, classes)
    return spellings[loose_name(wanted)]


def simulate_trials(
    sounds: dict[str, Clip], sentences: dict[str, Clip], settings: Settings
) -> pd.DataFrame:
    """Return a panel's trials, with the columns that `read_trials` gives."""
    panel, classes = settings.simulation, classes_of(sounds)
    guesses = np.full(len(classes), (1 - FAVOURITE_SHARE) / len(classes))
    guesses[classes.index(favourite_guess(classes, panel.favourite))] += FAVOURITE_SHARE
    random = np.random.default_rng(seed_for(settings.seed_or_zero, "simulated listeners"))
    stimuli = _stimuli(sounds, sentences, settings)
    listener = np.arange(panel.trials) % panel.listeners
    sensitivity_db = random.normal(0, _LISTENER_SD_DB, panel.listeners)[listener]
    edges = erb_edges(stimuli.bands.edges_hz[-1], per_erb=1)

    truth = stimuli.true_classes(classes)
    heard, at_threshold = _audibility(stimuli, edges, sensitivity_db, panel.threshold_db).T
    recognised = _recognition(heard, _criterion(at_threshold, guesses[truth]))[:, None]
    chances = recognised * _confusions(sounds, edges)[truth] + (1 - recognised) * guesses
    responses = np.array(classes)[random.multinomial(1, chances).argmax(axis=1)]
    return stimuli.mixtures[MIXTURE_COLUMNS].assign(
        listener=[f"simulated-{number + 1:02}" for number in listener],
        response=responses,
        label=np.array(classes)[truth],
        simulated=True,
        place="a simulated trial",
    )


def _stimuli(sounds: dict[str, Clip], sentences: dict[str, Clip], settings: Settings) -> Stimuli:
    """Draw mixtures at a few evenly spaced TMRs, as a listening test would."""
    tmr, panel = settings.tmr, settings.simulation
    rows = draw_mixtures(
        sounds, sentences, panel.trials, tmr, seed=seed_for(settings.seed_or_zero, "trials")
    )
    inner_edges = np.linspace(tmr.low_db, tmr.high_db, panel.tmr_levels + 1)[1:-1]
    levels_db = np.linspace(tmr.low_db, tmr.high_db, panel.tmr_levels).round(1)
    rows["tmr_db"] = levels_db[np.digitize(rows["tmr_db"], inner_edges)]
    return Stimuli.prepare(sounds, sentences, rows, settings.bands)


def _masking(sentence: Clip, edges: np.ndarray) -> FloatArray:
    """Return the power that hides a sound in each frame and band: spread in frequency and time."""
    band = np.arange(len(edges) - 1)
    spread = 10 ** (-_SPREAD_DB_PER_BAND * np.abs(band[:, None] - band) / 10)
    powers = band_powers(sentence.samples, edges) @ spread
    for frame in range(1, len(powers)):
        powers[frame] += powers[frame - 1] * 10 ** (-_DECAY_DB_PER_FRAME / 10)
    return powers + powers.mean() * 10 ** (_HEARING_FLOOR_DB / 10)


def _audibility(
    stimuli: Stimuli, edges: np.ndarray, sensitivity_db: FloatArray, threshold_db: float
) -> FloatArray:
    """Return the sound's mean share of each cell's power: at its own TMR, and at the threshold."""
    masking = {name: _masking(clip, edges) for name, clip in stimuli.sentences.items()}
    mixtures = stimuli.mixtures
    gains = (mixtures["target_gain"] / mixtures["masker_gain"]) ** 2 * 10 ** (sensitivity_db / 10)
    both = np.column_stack([gains, gains * 10 ** ((threshold_db - mixtures["tmr_db"]) / 10)])
    longest = max(sentence.length for sentence in stimuli.sentences.values())
    audibility = np.empty((len(mixtures), 2))
    for name, rows in mixtures.groupby("sound"):
        target = band_powers(excerpt(stimuli.sounds[str(name)].samples, 0, longest), edges)
        for position, sentence in zip(rows.index, rows["sentence"], strict=True):
            masker = masking[sentence]
            ratios = both[position, :, None] * (target[: len(masker)] / masker).ravel()
            audibility[position] = (ratios / (1 + ratios)).mean(axis=1)
    return audibility


def _recognition(audibility: FloatArray, criterion: float) -> FloatArray:
    return special.expit(_STEEPNESS * (np.log(audibility) - criterion))


def _criterion(audibility: FloatArray, lucky: FloatArray) -> float:
    """Find the log audibility needed, such that half the answers are right at the threshold."""
    wanted = max(0.5, lucky.mean() + 0.1)  # With two classes, luck alone gets half.

    def excess(criterion: float) -> float:
        recognised = _recognition(audibility, criterion)
        return np.mean(recognised * (1 - CONFUSION_RATE) + (1 - recognised) * lucky) - wanted

    return optimize.brentq(excess, -100, 20)


def _confusions(sounds: dict[str, Clip], edges: np.ndarray) -> FloatArray:
    """Return the chance of each response to each class, once it is recognised."""
    levels = pd.DataFrame(
        [np.log(band_powers(clip.samples, edges).mean(0) + 1e-9) for clip in sounds.values()],
        index=[clip.label for clip in sounds.values()],
    )
    spectra = levels.groupby(level=0).mean().loc[classes_of(sounds)].to_numpy(dtype=float)
    distances = (spectra[:, None] - spectra).std(axis=2)
    np.fill_diagonal(distances, np.inf)
    similar = special.softmax(-3 * distances, axis=1)
    return (1 - CONFUSION_RATE) * np.eye(len(spectra)) + CONFUSION_RATE * similar
