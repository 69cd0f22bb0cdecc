"""An algorithm's attributes as a state and back, so that resuming needs no code of the algorithm's own.

What cannot be restored as it was is refused: leaving it out would make a resumed run differ in silence.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator
from enum import Enum
from functools import partial
from inspect import isclass, isroutine
from typing import Any

import numpy as np
from gymnasium import Space
from pydantic import BaseModel

from rldeck.spec import Schedule
from rldeck_engine.envs.spaces import State
from rldeck_engine.errors import CheckpointError
from rldeck_engine.nets.deferred import torch

_KIND = "$kind"
_PLAIN = (type(None), bool, int, float, str)
_SEQUENCES = {"tuple": tuple, "set": set, "deque": deque}


def to_state(value: Any, path: str) -> Any:
    """Arrays and JSON values, marked with their kind wherever it would otherwise be lost."""
    kind = type(value)
    if kind in _PLAIN or (kind is np.ndarray and value.dtype.kind in "biuf"):
        return value
    if kind is list:
        return [to_state(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if kind in _SEQUENCES.values():
        items = to_state(list(value), path)
        return {_KIND: kind.__name__, "items": items, "maxlen": getattr(value, "maxlen", None)}
    if kind is dict and all(type(key) is str for key in value):
        return {key: to_state(item, f"{path}[{key!r}]") for key, item in value.items()}
    if kind is dict:
        return {_KIND: "dict", "items": to_state(list(value.items()), path)}
    if isinstance(value, np.generic):
        return {_KIND: "number", "value": np.asarray(value)}
    if isinstance(value, np.random.Generator):
        return {_KIND: "generator", **to_state(value.bit_generator.state, path)}
    if "torch" in sys.modules and isinstance(value, torch.Tensor):
        return {_KIND: "tensor", "value": value.numpy(force=True), "device": str(value.device)}
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        return {_KIND: "object", **to_state(dict(value.state_dict()), path)}
    if kind is Schedule:
        return {_KIND: "schedule", "items": to_state([value.kind, value.points, value.interpolate], path)}
    if name := _name_of_constant(value):
        return {_KIND: "constant", "name": name}
    what = f"an array of type {value.dtype}" if kind is np.ndarray else f"a {kind.__name__}"
    raise CheckpointError(
        f"{path} is {what}, which cannot be saved for a resume. Keep it in numbers, text, arrays, "
        "tensors, lists and dicts, give it state_dict and load_state_dict, or, if it never changes, "
        "name it in the algorithm's `unsaved`."
    )


def _name_of_constant(value: Any) -> str | None:
    """Any other callable is an object, and may remember its calls."""
    if isinstance(value, partial):
        return _name_of_constant(value.func)
    if isroutine(value) or isclass(value):
        return str(getattr(value, "__qualname__", value))
    if getattr(value, "is_saved_with_learner", False):
        return type(value).__name__
    is_frozen = isinstance(value, BaseModel) and value.model_config.get("frozen")
    is_setting = "torch" in sys.modules and isinstance(value, torch.device | torch.dtype)
    return repr(value) if is_frozen or is_setting or isinstance(value, Space | Enum) else None


def left_to_init(saved: Any, path: str) -> Iterator[tuple[str, str]]:
    """The parts that a state cannot make by itself, which `__init__` must: their paths and names."""
    if isinstance(saved, list):
        for index, item in enumerate(saved):
            if isinstance(item, list | dict):
                yield from left_to_init(item, f"{path}[{index}]")
    elif isinstance(saved, dict) and saved.get(_KIND) in ("object", "constant"):
        yield path, saved["name"] if saved[_KIND] == "constant" else ""
    elif isinstance(saved, dict):
        for key, item in saved.items():
            yield from left_to_init(item, path if _KIND in saved else f"{path}[{key!r}]")


def from_state(saved: Any, current: Any, path: str) -> Any:
    """The value again. `current`, which a new algorithm has in its place, is filled in where it can be."""
    if isinstance(saved, list):
        return _items(saved, current, path)
    if not isinstance(saved, dict):
        return saved.copy() if isinstance(saved, np.ndarray) else saved
    kind = saved.get(_KIND)
    fields = {key: item for key, item in saved.items() if key != _KIND}
    # Release 0.1.0 marked neither generators nor objects.
    if kind == "generator" or (kind is None and isinstance(current, np.random.Generator)):
        return _generator(fields, current)
    if kind == "object" or (kind is None and hasattr(current, "load_state_dict")):
        _made_at_start(current, path).load_state_dict(from_state(fields, dict(current.state_dict()), path))
        return current
    if kind is None:
        held = current if isinstance(current, dict) else {}
        return {key: from_state(item, held.get(key), f"{path}[{key!r}]") for key, item in saved.items()}
    if kind == "dict":
        return dict(_items(saved["items"], list(current.items()) if isinstance(current, dict) else (), path))
    if kind in _SEQUENCES:
        items = _items(saved["items"], current, path)
        return deque(items, saved["maxlen"]) if kind == "deque" else _SEQUENCES[kind](items)
    if kind == "schedule":
        return Schedule(*_items(saved["items"], None, path))
    if kind == "number":
        return saved["value"][()]
    return _tensor(saved, current) if kind == "tensor" else _made_at_start(current, path)


def _items(saved: list[Any], current: Any, path: str) -> list[Any]:
    held = dict(enumerate(current)) if isinstance(current, list | tuple | deque) else {}
    return [from_state(item, held.get(index), f"{path}[{index}]") for index, item in enumerate(saved)]


def _generator(saved: State, current: Any) -> Any:
    if not isinstance(current, np.random.Generator):
        current = np.random.default_rng(0)
    current.bit_generator.state = saved
    return current


def _tensor(saved: State, current: Any) -> Any:
    from rldeck_engine.nets.torch.devices import obstacle  # The fused learner loads no torch.

    device = saved["device"]
    tensor = torch.tensor(saved["value"], device="cpu" if device == "cpu" or obstacle(device) else device)
    if isinstance(current, torch.Tensor) and current.requires_grad:  # an optimiser holds on to this one
        current.detach().copy_(tensor)
        return current
    return tensor


def _made_at_start(current: Any, path: str) -> Any:
    if current is None:
        raise CheckpointError(
            f"{path} cannot be restored, because the algorithm's __init__ does not make it."
        )
    return current
