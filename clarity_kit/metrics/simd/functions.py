"""Elementary functions of `Lanes`."""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.simd.compiler import inline
from clarity_kit.metrics.simd.lanes import (
    LANES,
    Lanes,
    bits_of,
    from_bits,
    integer_to_float,
    splat,
    to_complex,
    where_above,
)
from clarity_kit.metrics.simd.memory import Vectors, strided

_MANTISSA_BITS = 23
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
_ROUNDER = 1.5 * 2**_MANTISSA_BITS  # adding it leaves the nearest integer in the lowest bits


def _coefficients(fit: Chebyshev) -> tuple[float, ...]:
    return tuple(map(float, fit.convert(kind=Polynomial).coef))


_LOG2 = _coefficients(
    Chebyshev.interpolate(lambda x: np.log2(1 + x), 7, [0.5**0.5 - 1, 2**0.5 - 1])
)
_EXP2 = _coefficients(Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5]))


@inline
def vectors(array: FloatArray) -> Vectors:
    """View a contiguous array as consecutive vectors."""
    return strided(array, 0, LANES)


@inline
def zeros() -> Lanes:
    """Return float32 zeros."""
    return splat(np.float32(0))


@inline
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """Return the larger in each lane."""
    return where_above(a, b, a, b)


@inline
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """Return the smaller in each lane."""
    return where_above(b, a, a, b)


@inline
def magnitude(x: Lanes) -> Lanes:
    """Return |x| of real lanes."""
    return maximum(x, -1 * x)


@inline
def squared_magnitude(z: Lanes) -> Lanes:
    """Return |z|²."""
    return z.real * z.real + z.imag * z.imag


@inline
def conjugate(z: Lanes) -> Lanes:
    """Return the complex conjugate."""
    return to_complex(z.real, -1 * z.imag)


@inline
def times_j(z: Lanes) -> Lanes:
    """Return z turned by a right angle."""
    return to_complex(-1 * z.imag, z.real)


@inline
def log2(x: Lanes) -> Lanes:
    """Return the base-2 logarithm of float32 lanes, within 1e-6. Zero gives -127."""
    exponent = (bits_of(x) - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    t = from_bits(bits_of(x) - (exponent << _MANTISSA_BITS)) - 1
    c, square = _LOG2, t * t
    high = (c[4] + c[5] * t) + square * (c[6] + c[7] * t)
    low = (c[0] + integer_to_float(exponent)) + c[1] * t
    return low + square * ((c[2] + c[3] * t) + square * high)


@inline
def exp2(x: Lanes) -> Lanes:
    """Return 2 to the power of float32 lanes between -126 and 127, within 3e-7 of itself."""
    rounded = x + _ROUNDER
    t = x - (rounded - _ROUNDER)
    c, square = _EXP2, t * t
    fraction = (c[0] + c[1] * t) + square * ((c[2] + c[3] * t) + square * (c[4] + c[5] * t))
    return from_bits(bits_of(fraction) + (bits_of(rounded) << _MANTISSA_BITS))
