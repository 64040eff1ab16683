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
        shapes = self.dispersion / (1 + np.exp([-predictor, predictor]))
        ratings = generator.beta(*shapes)
        # The ends are where a logistic variable about the predictor passes a cut point.
        chance = generator.random(predictor.shape)
        latent = predictor + np.log(chance / (1 - chance))
        ratings[latent < self.lower_cut] = 0
        ratings[latent > self.upper_cut] = 1
        return ratings
