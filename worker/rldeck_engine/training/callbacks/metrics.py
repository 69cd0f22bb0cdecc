"""The training curves: episode statistics, the latest update's losses, and speed."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from rldeck_engine.envs.base import Episode
from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.callbacks.info_curves import InfoCurves
from rldeck_engine.training.callbacks.view import TrainerView

_POINTS_PER_EPISODE_BUDGET = 100


class LogMetrics(Callback):
    """Logs every `log_interval` steps; under a budget of episodes, also at each hundredth of them."""

    def __init__(
        self,
        log_interval: int,
        window: int,
        n_episodes: int | None,
        clock: Callable[[], float],
        info: InfoCurves,
    ) -> None:
        self._clock, self._info = clock, info
        self.every = log_interval
        self._episodes_per_point = max(n_episodes // _POINTS_PER_EPISODE_BUDGET, 1) if n_episodes else 0
        self._returns: deque[float] = deque(maxlen=window)
        self._lengths: deque[int] = deque(maxlen=window)
        self._successes: deque[bool] = deque(maxlen=window)
        self._logged_step = -1
        self.start_clock(0)

    def start_clock(self, step: int) -> None:
        self._started = (step, self._clock())

    @property
    def mean_return(self) -> float | None:
        return sum(self._returns) / len(self._returns) if self._returns else None

    def on_episode(self, trainer: TrainerView, episode: Episode) -> None:
        self._returns.append(episode.reward)
        self._lengths.append(episode.length)
        self._info.add(episode.metrics)
        if episode.success is not None:
            self._successes.append(episode.success)
        if self._episodes_per_point and trainer.episodes % self._episodes_per_point == 0:
            trainer.callbacks.call_soon(self)

    def on_step(self, trainer: TrainerView) -> None:
        if trainer.step == self._logged_step:
            return
        self._logged_step = trainer.step
        for tag, window in (
            ("rollout/ep_rew_mean", self._returns),
            ("rollout/ep_len_mean", self._lengths),
            ("rollout/success_rate", self._successes),
        ):
            if window:
                trainer.log(tag, sum(window) / len(window))
        for key, value in self._info.means().items():
            trainer.log(f"info/{key}", value)
        for tag, value in trainer.algorithm.pop_metrics().items():
            trainer.log(tag, value)
        first_step, first_time = self._started
        if trainer.step > first_step and (seconds := self._clock() - first_time) > 0:
            trainer.log("time/fps", (trainer.step - first_step) / seconds)

    def on_training_end(self, trainer: TrainerView) -> None:
        self._info.note_unseen()

    def state_dict(self) -> dict[str, Any]:
        windows = [list(window) for window in (self._returns, self._lengths, self._successes)]
        return {"windows": windows, "logged_step": self._logged_step, "info": self._info.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._logged_step = state["logged_step"]
        self._info.load_state_dict(state.get("info", {}))
        windows: tuple[deque[Any], ...] = (self._returns, self._lengths, self._successes)
        for window, values in zip(windows, state["windows"], strict=True):
            window.clear()
            window.extend(values)
