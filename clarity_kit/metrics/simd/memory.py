"""The `Vectors` type, which reads and writes an array 16 numbers at a time, with no bounds check.

`view[i]` is the i-th `Lanes` value, and `view + i` is the view that starts there.
"""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from clarity_kit.metrics.simd.lanes import (
    LANES,
    LanesType,
    from_parts,
    lane_numbers,
    lanes_of,
    to_parts,
)

_CACHE_LINE_BYTES = 64

Vectors: TypeAlias = Any
"""Annotates a view that exists only inside a kernel."""


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _CACHE_LINE_BYTES)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros that start on a cache line."""
    zeros = aligned_empty(shape, dtype)
    zeros.view(np.uint8).fill(0)
    return zeros


def aligned(values: Any, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return a contiguous copy that starts on a cache line."""
    copy = aligned_empty(np.shape(values), dtype)
    copy[...] = values
    return copy


class VectorsType(types.Type):
    """Numba's type for `Vectors`: an address, and the step in numbers from one to the next."""

    def __init__(self, lanes: LanesType) -> None:
        self.lanes = lanes
        super().__init__(f"Vectors({lanes.dtype})")


@register_model(VectorsType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, view: VectorsType) -> None:
        members = [("address", types.CPointer(view.lanes.part)), ("step", types.intp)]
        super().__init__(manager, view, members)


def _view(builder: Any, address: Any, step: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [address, step])


def _address(builder: Any, view: Any, index: Any) -> Any:
    address, step = cgutils.unpack_tuple(builder, view, 2)
    return builder.gep(address, [builder.mul(step, index)])


def _pointer(builder: Any, view: Any, index: Any, part: int = 0) -> Any:
    address = builder.gep(_address(builder, view, index), [cgutils.intp_t(part * LANES)])
    return builder.bitcast(address, ir.VectorType(address.type.pointee, LANES).as_pointer())


def load(builder: Any, view: Any, index: Any, part: int = 0) -> Any:
    """Emit the load of one real vector."""
    return builder.load(_pointer(builder, view, index, part), align=4)


def store(builder: Any, view: Any, index: Any, vector: Any, part: int = 0) -> None:
    """Emit the store of one real vector."""
    builder.store(vector, _pointer(builder, view, index, part), align=4)


@intrinsic
def strided(_: Any, array: Any, start: Any, step: Any) -> Any:
    """View a contiguous array as vectors that begin at flat positions `start + i * step`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return _view(builder, builder.gep(data, [values[1]]), values[2])

    if array.layout != "C":
        return None
    return VectorsType(lanes_of(array.dtype))(array, types.intp, types.intp), lower


@intrinsic(prefer_literal=True)
def scratch(_: Any, count: Any) -> Any:
    """Reserve a constant number of uninitialised float32 vectors on the stack."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = ir.ArrayType(ir.VectorType(ir.FloatType(), LANES), count.literal_value)
        with builder.goto_entry_block():
            memory = builder.alloca(block)
        memory.align = _CACHE_LINE_BYTES
        address = builder.bitcast(memory, ir.FloatType().as_pointer())
        return _view(builder, address, cgutils.intp_t(LANES))

    return VectorsType(lanes_of(types.float32))(count), lower


@intrinsic
def every_other(_: Any, view: Any) -> Any:
    """View vectors 0, 2, 4, ..."""
    return view(view), _double_step


@intrinsic
def as_complex(_: Any, view: Any) -> Any:
    """View consecutive pairs of vectors as real and imaginary parts."""
    dtype = types.complex64 if view.lanes.dtype == types.float32 else types.complex128
    return VectorsType(lanes_of(dtype))(view), _double_step


def _double_step(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, step = cgutils.unpack_tuple(builder, values[0], 2)
    return _view(builder, address, builder.add(step, step))


@type_callable(operator.add)
def _type_offset(_: Any) -> Any:
    return lambda view, index: view if isinstance(view, VectorsType) else None


@lower_builtin(operator.add, VectorsType, types.Integer)
def _offset(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _view(builder, _address(builder, *values), builder.extract_value(values[0], 1))


@type_callable(operator.getitem)
def _type_getitem(_: Any) -> Any:
    return lambda view, index: view.lanes if isinstance(view, VectorsType) else None


@lower_builtin(operator.getitem, VectorsType, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, index = values
    parts = range(2 if signature.return_type.is_complex else 1)
    return from_parts(builder, [load(builder, view, index, part) for part in parts])


@type_callable(operator.setitem)
def _type_setitem(_: Any) -> Any:
    return lambda view, index, value: types.none if isinstance(view, VectorsType) else None


@lower_builtin(operator.setitem, VectorsType, types.Integer, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, index, value = values
    vectors = to_parts(context, builder, value, signature.args[2], signature.args[0].lanes.part)
    for part, vector in enumerate(vectors):
        store(builder, view, index, vector, part)
    return context.get_dummy_value()


@intrinsic
def transpose(_: Any, source: Any, target: Any) -> Any:
    """Make lane i of `target[j]` lane j of `source[i]`, for 16 real vectors. They may coincide."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [load(builder, values[0], cgutils.intp_t(i)) for i in range(LANES)]
        for bit in (8, 4, 2, 1):  # exchange this bit of the row's number with that of the lane's
            low = lane_numbers([i + LANES - bit if i & bit else i for i in range(LANES)])
            high = lane_numbers([i + LANES if i & bit else i + bit for i in range(LANES)])
            rows = [
                builder.shuffle_vector(rows[i & ~bit], rows[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        for i, row in enumerate(rows):
            store(builder, values[1], cgutils.intp_t(i), row)

    return types.none(source, target), lower


def emit_prefetch(builder: Any, view: Any, index: Any) -> None:
    """Emit the hint that one vector will soon be read."""
    address = builder.bitcast(_address(builder, view, index), cgutils.voidptr_t)
    to_read, into_level_two, as_data = map(cgutils.int32_t, (0, 2, 1))
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, to_read, into_level_two, as_data])


@intrinsic
def prefetch(_: Any, view: Any, index: Any) -> Any:
    """Start to bring `view[index]` into the cache. It may lie outside the array."""
    return types.none(view, types.intp), lambda _, builder, __, values: emit_prefetch(
        builder, *values
    )
