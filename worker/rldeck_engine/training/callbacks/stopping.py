"""Callbacks that end training early."""

from __future__ import annotations

from typing import Any

from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.callbacks.view import TrainerView
from rldeck_engine.training.evaluation import Evaluation


class StopOnReward(Callback):
    def __init__(self, reward_threshold: float) -> None:
        self._threshold = reward_threshold

    def on_evaluation(self, trainer: TrainerView, evaluation: Evaluation, is_best: bool) -> None:
        if evaluation.mean >= self._threshold:
            trainer.stop(
                f"the mean reward of {evaluation.mean:.2f} reached the threshold of {self._threshold:g}"
            )


class StopOnNoImprovement(Callback):
    """Stops once more than `max_no_improvement_evals` evaluations in a row have set no new best."""

    def __init__(self, max_no_improvement_evals: int = 5, min_evals: int = 0) -> None:
        self._patience, self._min_evals = max_no_improvement_evals, min_evals
        self._evaluations = self._stale = 0

    def on_evaluation(self, trainer: TrainerView, evaluation: Evaluation, is_best: bool) -> None:
        self._evaluations += 1
        if self._evaluations > self._min_evals:
            self._stale = 0 if is_best else self._stale + 1
            if self._stale > self._patience:
                trainer.stop(f"{self._stale} evaluations in a row brought no improvement")

    def state_dict(self) -> dict[str, Any]:
        return {"evaluations": self._evaluations, "stale": self._stale}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._evaluations, self._stale = state["evaluations"], state["stale"]
