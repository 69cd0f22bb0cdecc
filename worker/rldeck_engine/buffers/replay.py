"""The replay buffer, with n-step returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rldeck_engine.arrays import Floats, Indices, Masks
from rldeck_engine.buffers.observations import ChainedStore, PairedStore
from rldeck_engine.buffers.stored import copy_rows
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Array, Obs, State, is_image, obs_parts, space_parts
from rldeck_engine.errors import CheckpointError
from rldeck_engine.kernels.compiling import compiled


class Sample(NamedTuple):
    """Transitions along one axis, normalised with the environment's current statistics."""

    observations: Obs
    actions: Array
    rewards: Floats
    next_observations: Obs
    discounts: Floats  # of the next observation's value; zero after a termination
    indices: Indices
    weights: Floats | None = None
    next_masks: Masks | None = None


class Columns(NamedTuple):
    """A buffer's own memory, by the transitions' indices, and the settings that give it its meaning."""

    observations: Array
    next_observations: Array
    actions: Array
    rewards: Floats
    terminated: Array
    ended: Array
    next_masks: Masks
    gamma: float
    bootstrap_truncations: bool


@dataclass(frozen=True)
class ReplayConfig:
    size: int
    gamma: float
    n_steps: int = 1
    bootstrap_truncations: bool = True
    store_once: bool = False  # images always are


class ReplayBuffer:
    """Raw transitions, in a ring for each environment. A transition's index is `row * n_envs + env`.

    The rings advance together, a row for each step, until an environment sits a step out and falls behind.
    Call `begin(actions)` before the environment steps and `complete(any_ended)` after it.
    """

    def __init__(self, env: VecEnv, config: ReplayConfig) -> None:
        self.env = env
        self.n_envs = env.n_envs
        self.n_rows = max(config.size // env.n_envs, 1)
        self.rows_added = 0
        self._rows_behind = np.zeros(env.n_envs, np.int64)
        self.in_step = True
        """Whether no environment has fallen behind."""
        self._active = self._envs = np.arange(env.n_envs)
        self._gamma, self._n_steps = float(config.gamma), config.n_steps
        self._bootstrap_truncations = config.bootstrap_truncations
        self._reward_discounts = (config.gamma ** np.arange(config.n_steps)).astype(np.float32)
        self._is_dict = isinstance(env.observation_space, spaces.Dict)
        self._stores = {
            key: (ChainedStore if config.store_once or is_image(space) else PairedStore)(
                space, self.n_rows, self.n_envs
            )
            for key, space in space_parts(env.observation_space).items()
        }
        obs, final_obs = obs_parts(env.raw_obs), obs_parts(env.raw_final_obs)
        self._sources = [(store, obs[key], final_obs[key]) for key, store in self._stores.items()]
        shape = (self.n_rows, self.n_envs)
        self._actions: Array
        if isinstance(env.action_space, spaces.Box):
            self._actions = np.zeros((*shape, spaces.flatdim(env.action_space)), np.float32)
        else:
            self._actions = np.zeros(shape, np.int64)
        self._flat_actions = self._actions.reshape(-1, *self._actions.shape[2:])
        self._rewards = np.zeros(shape, np.float32)
        self._terminated = np.zeros(shape, np.bool_)
        self._ended = np.zeros(shape, np.bool_)
        self._reward_column = self._rewards.reshape(-1, 1)
        self._discount_by_termination = np.array([config.gamma, 0], np.float32)
        # Most steps raise no flag, and bytes are copied in a third of numpy's time.
        self._flag_bytes = [flags.data.cast("B") for flags in (self._ended, self._terminated)]
        self._no_flags = bytes(self.n_envs)
        self._next_masks = np.zeros((*shape, 0 if env.masks is None else env.masks.shape[1]), np.bool_)
        self._flat_masks = self._next_masks.reshape(self._ended.size, self._next_masks.shape[2])

    def __len__(self) -> int:
        if self.in_step:
            return min(self.rows_added, self.n_rows) * self.n_envs
        return int(np.minimum(self._counts, self.n_rows).sum())

    @property
    def _counts(self) -> Indices:
        """How many transitions each environment has added."""
        return self.rows_added - self._rows_behind

    def _index(self, times: Indices, envs: Indices | int) -> Indices:
        """Where transitions lie. A time counts an environment's transitions, so it does not wrap around."""
        return times % self.n_rows * self.n_envs + envs

    def _begun(self) -> Indices:
        """The indices of the transitions that `begin` began."""
        if self.in_step:
            first = self.rows_added % self.n_rows * self.n_envs
            return np.arange(first, first + self.n_envs)
        return self._index(self._counts[self._active], self._active)

    @property
    def can_sample(self) -> bool:
        return self.rows_added > 0

    def columns(self) -> Columns | None:
        """For a compiled loop to write to, if storing a step is no more than filling the next row."""
        store = self._stores.get("obs")
        if type(self) is not ReplayBuffer or self._is_dict or not isinstance(store, PairedStore):
            return None
        flags = (self._rewards.reshape(-1), self._terminated.reshape(-1), self._ended.reshape(-1))
        settings = (self._gamma, self._bootstrap_truncations)
        return Columns(
            store.flat_before, store.flat_after, self._flat_actions, *flags, self._flat_masks, *settings
        )

    def begin(self, actions: Array) -> None:
        if self.env.active is not None or not self.in_step:
            self._begin_apart(actions)
            return
        row = self.rows_added % self.n_rows
        self._actions[row] = actions
        for store, obs, _ in self._sources:
            store.begin(row, obs)

    def complete(self, any_ended: bool) -> None:
        if not self.in_step:
            self._complete_apart()
            return
        env, row = self.env, self.rows_added % self.n_rows
        ended = env.terminated | env.truncated if any_ended else None
        for store, obs, final_obs in self._sources:
            store.complete(row, obs, final_obs, ended)
        self._rewards[row] = env.raw_rewards
        if ended is None:
            span, (ends, terminations) = slice(row * self.n_envs, (row + 1) * self.n_envs), self._flag_bytes
            ends[span] = terminations[span] = self._no_flags
        else:
            self._ended[row] = ended
            self._terminated[row] = env.terminated if self._bootstrap_truncations else ended
        if env.masks is not None:
            self._next_masks[row] = env.masks
            if ended is not None:
                self._store_final_masks(self._begun()[ended], ended)
        self.rows_added += 1

    def _store_final_masks(self, indices: Indices, envs: Array) -> None:
        """Where no action is left, nothing can follow. That is stored as a termination, so every mask that
        a learner sees has an action to choose."""
        assert self.env.final_masks is not None
        masks = self.env.final_masks[envs]
        dead_ends = ~masks.any(axis=1)
        masks[dead_ends] = True
        self._flat_masks[indices] = masks
        self._terminated.put(indices[dead_ends], True)

    def _begin_apart(self, actions: Array) -> None:
        self.in_step = False
        self._active = active = self._envs if self.env.active is None else np.flatnonzero(self.env.active)
        indices = self._begun()
        self._flat_actions[indices] = actions[active]
        for store, obs, _ in self._sources:
            store.begin_at(indices, obs[active])

    def _complete_apart(self) -> None:
        env, active, indices = self.env, self._active, self._begun()
        terminated = env.terminated[active]
        ended = terminated | env.truncated[active]
        for store, obs, final_obs in self._sources:
            next_obs = obs[active]
            next_obs[ended] = final_obs[active[ended]]
            store.complete_at(indices, next_obs, ended)
        self._rewards.put(indices, env.raw_rewards[active])
        self._ended.put(indices, ended)
        self._terminated.put(indices, terminated if self._bootstrap_truncations else ended)
        if env.masks is not None:
            self._flat_masks[indices] = env.masks[active]
            self._store_final_masks(indices[ended], active[ended])
        self.rows_added += 1
        self._rows_behind += 1
        self._rows_behind[active] -= 1

    def cut_episodes(self) -> None:
        """Truncate the episodes in progress, because the environments will not continue them."""
        if self.rows_added:
            self._ended.put(self._index(self._counts - 1, self._envs), True)
            for store in self._stores.values():
                store.detach()

    def sample(self, rng: np.random.Generator, count: int) -> Sample:
        # Several times cheaper than `rng.integers` for a minibatch.
        draws = rng.random(count)
        if self.in_step:
            return self._normalized(self._gather((draws * len(self)).astype(np.int64)))
        envs, rows = pick_evenly(np.minimum(self._counts, self.n_rows), draws)
        return self._normalized(self._gather(self._index(rows, envs)))

    def _gather(self, indices: Indices) -> Sample:
        """Raw transitions, with a column of rewards for each of the n steps."""
        if self._n_steps == 1:  # numba takes longer to hand back new arrays than numpy to gather them
            rewards, last = self._reward_column.take(indices, 0), indices
            discounts = self._discount_by_termination.take(self._terminated.take(indices))
        else:
            rewards, last, discounts = follow_steps(
                indices, self._rewards, self._terminated, self._ended,
                self.rows_added, self._rows_behind, self._n_steps, self._gamma,
            )  # fmt: skip
        before: Obs
        after: Obs
        if self._is_dict:
            before = {key: store.take(indices) for key, store in self._stores.items()}
            after = {key: store.take_next(last) for key, store in self._stores.items()}
        else:
            before, after = self._stores["obs"].take(indices), self._stores["obs"].take_next(last)
        actions = self._flat_actions.take(indices, axis=0)
        masks = self._flat_masks.take(last, axis=0) if self._flat_masks.size else None
        return Sample(before, actions, rewards, after, discounts, indices, None, masks)

    def _normalized(self, raw: Sample, weights: Floats | None = None) -> Sample:
        before, actions, rewards, after, discounts, indices, _, masks = raw
        normalizer = self.env.normalizer
        if normalizer is not None:
            before, after = normalizer.normalize_obs(before), normalizer.normalize_obs(after)
            rewards = normalizer.normalize_reward(rewards)
        rewards = rewards @ self._reward_discounts if self._n_steps > 1 else rewards.reshape(-1)
        return Sample(before, actions, rewards, after, discounts, indices, weights, masks)

    def _layout(self) -> State:
        # Bounds are left out: they may change with `env_kwargs`, and storage does not depend on them.
        parts = space_parts(self.env.observation_space)
        return {
            "number of environments": self.n_envs,
            "observations": {key: f"{part.dtype}{list(part.shape or ())}" for key, part in parts.items()},
            "storage": {key: store.name for key, store in self._stores.items()},
            "action shape": list(self._actions.shape[2:]),
        }

    def _arrays(self) -> dict[str, Array]:
        return {
            "actions": self._actions,
            "rewards": self._rewards,
            "terminated": self._terminated,
            "ended": self._ended,
        } | ({"next_masks": self._next_masks} if self._next_masks.size else {})

    def state_dict(self) -> State:
        filled = min(self.rows_added, self.n_rows)
        return {
            "layout": self._layout(),
            "n_rows": self.n_rows,
            "rows_added": self.rows_added,
            "rows_behind": self._rows_behind.tolist(),
            "observations": {key: store.state_dict(filled) for key, store in self._stores.items()},
            **{name: array[:filled] for name, array in self._arrays().items()},
        }

    def load_state_dict(self, state: State) -> None:
        """Also takes the transitions of a buffer of another kind, or of another size that holds them."""
        for name, ours in self._layout().items():
            if state["layout"][name] != ours:
                raise CheckpointError(
                    f"The replay buffer does not fit this run. Its {name}: {state['layout'][name]}; "
                    f"this run's: {ours}. Match them, or train on without the replay buffer."
                )
        if self._next_masks.size and "next_masks" not in state:
            raise CheckpointError(
                "The replay buffer was filled without action masks, and this run needs them. Set "
                "action_masking to false, or train on without the replay buffer."
            )
        if state["n_rows"] != self.n_rows and state["rows_added"] > min(state["n_rows"], self.n_rows):
            raise CheckpointError(
                f"The replay buffer has the buffer_size {state['n_rows'] * self.n_envs:,} and does not "
                f"fit one of {self.n_rows * self.n_envs:,}. Use the same size, or train on without it."
            )
        self.rows_added, self._rows_behind[:] = state["rows_added"], state.get("rows_behind", 0)
        self.in_step, self._active = not self._rows_behind.any(), self._envs
        for key, store in self._stores.items():
            store.load_state_dict(state["observations"][key])
        for name, array in self._arrays().items():
            copy_rows(array, state[name])


def pick_evenly(sizes: Indices, draws: Array) -> tuple[Indices, Indices]:
    """Among `sizes[env]` items of each environment, one for each uniform draw: its environment and rank."""
    ends = sizes.cumsum()
    ranks = (draws * ends[-1]).astype(np.int64)
    envs = ends.searchsorted(ranks, side="right")
    return envs, ranks - (ends - sizes)[envs]


@compiled
def follow_steps(
    indices: Indices,
    rewards: Floats,
    terminated: Array,
    ended: Array,
    rows_added: int,
    rows_behind: Indices,
    n_steps: int,
    gamma: float,
) -> tuple[Floats, Indices, Floats]:
    """Walk up to `n_steps` from each transition, stopping at the end of its episode or of the data.

    Returns the rewards on the way, padded with zeros; the last transition; and its next value's discount.
    """
    n_rows, n_envs = rewards.shape
    collected = np.zeros((len(indices), n_steps), np.float32)
    last = np.empty(len(indices), np.int64)
    discounts = np.empty(len(indices), np.float32)
    for sample, index in enumerate(indices):
        row, env = divmod(index, n_envs)
        newest_row = (rows_added - rows_behind[env] - 1) % n_rows
        discount = 1.0
        for step in range(n_steps):
            collected[sample, step] = rewards[row, env]
            discount *= gamma
            if ended[row, env] or row == newest_row or step == n_steps - 1:
                break
            row = (row + 1) % n_rows
        last[sample] = row * n_envs + env
        discounts[sample] = 0.0 if terminated[row, env] else discount
    return collected, last, discounts
