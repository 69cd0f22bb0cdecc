"""Notices each draw from a global generator, cheaply enough to look before and after every step.

Reading a generator's position takes longer than a step of CartPole. So it is read only when a few bytes of
its memory, which every draw changes, are no longer as they were.
"""

import ctypes
import functools
import random
import sys
from typing import Any

import numpy as np

from rldeck_engine.envs.global_generators import Position, Positions, generator_names, move_to, position_of

_WINDOW = 256
_TWISTER_BYTES = 624 * 4 + 4  # its block, and the place in it
_HEADER = object.__basicsize__
_BLIND = object()


class DrawWatch:
    def __init__(self) -> None:
        self._windows: dict[str, _Window] = {}
        self._positions: Positions = {}
        self._views: list[Any] = [_BLIND]
        self._copies: list[Any] = []
        self._lacks_torch = True

    def positions(self) -> Positions:
        """The very same dict for as long as no generator moves."""
        if self._copies != self._views or (self._lacks_torch and "torch" in sys.modules):
            self._read()
        return self._positions

    def _read(self) -> None:
        for name in generator_names():
            window = self._windows.get(name)
            if window is None or window.has_changed():
                position = position_of(name)
                self._windows[name] = _Window(name, position, blind=not _shows_draws(name))
                if position != self._positions.get(name):
                    self._positions = self._positions | {name: position}
        self._lacks_torch = "torch" not in self._windows
        self._views = [view for window in self._windows.values() for view in window.views]
        self._copies = [each for window in self._windows.values() for each in window.copies]


class _Window:
    """Live views into one generator, and copies of them. A blind one always seems to have changed."""

    def __init__(self, name: str, position: Position, blind: bool = False) -> None:
        self.views: list[Any] = [_BLIND]
        self.copies: list[Any] = [None]
        if blind:
            return
        # Normal numbers come in pairs, and the spare one is drawn without moving the twister.
        if name == "python":
            generator = vars(random)["_inst"]
            self._watch(_memory(id(generator) + _HEADER, _WINDOW), vars(generator))
        elif name == "numpy" and position.block:
            legacy = np.random.mtrand._rand
            self._twister = np.random.mtrand.get_bit_generator()  # held, so that its memory stays
            end = self._twister.ctypes.state_address + _TWISTER_BYTES
            own = _memory(id(legacy) + _HEADER, type(legacy).__basicsize__ - _HEADER)
            self._watch(_memory(end - _WINDOW, _WINDOW), own)
        elif name == "torch" and not position.rest[1].strip("0"):  # Its spare lies out of sight.
            self._watch(_memory(sys.modules["torch"].default_generator._cdata, _WINDOW))

    def _watch(self, *views: Any) -> None:
        self.views = list(views)
        self.copies = [dict(view) if isinstance(view, dict) else bytearray(view) for view in views]

    def has_changed(self) -> bool:
        return self.copies != self.views


def _memory(address: int, size: int) -> Any:
    return (ctypes.c_char * size).from_address(address)


@functools.cache
def _shows_draws(name: str) -> bool:
    """Tries the window out, since the libraries promise nothing about their memory."""
    draws: dict[str, Any] = {
        "python": lambda: random.gauss(0, 1),
        "numpy": np.random.standard_normal,
        "torch": lambda: sys.modules["torch"].randn((), device="cpu"),
    }
    start = position_of(name)
    try:
        for _ in range(3):
            window = _Window(name, position_of(name))
            draws[name]()
            if not window.has_changed():
                return False
    except (AttributeError, KeyError):
        return False
    finally:
        move_to(name, start)
    return True
