"""Log-gamma and its first three derivatives together, several times faster than one by one."""

import numpy as np

from clarity_kit.core.arrays import FloatArray

_SHIFT = 6
_BERNOULLI = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730])
_ORDERS = 2 * np.arange(1, len(_BERNOULLI) + 1)
_SERIES = _BERNOULLI * np.array(
    [1 / (_ORDERS * (_ORDERS - 1)), 1 / _ORDERS, _ORDERS**0, _ORDERS + 1]
)


def log_gamma_derivatives(x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return log-gamma, digamma, trigamma and tetragamma of positive `x`, to about 1e-10.

    Stirling's series is summed at `x` + 6, and the recurrence brings each function back down.
    """
    shifted = x + _SHIFT
    inverse, log = 1 / shifted, np.log(shifted)
    square = inverse * inverse
    tails = _series_in(square)
    product, first, second, third = _recurrence_sums(x)
    log_gamma = (shifted - 0.5) * log - shifted + inverse * tails[0] + np.log(product)
    return (
        log_gamma + np.log(2 * np.pi) / 2,
        log - inverse * (0.5 + inverse * tails[1]) - first,
        inverse + square * (0.5 + inverse * tails[2]) + second,
        -square * (1 + inverse + square * tails[3]) - 2 * third,
    )


def _series_in(square: FloatArray) -> FloatArray:
    powers = np.empty((len(_BERNOULLI), *square.shape))
    powers[0] = 1
    for order in range(1, len(powers)):
        np.multiply(powers[order - 1], square, out=powers[order])
    return (_SERIES @ powers.reshape(len(powers), -1)).reshape(-1, *square.shape)


def _recurrence_sums(x: FloatArray) -> FloatArray:
    """The product of 1/(x + k) over the steps, and the sums of its first three powers."""
    sums = np.zeros((4, *x.shape))
    sums[0] = 1
    for step in range(_SHIFT):
        inverse = 1 / (x + step)
        power = inverse * inverse
        sums[0] *= inverse
        sums[1] += inverse
        sums[2] += power
        power *= inverse
        sums[3] += power
    return sums
