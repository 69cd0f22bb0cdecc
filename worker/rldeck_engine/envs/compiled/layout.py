"""How one copy's attributes lie in memory: as a record, which compiled code takes for `self`."""

import itertools
from typing import Any

import numpy as np

from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.compiled.base import CompiledEnv, attributes_of, is_numeric, is_shared
from rldeck_engine.envs.masks import KEY, METHOD
from rldeck_engine.envs.spaces import Array

_SCALARS = {"b": np.bool_, "i": np.int64, "u": np.int64, "f": np.float64}


class Layout:
    def __init__(self, model: CompiledEnv) -> None:
        attributes = attributes_of(model)
        numeric = {name: value for name, value in attributes.items() if is_numeric(value)}
        self.others = {name: value for name, value in attributes.items() if name not in numeric}
        """Methods, and values that only Python can use."""
        if KEY in model.info_keys:
            self.others.setdefault(METHOD, _mask_in_info)
        self.shared = {
            name: np.ascontiguousarray(value) for name, value in numeric.items() if is_shared(value)
        }
        """Read-only arrays. The record has the address and the shape of each."""
        self.state = {name: _stored(value) for name, value in numeric.items() if name not in self.shared}
        for (first, a), (second, b) in itertools.combinations(self.state.items(), 2):
            if np.shares_memory(a, b):
                raise EnvError(
                    f"self.{first} and self.{second} of {type(model).__name__} share their memory, which "
                    "compiled code cannot keep up. Give one of them a .copy()."
                )
        self._first = self.state | {
            name: np.array([array.ctypes.data, *array.shape], np.int64) for name, array in self.shared.items()
        }
        self.dtype = np.dtype([(name, a.dtype, a.shape) for name, a in self._first.items()], align=True)
        self.info_keys = tuple(model.info_keys)
        self.info_numbers = tuple(
            key for key in self.info_keys if key in self.state and self.state[key].size == 1
        )

    def records(self, count: int) -> Array:
        """For that many copies, as the constructor left them."""
        records = np.zeros(count, self.dtype)
        for name, value in self._first.items():
            records[name] = value
        return records

    def info(self, record: Any) -> dict[str, Any]:
        values = {key: self.shared.get(key, record[key]) for key in self.info_keys}
        return {key: value.copy() if value.ndim else value.item() for key, value in values.items()}

    def describe(self) -> str:
        """All that machine code depends on."""
        shared = [(name, array.dtype.str, array.ndim) for name, array in self.shared.items()]
        return repr((self.dtype.descr, shared, self.info_numbers))


def _mask_in_info(self: Any) -> Any:
    return self.action_mask


def _stored(value: Any) -> Array:
    array = np.asarray(value)
    return array if array.ndim else array.astype(_SCALARS.get(array.dtype.kind, np.int64))
