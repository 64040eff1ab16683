"""Our fits beside glmmTMB and lme4, and the cost of the ratings commands.

Needs Rscript with both, on the PATH or under R_HOME. Both sides use one thread, and are timed
from a table in memory to estimates with standard errors. glmmTMB takes minutes on the largest
panel, which `--quick` leaves out.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import ONE_THREAD, command_cost, in_turn, print_table, real_data
from clarity_kit import fit_ordered_beta
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.components import principal_components
from clarity_kit.ratings.design import build_design
from clarity_kit.ratings.fit import fit_file
from clarity_kit.ratings.formula import parse_formula
from clarity_kit.ratings.linear import fit_linear
from clarity_kit.ratings.model import OrderedBetaFit
from clarity_kit.ratings.ratings_file import RatingsFile

MAIN = "quality ~ system * severity + (1 | listener) + (1 | song)"
SLOPE = "quality ~ system * severity + (1 + haaqi | listener) + (1 | song)"
REAL_SLOPES = "quality ~ system + (1 + system || listener) + (1 | song)"
SEBASS = {"song": "Trial", "system": "Condition", "quality": "Ratingscore"}

# profile = TRUE is glmmTMB's faster setting. Its standard errors come from an approximate Hessian,
# so they are computed again, off the clock, as the default setting does.
GLMMTMB_SCRIPT = """
suppressWarnings(library(glmmTMB))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
time <- system.time(fit <- glmmTMB(
  as.formula(arguments[2]), data, family = ordbeta(), control = glmmTMBControl(profile = TRUE)))
estimates <- fixef(fit)$cond
errors <- sqrt(diag(TMB::sdreport(fit$obj, fit$fit$par)$cov.fixed))[seq_along(estimates)]
cat(sprintf("%.12g", c(sum(time[1:2]), logLik(fit), estimates, errors)))
"""
LME4_SCRIPT = """
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
time <- system.time(fit <- lmer(
  as.formula(arguments[2]), data, control = lmerControl(calc.derivs = FALSE)))
cat(sprintf("%.12g", c(sum(time[1:2]), coef(summary(fit))[, 1:2])))
"""


def gaps(
    fit: OrderedBetaFit, estimates: object, errors: object, log_likelihood: float
) -> list[float]:
    """Return the largest gap in the estimates and (relative) in their errors, and that in log L."""
    table = fit.coefficients
    return [
        (table["estimate"] - np.array(estimates, float)).abs().max(),
        (table["se"] / np.array(errors, float) - 1).abs().max(),
        abs(fit.log_likelihood - log_likelihood),
    ]


def refit(expected: dict, data: Path) -> OrderedBetaFit:
    """Fit the model of one of R's recorded answers."""
    path, formula = data / expected["data"], expected["formula"]
    if "orig" in expected.get("subset", ""):
        return fit_file(formula, path, Reading(SEBASS, exclude=["orig"]))
    if "RC1" not in formula:
        return fit_file(formula, path)
    table = pd.read_csv(path).dropna()
    names = json.loads((data / "expected/cad1.pca.json").read_text())["final_8"]["features"]
    response = parse_formula(formula).response
    values = table[response.removesuffix("_exact")] / 100
    if response.startswith("frequency_balance"):
        values = np.sin(np.pi * (np.minimum(values, 1 - values) if "exact" in response else values))
    frame = table.join(principal_components(table[names], 2).scores)
    return fit_ordered_beta(formula, frame.assign(**{response: values}))


def print_agreement(data: Path) -> None:
    rows = []
    for path in sorted((data / "expected").glob("*.json")):
        if "fixed" in (expected := json.loads(path.read_text())):
            fixed = pd.DataFrame(expected["fixed"])
            rows.append(gaps(refit(expected, data), fixed.estimate, fixed.se, expected["logLik"]))
    print_table(
        f"Largest gap from glmmTMB's recorded answers, over {len(rows)} fits",
        ["Estimates", "Standard errors, relative", "Log-likelihood"],
        [[f"{gap:.0e}" for gap in np.max(rows, axis=0)]],
    )


def in_r(script: str, formula: str, frame: pd.DataFrame, folder: Path) -> list[float]:
    """Return the numbers that an R script prints."""
    rscript = shutil.which("Rscript", path=f"{os.environ.get('R_HOME')}/bin:{os.environ['PATH']}")
    if rscript is None:
        sys.exit("Rscript was not found. Put it on the PATH, or set R_HOME.")
    frame.assign(listener="L" + frame["listener"]).to_csv(folder / "frame.csv")
    (folder / "fit.R").write_text(script)
    command = [rscript, folder / "fit.R", folder / "frame.csv", formula]
    return list(map(float, subprocess.check_output(command, env=os.environ | ONE_THREAD).split()))


def beside_lme4(frame: pd.DataFrame, folder: Path) -> list[str]:
    """Return one row of the linear model's table."""
    theirs, *table = in_r(LME4_SCRIPT, MAIN, frame, folder)
    estimates, errors = np.reshape(table, (2, -1))

    def fit() -> pd.DataFrame:
        return fit_linear(build_design(parse_formula(MAIN), frame)).coefficients

    [ours], found = in_turn(fit, rounds=5), fit()
    differences = found["estimate"] - estimates, found["se"] / errors - 1
    times = [f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.0f}×"]
    return [f"{frame['quality'].count():,}", *times, *(f"{d.abs().max():.0e}" for d in differences)]


def beside_glmmtmb(name: str, formula: str, frame: pd.DataFrame, folder: Path) -> list[str]:
    """Return one row of the speed table."""
    theirs, log_likelihood, *table = in_r(GLMMTMB_SCRIPT, formula, frame, folder)
    fit = fit_ordered_beta(formula, frame)
    [ours] = in_turn(lambda: fit_ordered_beta(formula, frame), rounds=5)
    differences = gaps(fit, *np.reshape(table, (2, -1)), log_likelihood)
    times = [f"{theirs:.1f}", f"{ours:.3f}", f"{theirs / ours:.0f}×"]
    return [name, f"{fit.n_obs:,}", *times, *(f"{gap:.0e}" for gap in differences)]


def tenfold(panel: pd.DataFrame) -> pd.DataFrame:
    """Return ten times the listeners, each copy with new ratings simulated from the panel's fit."""
    sets = fit_ordered_beta(MAIN, panel.fillna({"quality": 0.5})).simulate(10).round(2)
    copies = [
        panel.assign(listener=panel["listener"] + f"_{n}", quality=y) for n, y in enumerate(sets)
    ]
    return pd.concat(copies, ignore_index=True)


def print_speed(data: Path, folder: Path, quick: bool) -> None:
    panel = RatingsFile(data / "cad1_simulated.csv", Reading()).model_frame(parse_formula(SLOPE))
    real = RatingsFile(data / "sebass_sisec08.csv", Reading(SEBASS, exclude=["orig"]))
    real_frame = real.model_frame(parse_formula(REAL_SLOPES))
    cases = [
        ("System × severity, simulated", MAIN, panel),
        *([] if quick else [("System × severity, simulated", MAIN, tenfold(panel))]),
        ("A correlated random slope, simulated", SLOPE, panel),
        ("Nine independent random slopes, SEBASS", REAL_SLOPES, real_frame),
    ]
    header = ["Model", "Ratings", "glmmTMB, s", "Clarity Kit, s", "Ratio"]
    print_table(
        "CPU time of one fit, and the gaps between the two",
        [*header, "Estimates", "Errors, relative", "Log-likelihood"],
        [beside_glmmtmb(*case, folder) for case in cases],
    )
    print_table(
        "The linear mixed model of system × severity, simulated",
        ["Ratings", "lme4, s", "Clarity Kit, s", "Ratio", "Estimates", "Errors, relative"],
        [beside_lme4(frame, folder) for frame in (panel, tenfold(panel))],
    )


def print_commands(data: Path, folder: Path) -> None:
    panel = data / "cad1_simulated.csv"
    costs = {
        "ratings fit": command_cost("ratings", "fit", panel, "--formula", MAIN),
        "ratings report": command_cost("ratings", "report", panel, "--out", folder / "report"),
    }
    print_table(
        "Whole commands on the simulated CAD1-sized panel",
        ["Command", "Wall, s", "CPU, s", "Peak memory, MB"],
        [
            [n, f"{c.wall_seconds:.1f}", f"{c.cpu_seconds:.1f}", round(c.peak_mb)]
            for n, c in costs.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the largest panel")
    quick, data = parser.parse_args().quick, real_data() / "ratings"
    with tempfile.TemporaryDirectory() as folder:
        print_commands(data, Path(folder))
        print_agreement(data)
        print_speed(data, Path(folder), quick)


if __name__ == "__main__":
    main()
