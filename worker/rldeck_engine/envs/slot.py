"""One environment of a batch: its episode's totals, and what it takes to rebuild that episode.

Environments are never pickled, since some come back broken. An episode is instead a function of the state
before its reset, the actions since, and its draws from global generators, so those are kept, and replayed
on a resume.
"""

import reprlib
import sys
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from rldeck_engine.envs.adapters import ObsAdapter
from rldeck_engine.envs.base import EnvError, Episode
from rldeck_engine.envs.carryover import Carryover, is_plain, reset_with_seed
from rldeck_engine.envs.draw_log import DrawLog
from rldeck_engine.envs.draw_watch import DrawWatch
from rldeck_engine.envs.info_metrics import InfoMeter
from rldeck_engine.envs.infos import detached
from rldeck_engine.envs.masked_play import heed_masks
from rldeck_engine.envs.masks import KEY, MISSING, SOURCE_NAMES, MaskReader, mask_fault
from rldeck_engine.envs.monitor import monitor_of, success_of
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Env, Obs, State, map_obs, obs_parts, rows_of

MAX_REPLAY_STEPS = 100_000
"""Longer episodes drop their log, or one that never ends would fill the memory and every checkpoint."""


class _AdaptedRow:
    """Stands in for an array's row where an observation needs more than an assignment."""

    def __init__(self, row: Obs, adapter: ObsAdapter) -> None:
        # The shape is None where a part needs converting whatever its shape.
        self._parts = [
            (part, leaf, part.shape if leaf.assignable else None)
            for part, leaf in zip(obs_parts(row).values(), adapter.leaves.values(), strict=True)
        ]

    def __setitem__(self, _: object, obs: Any) -> None:
        for part, leaf, shape in self._parts:
            value = leaf.pick(obs)
            part[...] = value if type(value) is np.ndarray and value.shape == shape else leaf(obs, False)


class Slot:
    def __init__(self, env: Env, index: int, batch: SourceVecEnv, watch: DrawWatch, meter: InfoMeter) -> None:
        self.env, self.index = env, index
        self._batch = batch
        self._watch = None if is_plain(env) else watch
        self._monitor = monitor_of(env)
        self._carryover = Carryover(env)

        # Gymnasium's two standard wrappers cost a call each, so they are bypassed and steps counted here.
        self._time_limit = sys.maxsize
        inner = env
        while isinstance(inner, gym.Wrapper) and type(inner) in (TimeLimit, OrderEnforcing):
            if isinstance(inner, TimeLimit):
                self._time_limit = min(self._time_limit, inner._max_episode_steps)
            inner = inner.env
        self._inner = inner
        self.step: Callable[[Any], Any] = inner.step
        self._step: Callable[[Any], Any] = self.step
        if self._watch and not isinstance(env.action_space, gym.spaces.Discrete):
            # An environment may change its action in place, and a replay needs it as it was.
            self._step = lambda action: inner.step(action.copy())
        if meter.stepwise:
            if self._monitor:  # which knows when an episode has ended, and saves what a lost life carries on
                meter = self._monitor.meter = self._monitor.meter or meter  # batches may share an instance
            self._step = meter.around(self._step)
        self._meter = meter
        self._masks: MaskReader | None = None

        self._row = rows_of(batch.obs, index)
        self.obs: Any = self._writable(self._row)
        self._final_obs = self._writable(rows_of(batch.final_obs, index))
        self.actions: list[Any] = []
        self.reward = 0.0
        self.info: dict[str, Any] = {}
        self._reset_info: dict[str, Any] = {}
        self.steps_to_check = 0
        self._dropped_steps = 0
        self._seed: int | None = None
        self._before_reset: State | None = None
        self._draws: DrawLog | None = None
        self._seeding_draws: State | None = None

    def _writable(self, row: Obs) -> Any:
        adapter = self._batch.pipeline.adapter
        return row if adapter.assignable else _AdaptedRow(row, adapter)

    def start(self, seed: int | None = None) -> None:
        """Begin an episode from scratch, forgetting the one in progress."""
        self._begin(seed, None)
        if self._monitor:
            self._monitor.pop_finished()

    def _begin(self, seed: int | None, saved_draws: State | None) -> None:
        if self._meter.stepwise and self._monitor is None:
            self._meter.pop_totals()
        if seed is None:
            self._before_reset = self._carryover.state_dict()
        else:
            self._seed, self._before_reset = seed, None
        if self._watch is None:
            obs, self.step = self._reset(seed), self._step
        else:
            self._draws = draws = DrawLog(self._watch, saved_draws)
            obs = draws.around(self._reset)(seed)
            self.step = draws.around(self._step)
        if seed is not None:
            self._seeding_draws = self._draws.state_dict() if self._draws else None
            self._carryover.follow_generators()
            self._check(obs)
        self.obs[...] = obs
        self.actions.clear()
        self.reward, self._dropped_steps = 0.0, 0
        self.steps_to_check = min(self._time_limit, MAX_REPLAY_STEPS)

    def _reset(self, seed: int | None) -> Any:
        obs, info = self._inner.reset(seed=None) if seed is None else reset_with_seed(self._inner, seed)
        self._reset_info = info
        if self._batch.masks is not None and self._masks is None:
            self._find_masks(info)
        if self._masks is not None:
            self._mask_row[:] = self._masks.read(obs, info, 0)
        return obs

    def gives_masks(self) -> bool:
        return MaskReader(self.env).finds_any(self._reset_info)

    def _find_masks(self, first_info: dict[str, Any]) -> None:
        """From now on reading a mask is part of a step, so that a replay makes the very same calls."""
        batch, reader, step = self._batch, MaskReader(self.env), self._step
        batch.settle_masking(reader.finds_any(first_info))
        if batch.masks is None:
            return
        heed_masks(self.env)
        row = self._mask_row = batch.masks[self.index].view(np.uint8).data
        needs_last = batch.final_masks is not None
        everything = bytes([1] * len(row))

        def masked_step(action: Any) -> Any:
            obs, _, terminated, truncated, info = result = step(action)
            length = self._dropped_steps + len(self.actions)
            is_last = truncated or length >= self._time_limit
            # An environment may have no answer once its episode is over, so it is asked only if need be.
            is_needed = not terminated and (needs_last or not is_last)
            row[:] = reader.read(obs, info, length, is_last) if is_needed else everything
            return result

        self._masks, self._step = reader, masked_step

    def _check(self, obs: Any) -> None:
        """An assignment would broadcast some wrong shapes silently, and name no cause for the others."""
        pipeline = self._batch.pipeline
        for leaf in pipeline.adapter.leaves.values():
            try:
                fits = np.size(leaf.pick(obs)) == np.prod(leaf.source.shape or ())
            except (LookupError, TypeError):
                fits = False
            if not fits:
                raise EnvError(
                    f"The environment's reset gave the observation {reprlib.repr(obs)}, which does not fit "
                    f"its observation_space, {pipeline.input_space}."
                )

    @property
    def return_so_far(self) -> float:
        """The bare environment's."""
        return self._monitor.reward if self._monitor else self.reward

    def reached_time_limit(self) -> bool:
        """Called when `steps_to_check` runs out, which it does at the time limit or with a full log."""
        length = self._dropped_steps + len(self.actions)
        if length >= self._time_limit:
            return True
        self._dropped_steps = length
        self.actions.clear()
        self.steps_to_check = min(self._time_limit - length, MAX_REPLAY_STEPS)
        return False

    def finish(self, final_obs: Any) -> None:
        """Record the episode that has just ended, and begin the next."""
        self._final_obs[...] = final_obs
        reward, length = self.reward, self._dropped_steps + len(self.actions)
        self._batch.final_returns[self.index] = reward
        if self._batch.final_masks is not None:
            self._batch.final_masks[self.index] = self._mask_row
        metrics = {}
        if self.info:
            if KEY in self.info and self._batch.masking.wanted == "auto":
                raise mask_fault(SOURCE_NAMES["info"], MISSING, 0)
            self.info, metrics = detached(self.info), self._meter.of_last(self.info)
        if self._meter.stepwise and self._monitor is None:
            metrics |= self._meter.pop_totals()
        self._begin(None, None)
        if self._monitor is None:
            self._batch.episodes.append(Episode(self.index, reward, length, success_of(self.info), metrics))
        elif totals := self._monitor.pop_finished():
            metrics |= self._monitor.finished_totals
            self._batch.episodes.append(Episode(self.index, *totals, success_of(self.info), metrics))

    def state_dict(self) -> State:
        draws = self._draws
        replayable = not self._dropped_steps and not (draws and draws.is_full)
        return {
            "seed": self._seed,
            "seeding_draws": self._seeding_draws,
            "draws": draws.state_dict() if draws and replayable else None,
            "before_reset": self._before_reset,
            "actions": np.array(self.actions) if replayable else None,
            "obs": map_obs(np.copy, self._row),
            "reward": np.array([self.reward]),
            "generators": self._carryover.digest(),
        }

    def restore(self, state: State) -> bool:
        """Replay the saved episode, which moves the global generators. False if it ends up elsewhere."""
        seed = state["seed"]
        if state["before_reset"] is not None:
            self._begin(seed, state.get("seeding_draws"))
            self._carryover.load_state_dict(state["before_reset"])
            seed = None
        self._begin(seed, state.get("draws"))
        exact = state["actions"] is not None and self._replay(state["actions"]) and self._matches(state)
        if self._monitor:
            self._monitor.pop_finished()
        return exact and (self._draws is None or self._draws.is_as_saved)

    def _replay(self, actions: Any) -> bool:
        # The environment gets the very types that it got the first time.
        adapter = self._batch.pipeline.actions
        plain = isinstance(adapter.space, gym.spaces.Discrete) and adapter.identity
        for action in actions.tolist() if plain else actions.copy():
            if self._masks and not self._masks.format.allows(self._mask_row, action):
                return False  # the episode has gone another way this time
            self.actions.append(action)
            obs, reward, terminated, truncated, self.info = self.step(action)
            self.obs[...] = obs
            self.reward += float(reward)
            self.steps_to_check -= 1
            if terminated or truncated or self.steps_to_check == 0:
                return False
        return True

    def _matches(self, state: State) -> bool:
        saved, generators = obs_parts(state["obs"]), self._carryover.digest()
        if state.get("generators", generators) != generators:
            return False
        return self.reward == state["reward"][0] and all(
            part.tobytes() == saved[key].tobytes() for key, part in obs_parts(self._row).items()
        )
