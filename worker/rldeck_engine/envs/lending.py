"""Lends a training's only environment to an evaluation, for a simulator that allows no second instance."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gymnasium.wrappers import TimeLimit

from rldeck.spec import Spec
from rldeck_engine.envs.base import EnvError, VecEnv
from rldeck_engine.envs.carryover import Carryover
from rldeck_engine.envs.factory import make_vec_env
from rldeck_engine.envs.recipe import EnvRecipe
from rldeck_engine.envs.spaces import Env, State

_LIMIT = "max_episode_steps"


class Loan:
    """The training's episode is put aside and replayed afterwards, just as a resume would replay it."""

    def __init__(self, training: VecEnv, instance: Env) -> None:
        self._training, self._instance = training, instance
        self.saved: State | None = None
        """The training's state, while the instance is lent."""
        self.is_exact = True
        """Whether it has come back exactly each time."""
        self.lost_episode = False
        """Whether its last return cost the training the episode that it was in."""

    @property
    def is_between_episodes(self) -> bool:
        return bool(self._training.terminated[0] or self._training.truncated[0])

    def evaluation_env(self, spec: Spec, seed: int, env_kwargs: Mapping[str, Any]) -> VecEnv:
        """It is used within `lent`, and never closed. Raises EnvError if it would take other arguments."""
        trained_limit = EnvRecipe.of(spec, spec.env_kwargs).step_limit
        limit = EnvRecipe.of(spec, env_kwargs, must_end=True).step_limit
        same_arguments = {**spec.env_kwargs, _LIMIT: None} == {**env_kwargs, _LIMIT: None}
        if not same_arguments or trained_limit not in (None, limit):
            raise EnvError(
                "Only the training's instance is at hand, and that keeps its arguments. Leave out the "
                "evaluation's own env_kwargs, and evaluate the model with them once the training has ended."
            )
        env = TimeLimit(self._instance, limit) if limit and not trained_limit else self._instance
        normalizer = self._training.normalizer
        return make_vec_env(
            spec, seed, evaluation=True, normalizer=normalizer, env_kwargs=env_kwargs, instance=env
        )

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Enter it with the training's global generators in place."""
        training = self._training
        flags = training.terminated.copy(), training.truncated.copy()
        # A first episode is replayed from its seed alone, which would keep what the evaluation has added.
        carryover = Carryover(self._instance)
        carried = carryover.state_dict()
        self.saved = saved = training.state_dict()
        try:
            yield
        finally:
            self.saved = None
            carryover.load_state_dict(carried)
            is_exact = not training.load_state_dict(saved)
            if is_exact:
                carryover.load_state_dict(carried)
            training.terminated[:], training.truncated[:] = flags
            self.is_exact &= is_exact
            self.lost_episode = not is_exact and not self.is_between_episodes
