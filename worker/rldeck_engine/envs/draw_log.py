"""Where the global generators stood when an environment drew from them, so that its episode can be replayed.

Copies in one process share the generators with each other and with callbacks, so an episode's draws need not
follow each other.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rldeck_engine.envs.draw_watch import DrawWatch
from rldeck_engine.envs.global_generators import (
    Position,
    Positions,
    load_positions,
    move_all_to,
    save_positions,
)
from rldeck_engine.envs.spaces import State

T = TypeVar("T")

_MAX_LOG_BYTES, _BYTES_PER_MARK = 1 << 26, 200


class DrawLog:
    """One episode's draws. Call 0 is its reset, and the steps follow."""

    def __init__(self, watch: DrawWatch, saved: State | None = None) -> None:
        """With a `saved` log, the calls draw what they did then."""
        self._positions = watch.positions
        self._marks: list[tuple[int, str, Position]] = []
        self._left_at: Positions = {}
        self._blocks: dict[bytes, bytes] = {}
        self._calls = self._bytes = 0
        self._saved: list[tuple[int, str, Position]] = []
        self._to_replay: dict[int, Positions] = {}
        if saved is not None:
            for call, (name, position) in zip(saved["calls"].tolist(), load_positions(saved), strict=True):
                self._saved.append((call, name, position))
                self._to_replay.setdefault(call, {})[name] = position

    @property
    def is_full(self) -> bool:
        return self._bytes > _MAX_LOG_BYTES

    @property
    def is_as_saved(self) -> bool:
        """Whether the calls drew what the saved ones did."""
        return self._marks == self._saved

    def around(self, function: Callable[[Any], T]) -> Callable[[Any], T]:
        positions, to_replay = self._positions, self._to_replay

        def logged(argument: Any) -> T:
            if to_replay:
                move_all_to(to_replay.pop(self._calls, {}))
            before = positions()
            result = function(argument)
            if (after := positions()) is not before:
                self._note_draws(before, after)
            self._calls += 1
            return result

        return logged

    def _note_draws(self, before: Positions, after: Positions) -> None:
        for name, position in before.items():
            if after[name] is not position:
                if position != self._left_at.get(name) and not self.is_full:
                    self._mark(name, position)
                self._left_at[name] = after[name]

    def _mark(self, name: str, position: Position) -> None:
        block, rest = position
        self._bytes += _BYTES_PER_MARK + (0 if block in self._blocks else len(block))
        self._marks.append((self._calls, name, Position(self._blocks.setdefault(block, block), rest)))

    def state_dict(self) -> State | None:
        if not self._marks:
            return None
        calls = np.array([call for call, _, _ in self._marks])
        return {"calls": calls, **save_positions((name, position) for _, name, position in self._marks)}
