"""The step of all copies: time limits, resets, and the records of episodes.

`advance` is a template. The compiler copies it for each environment, and fills in the names that are
`_LATER` here.
"""

from typing import Any

import numba
import numpy as np
from numba import carray, types
from numba.extending import overload

from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.compiled.pointers import (
    as_sequence,
    copy_record,
    generator_at,
    pointer,
    read_info,
    record_at,
)
from rldeck_engine.envs.spaces import Array
from rldeck_engine.kernels.compiled_envs import ENDED, LOG_FULL, RUNNING

_LATER: Any = None
SELF = OBS_TYPE = OBS_SHAPE = GIVEN_TYPE = ACTION_TYPE = ACTION_SHAPE = IS_DISCRETE = HAS_MASKS = _LATER
reset = step = action_masks = _LATER

SETTINGS = ("code", "n_envs", "resetting", "time_limit", "obs_size", "is_whole", "action_size", "n_masks")
COUNTS = ("n_numbers", "log_size", "logged", "n_choices", "dead_end")
ADDRESSES = (
    *("states", "final_states", "generators", "actions", "action", "obs", "final_obs", "obs_bounds", "masks"),
    *("rewards", "terminated", "truncated", "final_returns", "reductions", "running", "log"),
    *("final_masks", "choice_stops"),
)
BATCH = np.dtype([(name, np.int64) for name in (*SETTINGS, *COUNTS, *ADDRESSES)], align=True)
"""What a handle points at. `code` comes first, where `step_copies` looks for it."""
_BATCH = numba.from_dtype(BATCH)

INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
"""For what only compiled code calls, which then compiles sooner."""

COPY, RETURN, LENGTH, NUMBERS = range(4)
"""The columns of an episode's row. From `NUMBERS` on come those of `info`, and then their totals."""
LAST, SUM, MIN, MAX = range(4)


def advance(handle: int) -> int:
    batch = record_at(handle, 0, _BATCH)
    n, width = batch.n_envs, NUMBERS + 2 * batch.n_numbers
    actions = carray(pointer(batch.actions), (n, batch.action_size), GIVEN_TYPE)
    obs = carray(pointer(batch.obs), (n, batch.obs_size), OBS_TYPE)
    final_obs = carray(pointer(batch.final_obs), (n, batch.obs_size), OBS_TYPE)
    bounds = carray(pointer(batch.obs_bounds), (batch.obs_size * batch.is_whole, 2), np.float64)
    running = carray(pointer(batch.running), (n, width), np.float64)
    log = carray(pointer(batch.log), (batch.log_size, width), np.float64)
    rewards = carray(pointer(batch.rewards), n, np.float32)
    terminated = carray(pointer(batch.terminated), n, np.bool_)
    truncated = carray(pointer(batch.truncated), n, np.bool_)
    final_returns = carray(pointer(batch.final_returns), n, np.float64)
    reductions = carray(pointer(batch.reductions), batch.n_numbers, np.int64)

    outcome = RUNNING
    for i in range(n):
        env, rng, episode = record_at(batch.states, i, SELF), generator_at(batch.generators, i), running[i]
        starts = batch.resetting == 1
        if not starts:
            if IS_DISCRETE:
                answer = step(env, actions[i, 0], rng)
            else:  # a copy, which the environment may change
                flat = carray(pointer(batch.action), batch.action_size, ACTION_TYPE)
                for j in range(batch.action_size):
                    flat[j] = actions[i, j]
                answer = step(env, carray(pointer(batch.action), ACTION_SHAPE, ACTION_TYPE), rng)
            rewards[i] = answer[1]
            episode[RETURN] += answer[1]
            episode[LENGTH] += 1
            read_info(env, episode, NUMBERS)
            for j in range(batch.n_numbers):
                number, total = episode[NUMBERS + j], episode[NUMBERS + batch.n_numbers + j]
                if reductions[j] == SUM and episode[LENGTH] > 1:
                    total += number
                elif (
                    episode[LENGTH] == 1
                    or number != number  # a NaN stays
                    or (number < total if reductions[j] == MIN else number > total)
                ):
                    total = number
                episode[NUMBERS + batch.n_numbers + j] = total
            # Without a fourth value, the last is `terminated` again.
            starts = answer[2] or answer[-1] or episode[LENGTH] >= batch.time_limit
            terminated[i], truncated[i] = answer[2], starts and not answer[2]
            _store(as_sequence(answer[0]), final_obs[i] if starts else obs[i], OBS_SHAPE, bounds)
            if HAS_MASKS and starts and batch.final_masks:
                final_mask = carray(pointer(batch.final_masks), (n, batch.n_masks), np.bool_)[i]
                for j in range(batch.n_masks):
                    final_mask[j] = True
                if not answer[2]:
                    _store_mask(as_sequence(action_masks(env)), final_mask)
            if starts:
                copy_record(record_at(batch.final_states, i, SELF), env)
                final_returns[i] = episode[RETURN]
                episode[COPY] = i
                if batch.logged == batch.log_size:
                    raise EnvError("The log of episodes was not emptied in time.")
                for j in range(width):
                    log[batch.logged, j] = episode[j]
                batch.logged += 1
                outcome = ENDED
        if starts:
            episode[RETURN] = episode[LENGTH] = 0
            _store(as_sequence(reset(env, rng)), obs[i], OBS_SHAPE, bounds)
        if HAS_MASKS and batch.n_masks:
            mask = carray(pointer(batch.masks), (n, batch.n_masks), np.bool_)[i]
            _store_mask(as_sequence(action_masks(env)), mask)
            if not _allows_an_action(mask, carray(pointer(batch.choice_stops), batch.n_choices, np.int64)):
                batch.dead_end = episode[LENGTH]
                raise EnvError("The environment's action_masks allows no action.")
    return LOG_FULL if outcome == ENDED and batch.logged + n > batch.log_size else outcome


def _items(values: Any, shape: tuple[int, ...]) -> Any:
    """One after another, in whatever form they came."""
    raise NotImplementedError


@overload(_items, strict=False, jit_options=INNER)  # type: ignore[untyped-decorator]
def _choose_items(values: Any, shape: Any) -> Any:
    if not isinstance(values, types.Array) or values.ndim == 1:
        return lambda values, shape: values
    if values.ndim != len(shape):
        return lambda values, shape: values.ravel()

    def of_same_axes(values: Array, shape: tuple[int, ...]) -> Any:
        if values.shape != shape:
            raise EnvError("The environment gave an observation that has not the shape of its space.")
        return values.ravel()

    return of_same_axes


@numba.njit(**INNER)  # type: ignore[untyped-decorator]
def _store(values: Any, row: Array, shape: tuple[int, ...], bounds: Array) -> None:
    """`bounds` has rows only for a space of whole numbers, which kernels may take as indices."""
    items = _items(values, shape)
    if len(items) != len(row):
        raise EnvError("The environment gave an observation that has not the size of its space.")
    for j in range(len(row)):
        item = items[j]
        if len(bounds) and not (bounds[j, 0] <= item <= bounds[j, 1] and item == int(item)):
            raise EnvError("The environment gave an observation that is no whole number within its space.")
        row[j] = item


@numba.njit(**INNER)  # type: ignore[untyped-decorator]
def _store_mask(values: Any, row: Array) -> None:
    items = _items(values, (0,))
    if len(items) != len(row):
        raise EnvError("The environment's action_masks must give one truth value for each action.")
    for j in range(len(row)):
        if items[j] != 0 and items[j] != 1:
            raise EnvError(
                "The environment's action_masks must give 1 or True for a valid action, and else 0."
            )
        row[j] = items[j] != 0


@numba.njit(**INNER)  # type: ignore[untyped-decorator]
def _allows_an_action(mask: Array, choice_stops: Array) -> bool:
    first = 0
    for stop in choice_stops:
        while first < stop and not mask[first]:
            first += 1
        if first == stop:
            return False
        first = stop
    return True
