"""The glmmTMB engine, which is the reference for the native one.

R is given matrices and a formula made of fixed names, never the user's text. Each column is
divided by its largest value, as glmmTMB can stop at its starting point if one's unit is very small.
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import ClarityKitError, MissingExtraError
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
    units = np.append(_units(design.fixed.cells[:, design.fixed.kept]), np.ones(3))
    return Estimates(
        coefficients=answer["coefficients"] / units[:-3],
        family=np.array(answer["family"]),
        covariance=covariance / np.outer(units, units),
        random_covariances=covariances,
        modes=modes,
        log_likelihood=answer["log_likelihood"][0],
    )


def _arguments(design: Design) -> dict[str, Any]:
    """The arguments of `fit.R`. Each block of correlated effects is one of its random terms."""
    blocks = [(g, g.blocks == block) for g in design.groupings for block in np.unique(g.blocks)]
    return {
        "response": design.response.tolist(),
        "cells": _by_column(design.fixed.cells[:, design.fixed.kept]),
        "cell_of_row": (design.fixed.cell_of_row + 1).tolist(),
        "groups": [grouping.level_of_row.tolist() for grouping, _ in blocks],
        "values": [_by_column(grouping.values[:, effects]) for grouping, effects in blocks],
        "cuts": np.where(design.ends_used, (-1, 1), UNUSED_CUT_POINTS).tolist(),
        "ends_used": design.ends_used.tolist(),
    }


def _units(matrix: FloatArray) -> FloatArray:
    largest = np.abs(matrix).max(axis=0)
    return np.where(largest > 0, largest, 1)


def _by_column(matrix: FloatArray) -> list[float]:
    return (matrix / _units(matrix)).ravel("F").tolist()


def _random_effects(design: Design, answer: dict[str, Any]) -> tuple[tuple, tuple]:
    """Gather the blocks' covariances and modes by grouping."""
    block_covariances, block_modes = iter(answer["random_covariances"]), iter(answer["modes"])
    covariances, modes = [], []
    for grouping in design.groupings:
        units = _units(grouping.values)
        covariance = np.zeros((len(units), len(units)))
        mode = np.zeros((len(grouping.levels), len(units)))
        for block in np.unique(grouping.blocks):
            within = grouping.blocks == block
            covariance[np.outer(within, within)] = next(block_covariances)
            mode[:, within] = np.reshape(next(block_modes), (len(mode), -1), order="F")
        covariances.append(covariance / np.outer(units, units))
        modes.append(mode / units)
    return tuple(covariances), tuple(modes)


def _run_in_r(arguments: dict[str, Any]) -> dict[str, Any]:
    """R starts in an empty folder, because it loads any .RData and runs any .Rprofile there."""
    if find_spec("rpy2") is None:
        raise MissingExtraError(f"The glmmtmb engine needs rpy2. {_REMEDY}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "arguments.json").write_text(json.dumps(arguments))
        process = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("worker.py")],
            cwd=folder,
            env=os.environ | {"TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if process.returncode < 0:
            raise ClarityKitError(
                f"R was ended by signal {-process.returncode}: it crashed, or ran out of memory. "
                "Try the native engine."
            )
        if process.returncode:
            cause = " ".join(process.stderr.strip().splitlines()[-1:])
            raise MissingExtraError(f"The glmmtmb engine could not run ({cause}). {_REMEDY}")
        return json.loads(Path(folder, "answer.json").read_text())
