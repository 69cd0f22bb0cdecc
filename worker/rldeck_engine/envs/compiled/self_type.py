"""numba's type for an environment's `self`: a record that also has methods and shared arrays."""

import functools
from collections.abc import Mapping
from typing import Any

import numba
from numba import types
from numba.core import cgutils, errors
from numba.extending import (
    lower_getattr,
    lower_setattr,
    models,
    overload_attribute,
    overload_method,
    register_model,
)
from numba.np.arrayobj import populate_array

from rldeck_engine.envs.compiled.layout import Layout


class SelfType(types.Record):  # type: ignore[misc]
    """Each environment has a subclass, since numba looks methods up by class."""

    layout: Layout

    def typeof(self, key: str) -> Any:
        if (array := self.layout.shared.get(key)) is not None:
            return types.Array(numba.from_dtype(array.dtype), array.ndim, "C", readonly=True)
        if (array := self.layout.state.get(key)) is not None:
            # An array is a view, as in Python. numba's own nested ones are copied, and cannot hold bools.
            item = numba.from_dtype(array.dtype)
            return types.Array(item, array.ndim, "C") if array.ndim else item
        if key in self.layout.others:
            kind = type(self.layout.others[key]).__name__
            raise errors.TypingError(
                f"self.{key} is a {kind}. Compiled code takes numbers, numpy arrays, methods and properties."
            )
        raise errors.TypingError(f"self.{key} is not set in __init__. Give it a first value there.")


def make_self_type(
    digest: str, layout: Layout, methods: Mapping[str, Any], options: Mapping[str, Any]
) -> SelfType:
    kind: Any = type(f"Self_{digest}", (SelfType,), {"layout": layout})
    register_model(kind)(models.RecordModel)
    for name, method in methods.items():
        overload = overload_attribute if isinstance(layout.others[name], property) else overload_method
        overload(kind, name, strict=False, jit_options=dict(options))(_always(method.py_func))
    for name in layout.dtype.names or ():
        if layout.dtype[name].shape:
            lower_getattr(kind, name)(lambda *arguments, name=name: _view(name, *arguments))
            # Only what an operator has changed in place is ever assigned, so nothing is left to do.
            lower_setattr(kind, name)(lambda context, builder, signature, arguments: None)
    fields = [
        (name, {"type": numba.from_dtype(field[0].base), "offset": field[1]})
        for name, field in (layout.dtype.fields or {}).items()
    ]
    made: SelfType = kind(fields, layout.dtype.itemsize, False)
    return made


def _always(function: Any) -> Any:
    return functools.wraps(function)(lambda *args, **kwargs: function)


def _view(name: str, context: Any, builder: Any, owner: SelfType, record: Any) -> Any:
    kind, whole, offset = owner.typeof(name), context.get_value_type(types.int64), owner.offset(name)
    item = context.get_data_type(kind.dtype)
    if name in owner.layout.shared:
        address, *shape = (
            builder.load(cgutils.get_record_member(builder, record, offset + 8 * index, whole))
            for index in range(1 + kind.ndim)
        )
        data = builder.inttoptr(address, item.as_pointer())
    else:
        shape = [whole(length) for length in owner.layout.state[name].shape]
        data = cgutils.get_record_member(builder, record, offset, item)
    strides = [whole(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
