"""The `Lanes` type: 16 integers, reals or complex numbers, and arithmetic on all at once."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

LANES = 16

Lanes: TypeAlias = Any
"""Annotates a value that exists only inside a kernel."""


class LanesType(types.Type):
    """Numba's type for `Lanes`. Complex numbers are a vector of real and one of imaginary parts."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_complex = isinstance(dtype, types.Complex)
        self.part = dtype.underlying_float if self.is_complex else dtype
        super().__init__(f"Lanes({dtype})")


class ComplexLanesType(LanesType):
    """Complex `Lanes`, which have `.real` and `.imag`."""


def lanes_of(dtype: Any) -> LanesType:
    """Return the type of `Lanes` that hold numbers of a Numba type."""
    return ComplexLanesType(dtype) if isinstance(dtype, types.Complex) else LanesType(dtype)


@register_model(LanesType)
class _RealModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, LANES))


@register_model(ComplexLanesType)
class _ComplexModel(models.StructModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        part = LanesType(lanes.part)
        super().__init__(manager, lanes, [("real", part), ("imag", part)])


make_attribute_wrapper(ComplexLanesType, "real", "real")
make_attribute_wrapper(ComplexLanesType, "imag", "imag")


def lane_numbers(numbers: list[int]) -> ir.Constant:
    """Return the constant that tells a shuffle which lanes to take."""
    return ir.Constant(ir.VectorType(ir.IntType(32), LANES), numbers)


def to_parts(context: Any, builder: Any, value: Any, kind: Any, part: Any) -> list[Any]:
    """Return a value's real and, if it has one, imaginary vector. A scalar fills every lane."""
    if isinstance(kind, ComplexLanesType):
        return [builder.extract_value(value, index) for index in (0, 1)]
    if isinstance(kind, LanesType):
        return [value]
    if isinstance(kind, types.Complex):
        halves = [builder.extract_value(value, index) for index in (0, 1)]
        return [to_parts(context, builder, x, kind.underlying_float, part)[0] for x in halves]
    empty = context.get_value_type(LanesType(part))(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, kind, part), ir.IntType(32)(0)
    )
    return [builder.shuffle_vector(first, empty, lane_numbers([0] * LANES))]


def from_parts(builder: Any, parts: list[Any]) -> Any:
    """Undo `to_parts`."""
    if len(parts) == 1:
        return parts[0]
    pair = ir.LiteralStructType([part.type for part in parts])(ir.Undefined)
    return builder.insert_value(builder.insert_value(pair, parts[0], 0), parts[1], 1)


def _common_type(*operands: Any) -> LanesType | None:
    """Scalars take the precision of the lanes beside them; lanes must agree in precision."""
    lanes = [operand for operand in operands if isinstance(operand, LanesType)]
    if len({operand.part for operand in lanes}) != 1:
        return None
    return max(lanes, key=lambda operand: operand.is_complex)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[list[Any]]:
    part = signature.return_type.part
    pairs = zip(values, signature.args, strict=True)
    return [to_parts(context, builder, value, kind, part) for value, kind in pairs]


def _real_operation(builder: Any, name: str, a: Any, b: Any) -> Any:
    if isinstance(a.type.element, ir.IntType):
        return getattr(builder, name)(a, b)
    return getattr(builder, f"f{name}")(a, b, flags=["contract"])  # allows fused multiply-add


def _operation(builder: Any, name: str, a: list[Any], b: list[Any]) -> list[Any]:
    if name != "mul":
        return [_real_operation(builder, name, x, y) for x, y in zip(a, b, strict=True)]
    products = [_real_operation(builder, "mul", x, y) for x in a for y in b]
    if len(products) < 4:
        return products
    real_real, real_imag, imag_real, imag_imag = products
    return [
        _real_operation(builder, "sub", real_real, imag_imag),
        _real_operation(builder, "add", real_imag, imag_real),
    ]


def _define_operator(name: str, *functions: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = _operands(context, builder, signature, values)
        return from_parts(builder, _operation(builder, name, a, b))

    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _common_type(a, b))
        lower_builtin(function, LanesType, LanesType)(lower)
        lower_builtin(function, LanesType, types.Number)(lower)
        lower_builtin(function, types.Number, LanesType)(lower)


_define_operator("add", operator.add, operator.iadd)
_define_operator("sub", operator.sub, operator.isub)
_define_operator("mul", operator.mul, operator.imul)
_define_operator("div", operator.truediv)
_define_operator("shl", operator.lshift)
_define_operator("ashr", operator.rshift)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a scalar in every lane, keeping its type."""
    result = lanes_of(types.unliteral(number))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return from_parts(builder, _operands(context, builder, signature, values)[0])

    return result(number), lower


@intrinsic
def to_complex(_: Any, real: Any, imag: Any) -> Any:
    """Return real + j imag."""
    dtype = types.complex64 if real.dtype == types.float32 else types.complex128
    return lanes_of(dtype)(real, imag), lambda _, builder, __, values: from_parts(builder, values)


@intrinsic
def where_above(_: Any, value: Any, limit: Any, above: Any, otherwise: Any) -> Any:
    """Return `above` in the lanes where `value > limit`, and `otherwise` in the rest."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (a,), (b,), (yes,), (no,) = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    result = _common_type(value, limit, above, otherwise)
    return result and result(value, limit, above, otherwise), lower


@intrinsic
def any_above(_: Any, value: Any, limit: Any) -> Any:
    """Return whether `value > limit` in any lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (b,) = to_parts(context, builder, values[1], limit, value.part)
        mask = builder.bitcast(builder.fcmp_ordered(">", values[0], b), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(value, limit), lower


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    """Return the square root of each lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0].type
        name = f"llvm.sqrt.v{LANES}f{value.dtype.bitwidth}"
        function = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(vector, [vector]))
        return builder.call(function, values)

    return value(value), lower


def _conversion(instruction: str, dtype: Any) -> Any:
    result = LanesType(dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return intrinsic(lambda _, value: (result(value), lower))


integer_to_float = _conversion("sitofp", types.float32)
widen = _conversion("fpext", types.float64)
bits_of = _conversion("bitcast", types.int32)
from_bits = _conversion("bitcast", types.float32)
