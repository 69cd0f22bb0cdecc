"""A run's callbacks, and when each is due."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from rldeck.spec import Spec
from rldeck_engine.envs.base import Episode
from rldeck_engine.errors import CheckpointError
from rldeck_engine.plugins import CALLBACKS, PluginError
from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.callbacks.checkpoints import BestTrainingReturn, KeepPeriodic, KeepTenths
from rldeck_engine.training.callbacks.evaluating import Evaluate, KeepBest
from rldeck_engine.training.callbacks.stopping import StopOnNoImprovement, StopOnReward
from rldeck_engine.training.callbacks.view import TrainerView
from rldeck_engine.training.evaluation import Evaluation

NEVER = sys.maxsize
BUILT_IN: dict[str, type[Callback]] = {
    "evaluate": Evaluate,
    "best_training_return": BestTrainingReturn,
    "stop_on_reward": StopOnReward,
    "stop_on_no_improvement": StopOnNoImprovement,
}


def callbacks_of(spec: Spec) -> list[Callback]:
    """Evaluation comes first, so that a checkpoint of the same step carries its score."""
    callbacks: list[Callback] = [KeepBest(spec.eval_freq, spec.n_eval_episodes)]
    callbacks.append(
        KeepTenths(spec.n_episodes or 1) if spec.save_freq == "auto" else KeepPeriodic(spec.save_freq)
    )
    for named in spec.callbacks:
        factory = BUILT_IN.get(named.name) or CALLBACKS.get(named.name)
        try:
            callback = factory(**named.kwargs)
        except TypeError as error:
            raise PluginError(
                f"The callback {named.name!r} does not take these arguments: {error}"
            ) from error
        callbacks.append(callback)
    return callbacks


class CallbackList:
    """Calls only the hooks that are overridden, so that the training loop pays for no others."""

    def __init__(self, callbacks: Sequence[Callback]) -> None:
        for callback in callbacks:
            if not isinstance(callback, Callback):
                raise TypeError(f"A callback must be an instance of rldeck_engine.Callback, not {callback!r}")
        self.members = list(callbacks)
        self.listeners = [item for item in self.members if type(item).on_episode is not Callback.on_episode]
        """Those that hear of each episode."""
        self.start_at(0)

    def start_at(self, step: int) -> None:
        self._due = [_next_due(callback, step) for callback in self.members]
        self.next_due = min(self._due)
        """The step at which `on_step` has something to do."""

    def call_soon(self, callback: Callback) -> None:
        """Make a callback's `on_step` due at the current step."""
        self._due[self.members.index(callback)] = self.next_due = 0

    def on_step(self, trainer: TrainerView) -> None:
        # If one is interrupted, it and those after it are still due in the state that was saved.
        step = trainer.step
        for index, callback in enumerate(self.members):
            if step < self._due[index]:
                continue
            if isinstance(callback, Evaluate) and trainer.evaluations_wait:
                self._due[index] = step + 1
            else:
                _obey(trainer, callback, callback.on_step(trainer))
                self._due[index] = _next_due(callback, step)
        self.next_due = min(self._due)

    def on_episode(self, trainer: TrainerView, episode: Episode) -> None:
        for callback in self.listeners:
            _obey(trainer, callback, callback.on_episode(trainer, episode))

    def on_evaluation(self, trainer: TrainerView, evaluation: Evaluation, is_best: bool) -> None:
        for callback in self.members:
            _obey(trainer, callback, callback.on_evaluation(trainer, evaluation, is_best))

    def state_dict(self) -> dict[str, Any]:
        return {
            "names": self._names(),
            "due": self._due,
            "members": [callback.state_dict() for callback in self.members],
        }

    def load_state_dict(self, state: dict[str, Any], step: int) -> None:
        if state["names"] != self._names():
            raise CheckpointError(
                f"The state was saved with the callbacks {', '.join(state['names'])}, and this trainer has "
                f"{', '.join(self._names())}. Resume with the same ones."
            )
        for callback, saved in zip(self.members, state["members"], strict=True):
            callback.load_state_dict(saved)
        # The spec may have switched a callback on since, as by an `eval_freq` that was 0.
        self._due = [
            _next_due(callback, step) if due == NEVER else due
            for callback, due in zip(self.members, state["due"], strict=True)
        ]
        self.next_due = min(self._due)

    def _names(self) -> list[str]:
        return [type(callback).__name__ for callback in self.members]


def _next_due(callback: Callback, step: int) -> int:
    if callback.every <= 0 or type(callback).on_step is Callback.on_step:
        return NEVER
    return (step // callback.every + 1) * callback.every


def _obey(trainer: TrainerView, callback: Callback, answer: bool | None) -> None:
    if answer is not None and not answer:  # numpy's False is not False
        trainer.stop(f"the callback {type(callback).__name__} asked for it")
