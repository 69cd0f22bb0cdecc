"""Hindsight experience replay (Andrychowicz et al., 2017): goals are swapped when a batch is sampled."""

from __future__ import annotations

import numpy as np

from rldeck_engine.buffers.relabelling import GoalRewards
from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig, Sample, pick_evenly
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Array, State, obs_parts
from rldeck_engine.learners.batches import Indices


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

    @property
    def _oldest(self) -> Indices:
        return np.maximum(self._counts - self.n_rows, 0)

    @property
    def can_sample(self) -> bool:
        return bool((self._finished_until > self._oldest).any())

    def complete(self, any_ended: bool) -> None:
        added = self._begun()
        super().complete(any_ended)
        finished = self._close_episodes() if any_ended else []
        if self._relabelled_share:
            self._goal_rewards.store_infos(added, self._active, self._goals)
            self._to_check = [added] if self.rows_added == 1 else finished

    def check_rewards(self) -> None:
        """Raise unless `compute_reward` gives what was paid: in the first step, and in each episode."""
        for indices in self._to_check:
            achieved, desired = self._goals(indices)
            # A step that moves the goal may pay by either.
            goals = desired, self._stores["desired_goal"].take_next(indices)
            self._goal_rewards.check(indices, achieved, goals, self._rewards.take(indices))

    def _goals(self, indices: Indices) -> tuple[Array, Array]:
        """What transitions achieved, and what they were meant to."""
        return self._stores["achieved_goal"].take_next(indices), self._stores["desired_goal"].take(indices)

    def cut_episodes(self) -> None:
        super().cut_episodes()
        self._close_episodes()

    def _close_episodes(self) -> list[Indices]:
        """Note the episodes that the newest transitions end, and return their indices."""
        counts, oldest = self._counts, self._oldest
        ended = self._ended.take(self._index(counts - 1, self._envs)) & (counts > self._finished_until)
        return [self._close_episode(env, oldest[env], counts[env]) for env in np.flatnonzero(ended).tolist()]

    def _close_episode(self, env: int, oldest: int, stop: int) -> Indices:
        start = max(self._finished_until[env], oldest)
        indices = self._index(np.arange(start, stop), env)
        self._episode_starts.put(indices, start)
        self._episode_stops.put(indices, stop)
        self._finished_until[env] = stop
        return indices

    def sample(self, rng: np.random.Generator, count: int) -> Sample:
        picks, coins, goal_draws = rng.random((3, count))
        oldest = self._oldest
        envs, ranks = pick_evenly(np.maximum(self._finished_until - oldest, 0), picks)
        times = oldest[envs] + ranks
        indices = self._index(times, envs)

        stops = self._episode_stops.take(indices)
        if self._strategy == "future":
            starts = times
        elif self._strategy == "final":
            starts = stops - 1
        else:
            starts = np.maximum(self._episode_starts.take(indices), oldest[envs])
        goal_indices = self._index(starts + (goal_draws * (stops - starts)).astype(np.int64), envs)

        raw = self._gather(indices)
        chosen = np.flatnonzero(coins < self._relabelled_share)
        if len(chosen):
            before, after = obs_parts(raw.observations), obs_parts(raw.next_observations)
            goals = self._stores["achieved_goal"].take_next(goal_indices[chosen])
            able, rewards = self._goal_rewards.compute(indices[chosen], after["achieved_goal"][chosen], goals)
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
        for env, (oldest, count) in enumerate(zip(self._oldest.tolist(), self._counts.tolist(), strict=True)):
            times = np.arange(oldest, count)
            for last in times[self._ended.take(self._index(times, env))].tolist():
                self._close_episode(env, oldest, last + 1)
