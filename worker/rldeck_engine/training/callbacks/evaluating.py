"""Evaluation during training."""

from __future__ import annotations

from typing import Any

from rldeck_engine.collect.randomness import derive_seed
from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.callbacks.info_curves import admit
from rldeck_engine.training.callbacks.view import TrainerView
from rldeck_engine.training.evaluation import Evaluation


class Evaluate(Callback):
    """Logs evaluations under the section `tag`, in environments with their own arguments."""

    def __init__(
        self,
        tag: str,
        env_kwargs: dict[str, Any] | None = None,
        eval_freq: int = 10_000,
        n_eval_episodes: int = 5,
    ) -> None:
        self.every = eval_freq
        self._tag, self._env_kwargs, self._episodes = tag, env_kwargs, n_eval_episodes
        self._info_keys: dict[str, None] = {}

    def on_step(self, trainer: TrainerView) -> bool | None:
        self._evaluate(trainer)
        return None

    def _evaluate(self, trainer: TrainerView) -> Evaluation:
        # Seeded by the step, so that evaluation has no state and can be abandoned and begun again.
        seed = derive_seed(trainer.seed, "evaluation", trainer.step)
        evaluation = trainer.evaluate(self._episodes, seed, env_kwargs=self._env_kwargs)
        trainer.log(f"{self._tag}/mean_reward", evaluation.mean)
        trainer.log(f"{self._tag}/mean_ep_length", evaluation.mean_length)
        if evaluation.success_rate is not None:
            trainer.log(f"{self._tag}/success_rate", evaluation.success_rate)
        for key in admit(self._info_keys, evaluation.metrics):
            trainer.log(f"{self._tag}/info/{key}", evaluation.metrics[key])
        return evaluation

    def state_dict(self) -> dict[str, Any]:
        return {"info_keys": list(self._info_keys)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._info_keys = dict.fromkeys(state.get("info_keys", ()))


class KeepBest(Evaluate):
    """The spec's periodic evaluation: it picks the best checkpoint, and the other callbacks hear of it."""

    def __init__(self, eval_freq: int, n_eval_episodes: int) -> None:
        super().__init__("eval", None, eval_freq, n_eval_episodes)
        self._best: float | None = None

    def on_step(self, trainer: TrainerView) -> bool | None:
        evaluation = self._evaluate(trainer)
        is_best = self._best is None or evaluation.mean > self._best
        if is_best:
            self._best = evaluation.mean
            trainer.keep("best", evaluation)
        trainer.callbacks.on_evaluation(trainer, evaluation, is_best)
        return None

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"best": self._best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._best = state["best"]
