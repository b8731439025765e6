"""A numba type for one vector of floats in registers, which numba's own vectoriser will not keep there."""

from typing import Any

from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

inner = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)  # for what only kernels call; it compiles faster

NARROW = 16
# Six sums of this width, and a row of weights, must fit the registers: 32 of 16 floats with AVX-512, else far less.
WIDEST = 64 if binding.get_host_cpu_features().get("avx512f") else NARROW


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Lanes{width}")


VECTOR = ir.VectorType(ir.FloatType(), NARROW)


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    """Several narrow vectors: LLVM makes very slow code for one whose width is not a power of two."""

    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.ArrayType(VECTOR, lanes.width // NARROW))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index], inbounds=True)


def _slots(builder: Any, address: Any, lanes: Lanes) -> list[Any]:
    first = builder.bitcast(address, VECTOR.as_pointer())
    return [cgutils.gep_inbounds(builder, first, part) for part in range(lanes.width // NARROW)]


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    """A vector of zeros. Its width is a constant, and sets the width of what is loaded `like` it."""
    lanes = Lanes(width.literal_value)
    return lanes(width), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def load(_: Any, like: Any, array: Any, index: Any) -> Any:
    """The floats from a flat index of a contiguous array onwards."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        slots = _slots(builder, _address(context, builder, array, *args[1:]), like)
        return cgutils.pack_array(builder, [builder.load(slot, align=4) for slot in slots])

    return like(like, array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        slots = _slots(builder, _address(context, builder, array, *args[:2]), lanes)
        for slot, vector in zip(slots, cgutils.unpack_tuple(builder, args[2]), strict=True):
            builder.store(vector, slot, align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def spread(_: Any, like: Any, array: Any, index: Any) -> Any:
    """array.flat[index] in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        i32 = ir.IntType(32)
        scalar = builder.load(_address(context, builder, array, *args[1:]))
        first = builder.insert_element(VECTOR(ir.Undefined), scalar, i32(0))
        vector = builder.shuffle_vector(first, first, ir.VectorType(i32, NARROW)(None))
        return cgutils.pack_array(builder, [vector] * (like.width // NARROW))

    return like(like, array, types.int64), emit


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """total + a * b, in fused instructions."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        signature = ir.FunctionType(VECTOR, [VECTOR] * 3)
        fma = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{NARROW}f32")
        parts = zip(*(cgutils.unpack_tuple(builder, value) for value in args), strict=True)
        return cgutils.pack_array(builder, [builder.call(fma, [left, right, sums]) for sums, left, right in parts])

    return total(total, a, b), emit


@inner
def add_scaled(total: Any, lanes: Any, array: Any, index: int) -> Any:
    return add_product(total, lanes, spread(lanes, array, index))
