"""EnvPool's C++ environments, standing in for the Gymnasium ones of the same id."""

import functools
import importlib.util
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from rldeck.extras import how_to_install
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.families import family_of
from rldeck_engine.envs.recipe import EnvRecipe, describe
from rldeck_engine.envs.spaces import Array, copy_obs
from rldeck_engine.envs.vectorised import VectorAdapter


@functools.cache
def _tasks() -> frozenset[str]:
    if importlib.util.find_spec("envpool") is None:
        return frozenset()
    import envpool

    return frozenset(envpool.list_all_envs())


def pool_task(registration: EnvSpec) -> str | None:
    """EnvPool's name for an environment, if it is installed and has one with the same spaces."""
    family = family_of(registration)
    if family is None or family.name not in ("classic_control", "box2d", "mujoco", "atari"):
        return None
    game = registration.kwargs.get("game")
    task = f"{game.title().replace('_', '')}-v5" if game else registration.id
    return task if task in _tasks() else None


class EnvPoolAdapter(VectorAdapter):
    """Shows the spaces of the plain environment, on which the model is later evaluated and rendered."""

    def __init__(self, recipe: EnvRecipe, n_envs: int, seed: int) -> None:
        task = pool_task(recipe.registration)
        if task is None:
            reason = "does not have it." if _tasks() else f"is not installed. {how_to_install('envpool')}"
            raise EnvError(f"{recipe.registration.id} cannot be made, as EnvPool {reason}")
        self._task, self._options = task, {**_pool_options(recipe), "num_envs": n_envs}
        self._is_atari = "game" in recipe.registration.kwargs
        with recipe.make() as plain:
            spaces = plain.observation_space, plain.action_space
        super().__init__(self._make_pool(seed), n_envs, seed, spaces)
        self._mode = AutoresetMode.DISABLED

    def _make_pool(self, seed: int) -> Any:
        import envpool

        try:
            return envpool.make_gymnasium(self._task, **self._options, seed=seed % 2**30)
        except Exception as error:
            raise EnvError(f"EnvPool could not make {self._task}: {describe(error)}") from error

    def _reset_all(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:  # A pool takes its seed only when it is made.
            self._env.close()
            self._env = self._make_pool(seed)
        obs, info = self._env.reset()
        return obs, info

    def _write(self, obs: Any) -> None:
        copy_obs(self.obs, self._adapted(obs))

    def _adapted(self, obs: Array) -> Any:
        return self.pipeline.adapter(obs.reshape(len(obs), *(self.pipeline.input_space.shape or ())), True)

    def _reset_some(self, ended: Array) -> None:
        # Stepping just these takes their idle step now. A reset would end a game that has lives left.
        rows = np.flatnonzero(ended).astype(np.int32)
        ignored = np.zeros((len(rows), *(self.action_space.shape or ())), self.action_space.dtype)
        obs, *_, info = self._env.step(ignored, rows)
        self.obs[info["env_id"]] = self._adapted(obs)

    def _tally(self, rewards: Array, ended: Array, idle: Array) -> None:
        if self._is_atari:  # Whole games, at their own score.
            rewards, ended = self._info["reward"], (self._info["terminated"] != 0) | self.truncated
        super()._tally(rewards, ended, idle)


def _pool_options(recipe: EnvRecipe) -> dict[str, Any]:
    names = [name for name, _, _ in recipe.wrappers]
    if "game" not in recipe.registration.kwargs:
        if names:
            raise EnvError("Wrappers apply to single environments, so not to EnvPool's")
        return recipe.kwargs
    if names != ["atari"]:
        raise EnvError("EnvPool's Atari games need the atari wrapper, and no other")
    atari, game = recipe.wrappers[0][2], {**recipe.registration.kwargs, **recipe.kwargs}
    return {
        "stack_num": 1,
        "noop_max": max(atari["noop_max"], 1),
        "frame_skip": atari["frame_skip"],
        "img_height": atari["screen_size"],
        "img_width": atari["screen_size"],
        "episodic_life": atari["terminal_on_life_loss"],
        "reward_clip": atari["clip_reward"],
        "repeat_action_probability": atari["action_repeat_probability"] or game["repeat_action_probability"],
        **{name: game[name] for name in ("full_action_space", "mode", "difficulty") if name in game},
    }
