"""The hooks through which code takes part in a run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rldeck_engine.envs.base import Episode
    from rldeck_engine.training.evaluation import Evaluation


class Callback:
    """Override the hooks that you need. One that returns False ends training, as if its budget were spent.

    Each is given the `Trainer` itself. The built-in callbacks ask of it only what `TrainerView` lists.

    A callback that remembers anything should save it in `state_dict`, so that a resumed run is exact.
    """

    every: int = 1
    """Environment steps between calls of `on_step`; 0 for none."""

    def on_training_start(self, trainer: Any) -> None:
        """Called once in a run's life, and not again when it resumes."""

    def on_step(self, trainer: Any) -> bool | None:
        """Called at the first step that reaches each multiple of `every`, after that step's update."""
        return None

    def on_episode(self, trainer: Any, episode: Episode) -> bool | None:
        """Called for each finished training episode."""
        return None

    def on_evaluation(self, trainer: Any, evaluation: Evaluation, is_best: bool) -> bool | None:
        """Called after each periodic evaluation."""
        return None

    def on_training_end(self, trainer: Any) -> None:
        """Called once, after the closing evaluation."""

    def state_dict(self) -> dict[str, Any]:
        """Nested dicts and lists of JSON values and numpy arrays."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
