"""The closing evaluation and the video of a script's `predict`, on the seeds that our own algorithms get."""

import inspect
import math
import reprlib
from collections.abc import Container
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck.spec import Spec
from rldeck.spec.video import VideoOptions
from rldeck_engine.arrays import Masks
from rldeck_engine.envs.base import Episode
from rldeck_engine.envs.carryover import reset_with_seed
from rldeck_engine.envs.global_generators import OwnGenerators
from rldeck_engine.envs.info_metrics import summed_keys
from rldeck_engine.envs.masks import MaskReader, choice_sizes
from rldeck_engine.envs.recipe import EnvRecipe
from rldeck_engine.envs.spaces import Env, Space
from rldeck_engine.envs.tape import Tape
from rldeck_engine.rendering.film import Video, film
from rldeck_engine.rendering.stage import Stage
from rldeck_engine.scripts.episodes import Episodes
from rldeck_engine.scripts.run import Predict
from rldeck_engine.scripts.taping import Taping
from rldeck_engine.training.evaluation import Evaluation, evaluation_of
from rldeck_engine.training.policy import closing_seed

_ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class PredictError(ValueError):
    """What a script has returned cannot be scored."""


def evaluate(predict: Predict, spec: Spec, run_seed: int, tape: Tape | None = None) -> Evaluation:
    """As a batch of `n_eval_envs` would play, one environment after another: `predict` takes no batches."""
    seed, count = closing_seed(run_seed), spec.n_eval_envs
    played: list[Episode] = []
    with OwnGenerators().in_place():
        bare = EnvRecipe.of(spec, spec.evaluation_env_kwargs, must_end=True).make()
    env = _Played(Episodes(bare, spec.info_metrics, played.append), predict)
    taping = None
    with suppress(ValueError):  # it is scored all the same
        taping = Taping(env, tape) if tape else None
    with closing(env), OwnGenerators(seed).in_place():
        for index in range(count):
            goal = len(played) + (spec.n_final_episodes + index) // count
            (obs, _), starting = reset_with_seed(env, seed + index), True
            if taping:
                taping.begin(seed + index)
            while (before := len(played)) < goal:
                obs, starting = _step(env, obs, starting, taping)
                if taping:
                    taping.went_on(played[before:])
    if lost := next((each for each in played if not math.isfinite(each.reward)), None):
        raise PredictError(f"An episode of the closing evaluation had a return of {lost.reward}.")
    return evaluation_of(played, seed, spec.deterministic_eval, summed_keys(spec.info_metrics))


def _step(env: "_Played", obs: Any, starting: bool, taping: Taping | None) -> tuple[Any, bool]:
    """The next observation, and whether it starts an episode."""
    if taping:
        taping.saw(obs)
    action = env.act(obs, starting)
    if taping:
        taping.acted(action, env.mask)
    obs, _, terminated, truncated, _ = result = env.step(action)
    if taping:
        taping.stepped(*result)
    return (env.reset()[0], True) if terminated or truncated else (obs, False)


def record(predict: Predict, spec: Spec, path: Path, options: VideoOptions) -> Video:
    with OwnGenerators().in_place():
        stage = Stage(spec, {})
    stage.env = env = _Played(stage.env, predict)
    with closing(env), OwnGenerators(options.seed).in_place():
        return film(stage, env.act, path, options, lambda: None)


class _Played(gym.Wrapper[Any, Any, Any, Any]):
    """An environment with the `predict` that plays it, which is told what else it has parameters for."""

    def __init__(self, env: Env, predict: Predict) -> None:
        super().__init__(env)
        self._predict = predict
        self._parameters: Container[str] = ()
        with suppress(ValueError):  # compiled functions have no signature
            self._parameters = inspect.signature(predict).parameters
        self._info: dict[str, Any] = {}
        self._masks: MaskReader | None = None
        self._steps = 0
        self.mask: Masks | None = None
        """The last that `predict` was told."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        obs, self._info = self.env.reset(seed=seed, options=options)
        reader, self._steps = MaskReader(self.env), 0
        self._masks = reader if choice_sizes(self.action_space) and reader.finds_any(self._info) else None
        return obs, self._info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._info, self._steps = result[4], self._steps + 1
        return result

    def act(self, obs: Any, starting: bool) -> Any:
        told: dict[str, Any] = {"episode_start": starting} if "episode_start" in self._parameters else {}
        if "action_masks" in self._parameters:
            packed = self._masks and self._masks.read(obs, self._info, self._steps)
            self.mask = np.frombuffer(bytes(packed), np.bool_) if packed else None
            told["action_masks"] = None if self.mask is None else self.mask.copy()
        return _action(self._predict(obs, **told), self.action_space)


def _action(answer: Any, space: Space) -> Any:
    """Within a Box's bounds, as our own actions are."""
    if not isinstance(space, _ARRAY_SPACES):
        return answer
    with suppress(ValueError, TypeError):
        given = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        given = given.reshape(space.shape or ())
        if given.dtype.kind in "biuf" and np.isfinite(given).all():
            if isinstance(space, spaces.Box):
                return np.clip(given, space.low, space.high).astype(space.dtype)
            if (action := given.astype(space.dtype)) in space and (action == given).all():
                return int(action) if isinstance(space, spaces.Discrete) else action
    advice = " Return the action alone, as in model.predict(obs)[0]." if isinstance(answer, tuple) else ""
    raise PredictError(f"predict gave {reprlib.repr(answer)}, which is no action of {space}.{advice}")
