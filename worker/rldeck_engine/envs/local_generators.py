"""The generators that an environment holds beside `np_random`: those of its spaces, and any that it makes."""

import copy
import json
import random
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from rldeck_engine.envs.spaces import State

_KINDS = (np.random.Generator, np.random.RandomState, random.Random)
_SPACES_STREAM = 0x5ACE5


def seed_spaces(layers: Iterable[Any], seed: int) -> None:
    """Have `sample()` follow the seed, which Gymnasium's `reset` does not see to.

    The layers get copies, since a space in a class or a module is shared with evaluations and the script.
    """
    generator = np.random.default_rng([seed, _SPACES_STREAM])
    copies: dict[int, tuple[Space[Any], Space[Any]]] = {}

    def seeded(value: Any) -> Any:
        if isinstance(value, Space):
            if id(value) not in copies:
                copies[id(value)] = value, (own := copy.copy(value))
                vars(own).update({name: seeded(part) for name, part in _spaces_in(own).items()})
                own._np_random = generator
            return copies[id(value)][1]
        if isinstance(value, dict):
            return type(value)((key, seeded(part)) for key, part in value.items())
        return type(value)(map(seeded, value))

    for layer in layers:
        attributes: dict[str, Any] = {}
        for holder in (*reversed(type(layer).__mro__), layer):
            attributes |= getattr(holder, "__dict__", {})
        for name, value in attributes.items():
            if isinstance(value, Space):
                setattr(layer, name, seeded(value))


def _spaces_in(space: Space[Any]) -> dict[str, Any]:
    """The attributes that hold a space's parts: each a space, or a dict or tuple of them."""
    return {name: value for name, value in vars(space).items() if _parts(value)}


def _parts(value: Any) -> list[Space[Any]]:
    if isinstance(value, Space):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
    return list(items) if all(isinstance(item, Space) for item in items) else []


class LocalGenerators:
    """Those in the layers' attributes as they are now, followed from here on by their place."""

    def __init__(self, layers: Iterable[Any]) -> None:
        self._places = [
            place for depth, layer in enumerate(layers) for place in _places_in(layer, str(depth))
        ]

    def state_dict(self) -> State:
        state, seen = {}, set()
        for path, attributes, name in self._places:
            generator = attributes.get(name)
            if id(generator) not in seen and type(generator) in _KINDS:
                seen.add(id(generator))
                state[path] = _state_of(generator)
        return state

    def load_state_dict(self, state: State) -> None:
        for path, attributes, name in self._places:
            if path in state:
                _load(attributes[name], state[path])

    def digest(self) -> int:
        return zlib.crc32(json.dumps(self.state_dict(), default=np.ndarray.tolist).encode())


def _places_in(holder: Any, path: str) -> Iterator[tuple[str, dict[str, Any], str]]:
    attributes, in_space = vars(holder), isinstance(holder, Space)
    for name, value in attributes.items():
        is_np_random = not in_space and name == "_np_random" and type(value) is np.random.Generator
        if type(value) in _KINDS and not is_np_random:
            yield f"{path}.{name}", attributes, name
        elif in_space or isinstance(value, Space):
            for index, part in enumerate(_parts(value)):
                yield from _places_in(part, f"{path}.{name}.{index}")


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    version, words, spare = generator.getstate()
    return [version, np.array(words, np.uint32), spare]


def _load(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        version, words, spare = state
        generator.setstate((version, tuple(words.tolist()), spare))
