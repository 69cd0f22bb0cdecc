"""Callbacks that ask for checkpoints to be kept."""

from __future__ import annotations

from typing import Any

from rldeck_engine.envs.base import Episode
from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.callbacks.view import TrainerView


class KeepPeriodic(Callback):
    def __init__(self, save_freq: int) -> None:
        self.every = save_freq

    def on_step(self, trainer: TrainerView) -> None:
        trainer.keep("periodic")


class KeepTenths(Callback):
    """Periodic checkpoints under a budget of episodes, whose number of steps is not known ahead."""

    def __init__(self, n_episodes: int) -> None:
        self._n_episodes = n_episodes
        self._kept = 0

    def on_episode(self, trainer: TrainerView, episode: Episode) -> None:
        # Not by `progress`, which may include the episodes of a model that this run trains on from.
        left = max((trainer.budget.max_episodes or 0) - trainer.episodes, 0)
        tenth = 10 * (self._n_episodes - left) // self._n_episodes
        if tenth > self._kept:
            self._kept = tenth
            trainer.keep("periodic")

    def state_dict(self) -> dict[str, Any]:
        return {"kept": self._kept}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._kept = state["kept"]


class BestTrainingReturn(Callback):
    """Keeps the checkpoint with the best mean return over recent training episodes."""

    def __init__(self, check_freq: int = 1000) -> None:
        self.every = check_freq
        self._best: float | None = None

    def on_step(self, trainer: TrainerView) -> None:
        mean = trainer.mean_return
        if mean is not None and (self._best is None or mean > self._best):
            self._best = mean
            trainer.keep("best_training", mean)

    def state_dict(self) -> dict[str, Any]:
        return {"best": self._best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._best = state["best"]
