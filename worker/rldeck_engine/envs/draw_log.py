"""Where the global generators stood when an environment drew from them, so that its episode can be replayed.

Copies in one process share the generators with each other and with callbacks, so an episode's draws need not
follow each other. Reading a generator takes longer than a step of CartPole, so all are watched only at first,
and from then on those that have been seen to move.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from rldeck_engine.envs.carryover import layers
from rldeck_engine.envs.global_generators import (
    Position,
    Positions,
    generator_names,
    load_positions,
    move_to,
    position_of,
    positions,
    save_positions,
)
from rldeck_engine.envs.spaces import Env, State

T = TypeVar("T")

_NEVER_DRAW = ("gymnasium.envs.", "gymnasium.wrappers.common", "ale_py.", "rldeck_engine.")
_FIRST_CALLS, _FIRST_CALLS_PER_COPY = 200, 4
_STEPS_BETWEEN_LOOKS = 500
_MAX_LOG_BYTES, _BYTES_PER_MARK = 1 << 26, 200


class DrawWatch:
    """Decides for a batch of environments which generators are watched."""

    def __init__(self, envs: Sequence[Env]) -> None:
        self._may_draw = not all(type(layer).__module__.startswith(_NEVER_DRAW) for layer in layers(envs[0]))
        self.names = generator_names() if self._may_draw else ()
        self.moved: set[str] = set()
        self._calls_left = _FIRST_CALLS + _FIRST_CALLS_PER_COPY * len(envs)
        self._steps_since_look = 0
        self._seen: Positions = {}

    def count_call(self) -> None:
        self._calls_left -= 1
        if self._calls_left == 0:
            self.start_afresh()

    def count_steps(self, steps: int) -> None:
        """Now and then, look for a generator that has moved unwatched."""
        self._steps_since_look += steps
        if self._steps_since_look >= _STEPS_BETWEEN_LOOKS:
            self._look()

    def _look(self) -> None:
        if self._may_draw and self._calls_left <= 0:
            before = self._seen
            self._seen = positions()
            self.moved.update(name for name in before if before[name] != self._seen[name])
            self.names, self._steps_since_look = tuple(sorted(self.moved)), 0

    def start_afresh(self, moved: Iterable[str] = ()) -> None:
        """Overlook what has happened since the last look, as it was no environment's doing."""
        self.moved.update(moved)
        self._seen = {}
        self._look()


class DrawLog:
    """One episode's draws. Call 0 is its reset, and the steps follow."""

    def __init__(self, watch: DrawWatch, saved: State | None = None) -> None:
        """With a `saved` log, the calls draw what they did then."""
        self._watch = watch
        self._marks: list[tuple[int, str, Position]] = []
        self._left_at: Positions = {}
        self._blocks: dict[bytes, bytes] = {}
        self._calls = self._bytes = 0
        self._saved: list[tuple[int, str, Position]] = []
        if saved is not None:
            pairs = zip(saved["calls"].tolist(), load_positions(saved), strict=True)
            self._saved = [(call, name, position) for call, (name, position) in pairs]
            watch.start_afresh(name for _, name, _ in self._saved)
        self._to_replay: dict[int, Positions] = {}
        for call, name, position in self._saved:
            self._to_replay.setdefault(call, {})[name] = position

    @property
    def is_full(self) -> bool:
        return self._bytes > _MAX_LOG_BYTES

    def call(self, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        watch = self._watch
        for name, position in self._to_replay.pop(self._calls, {}).items():
            move_to(name, position)
        before = [(name, position_of(name)) for name in watch.names]
        result = function(*args, **kwargs)
        for name, position in before:
            after = position_of(name)
            if after != position:
                watch.moved.add(name)
                if position != self._left_at.get(name) and not self.is_full:
                    self._mark(name, position)
                self._left_at[name] = after
        self._calls += 1
        watch.count_call()
        return result

    def _mark(self, name: str, position: Position) -> None:
        block, rest = position
        self._bytes += _BYTES_PER_MARK + (0 if block in self._blocks else len(block))
        self._marks.append((self._calls, name, Position(self._blocks.setdefault(block, block), rest)))

    def replayed(self, before: Positions) -> bool:
        """Whether the calls drew what the saved ones did, and nothing else since the positions `before`."""
        return self._marks == self._saved and all(
            name in self._left_at or position_of(name) == position for name, position in before.items()
        )

    def state_dict(self) -> State | None:
        if not self._marks:
            return None
        calls = np.array([call for call, _, _ in self._marks])
        return {"calls": calls, **save_positions((name, position) for _, name, position in self._marks)}
