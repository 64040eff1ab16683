"""Arithmetic on stacks of small matrices. Most are 1 by 1, where LAPACK is all overhead."""

import numpy as np

from clarity_kit.core.arrays import FloatArray


def times(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the matrix product of each pair."""
    return left * right if left.shape[-1] == 1 else left @ right


def invert(matrices: FloatArray) -> tuple[FloatArray, float]:
    """Return the inverses of positive definite matrices, and the sum of their log determinants."""
    if matrices.shape[-1] == 1 and (matrices > 0).all():
        return 1 / matrices, np.log(matrices).sum()
    diagonals = np.linalg.diagonal(np.linalg.cholesky(matrices))
    return np.linalg.inv(matrices), 2 * np.log(diagonals).sum()


def flat(blocks: FloatArray) -> FloatArray:
    """Return the rows of all the matrices as one matrix."""
    return blocks.reshape(len(blocks) * blocks.shape[1], blocks.shape[2])
