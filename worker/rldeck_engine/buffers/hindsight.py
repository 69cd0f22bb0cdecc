"""Hindsight experience replay (Andrychowicz et al., 2017): goals are swapped when a batch is sampled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rldeck_engine.arrays import Indices
from rldeck_engine.buffers.relabelling import GoalRewards
from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig, Sample, pick_evenly
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Array, State, obs_parts


class HindsightReplayBuffer(ReplayBuffer):
    """Samples finished episodes only, and relabels `n_sampled_goal` transitions for each one left as it is.

    The new goal was achieved later in the episode (`future`), at its end (`final`) or anywhere in it
    (`episode`).
    """

    def __init__(self, env: VecEnv, config: ReplayConfig, *, n_sampled_goal: int, strategy: str) -> None:
        super().__init__(env, config)
        self._relabelled_share = n_sampled_goal / (n_sampled_goal + 1)
        self._strategy = strategy
        self._episode_starts = np.zeros((self.n_rows, self.n_envs), np.int64)
        self._episode_stops = np.zeros((self.n_rows, self.n_envs), np.int64)
        self._finished_until = np.zeros(self.n_envs, np.int64)
        self._goal_rewards = GoalRewards(env, self.n_rows * self.n_envs)
        self._to_check: list[Indices] = []
        self._every_env = list(range(self.n_envs))

    @property
    def can_sample(self) -> bool:
        return bool(self._finished_sizes()[1].any())

    def _finished_sizes(self) -> tuple[Indices | int, Indices]:
        """The time of each environment's oldest transition, and how many from there on are finished."""
        oldest = (
            max(self.rows_added - self.n_rows, 0)
            if self.in_step
            else np.maximum(self._counts - self.n_rows, 0)
        )
        return oldest, np.maximum(self._finished_until - oldest, 0)

    def complete(self, any_ended: bool) -> None:
        added: Sequence[int]
        if self.in_step:
            first = self.rows_added % self.n_rows * self.n_envs
            added, envs = range(first, first + self.n_envs), self._every_env
        else:
            added, envs = self._begun().tolist(), self._active.tolist()
        super().complete(any_ended)
        finished = self._close_episodes() if any_ended else []
        if self._relabelled_share:
            self._goal_rewards.store_infos(added, envs, self._goals)
            self._to_check = [np.array(added)] if self.rows_added == 1 else finished

    def check_rewards(self) -> None:
        """Raise unless `compute_reward` gives what was paid: in the first step, and in each episode."""
        for indices in self._to_check:
            paid, next_goals = self._rewards.take(indices), self._stores["desired_goal"].take_next
            self._goal_rewards.check(indices, *self._goals(indices), paid, next_goals)

    def _goals(self, indices: Indices) -> tuple[Array, Array]:
        """What transitions achieved, and what they were meant to."""
        return self._stores["achieved_goal"].take_next(indices), self._stores["desired_goal"].take(indices)

    def cut_episodes(self) -> None:
        super().cut_episodes()
        self._close_episodes()

    def _close_episodes(self) -> list[Indices]:
        """Note the episodes that the newest transitions end, and return their indices."""
        return [
            self._close_episode(env, count, count)
            for env, count in enumerate(self._counts.tolist())
            if self._ended[(count - 1) % self.n_rows, env] and count > self._finished_until[env]
        ]

    def _close_episode(self, env: int, stop: int, count: int) -> Indices:
        """`count` is how many transitions the environment has added."""
        start = max(self._finished_until.item(env), count - self.n_rows)
        indices = self._index(np.arange(start, stop), env)
        self._episode_starts.put(indices, start)
        self._episode_stops.put(indices, stop)
        self._finished_until[env] = stop
        return indices

    def sample(self, rng: np.random.Generator, count: int) -> Sample:
        picks, coins, goal_draws = rng.random((3, count))
        oldest, sizes = self._finished_sizes()
        envs, ranks = pick_evenly(sizes, picks)
        if not isinstance(oldest, int):
            oldest = oldest[envs]
        times = oldest + ranks
        indices = self._index(times, envs)

        stops = self._episode_stops.take(indices)
        if self._strategy == "future":
            starts = times
        elif self._strategy == "final":
            starts = stops - 1
        else:
            starts = np.maximum(self._episode_starts.take(indices), oldest)
        goal_indices = self._index(starts + (goal_draws * (stops - starts)).astype(np.int64), envs)

        raw = self._gather(indices)
        chosen = (coins < self._relabelled_share).nonzero()[0]
        if len(chosen):
            before, after = obs_parts(raw.observations), obs_parts(raw.next_observations)
            goals = self._stores["achieved_goal"].take_next(goal_indices[chosen])
            able, rewards = self._goal_rewards.compute(
                indices[chosen], after["achieved_goal"].take(chosen, axis=0), goals
            )
            chosen = chosen[able]
            before["desired_goal"][chosen] = after["desired_goal"][chosen] = goals[able]
            raw.rewards[chosen, 0] = rewards
        return self._normalized(raw)

    def state_dict(self) -> State:
        filled = min(self.rows_added, self.n_rows) * self.n_envs
        return super().state_dict() | {"infos": self._goal_rewards.state_dict(filled)}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._goal_rewards.load_state_dict(state.get("infos"))
        self._finished_until.fill(0)
        for env, count in enumerate(self._counts.tolist()):
            times = np.arange(max(count - self.n_rows, 0), count)
            for last in times[self._ended.take(self._index(times, env))].tolist():
                self._close_episode(env, last + 1, count)
