"""Sliding sums of products: along an array, and between two sequences of vectors."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from clarity_kit.core.arrays import FloatArray
from clarity_kit.metrics.simd.compiler import kernel
from clarity_kit.metrics.simd.lanes import LANES, splat
from clarity_kit.metrics.simd.memory import emit_prefetch, load, store, strided

_FIR_BLOCK = 4 * LANES
STEPS_AT_ONCE = 4


def correlate_taps(signal: FloatArray, taps: FloatArray, *, lead: int) -> FloatArray:
    """Return Σ taps[m] signal[n + m − lead] for each n of the signal, which is 0 outside."""
    length = len(signal)
    output = np.empty(-(-length // _FIR_BLOCK) * _FIR_BLOCK)
    padded = np.zeros(len(output) + len(taps) + LANES)
    padded[lead : lead + length] = signal
    _correlate_taps(padded, np.ascontiguousarray(taps, dtype=float), output)
    return output[:length]


@kernel
def _correlate_taps(signal: FloatArray, taps: FloatArray, output: FloatArray) -> None:
    for start in range(0, len(output), _FIR_BLOCK):
        a = b = c = d = splat(0.0)
        for phase in range(LANES):  # taps that are 16 apart meet the same vectors
            x = strided(signal, start + phase, LANES)
            x0, x1, x2 = x[0], x[1], x[2]
            for i in range((len(taps) - phase + LANES - 1) // LANES):
                tap, x3 = taps[phase + LANES * i], x[i + 3]
                a, b, c, d = a + tap * x0, b + tap * x1, c + tap * x2, d + tap * x3
                x0, x1, x2 = x1, x2, x3
        y = strided(output, start, LANES)
        y[0], y[1], y[2], y[3] = a, b, c, d


@intrinsic(prefer_literal=True)
def lagged_products(
    _: Any, first: Any, second: Any, count: Any, lags: Any, sums: Any, upcoming: Any
) -> Any:
    """Set `sums[d]` to Σ first[n] second[n + d] over n < count, for a constant number of lags.

    The sums stay in registers, and each vector that is loaded serves `STEPS_AT_ONCE` of them.
    `count` must be a multiple of that. As many vectors of `upcoming` are brought into the cache.
    """
    index = cgutils.intp_t

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = context.get_constant_null(first.lanes)
        totals = [cgutils.alloca_once_value(builder, zero) for _ in range(lags.literal_value)]
        with cgutils.for_range_slice(builder, index(0), values[2], index(STEPS_AT_ONCE)) as (n, _):
            _add_products(builder, values[0], values[1], n, totals)
            for step in range(STEPS_AT_ONCE):
                emit_prefetch(builder, values[5], builder.add(n, index(step)))
        for lag, total in enumerate(totals):
            store(builder, values[4], index(lag), builder.load(total))

    return types.none(first, second, types.intp, lags, sums, upcoming), lower


def _add_products(builder: Any, first: Any, second: Any, n: Any, totals: list[Any]) -> None:
    def ahead(view: Any, step: int) -> Any:
        return load(builder, view, builder.add(n, cgutils.intp_t(step)))

    held = [ahead(first, step) for step in range(STEPS_AT_ONCE)]
    for position in range(len(totals) + STEPS_AT_ONCE - 1):
        other = ahead(second, position)
        for step, value in enumerate(held):
            if 0 <= position - step < len(totals):
                total = totals[position - step]
                product = builder.fmul(value, other, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
