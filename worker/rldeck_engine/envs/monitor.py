"""Episode totals taken beneath the wrappers that clip rewards, skip frames or end episodes early."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from rldeck_engine.envs.carryover import layers
from rldeck_engine.envs.info_metrics import InfoMeter, Metrics
from rldeck_engine.envs.spaces import Env, State


def success_of(info: dict[str, Any]) -> bool | None:
    """Whether an episode's last `info` reports success, or None if the task has no such notion."""
    success = info.get("is_success")
    return None if success is None else bool(success)


class Monitor(gym.Wrapper[Any, Any, Any, Any]):
    """An episode counts as finished when the bare environment is reset, whichever wrapper ended it."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.reward, self.length = 0.0, 0
        self._finished: tuple[float, int] | None = None
        self.meter: InfoMeter | None = None
        self.finished_totals: Metrics = {}
        """The meter's, of the episode that `pop_finished` gives."""

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self.reward += float(result[1])
        self.length += 1
        if self.meter:
            self.meter.add(result[4], bare=True)
        return result

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.finish()
        return self.env.reset(seed=seed, options=options)

    def finish(self) -> None:
        totals = self.meter.pop_totals() if self.meter else {}
        # A wrapper may reset twice in a row; the first total is the episode that the agent played.
        if self.length and self._finished is None:
            self._finished, self.finished_totals = (self.reward, self.length), totals
        self.reward, self.length = 0.0, 0

    def pop_finished(self) -> tuple[float, int] | None:
        finished, self._finished = self._finished, None
        return finished

    def state_dict(self) -> State:
        state = {"reward": np.array([self.reward]), "length": self.length}
        return state | (self.meter.state_dict() if self.meter else {})

    def load_state_dict(self, state: State) -> None:
        self.reward, self.length = float(state["reward"][0]), state["length"]
        if self.meter:
            self.meter.load_state_dict(state)


def monitor_of(env: Env) -> Monitor | None:
    return next((layer for layer in layers(env) if isinstance(layer, Monitor)), None)
