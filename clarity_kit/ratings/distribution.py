"""The ordered beta distribution of a rating, given its linear predictor."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from clarity_kit.core.arrays import FloatArray


@dataclass(frozen=True)
class OrderedBeta:
    """Ratings that are exactly 0, exactly 1, or beta distributed between.

    The cut points are on the logit scale. One that is infinite puts no ratings at its end.
    """

    dispersion: float
    lower_cut: float
    upper_cut: float

    def end_probabilities(self, predictor: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the probabilities of exactly 0 and of exactly 1."""
        return expit(self.lower_cut - predictor), expit(predictor - self.upper_cut)

    def mean(self, predictor: FloatArray) -> FloatArray:
        """Return the expected rating, the ends included."""
        zero, one = self.end_probabilities(predictor)
        return one + expit(predictor) * (1 - zero - one)

    def draw(self, predictor: FloatArray, generator: np.random.Generator) -> FloatArray:
        """Draw a rating for each value of the predictor."""
        zero, one = self.end_probabilities(predictor)
        shapes = self.dispersion * expit([predictor, -predictor])
        chance = generator.random(predictor.shape)
        return np.select([chance < zero, chance >= 1 - one], [0.0, 1.0], generator.beta(*shapes))
