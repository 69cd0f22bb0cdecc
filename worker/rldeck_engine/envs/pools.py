"""EnvPool's C++ environments, standing in for the Gymnasium ones of the same id."""

from contextlib import closing
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode

from rldeck.extras import how_to_install
from rldeck.spec.info_metrics import InfoMetrics
from rldeck_engine.envs.atari import opening_actions
from rldeck_engine.envs.base import EnvError, Episode
from rldeck_engine.envs.families import is_game
from rldeck_engine.envs.pool_options import pool_options, pool_task, pool_tasks
from rldeck_engine.envs.recipe import NO_LIMIT, EnvRecipe, describe
from rldeck_engine.envs.spaces import Array, Env
from rldeck_engine.envs.vectorised import VectorAdapter

_Steps = tuple[Array, Array, Array, Array, dict[str, Any]]
_BOOKKEEPING = ("env_id", "elapsed_step", "players")  # the pool's entries in `info`, and not the task's


def make_pool(recipe: EnvRecipe, n_envs: int, seed: int, info_metrics: InfoMetrics) -> VectorAdapter:
    task = pool_task(recipe.registration)
    if task is None:
        reason = "does not have it." if pool_tasks() else f"is not installed. {how_to_install('envpool')}"
        raise EnvError(f"{recipe.registration.id} cannot be made, as EnvPool {reason}")
    options = pool_options(recipe) | {"num_envs": n_envs}
    with closing(recipe.make()) as plain:
        if is_game(recipe.registration):
            return _GamesAdapter(PooledGames(task, options, plain, recipe), n_envs, seed)
        return VectorAdapter(Pool(task, options, plain), n_envs, seed, info_metrics)


class Pool:
    """A pool as a Gymnasium vector environment, with the spaces of the plain one that evaluations use."""

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.DISABLED}

    def __init__(self, task: str, options: dict[str, Any], plain: Env) -> None:
        self.single_observation_space = plain.observation_space
        self.single_action_space = plain.action_space
        self._task, self._options = task, options
        self._all = np.arange(options["num_envs"], dtype=np.int32)
        space = plain.observation_space
        self._obs = np.zeros((len(self._all), *(space.shape or ())), space.dtype)
        self._pool = self._make(0)

    def _make(self, seed: int) -> Any:
        import envpool

        try:
            return envpool.make_gymnasium(self._task, **self._options, seed=seed % 2**30)
        except Exception as error:
            raise EnvError(f"EnvPool could not make {self._task}: {describe(error)}") from error

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:  # A pool takes its seed only when it is made.
            self._pool.close()
            self._pool = self._make(seed)
        if options:
            self._follow_episodes(self._all[options["reset_mask"]])
        else:
            self._start_afresh()
        return self._obs, {}

    def _start_afresh(self) -> None:
        self._reset_rows(self._all)

    def _follow_episodes(self, rows: Array) -> None:
        self._reset_rows(rows)

    def _reset_rows(self, rows: Array) -> dict[str, Any]:
        obs, info = self._pool.reset(rows)
        self._obs[info["env_id"]] = obs.reshape(-1, *self._obs.shape[1:])
        return dict(info)

    def step(self, actions: Array) -> _Steps:
        obs, rewards, terminated, truncated, info = self._pool.step(actions)
        for key in _BOOKKEEPING:
            info.pop(key, None)
        return obs.reshape(self._obs.shape), rewards, terminated, truncated, info

    def close(self) -> None:
        self._pool.close()


class PooledGames(Pool):
    """Atari games, whose lives, openings, limits and totals are those of the atari wrapper.

    EnvPool's own differ: it takes no-ops after each lost life, fires for one frame, and counts in actions.
    """

    def __init__(self, task: str, options: dict[str, Any], plain: Env, recipe: EnvRecipe) -> None:
        super().__init__(task, options, plain)
        atari, game = recipe.wrappers[0][2], {**recipe.registration.kwargs, **recipe.kwargs}
        self._lives_end_episodes, self._clip_reward = atari["terminal_on_life_loss"], atari["clip_reward"]
        self._opening = opening_actions(plain)
        self._frame_skip = options["frame_skip"]
        self._frame_limit = min(
            recipe.step_limit or NO_LIMIT, game.get("max_num_frames_per_episode") or NO_LIMIT
        )
        # EnvPool does not tell how many no-ops it took, so they count as their mean.
        self._noops = (options["noop_max"] + 1) // 2
        count = len(self._all)
        self._scores, self._frames = np.zeros(count), np.zeros(count, np.int64)
        self._lives, self._life_lost = np.zeros(count, np.int64), np.zeros(count, np.bool_)
        self._finished: dict[int, Episode] = {}

    def step(self, actions: Array) -> _Steps:
        rewards, terminated, truncated, info = self._play(self._all, actions)
        return self._obs, np.sign(rewards) if self._clip_reward else rewards, terminated, truncated, info

    def pop_finished(self) -> list[Episode]:
        """The whole games that have ended, at their own score."""
        finished, self._finished = self._finished, {}
        return [finished[row] for row in sorted(finished)]

    def _start_afresh(self) -> None:
        self._life_lost[:] = False
        self._follow_episodes(self._all)
        self._finished.clear()

    def _follow_episodes(self, rows: Array) -> None:
        self._next_life(rows)
        for action in self._opening:
            _, terminated, truncated, _ = self._play(rows, np.full(len(rows), action))
            self._next_life(rows[terminated | truncated])

    def _next_life(self, rows: Array) -> None:
        plays_on = self._life_lost[rows]
        if plays_on.any():
            waiting = rows[plays_on]
            _, terminated, truncated, _ = self._repeat(waiting, np.zeros(len(waiting), np.int32))
            plays_on[plays_on] = ~(terminated | truncated)
        if not plays_on.all():
            self._new_games(rows[~plays_on])
        self._life_lost[rows] = False

    def _new_games(self, rows: Array) -> None:
        for row in rows.tolist():
            length = min(int(self._frames[row]), self._frame_limit)
            self._finished.setdefault(row, Episode(row, float(self._scores[row]), length, None))
        self._lives[rows] = self._reset_rows(rows)["lives"]
        self._scores[rows], self._frames[rows] = 0, self._noops

    def _play(self, rows: Array, actions: Array) -> tuple[Array, Array, Array, dict[str, Any]]:
        before = self._lives[rows]
        rewards, terminated, truncated, info = self._repeat(rows, actions)
        if self._lives_end_episodes:
            lives = info["lives"]
            self._life_lost[rows] = lost = (lives > 0) & (lives < before) & ~(terminated | truncated)
            terminated = terminated | lost
        return rewards, terminated, truncated, info

    def _repeat(self, rows: Array, actions: Array) -> tuple[Array, Array, Array, dict[str, Any]]:
        # A synchronous pool answers in the order of `rows`.
        obs, rewards, terminated, _, info = self._pool.step(actions, rows)
        self._obs[rows] = obs.reshape(-1, *self._obs.shape[1:])
        self._scores[rows] += rewards
        self._frames[rows] += self._frame_skip
        self._lives[rows] = info["lives"]
        return rewards, terminated, self._frames[rows] >= self._frame_limit, info


class _GamesAdapter(VectorAdapter):
    """Reports whole games, where the learner's episodes are lives."""

    def __init__(self, games: PooledGames, n_envs: int, seed: int) -> None:
        super().__init__(games, n_envs, seed, "none")
        self._games = games

    def step(self, actions: Array) -> bool:
        reported = len(self.episodes)
        ended = super().step(actions)
        self.episodes[reported:] = self._games.pop_finished()
        return ended
