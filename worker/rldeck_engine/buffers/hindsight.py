"""Hindsight experience replay (Andrychowicz et al., 2017): goals are swapped when a batch is sampled."""

from __future__ import annotations

import numpy as np

from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig, Sample
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import State, obs_parts


class HindsightReplayBuffer(ReplayBuffer):
    """Samples finished episodes only, and relabels `n_sampled_goal` transitions for each one left as it is.

    The new goal was achieved later in the episode (`future`), at its end (`final`) or anywhere in it
    (`episode`). Times count rows since the first, so they do not wrap around.
    """

    def __init__(self, env: VecEnv, config: ReplayConfig, *, n_sampled_goal: int, strategy: str) -> None:
        super().__init__(env, config)
        self._relabelled_share = n_sampled_goal / (n_sampled_goal + 1)
        self._strategy = strategy
        self._episode_starts = np.zeros((self.n_rows, self.n_envs), np.int64)
        self._episode_stops = np.zeros((self.n_rows, self.n_envs), np.int64)
        self._finished_until = np.zeros(self.n_envs, np.int64)

    @property
    def _oldest(self) -> int:
        return max(self.rows_added - self.n_rows, 0)

    @property
    def can_sample(self) -> bool:
        return bool(self._finished_until.max() > self._oldest)

    def complete(self, any_ended: bool) -> None:
        super().complete(any_ended)
        if any_ended:
            self._index_episodes(self.rows_added - 1)

    def cut_episodes(self) -> None:
        super().cut_episodes()
        if self.rows_added:
            self._index_episodes(self.rows_added - 1)

    def _index_episodes(self, first_time: int) -> None:
        """Note the extent of every episode that ended at `first_time` or later."""
        times = np.arange(first_time, self.rows_added)
        for offset, env in np.argwhere(self._ended[times % self.n_rows]).tolist():
            start, stop = max(self._finished_until[env], self._oldest), first_time + offset + 1
            rows = np.arange(start, stop) % self.n_rows
            self._episode_starts[rows, env], self._episode_stops[rows, env] = start, stop
            self._finished_until[env] = stop

    def sample(self, rng: np.random.Generator, count: int) -> Sample:
        picks, coins, goal_draws = rng.random((3, count))
        sizes = np.maximum(self._finished_until - self._oldest, 0)
        ends = sizes.cumsum()
        ranks = (picks * ends[-1]).astype(np.int64)
        envs = ends.searchsorted(ranks, side="right")
        times = self._oldest + ranks - (ends - sizes)[envs]
        indices = times % self.n_rows * self.n_envs + envs

        stops = self._episode_stops.take(indices)
        if self._strategy == "future":
            starts = times
        elif self._strategy == "final":
            starts = stops - 1
        else:
            starts = np.maximum(self._episode_starts.take(indices), self._oldest)
        goal_times = starts + (goal_draws * (stops - starts)).astype(np.int64)
        goal_indices = goal_times % self.n_rows * self.n_envs + envs

        raw = self._gather(indices)
        chosen = np.flatnonzero(coins < self._relabelled_share)
        if len(chosen):
            before, after = obs_parts(raw.observations), obs_parts(raw.next_observations)
            goals = self._stores["achieved_goal"].take_next(goal_indices[chosen])
            before["desired_goal"][chosen] = after["desired_goal"][chosen] = goals
            raw.rewards[chosen, 0] = self.env.compute_reward(after["achieved_goal"][chosen], goals)
        return self._normalized(raw)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._finished_until.fill(0)
        self._index_episodes(self._oldest)
