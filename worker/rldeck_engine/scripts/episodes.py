"""Episodes of a plain Gymnasium environment, counted as those of the engine's batches are."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium as gym

from rldeck.spec.info_metrics import InfoMetrics
from rldeck_engine.envs.base import Episode
from rldeck_engine.envs.info_metrics import InfoMeter
from rldeck_engine.envs.monitor import Monitor, monitor_of, success_of
from rldeck_engine.envs.spaces import Env


class Episodes(gym.Wrapper[Any, Any, Any, Any]):
    """Reports each episode that ends, with the totals of the bare environment. One cut short is dropped."""

    def __init__(self, env: Env, info_metrics: InfoMetrics, report: Callable[[Episode], None]) -> None:
        monitor = monitor_of(env)
        self._monitor = monitor or Monitor(env)
        super().__init__(env if monitor else self._monitor)
        self._meter, self._report = InfoMeter(info_metrics), report
        self._monitor.meter = self._meter if self._meter.stepwise else None
        self._last_info: dict[str, Any] | None = None
        self._wrapped = monitor is not None

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        _, _, terminated, truncated, info = result
        if self._wrapped and self._meter.stepwise:
            self._meter.add(info)
        if terminated or truncated:
            # A wrapper may have ended a life and not the game, which only its reset shows.
            self._last_info = dict(info)
            if not self._wrapped:
                self._monitor.finish()
                self._report_finished()
        return result

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        self._report_finished()
        return result

    def _report_finished(self) -> None:
        info, self._last_info = self._last_info, None
        if (totals := self._monitor.pop_finished()) and info is not None:
            metrics = self._meter.of_last(info) | self._monitor.finished_totals
            self._report(Episode(0, *totals, success_of(info), metrics))
