"""The glmmTMB engine, which is the reference for the native one.

R is given matrices and a formula made of fixed names, never the user's text.
"""

import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from clarity_kit.core.errors import MissingExtraError
from clarity_kit.ratings.design import Design
from clarity_kit.ratings.estimates import UNUSED_CUT_POINTS, ConvergenceError, Estimates

_REMEDY = (
    "Install R with glmmTMB 1.1.8 or later, put R on the PATH or set R_HOME, and run: "
    'pip install "clarity-kit[r]". The native engine needs none of these.'
)


def estimate(design: Design) -> Estimates:
    """Fit a design with glmmTMB."""
    answer = _run_in_r(_arguments(design))
    if problem := answer["problem"]:
        raise ConvergenceError(f"glmmTMB reports {' '.join(problem[0].split())!r}")
    free = np.concatenate([np.ones(design.fixed.kept.sum() + 1, bool), design.ends_used])
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = np.reshape(answer["covariance"], (free.sum(), -1))
    covariances, modes = _random_effects(design, answer)
    return Estimates(
        coefficients=np.array(answer["coefficients"]),
        family=np.array(answer["family"]),
        covariance=covariance,
        random_covariances=covariances,
        modes=modes,
        log_likelihood=answer["log_likelihood"][0],
    )


def _arguments(design: Design) -> dict[str, Any]:
    """The arguments of `fit.R`. Each block of correlated effects is one of its random terms."""
    blocks = [(g, g.blocks == block) for g in design.groupings for block in np.unique(g.blocks)]
    return {
        "response": design.response.tolist(),
        "cells": design.fixed.cells[:, design.fixed.kept].ravel("F").tolist(),
        "cell_of_row": (design.fixed.cell_of_row + 1).tolist(),
        "groups": [grouping.level_of_row.tolist() for grouping, _ in blocks],
        "values": [grouping.values[:, effects].ravel("F").tolist() for grouping, effects in blocks],
        "cuts": np.where(design.ends_used, (-1, 1), UNUSED_CUT_POINTS).tolist(),
        "ends_used": design.ends_used.tolist(),
    }


def _random_effects(design: Design, answer: dict[str, Any]) -> tuple[tuple, tuple]:
    """Gather the blocks' covariances and modes by grouping."""
    covariances, modes = iter(answer["random_covariances"]), iter(answer["modes"])
    grouped: tuple[list, list] = [], []
    for grouping in design.groupings:
        covariance = np.zeros((len(grouping.blocks),) * 2)
        mode = np.zeros((len(grouping.levels), len(grouping.blocks)))
        for block in np.unique(grouping.blocks):
            within = grouping.blocks == block
            covariance[np.outer(within, within)] = next(covariances)
            mode[:, within] = np.reshape(next(modes), (len(mode), -1), order="F")
        grouped[0].append(covariance)
        grouped[1].append(mode)
    return tuple(grouped[0]), tuple(grouped[1])


def _run_in_r(arguments: dict[str, Any]) -> dict[str, Any]:
    if find_spec("rpy2") is None:
        raise MissingExtraError(f"The glmmtmb engine needs rpy2. {_REMEDY}")
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        process = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("worker.py"), answer],
            input=json.dumps(arguments),
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if process.returncode:
            cause = " ".join(process.stderr.strip().splitlines()[-1:])
            raise MissingExtraError(f"The glmmtmb engine could not run ({cause}). {_REMEDY}")
        return json.loads(answer.read_text())
