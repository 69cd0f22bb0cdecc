"""What a script's function is given."""

import os
import time
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, SupportsFloat, TypeAlias

from rldeck.journal import Journal
from rldeck.spec import Spec, load_spec
from rldeck.spec.scripts.hyperparams import ScriptHyperparams
from rldeck_engine.code.running import Pinned, pinned_here
from rldeck_engine.collect.randomness import derive_seed
from rldeck_engine.envs.base import Episode
from rldeck_engine.envs.carryover import layers
from rldeck_engine.envs.local_generators import seed_spaces
from rldeck_engine.envs.recipe import EnvRecipe
from rldeck_engine.envs.spaces import Env
from rldeck_engine.scripts.episodes import Episodes

Predict: TypeAlias = Callable[..., Any]
"""From one observation to an action. It may also take `episode_start` and `action_masks`."""


class Run:
    """One seed of an experiment. It can be sent to other processes, as a vector environment does."""

    def __init__(self, spec: Spec, seed: int, folder: Path, writer: Any, journal: Journal) -> None:
        assert isinstance(spec.hyperparams, ScriptHyperparams)
        assert spec.n_timesteps is not None
        self.seed = seed
        self.hyperparams: dict[str, Any] = deepcopy(spec.hyperparams.values)
        self.n_timesteps = spec.n_timesteps
        self.env_id = spec.env_id
        self.folder = folder
        """Empty at the start. Its files are kept, and its event files and CSV become curves."""
        self.writer = writer
        """An `rldeck.Writer` of this run."""
        self._spec, self._journal = spec, journal
        self._home = os.getpid()
        self._made: list[_TrainingEnv] = []
        self._tally = _Tally(journal, spec.log_interval)

    def make_env(self, *, evaluation: bool = False) -> Env:
        """The spec's environment, whose steps and episodes are logged, unless it is for `evaluation`."""
        spec = self._spec
        if evaluation:
            return EnvRecipe.of(spec, spec.evaluation_env_kwargs, must_end=True).make()
        # Other processes cannot count along, and would all take the same seed.
        at_home = os.getpid() == self._home
        seed = (derive_seed(self.seed, "training") + len(self._made)) if at_home else None
        self._made.append(_TrainingEnv(EnvRecipe.of(spec, spec.env_kwargs).make(), spec, self._tally, seed))
        return self._made[-1]

    def close(self) -> None:
        """Called once the function has ended."""
        self._tally.report()
        while self._made:
            self._made.pop().close()

    def __reduce__(self) -> tuple[Any, ...]:
        given = (self.seed, self.folder, self.writer, self._journal)
        return _elsewhere, (pinned_here(), self._spec.model_dump(mode="json"), self._home, *given)


def _elsewhere(pinned: Pinned | None, spec: dict[str, Any], home: int, *given: Any) -> Run:
    if pinned and not pinned_here():
        pinned.load()
    run = Run(load_spec(spec), *given)
    run._home = home
    return run


class _Tally:
    """The steps of all of a process's environments that the worker has yet to hear of."""

    def __init__(self, journal: Journal, log_interval: int) -> None:
        self._journal, self._every = journal, log_interval
        self._steps, self._process = 0, os.getpid()

    def begin(self) -> None:
        if self._process != os.getpid():  # a forked copy must not report its parent's steps again
            self._steps, self._process = 0, os.getpid()
        self.report(always=True)

    def step(self) -> None:
        if self._steps >= self._every:
            self.report()
        self._steps += 1

    def report(self, *, always: bool = False) -> None:
        if self._steps or always:
            self._journal.add("steps", self._steps, time.time())
        self._steps = 0

    def episode(self, episode: Episode) -> None:
        self._journal.add("episode", self._steps, time.time(), *episode)
        self._steps = 0


class _TrainingEnv(Episodes):
    def __init__(self, env: Env, spec: Spec, tally: _Tally, seed: int | None) -> None:
        super().__init__(env, spec.info_metrics, tally.episode)
        self._tally, self._first_seed, self._is_closed = tally, seed, False
        tally.begin()
        if seed is not None:
            seed_spaces(layers(env), seed)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._tally.step()
        return super().step(action)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        first_seed, self._first_seed = self._first_seed, None
        return super().reset(seed=first_seed if seed is None else seed, options=options)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._tally.report()
            super().close()
