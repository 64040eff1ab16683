"""Arithmetic on stacks of small matrices. Most are 1 by 1, where LAPACK is all overhead."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from clarity_kit.core.arrays import FloatArray


def times(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the matrix product of each pair."""
    return left * right if left.shape[-1] == 1 else left @ right


def inverse_root(matrices: FloatArray) -> tuple[FloatArray, float]:
    """Return R with RRᵀ the inverse of each matrix, and the sum of their log determinants.

    Raises `numpy.linalg.LinAlgError` if a matrix is not positive definite.
    """
    if matrices.shape[-1] == 1 and (matrices > 0).all():
        return 1 / np.sqrt(matrices), np.log(matrices).sum()
    triangles = np.linalg.cholesky(matrices, upper=True)
    is_one_large = matrices.ndim == 2 and matrices.size > 0
    roots = dtrtri(triangles)[0] if is_one_large else np.linalg.inv(triangles)
    return roots, 2 * np.log(np.linalg.diagonal(triangles)).sum()


def flat(blocks: FloatArray) -> FloatArray:
    """Return the rows of all the matrices as one matrix."""
    return blocks.reshape(len(blocks) * blocks.shape[1], blocks.shape[2])
