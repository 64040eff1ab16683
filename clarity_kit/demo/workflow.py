"""The demo, which goes through the same functions as a real challenge."""

import importlib.util
import logging
from dataclasses import dataclass
from pathlib import Path

from clarity_kit.challenge.leaderboard import Leaderboard, write_leaderboard
from clarity_kit.challenge.running.workflow import run_recipe
from clarity_kit.challenge.scoring import score_submissions
from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import SYNTHETIC_MARKER
from clarity_kit.data.files import PathLike
from clarity_kit.data.names import children
from clarity_kit.demo.data import write_demo_data
from clarity_kit.ratings.report import write_ratings_report
from clarity_kit.ratings.simulate import write_simulated_panel

logger = logging.getLogger(__name__)

_SYSTEMS = {
    "baseline": ["separator=spectral"],
    "do_nothing": [],
    "nalr_only": [],
    "headroom": [],
}


@dataclass(frozen=True)
class DemoPages:
    """What the demo made: the leaderboard, and each report's page by its title."""

    leaderboard: Leaderboard
    reports: dict[str, Path]


def run_demo(out: PathLike) -> DemoPages:
    """Run the baselines and `headroom` on synthetic songs, and write `out/index.html`.

    A ratings report on a simulated panel comes with it, and so does the sound recognition track if
    torch is installed.
    """
    out = Path(out)
    if children(out) and not (out / "data" / SYNTHETIC_MARKER).exists():
        raise InputError(f"{out} holds other files. Give the demo a new folder with --out.")
    _run_music_track(out)
    reports = {"Ratings report (simulated panel)": _report_on_ratings(out)}
    if importlib.util.find_spec("torch"):
        reports["Sound recognition study (synthetic sounds)"] = _run_sound_track(out)
    else:
        logger.info("The sound recognition track is left out, as torch is not installed.")
    links = {title: page.resolve().relative_to(out.resolve()) for title, page in reports.items()}
    site = write_leaderboard(out / "results", out, title="Clarity Kit demo", links=links)
    return DemoPages(site, reports)


def _run_music_track(out: Path) -> None:
    logger.info("Synthesising songs, and running %s.", ", ".join(_SYSTEMS))
    dataset = write_demo_data(out / "data")
    submissions = [
        run_recipe(recipe, dataset, out / "submissions" / recipe, overrides=overrides).folder
        for recipe, overrides in _SYSTEMS.items()
    ]
    logger.info("Scoring. The first time, this also compiles HAAQI.")
    score_submissions(submissions, dataset, out / "results")


def _report_on_ratings(out: Path) -> Path:
    logger.info("Analysing simulated ratings.")
    panel = write_simulated_panel(out / "simulated_ratings.csv")
    return write_ratings_report(panel, out / "ratings")


def _run_sound_track(out: Path) -> Path:
    from clarity_kit.esr.demo import workflow as demo

    logger.info("Running the sound recognition study on synthetic sounds.")
    return demo.run_demo(out / "esr", out / "results")
