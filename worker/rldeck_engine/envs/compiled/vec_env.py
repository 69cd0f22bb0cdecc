"""All copies of a compiled environment, stepped in one call."""

import ctypes
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck.spec.info_metrics import InfoMetrics
from rldeck_engine.envs.base import EnvError, Episode
from rldeck_engine.envs.compiled import driver
from rldeck_engine.envs.compiled.base import CompiledEnv, action_dtype
from rldeck_engine.envs.compiled.compiler import compile_env
from rldeck_engine.envs.compiled.layout import Layout
from rldeck_engine.envs.compiled.pointers import GENERATOR_FIELDS
from rldeck_engine.envs.info_metrics import InfoMeter
from rldeck_engine.envs.masks import (
    METHOD,
    MISSING,
    NO_VALID_ACTION,
    SOURCE_NAMES,
    UNMASKED,
    Masking,
    choice_sizes,
    mask_fault,
)
from rldeck_engine.envs.monitor import success_of
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Array, Space, State
from rldeck_engine.kernels.compiled_envs import step_from_python

_LOGGED_EPISODES = 1024
_REDUCTIONS = {"sum": driver.SUM, "mean": driver.SUM, "min": driver.MIN, "max": driver.MAX}


class CompiledVecEnv(SourceVecEnv):
    """A kernel steps it by writing `actions` and calling `step_copies(handle)`, as often as it likes.

    Python then calls `flush_episodes`.
    """

    obs: Array
    final_obs: Array

    def __init__(
        self,
        model: CompiledEnv,
        n_envs: int,
        seed: int = 0,
        time_limit: int | None = None,
        info_metrics: InfoMetrics = "auto",
        masking: Masking = UNMASKED,
    ) -> None:
        super().__init__(n_envs, model.observation_space, model.action_space, seed, masking)
        self._name, self._layout = type(model).__name__, Layout(model)
        self._program = compile_env(model, self._layout, self.obs)
        self._meter = InfoMeter(info_metrics)
        space, keys = self.action_space, self._layout.info_numbers

        self.actions: Array = np.zeros(
            (n_envs, *(space.shape or ())), np.float32 if isinstance(space, spaces.Box) else np.int64
        )
        self.settle_masking(METHOD in self._layout.others)
        if self.masks is not None and METHOD not in self._layout.others:
            raise mask_fault(SOURCE_NAMES["info"], MISSING, 0)
        self.states = self._layout.records(n_envs)
        """A record for each copy, with a field for each attribute."""
        self.generators = [np.random.default_rng(0) for _ in range(n_envs)]
        self._final_states = self.states.copy()
        self._running = np.zeros((n_envs, driver.NUMBERS + 2 * len(keys)))
        self._log = np.zeros((_LOGGED_EPISODES + n_envs, self._running.shape[1]))
        bounds = _whole_bounds(model.observation_space)
        reductions = [_REDUCTIONS.get(self._meter.stepwise.get(key, ""), driver.LAST) for key in keys]

        # The machine code has their addresses, so they are held here for as long as it may run.
        self._arrays = {
            "states": self.states,
            "final_states": self._final_states,
            "generators": np.array([_addresses(generator) for generator in self.generators], np.int64),
            "actions": self.actions,
            "action": np.zeros(self.actions[0].size, action_dtype(space)),
            "obs": self.obs,
            "final_obs": self.final_obs,
            "obs_bounds": bounds,
            "masks": np.zeros(0) if self.masks is None else self.masks,
            "choice_stops": np.cumsum(choice_sizes(space), dtype=np.int64),
            "rewards": self.rewards,
            "terminated": self.terminated,
            "truncated": self.truncated,
            "final_returns": self.final_returns,
            "reductions": np.array(reductions, np.int64),
            "running": self._running,
            "log": self._log,
        }
        fields = {name: array.ctypes.data for name, array in self._arrays.items()} | {
            "code": self._program.address,
            "n_envs": n_envs,
            "time_limit": time_limit or sys.maxsize,
            "obs_size": self.obs[0].size,
            "is_whole": len(bounds) > 0,
            "action_size": self.actions[0].size,
            "n_masks": 0 if self.masks is None else self.masks.shape[1],
            "final_masks": 0 if self.final_masks is None else self.final_masks.ctypes.data,
            "n_choices": len(choice_sizes(space)),
            "dead_end": -1,
            "n_numbers": len(keys),
            "log_size": len(self._log),
        }
        self._batch = np.zeros(1, driver.BATCH)
        for name, value in fields.items():
            self._batch[name] = value
        self.handle: int = self._batch.ctypes.data
        self._logged = self._batch["logged"]

    def step(self, actions: Array) -> bool:
        self.actions[...] = actions
        if not self._advance():
            return False
        self.flush_episodes()
        return True

    def _advance(self) -> int:
        try:
            return step_from_python(self.handle)
        except Exception as error:
            self.explain(error)
            raise

    def explain(self, error: Exception) -> None:
        """Add to an exception of the machine code, which has no traceback."""
        if (step := int(self._batch["dead_end"][0])) >= 0:
            error.args, self._batch["dead_end"] = (
                mask_fault(SOURCE_NAMES["method"], NO_VALID_ACTION, step).args,
                -1,
            )
            return
        error.add_note(
            f"That was in the compiled code of {self._name}. With vec_env_type: dummy it runs as Python, "
            "which gives the line, and so does rldeck check."
        )

    def flush_episodes(self) -> None:
        """Move the log to `episodes`."""
        self.episodes.extend(map(self._episode, self._log[: self._logged[0]].tolist()))
        self._logged[0] = 0

    def _episode(self, row: list[float]) -> Episode:
        copy, reward, length = int(row[driver.COPY]), row[driver.RETURN], int(row[driver.LENGTH])
        layout, meter = self._layout, self._meter
        if not layout.info_keys:
            return Episode(copy, reward, length, None, {})
        keys = layout.info_numbers
        last = dict(zip(keys, row[driver.NUMBERS :], strict=False))
        totals = dict(zip(keys, row[driver.NUMBERS + len(keys) :], strict=True))
        metrics = meter.of_last({key: last.get(key, "an array") for key in layout.info_keys})
        for key, reduction in meter.stepwise.items():
            if key in layout.info_keys:
                metrics[key] = totals.get(key, math.nan) / (length if reduction == "mean" else 1)
        return Episode(copy, reward, length, success_of(last), metrics)

    def _reset(self, seed: int | None) -> None:
        if seed is not None:
            for index, generator in enumerate(self.generators):
                generator.bit_generator.state = np.random.PCG64(seed + index).state
        self._batch["resetting"] = 1
        try:
            self._advance()
        finally:
            self._batch["resetting"] = self._logged[0] = 0

    def gives_masks(self) -> bool:
        return METHOD in self._layout.others

    def infos(self) -> list[dict[str, Any]]:
        ended = self.terminated | self.truncated
        return [
            self._layout.info((self._final_states if ended[index] else self.states)[index])
            if ended[index] or self._running[index, driver.LENGTH]
            else {}
            for index in range(self.n_envs)
        ]

    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        raise EnvError(f"{self._name} is compiled, and so has no goals for hindsight replay.")

    def state_dict(self) -> State:
        return {
            "compiled": {name: self.states[name].copy() for name in self._layout.state},
            "generators": [generator.bit_generator.state for generator in self.generators],
            "running": self._running.copy(),
            "obs": self.obs.copy(),
            "masks": None if self.masks is None else self.masks.copy(),
        }

    def _restore(self, state: State) -> list[int]:
        ours = self.state_dict()
        for generator, saved in zip(self.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        if _forms(state) != _forms(ours):  # its code has changed since
            self._reset(None)
            return list(range(self.n_envs))
        for name, values in state["compiled"].items():
            self.states[name] = values
        self._running[:], self.obs[:] = state["running"], state["obs"]
        if self.masks is not None:
            self.masks[:] = state["masks"]
        self._logged[0] = 0
        return []

    def close(self) -> None:
        pass


def _forms(state: State) -> dict[str, Any]:
    arrays = {f"self.{name}": values for name, values in state["compiled"].items()}
    arrays |= {name: state[name] for name in ("running", "obs", "masks") if state[name] is not None}
    return {name: (values.dtype, values.shape) for name, values in arrays.items()}


def _addresses(generator: np.random.Generator) -> list[int | None]:
    interface = generator.bit_generator.ctypes
    return [ctypes.cast(getattr(interface, name), ctypes.c_void_p).value for name in GENERATOR_FIELDS]


def _whole_bounds(space: Space) -> Array:
    """The least and the greatest of each number of an observation, or no rows if it may be any."""
    low: Any = 0
    high: Any = 1
    if isinstance(space, spaces.Box):
        if space.dtype is None or space.dtype.kind == "f":
            return np.zeros((0, 2))
        if space.dtype.kind != "b":
            low, high = np.iinfo(space.dtype).min, np.iinfo(space.dtype).max
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        high = (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    bounds = np.zeros((math.prod(space.shape or ()), 2))
    bounds[:, 0], bounds[:, 1] = low, high
    return bounds
