"""The few operations that are written as LLVM vector code, because no compiler finds them in loops.

Matrices are passed by address (an integer), row-major, with rows padded to a multiple of `PADDING`.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, from_dtype, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from .jit import intrinsic

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")

FLOAT_BYTES = 4
PADDING = 16
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16

_FLOAT = ir.FloatType()
_INDEX = ir.IntType(64)
_LANE = ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


def _as_pointer(builder: Any, address: Any) -> Any:
    """The address as a pointer whose origin LLVM cannot see, thanks to an empty line of assembly.

    Otherwise code generation may rewrite `base + offset` as the pointer `offset` moved by `base`. numba
    optimises that code again inside each caller, where a zero offset is a null pointer whose stores vanish.
    """
    pointer = _FLOAT.as_pointer()
    identity = ir.FunctionType(pointer, [pointer])
    return builder.asm(identity, "", "=r,0", [builder.inttoptr(address, pointer)], side_effect=False)


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    name = "llvm.fmuladd." + (f"v{left.type.count}f32" if isinstance(left.type, ir.VectorType) else "f32")
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(left.type, [left.type] * 3), name
    )
    return builder.call(function, [left, right, addend])


@intrinsic
def floats(typing_context: Any, address: Any) -> Any:
    """The float32 values at an address, to be indexed like a flat array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_pointer(builder, arguments[0])

    return types.CPointer(types.float32)(types.int64), generate


def arrays_of(dtype: np.dtype[Any]) -> Callable[[int, int | tuple[int, ...]], Any]:
    """Make `at(address, shape)`, which gives the array at an address. numba's `carray` counts references."""

    def at(typing_context: Any, address: Any, shape: Any) -> Any:
        is_tuple = isinstance(shape, types.BaseTuple)
        kind = types.Array(from_dtype(dtype), len(shape) if is_tuple else 1, "C")

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array, size = context.make_array(kind)(context, builder), _INDEX(dtype.itemsize)
            data = builder.bitcast(_as_pointer(builder, arguments[0]), array.data.type)
            sides = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
            strides = list(itertools.accumulate(sides[:0:-1], builder.mul, initial=size))[::-1]
            context.populate_array(
                array, data=data, shape=sides, strides=strides, itemsize=size, meminfo=None
            )
            return array._getvalue()

        return kind(
            types.int64, types.UniTuple(types.int64, kind.ndim) if is_tuple else types.int64
        ), generate

    return intrinsic(at)


array_at = arrays_of(np.dtype(np.float32))


def stack_floats(count: int) -> Callable[[], int]:
    """Make a function that gives the address of `count` floats, which last until its caller returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(_FLOAT, count))
        memory.align = PADDING * FLOAT_BYTES
        return builder.ptrtoint(memory, _INDEX)

    return intrinsic(lambda typing_context: (types.int64(), generate))


@intrinsic
def multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend` in float32, as one instruction where there is one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _multiply_add(builder, *arguments)

    return types.float32(*[types.float32] * 3), generate


@intrinsic
def dot(typing_context: Any, left: Any, right: Any, count: Any) -> Any:
    """Over `count` values, a multiple of `PADDING`, in an order that is the same on every processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(_FLOAT, PADDING)
        sides = [builder.bitcast(_as_pointer(builder, side), block.as_pointer()) for side in arguments[:2]]
        sums = cgutils.alloca_once_value(builder, block(None))
        with cgutils.for_range(builder, builder.sdiv(arguments[2], _INDEX(PADDING))) as loop:
            left, right = (builder.load(builder.gep(side, [loop.index]), align=FLOAT_BYTES) for side in sides)
            builder.store(_multiply_add(builder, left, right, builder.load(sums)), sums)
        lanes = [builder.extract_element(builder.load(sums), _LANE(lane)) for lane in range(PADDING)]
        return functools.reduce(builder.fadd, lanes)

    return types.float32(*[types.int64] * 3), generate


@intrinsic
def nonzero_bits(typing_context: Any, address: Any) -> Any:
    """A bit for each of the next `PADDING` values, the lowest for the first, that is set unless it is 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(_FLOAT, PADDING)
        start = builder.bitcast(_as_pointer(builder, arguments[0]), block.as_pointer())
        differs = builder.fcmp_unordered("!=", builder.load(start, align=FLOAT_BYTES), block(None))
        return builder.zext(builder.bitcast(differs, ir.IntType(PADDING)), _INDEX)

    return types.int64(types.int64), generate


def copy_floats(count: int) -> Callable[[int, int], None]:
    """Make `copy(target, source)`, for `count` floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(_FLOAT, count).as_pointer()
        target, source = (builder.bitcast(_as_pointer(builder, address), block) for address in arguments)
        builder.store(builder.load(source, align=FLOAT_BYTES), target, align=FLOAT_BYTES)
        return context.get_dummy_value()

    return intrinsic(lambda typing_context, target, source: (types.void(types.int64, types.int64), generate))


def _vector_at(builder: Any, start: Any, row: Any, width: Any, vector: int = 0) -> Any:
    offset = builder.add(builder.mul(row, width), _INDEX(vector * LANES))
    return builder.bitcast(builder.gep(start, [offset]), _VECTOR.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_LANE, LANES), lanes))


def product_tile(rows: int, vectors: int) -> Callable[..., None]:
    """Make `tile(c, a, a_row, a_column, b, b_row, bias, depth, width)`: a corner of C = A B + bias.

    The `rows` by `vectors * LANES` sums stay in registers. A is read through its two strides, so it may be
    transposed; C has rows of `width`. Each sum runs in order, whatever the tile's size.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        c, a, a_row, a_column, b, b_row, bias, depth, width = arguments
        c, a, b, bias = (_as_pointer(builder, address) for address in (c, a, b, bias))
        sums = [[cgutils.alloca_once(builder, _VECTOR) for _ in range(vectors)] for _ in range(rows)]
        for vector in range(vectors):
            start = builder.load(_vector_at(builder, bias, _INDEX(0), width, vector), align=FLOAT_BYTES)
            for row in range(rows):
                builder.store(start, sums[row][vector])
        with cgutils.for_range(builder, depth) as loop:
            right = [
                builder.load(_vector_at(builder, b, loop.index, b_row, vector), align=FLOAT_BYTES)
                for vector in range(vectors)
            ]
            for row in range(rows):
                offset = builder.add(builder.mul(_INDEX(row), a_row), builder.mul(loop.index, a_column))
                scalar = builder.load(builder.gep(a, [offset]))
                first_lane = builder.insert_element(_VECTOR(None), scalar, _LANE(0))
                left = _shuffle(builder, first_lane, first_lane, [0] * LANES)
                for vector, total in enumerate(sums[row]):
                    builder.store(_multiply_add(builder, left, right[vector], builder.load(total)), total)
        for row in range(rows):
            for vector, total in enumerate(sums[row]):
                target = _vector_at(builder, c, _INDEX(row), width, vector)
                builder.store(builder.load(total), target, align=FLOAT_BYTES)
        return context.get_dummy_value()

    def tile(
        typing_context: Any,
        c: Any,
        a: Any,
        a_row: Any,
        a_column: Any,
        b: Any,
        b_row: Any,
        bias: Any,
        depth: Any,
        width: Any,
    ) -> Any:
        return types.void(*[types.int64] * 9), generate

    return intrinsic(tile)


@intrinsic
def transpose_tile(
    typing_context: Any, target: Any, target_width: Any, source: Any, source_width: Any
) -> Any:
    """Transpose a `LANES` by `LANES` block in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, target_width, source, source_width = arguments
        target, source = _as_pointer(builder, target), _as_pointer(builder, source)
        half = LANES // 2
        rows = [
            builder.load(_vector_at(builder, source, _INDEX(row), source_width), align=FLOAT_BYTES)
            for row in range(LANES)
        ]
        zips = [[start + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for start in (0, half)]
        # Interleaving the upper half of the rows with the lower half, log2(LANES) times, transposes them.
        for _ in range(half.bit_length()):
            rows = [
                _shuffle(builder, rows[row], rows[row + half], lanes) for row in range(half) for lanes in zips
            ]
        for row, values in enumerate(rows):
            builder.store(values, _vector_at(builder, target, _INDEX(row), target_width), align=FLOAT_BYTES)
        return context.get_dummy_value()

    return types.void(*[types.int64] * 4), generate
