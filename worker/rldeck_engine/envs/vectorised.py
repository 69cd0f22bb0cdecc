"""Environments that are already vectorised, behind the same interface as the others."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from rldeck.spec.info_metrics import InfoMetrics
from rldeck_engine.arrays import Masks
from rldeck_engine.envs.base import EnvError, Episode
from rldeck_engine.envs.carryover import layers
from rldeck_engine.envs.checked import read_batch
from rldeck_engine.envs.goals import goal_rewards
from rldeck_engine.envs.info_metrics import InfoMeter
from rldeck_engine.envs.infos import detached
from rldeck_engine.envs.local_generators import seed_spaces
from rldeck_engine.envs.masks import (
    KEY,
    NO_VALID_ACTION,
    UNMASKED,
    MaskError,
    MaskFinder,
    MaskFormat,
    Masking,
)
from rldeck_engine.envs.monitor import success_of
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Array, State, copy_obs, rows_of
from rldeck_engine.envs.traits import Traits, traits_of


class VectorAdapter(SourceVecEnv):
    """Adapts a Gymnasium vector environment in any of its three reset modes.

    One that resets on the step after an episode, and cannot be told to reset a few of its copies, spends an
    idle step there, which `active` announces.

    The state of such environments is out of reach, so a resume starts new episodes.
    """

    def __init__(
        self,
        env: Any,
        n_envs: int,
        seed: int = 0,
        info_metrics: InfoMetrics = "auto",
        masking: Masking = UNMASKED,
    ) -> None:
        super().__init__(n_envs, env.single_observation_space, env.single_action_space, seed, masking)
        self._env = env
        self._mode = self._reset_mode(env)
        self._returns, self._lengths = np.zeros(n_envs), np.zeros(n_envs, np.int64)
        self._info: dict[str, Any] = {}
        self._seed, self._steps = seed, 0
        self._meters = [InfoMeter(info_metrics) for _ in range(n_envs)]
        self._stepwise = self._meters[0].stepwise
        self._mask_format = MaskFormat(self.action_space)

    @staticmethod
    def _reset_mode(env: Any) -> AutoresetMode:
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode is AutoresetMode.NEXT_STEP and isinstance(env, SyncVectorEnv | AsyncVectorEnv):
            return AutoresetMode.DISABLED  # These take a reset mask, which spares the idle step.
        return mode

    def _reset(self, seed: int | None) -> None:
        self._seed = self._seed if seed is None else seed
        if seed is not None:
            bare = getattr(self._env, "unwrapped", self._env)
            copies = bare.envs if isinstance(bare, SyncVectorEnv) else []
            seed_spaces([bare, *(layer for env in copies for layer in layers(env))], seed)
        obs, self._info = self._env.reset(seed=seed)
        self._write(obs)
        self._returns[:], self._lengths[:], self.active = 0, 0, None
        for meter in self._meters:
            meter.pop_totals()
        if self.masks is not None:
            self._masks = MaskFinder(self._env, self.pipeline.input_space)
            self.settle_masking(self._masks.finds_any(self._info))
        self._take_masks(obs, self._info)

    def _write(self, obs: Any) -> None:
        copy_obs(self.obs, self.pipeline.adapter(obs, True))

    def step(self, actions: Array) -> bool:
        actions = self.pipeline.actions(actions)
        self._steps += 1
        result = self._env.step(actions)
        obs, rewards, terminated, truncated, self._info = read_batch(result, self.n_envs, self._steps)
        self._write(obs)
        self.rewards[:], self.terminated[:], self.truncated[:] = rewards, terminated, truncated
        self.truncated &= ~self.terminated
        self._returns += rewards
        self._lengths += 1
        if self._stepwise:
            self._meter_step()
        if self.active is not None:
            idle, self.active = ~self.active, None
            for array in (self.rewards, self.terminated, self.truncated, self._returns, self._lengths):
                array[idle] = 0
        ended = self.terminated | self.truncated
        if not ended.any():
            self._take_masks(obs, self._info)
            return False
        if self.final_masks is not None:
            self._take_final_masks(self.final_masks, obs)
        self._info = detached(self._info)
        self._record_episodes(ended)
        copy_obs(self.final_obs, self.obs, ended)
        if self._mode is AutoresetMode.DISABLED:
            self._reset_some(ended)
            self._take_masks(obs, self._info, ~ended)
        elif self._mode is AutoresetMode.SAME_STEP:
            self._take_final_obs(ended)
            self._take_masks(obs, self._info)
        elif ended.all():  # No copy has to wait for the idle step, so it is taken now.
            obs, *_, info = self._env.step(actions)
            self._write(obs)
            self._take_masks(obs, info)
        else:
            self.active = ~ended
            self._take_masks(obs, self._info, self.active)
        return True

    def _take_masks(self, obs: Any, info: dict[str, Any], copies: Array | None = None) -> None:
        """Of these copies, and by default of all."""
        if self.masks is None:
            return
        rows = np.arange(self.n_envs) if copies is None else np.flatnonzero(copies)
        if len(rows):
            self.masks[rows] = masks = self._read_masks(obs, info, rows)
            for row in rows[self._mask_format.dead_ends(masks)]:
                raise self._masks.blame(NO_VALID_ACTION, int(self._lengths[row]))

    def _read_masks(self, obs: Any, info: dict[str, Any], rows: Array) -> Masks:
        try:
            return self._mask_format.many(self._masks.by_copy(self._masks.find(obs, info)), self.n_envs, rows)
        except MaskError as fault:
            raise self._masks.blame(fault, int(self._lengths[rows[0]])) from None

    def _take_final_masks(self, final_masks: Masks, obs: Any) -> None:
        final_masks[self.terminated] = True
        rows, info = np.flatnonzero(self.truncated), self._info
        if len(rows) and self._mode is AutoresetMode.SAME_STEP:
            if self._masks.source == "method":
                raise EnvError(
                    "The vector environment resets in the same step, so action_masks() cannot tell what was "
                    "valid where an episode was truncated. Give the masks in its info or its observations."
                )
            info = info.get("final_info", {})
            obs = {
                KEY: [
                    each[KEY] if isinstance(each, dict) and KEY in each else None
                    for each in self._info["final_obs"]
                ]
            }
        if len(rows):
            final_masks[rows] = self._read_masks(obs, info, rows)

    def _meter_step(self) -> None:
        last_info, ended = self._info.get("final_info", self._info), self.terminated | self.truncated
        for i, meter in enumerate(self._meters):
            if self.active is None or self.active[i]:
                meter.add(self._entries(last_info if ended[i] else self._info, self._stepwise, i))

    def _entries(self, info: dict[str, Any], keys: Iterable[str], index: int) -> dict[str, Any]:
        """One copy's values of these keys. It passes over a list that is no batch."""
        entries = {}
        for key in keys:
            if key in info and not _is_mask(key, info) and (f"_{key}" not in info or info[f"_{key}"][index]):
                if not _is_batch(values := info[key]):
                    entries[key] = values
                elif len(values) == self.n_envs:
                    entries[key] = values[index]
        return entries

    def _record_episodes(self, ended: Array) -> None:
        last_info = self._info.get("final_info", self._info)
        for i in np.flatnonzero(ended).tolist():
            self.final_returns[i] = reward = float(self._returns[i])
            own, meter = self._entries(last_info, last_info, i), self._meters[i]
            metrics = meter.of_last(own) | meter.pop_totals() if own or self._stepwise else {}
            self.episodes.append(Episode(i, reward, int(self._lengths[i]), success_of(own), metrics))
            self._returns[i] = self._lengths[i] = 0

    def _reset_some(self, ended: Array) -> None:
        obs, info = self._env.reset(options={"reset_mask": ended})
        copy_obs(self.obs, self.pipeline.adapter(obs, True), ended)
        self._take_masks(obs, info, ended)

    def _take_final_obs(self, ended: Array) -> None:
        for i in np.flatnonzero(ended).tolist():
            copy_obs(rows_of(self.final_obs, i), self.pipeline.adapter(self._info["final_obs"][i]))

    def gives_masks(self) -> bool:
        return MaskFinder(self._env, self.pipeline.input_space).finds_any(self._info)

    def infos(self) -> list[dict[str, Any]]:
        infos = [info_of(self._info, i, self.n_envs) for i in range(self.n_envs)]
        if self._mode is AutoresetMode.SAME_STEP:  # The rest is then the next episode's.
            for i in np.flatnonzero(self.terminated | self.truncated).tolist():
                infos[i] = infos[i].get("final_info", infos[i])
        return infos

    def returns_so_far(self) -> list[float]:
        return list(map(float, self._returns))

    def traits(self) -> Traits:
        return traits_of(self._env)

    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        return goal_rewards(self._env, achieved_goals, desired_goals, infos)

    def state_dict(self) -> State:
        return {"seed": self._seed, "steps": self._steps}

    def _restore(self, state: State) -> list[int]:
        # The same seed would serve the episodes that the run began with all over again.
        self._steps = state["steps"]
        self._reset(int(np.random.SeedSequence([state["seed"], self._steps]).generate_state(1)[0] >> 2))
        return list(range(self.n_envs))

    def close(self) -> None:
        self._env.close()


def info_of(info: dict[str, Any], index: int, count: int) -> dict[str, Any]:
    """One copy's share of a vector `info`, where `_key` says which copies have a value under `key`."""
    return {
        key: info_of(values, index, count) if isinstance(values, dict) else _share(values, index, count)
        for key, values in info.items()
        if not _is_mask(key, info) and (f"_{key}" not in info or info[f"_{key}"][index])
    }


def _is_mask(key: object, info: dict[str, Any]) -> bool:
    return isinstance(key, str) and key.startswith("_") and key[1:] in info


def _share(values: Any, index: int, count: int) -> Any:
    """A value that is no batch holds for every copy."""
    return values[index] if _is_batch(values) and len(values) == count else values


def _is_batch(values: Any) -> bool:
    return isinstance(values, list | tuple) or len(getattr(values, "shape", ())) > 0
