"""How the driver reaches memory that Python owns, and reads what an environment returns."""

from typing import Any

from numba import types
from numba.core import cgutils

from rldeck_engine.kernels.jit import intrinsic

GENERATOR_FIELDS = ("state", "next_uint64", "next_uint32", "next_double")
"""The addresses by which compiled code draws from a numpy generator, as its `ctypes` names them."""


@intrinsic
def pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), generate


@intrinsic
def record_at(typing_context: Any, address: Any, index: Any, kind: Any) -> Any:
    """One of the records that begin at the address."""
    record = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, index, _ = arguments
        place = builder.add(start, builder.mul(index, index.type(record.size)))
        return builder.inttoptr(place, context.get_value_type(record))

    return record(types.int64, types.int64, kind), generate


@intrinsic
def copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cgutils.raw_memcpy(builder, *arguments, context.get_constant(types.intp, source.size), 1)
        return context.get_dummy_value()

    return types.none(target, source), generate


@intrinsic
def generator_at(typing_context: Any, address: Any, index: Any) -> Any:
    """The generator of one row of `GENERATOR_FIELDS`. It moves numpy's own state."""
    kind = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, index = arguments
        rows = builder.inttoptr(start, index.type.as_pointer())
        row = builder.gep(rows, [builder.mul(index, index.type(len(GENERATOR_FIELDS)))])
        generator = cgutils.create_struct_proxy(kind)(context, builder)
        bits_kind = context.data_model_manager[kind].get_type("bit_generator")
        bits = cgutils.create_struct_proxy(bits_kind)(context, builder)
        for column, name in enumerate(GENERATOR_FIELDS):
            value = builder.load(builder.gep(row, [index.type(column)]))
            setattr(bits, name if name == "state" else f"fnptr_{name}", value)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return kind(types.int64, types.int64), generate


@intrinsic
def read_info(typing_context: Any, env: Any, out: Any, start: Any) -> Any:
    """Write the numbers of the environment's `info` into an array of floats, from `start` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.gep(context.make_array(out)(context, builder, arguments[1]).data, [arguments[2]])
        for index, key in enumerate(env.layout.info_numbers):
            kind = getattr(env.typeof(key), "dtype", env.typeof(key))
            field = cgutils.get_record_member(
                builder, arguments[0], env.offset(key), context.get_data_type(kind)
            )
            number = context.cast(builder, context.unpack_value(builder, kind, field), kind, types.float64)
            builder.store(number, cgutils.gep(builder, data, index))
        return context.get_dummy_value()

    return types.none(env, out, types.int64), generate


@intrinsic
def as_sequence(typing_context: Any, value: Any) -> Any:
    """A number, or a tuple of numbers of several types, as a tuple of floats. An array stays as it is."""
    is_tuple = isinstance(value, types.BaseTuple)
    kinds = list(value) if is_tuple else [value]
    stays = isinstance(value, types.Array | types.List)
    result = value if stays else types.UniTuple(types.float64, len(kinds))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if stays:
            context.nrt.incref(builder, value, arguments[0])
            return arguments[0]
        items = cgutils.unpack_tuple(builder, arguments[0]) if is_tuple else arguments
        floats = [context.cast(builder, *each, types.float64) for each in zip(items, kinds, strict=True)]
        return context.make_tuple(builder, result, floats)

    return result(value), generate
