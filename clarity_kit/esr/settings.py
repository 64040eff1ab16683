"""The track's settings. Their values live in the presets under `evaluation/esr/`."""

from dataclasses import dataclass, replace
from operator import attrgetter

from clarity_kit.core.errors import InputError
from clarity_kit.data.bundled import evaluation_file
from clarity_kit.data.files import PathLike, read_yaml
from clarity_kit.data.settings import Overrides, compose_settings
from clarity_kit.esr.bands import Bands
from clarity_kit.esr.mixing import TMR_LIMIT_DB

MAX_MIXTURES = 200_000


@dataclass
class TmrRange:
    """Target-to-masker ratios are uniform between these."""

    low_db: float
    high_db: float


@dataclass
class Training:
    """The size of the corpus and of the networks."""

    mixtures: int
    held_out: float
    folds: int
    epochs: int
    channels: int

    @property
    def test_mixtures(self) -> int:
        """How many of the mixtures are held out."""
        return max(round(self.mixtures * self.held_out), 1)


@dataclass
class Simulation:
    """The panel of simulated listeners."""

    listeners: int
    trials: int
    tmr_levels: int
    threshold_db: float
    favourite: str | None


@dataclass
class StudySize:
    """The study's test sets."""

    listener_test_mixtures: int
    ablated_mixtures: int
    ablated_tmr: TmrRange


@dataclass
class TaskSize:
    """A task's test sets."""

    mixtures: int
    ablated_mixtures: int
    ranked: str | None


@dataclass
class Settings:
    """Everything that `esr task`, `esr train` and `esr study` can be told."""

    seed: int | None
    bootstrap_draws: int
    tmr: TmrRange
    bands: Bands
    training: Training
    simulation: Simulation
    study: StudySize
    task: TaskSize

    @property
    def seed_or_zero(self) -> int:
        """The seed for training and the study, which have nothing to hide and so repeat."""
        return self.seed or 0

    def seeded(self) -> "Settings":
        """Return them with `seed_or_zero` as the seed, so that a record says what was used."""
        return replace(self, seed=self.seed_or_zero)


_LIMITS = {
    "bootstrap_draws": (100, 2000),
    "bands.count": (3, 100),
    "bands.lowest_hz": (50, 18_000),
    "bands.highest_hz": (500, 18_000),
    "training.mixtures": (20, MAX_MIXTURES),
    "training.held_out": (0.01, 0.5),
    "training.folds": (2, 10),
    "training.epochs": (1, 1000),
    "training.channels": (4, 1024),
    "simulation.listeners": (1, 10_000),
    "simulation.trials": (20, MAX_MIXTURES),
    "simulation.tmr_levels": (2, 200),
    "simulation.threshold_db": (-90, 30),
    "study.listener_test_mixtures": (1, MAX_MIXTURES),
    "study.ablated_mixtures": (1, MAX_MIXTURES // 4),
    "task.mixtures": (1, MAX_MIXTURES // 4),
    "task.ablated_mixtures": (0, MAX_MIXTURES // 4),
} | {
    f"{group}.{end}": (-TMR_LIMIT_DB, TMR_LIMIT_DB)
    for group in ("tmr", "study.ablated_tmr")
    for end in ("low_db", "high_db")
}


def load_settings(preset: PathLike = "paper", overrides: Overrides = ()) -> Settings:
    """Return a preset (`paper`, `quick` or a YAML file's path) with `key=value` overrides."""
    path = evaluation_file("esr", preset, kind="preset")
    if not isinstance(values := read_yaml(path), dict):
        raise InputError(f"{path} is not a preset. Start from a copy of the preset `paper`.")
    return _checked(compose_settings(Settings, values, overrides))


def as_settings(settings: Settings | PathLike | None) -> Settings:
    """Return settings that were given as they are, or as a preset. The default is `paper`."""
    if isinstance(settings, Settings):
        return _checked(settings)
    return load_settings(settings or "paper")


def _checked(settings: Settings) -> Settings:
    for key, (lowest, highest) in _LIMITS.items():
        if not lowest <= (value := attrgetter(key)(settings)) <= highest:
            raise InputError(f"{key} is {value:g}. Give a value from {lowest:g} to {highest:g}.")
    if settings.seed_or_zero < 0:
        raise InputError(f"seed is {settings.seed}. Give 0 or more, or leave it out.")
    if any(tmr.low_db > tmr.high_db for tmr in (settings.tmr, settings.study.ablated_tmr)):
        raise InputError("A range of TMRs has low_db above high_db. Swap them.")
    if settings.bands.lowest_hz >= settings.bands.highest_hz:
        raise InputError("bands.lowest_hz is not below bands.highest_hz. Correct one.")
    return settings
