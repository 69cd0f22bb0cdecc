"""A replay buffer inside a loop: storing each step, and drawing minibatches."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.buffers.replay import Columns
from rldeck_engine.collect.compiled.stepper import by_kind
from rldeck_engine.collect.compiled.stepping import NOT_FINITE, Batch, Seen, copy_row, encode, has_ended, step
from rldeck_engine.envs.kernels import clip
from rldeck_engine.kernels.jit import intrinsic, routine, variable


class Ring(NamedTuple):
    """A buffer, with a row for each transition. Observations are split as in `Seen`."""

    raw: Floats
    labels: Indices
    next_raw: Floats
    next_labels: Indices
    controls: Floats
    """Continuous actions. Discrete ones leave it with no columns, and these leave `actions` empty."""
    actions: Indices
    rewards: Floats
    terminated: Array
    ended: Array
    next_masks: Masks
    gamma: float
    bootstrap_truncations: bool


class Minibatches(NamedTuple):
    """Room for the transitions of one update, along one axis."""

    before: Seen
    after: Seen
    controls: Floats
    actions: Indices
    rewards: Floats
    discounts: Floats
    next_masks: Masks


def ring_of(columns: Columns) -> Ring:
    size = len(columns.rewards)
    before, after, (controls, choices) = (by_kind(column, size) for column in columns[:3])
    return Ring._make((*before, *after, controls, choices.reshape(-1), *columns[3:]))


def minibatches_like(batch: Batch, count: int) -> Minibatches:
    seen, controls = batch.now, np.zeros((count, batch.controls.shape[1]), np.float32)

    def room() -> Seen:
        raw, inputs = (np.zeros((count, part.shape[1]), np.float32) for part in (seen.raw, seen.inputs))
        labels = np.zeros((count, seen.labels.shape[1]), np.int64)
        return Seen(raw, labels, raw if np.shares_memory(seen.raw, seen.inputs) else inputs)

    rewards, discounts = np.zeros((2, count), np.float32)
    masks = np.zeros((count, batch.masks.shape[1]), np.bool_)
    return Minibatches(room(), room(), controls, np.zeros(count, np.int64), rewards, discounts, masks)


def uniform_source(rng: np.random.Generator) -> tuple[int, int]:
    """The addresses by which a loop draws what `rng.random` would, for as long as `rng` lives."""
    interface: Any = rng.bit_generator.ctypes
    return ctypes.cast(interface.next_double, ctypes.c_void_p).value or 0, interface.state_address


@intrinsic
def _uniform(typing_context: Any, code: Any, state: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.IntType(8).as_pointer()
        function = builder.inttoptr(arguments[0], ir.FunctionType(ir.DoubleType(), [pointer]).as_pointer())
        return builder.call(function, [builder.inttoptr(arguments[1], pointer)])

    return types.float64(types.int64, types.int64), generate


def normal_source(rng: np.random.Generator) -> tuple[int, int]:
    """Likewise for `rng.standard_normal` in float32. It is numpy's own C function, as its manual loads it."""
    interface: Any = rng.bit_generator.ctypes
    function = ctypes.CDLL(np.random._generator.__file__).random_standard_normal_fill_f
    return ctypes.cast(function, ctypes.c_void_p).value or 0, interface.bit_generator.value


@intrinsic
def fill_normal(typing_context: Any, source: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, generator = cgutils.unpack_tuple(builder, arguments[0])
        array = context.make_array(out)(context, builder, arguments[1])
        values = [builder.inttoptr(generator, cgutils.voidptr_t), array.nitems, array.data]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(code, function.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(source, types.float32[:, ::1]), generate


@routine
def collect(ring: Ring, rows: int, batch: Batch) -> tuple[int, int]:
    """Take a step, and store it after the `rows` added so far. Returns its outcome and its ended episodes."""
    first = rows * len(batch.rewards) % len(ring.rewards)
    for env in range(len(batch.rewards)):
        copy_row(ring.raw, first + env, batch.now.raw, env)
        copy_row(ring.labels, first + env, batch.now.labels, env)
        copy_row(ring.controls, first + env, batch.controls, env)
        if len(ring.actions):
            ring.actions[first + env] = batch.choices[env, 0]
    outcome, episodes = step(batch), 0
    if outcome >= NOT_FINITE:
        return outcome, episodes
    for env in range(len(batch.rewards)):
        ended, index = has_ended(batch, env), first + env
        after = batch.final if ended else batch.now
        copy_row(ring.next_raw, index, after.raw, env)
        copy_row(ring.next_labels, index, after.labels, env)
        ring.rewards[index], ring.ended[index] = batch.raw_rewards[env], ended
        ring.terminated[index] = batch.terminated[env] if ring.bootstrap_truncations else ended
        copy_row(ring.next_masks, index, batch.final_masks if ended else batch.masks, env)
        ring.terminated[index] |= _is_dead_end(ring.next_masks, index)
        episodes += ended
    return outcome, episodes


@routine
def _is_dead_end(masks: Masks, row: int) -> bool:
    """`ReplayBuffer._store_final_masks` says why such a row then allows everything."""
    for action in range(masks.shape[1]):
        if masks[row, action]:
            return False
    for action in range(masks.shape[1]):
        masks[row, action] = True
    return bool(masks.shape[1])


@routine
def sample(ring: Ring, stored: int, source: tuple[int, int], batch: Batch, out: Minibatches) -> None:
    """`ReplayBuffer.sample` for returns of one step, from the first `stored` transitions."""
    encoding = batch.encoding
    for row in range(len(out.actions)):
        index = int(_uniform(source[0], source[1]) * stored)
        copy_row(out.before.raw, row, ring.raw, index)
        copy_row(out.before.labels, row, ring.labels, index)
        copy_row(out.after.raw, row, ring.next_raw, index)
        copy_row(out.after.labels, row, ring.next_labels, index)
        copy_row(out.next_masks, row, ring.next_masks, index)
        copy_row(out.controls, row, ring.controls, index)
        if len(ring.actions):
            out.actions[row] = ring.actions[index]
        out.rewards[row] = ring.rewards[index]
        out.discounts[row] = 0.0 if ring.terminated[index] else ring.gamma
        if len(encoding.return_stats):
            deviation = np.sqrt(encoding.return_stats[1] + encoding.epsilon)
            out.rewards[row] = clip(out.rewards[row] / deviation, encoding.clip_reward)
    encode(out.before, encoding, variable(False))
    encode(out.after, encoding, variable(False))
