"""What an engine returns."""

from dataclasses import dataclass

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError

UNUSED_CUT_POINTS = (-40.0, 40.0)
"""Where an engine holds the cut point of an end that nobody used: infinity, in effect."""


class ConvergenceError(InputError):
    """The likelihood has no maximum that the engine could find."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The model did not converge: {cause}. Simplify the formula, or add ratings."
        )


@dataclass(frozen=True)
class Estimates:
    """The maximum of the Laplace approximation."""

    coefficients: FloatArray
    """Without the aliased columns."""
    family: FloatArray
    """The log of the dispersion, then the lower and upper cut points."""
    covariance: FloatArray
    """Of `coefficients`, then `family`. A cut point that was held has zeros."""
    random_covariances: tuple[FloatArray, ...]
    """(effects, effects) for each grouping."""
    modes: tuple[FloatArray, ...]
    """(levels, effects) for each grouping."""
    log_likelihood: float
