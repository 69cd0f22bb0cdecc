"""Environments that are already vectorised, behind the same interface as the others."""

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from rldeck_engine.envs.base import EnvError, Episode
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Array, Space, State, copy_obs, rows_of


class VectorAdapter(SourceVecEnv):
    """Adapts a Gymnasium vector environment in any of its three reset modes.

    One that resets on the step after an episode, and cannot be told to reset a few of its copies, spends an
    idle step there. That step is shown as a truncated episode of its own which stays in the final
    observation with no reward, so no return or transition spans two episodes. It is not reported.

    The state of such environments is out of reach, so a resume starts new episodes.
    """

    def __init__(
        self, env: Any, n_envs: int, seed: int = 0, spaces: tuple[Space, Space] | None = None
    ) -> None:
        observation_space, action_space = spaces or (env.single_observation_space, env.single_action_space)
        super().__init__(n_envs, observation_space, action_space, seed)
        self._env = env
        self._mode = self._reset_mode(env)
        self._returns, self._lengths = np.zeros(n_envs), np.zeros(n_envs, np.int64)
        self._idle = np.zeros(n_envs, np.bool_)
        self._info: dict[str, Any] = {}
        self._seed, self._steps = seed, 0

    @staticmethod
    def _reset_mode(env: Any) -> AutoresetMode:
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode is AutoresetMode.NEXT_STEP and isinstance(env, SyncVectorEnv | AsyncVectorEnv):
            return AutoresetMode.DISABLED  # These take a reset mask, which spares the idle step.
        return mode

    def _reset(self, seed: int | None) -> None:
        self._seed = self._seed if seed is None else seed
        obs, self._info = self._reset_all(seed)
        self._write(obs)
        self._returns[:], self._lengths[:], self._idle[:] = 0, 0, False

    def _reset_all(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        obs, info = self._env.reset(seed=seed)
        return obs, info

    def _write(self, obs: Any) -> None:
        copy_obs(self.obs, self.pipeline.adapter(obs, True))

    def step(self, actions: Array) -> bool:
        obs, rewards, terminated, truncated, self._info = self._env.step(self.pipeline.actions(actions))
        self._steps += 1
        self._write(obs)
        self.rewards[:], self.terminated[:], self.truncated[:] = rewards, terminated, truncated
        self.truncated &= ~self.terminated
        ended = self.terminated | self.truncated
        idle, self._idle = self._idle, np.zeros_like(ended)
        self._tally(rewards, ended, idle)
        self.truncated |= idle
        if not ended.any():
            return bool(idle.any())
        copy_obs(self.final_obs, self.obs, ended)
        if self._mode is AutoresetMode.DISABLED:
            self._reset_some(ended)
        elif self._mode is AutoresetMode.NEXT_STEP:
            self._idle = ended
        else:
            self._take_final_obs(ended)
        return True

    def _tally(self, rewards: Array, ended: Array, idle: Array) -> None:
        self._returns += rewards
        self._lengths += ~idle
        last_info = self._info.get("final_info", self._info)
        for i in np.flatnonzero(ended).tolist():
            success = bool(last_info["is_success"][i]) if "is_success" in last_info else None
            self.episodes.append(Episode(i, float(self._returns[i]), int(self._lengths[i]), success))
            self._returns[i] = self._lengths[i] = 0

    def _reset_some(self, ended: Array) -> None:
        obs, _ = self._env.reset(options={"reset_mask": ended})
        copy_obs(self.obs, self.pipeline.adapter(obs, True), ended)

    def _take_final_obs(self, ended: Array) -> None:
        for i in np.flatnonzero(ended).tolist():
            copy_obs(rows_of(self.final_obs, i), self.pipeline.adapter(self._info["final_obs"][i]))

    def infos(self) -> list[dict[str, Any]]:
        return [_info_of(self._info, i) for i in range(self.n_envs)]

    def compute_reward(self, achieved_goals: Array, desired_goals: Array) -> Array:
        compute = getattr(getattr(self._env, "unwrapped", self._env), "compute_reward", None)
        if compute is None:
            raise EnvError("Hindsight replay needs a vector environment with a compute_reward method")
        return np.asarray(compute(achieved_goals, desired_goals, [{}] * len(achieved_goals)), np.float32)

    def state_dict(self) -> State:
        return {"seed": self._seed, "steps": self._steps}

    def _restore(self, state: State) -> list[int]:
        # The same seed would serve the episodes that the run began with all over again.
        self._steps = state["steps"]
        self._reset(int(np.random.SeedSequence([state["seed"], self._steps]).generate_state(1)[0] >> 2))
        return list(range(self.n_envs))

    def close(self) -> None:
        self._env.close()


def _info_of(info: dict[str, Any], index: int) -> dict[str, Any]:
    """One copy's share of a vector `info`, where `_key` says which copies have a value under `key`."""
    return {
        key: _info_of(values, index) if isinstance(values, dict) else values[index]
        for key, values in info.items()
        if not key.startswith("_") and (f"_{key}" not in info or info[f"_{key}"][index])
    }
