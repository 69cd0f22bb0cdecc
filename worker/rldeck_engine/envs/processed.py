"""Frame stacking and normalisation around a batch of environments."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Array, Obs, State, copy_obs, map_obs, obs_parts


class ProcessedVecEnv(VecEnv):
    """Applies a pipeline. Unless `training`, its statistics stay frozen and rewards are left raw."""

    def __init__(
        self, source: "SourceVecEnv | ProcessedVecEnv", pipeline: ObsPipeline, training: bool
    ) -> None:
        super().__init__(source.n_envs, pipeline.observation_space, source.action_space)
        self.pipeline, self.normalizer = pipeline, pipeline.normalizer
        self.terminated, self.truncated, self.episodes = source.terminated, source.truncated, source.episodes
        self.rewards, self.raw_rewards = source.rewards, source.raw_rewards
        self.final_returns, self.only_instance = source.final_returns, source.only_instance
        self.masks, self.final_masks = source.masks, source.final_masks
        self.restarted: list[int] = []
        self.source, self._stack, self.training = source, pipeline.stack, training
        if self._stack is None:
            self.obs = self.raw_obs = source.obs
            self.final_obs = self.raw_final_obs = source.final_obs
        self.returns = np.zeros((self.n_envs, 1))
        """Discounted, of the episodes in progress."""
        self._obs_arguments: list[tuple[Any, ...]] = []
        self._final_obs_arguments: list[tuple[Any, ...]] = []
        self._reward_arguments: tuple[Any, ...] = ()
        self._bind_kernels()

    def _bind_kernels(self) -> None:
        """Prepare the kernels' arguments once, since the arrays never move."""
        if self.normalizer is None:
            return
        from rldeck_engine.envs import kernels  # Importing numba takes a while.

        self._scale_obs, self._scale_rewards = kernels.scale_obs, kernels.scale_rewards
        self._absorb = kernels.absorb
        config, obs_stats = self.normalizer.config, self.normalizer.obs_stats

        def output_for(raw: Obs, arguments: list[tuple[Any, ...]], update: bool) -> Obs:
            parts = dict(obs_parts(raw))
            for key, stats in obs_stats.items():
                flat = parts[key].reshape(self.n_envs, -1)
                parts[key] = np.zeros_like(parts[key])
                out = parts[key].reshape(flat.shape)
                arguments.append(
                    (stats.packed, flat, out, float(config.epsilon), float(config.clip_obs), update)
                )
            return parts if isinstance(raw, dict) else parts["obs"]

        if obs_stats:
            self.obs = output_for(self.raw_obs, self._obs_arguments, self.training)
            self.final_obs = output_for(self.raw_final_obs, self._final_obs_arguments, False)
        if self.training and config.norm_reward:
            self.rewards = np.zeros_like(self.raw_rewards)
            arrays = (self.normalizer.return_stats.packed, self.returns, self.raw_rewards, self.rewards)
            self._reward_arguments = (
                *arrays,
                *map(float, (config.gamma, config.epsilon, config.clip_reward)),
            )

    def reset(self, seed: int | None = None) -> Obs:
        self.source.reset(seed)
        self.returns[:], self.active = 0, None
        if self._stack:
            self._stack.clear(self.raw_obs)
            self._stack.push(self.raw_obs, self.source.obs)
        for arguments in self._obs_arguments:
            self._scale_obs(*arguments)
        return self.obs

    def step(self, actions: Array) -> bool:
        source = self.source
        ended = source.step(actions)
        stepped, self.active = self.active, source.active
        if self._stack:
            if ended:
                self._close_stacks()
            if stepped is not None:
                self._stack.clear(self.raw_obs, ~stepped)
            self._stack.push(self.raw_obs, source.obs)
        if self.active is None:
            for arguments in self._obs_arguments:
                self._scale_obs(*arguments)
        else:
            self._scale_obs_counting(self.active)
        if self._reward_arguments:
            if stepped is None:
                self._scale_rewards(*self._reward_arguments)
            else:
                self._scale_rewards_of(stepped)
        if ended:
            self.returns[self.terminated | self.truncated] = 0
            for arguments in self._final_obs_arguments:
                self._scale_obs(*arguments)
        return ended

    def _scale_obs_counting(self, rows: Array) -> None:
        """Only observations that will be acted on enter the statistics."""
        for packed, raw, out, epsilon, limit, update in self._obs_arguments:
            if update:
                self._absorb(packed, raw[rows])
            self._scale_obs(packed, raw, out, epsilon, limit, False)

    def _scale_rewards_of(self, rows: Array) -> None:
        packed, returns, raw, out, *settings = self._reward_arguments
        advanced, scaled = returns[rows], out[rows]
        self._scale_rewards(packed, advanced, raw[rows], scaled, *settings)
        returns[rows], out[rows], out[~rows] = advanced, scaled, 0

    def _close_stacks(self) -> None:
        """Complete the stacks of ended episodes as their final observations, and empty them."""
        assert self._stack is not None
        for index in np.flatnonzero(self.terminated | self.truncated):
            row = slice(index, index + 1)
            copy_obs(self.raw_final_obs, self.raw_obs, row)
            self._stack.push(self.raw_final_obs, self.source.final_obs, row)
            self._stack.clear(self.raw_obs, row)

    def gives_masks(self) -> bool:
        return self.source.gives_masks()

    def infos(self) -> list[dict[str, Any]]:
        return self.source.infos()

    def packed_infos(self, needed: Collection[str]) -> list[bytes]:
        return self.source.packed_infos(needed)

    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        return self.source.compute_reward(achieved_goals, desired_goals, infos)

    def state_dict(self) -> State:
        state = {"source": self.source.state_dict(), "returns": self.returns.copy()}
        if self._stack:
            state["stacks"] = map_obs(np.copy, self.raw_obs)
        if self.training:
            state["pipeline"] = self.pipeline.state_dict()
        return state

    def load_state_dict(self, state: State) -> list[str]:
        notes = self.source.load_state_dict(state["source"])
        restarted = self.restarted = self.source.restarted
        self.active = None
        self.returns[:] = state["returns"]
        self.returns[restarted] = 0
        if self.training:
            self.pipeline.load_state_dict(state.get("pipeline", {}))
        if self._stack:
            copy_obs(self.raw_obs, state["stacks"])
            for index in restarted:
                self._stack.clear(self.raw_obs, slice(index, index + 1))
                self._stack.push(self.raw_obs, self.source.obs, slice(index, index + 1))
        for packed, raw, out, epsilon, limit, _update in self._obs_arguments:
            self._scale_obs(packed, raw, out, epsilon, limit, False)
        return notes

    def close(self) -> None:
        self.source.close()


def apply_pipeline(source: SourceVecEnv, pipeline: ObsPipeline, training: bool) -> VecEnv:
    if pipeline.stack is None and pipeline.normalizer is None:
        return source
    if not pipeline.normalizes_frames:
        return ProcessedVecEnv(source, pipeline, training)
    normalizing = ObsPipeline(pipeline.input_space, pipeline.actions.source)
    normalizing.normalizer = pipeline.normalizer
    stacking = ObsPipeline(pipeline.input_space, pipeline.actions.source, pipeline.n_stack)
    env = ProcessedVecEnv(ProcessedVecEnv(source, normalizing, training), stacking, training)
    env.pipeline, env.normalizer = pipeline, pipeline.normalizer
    return env
