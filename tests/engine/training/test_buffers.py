"""The buffers against a plain list of what the environments really did."""

import itertools
from collections import namedtuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from rldeck_engine.buffers.hindsight import HindsightReplayBuffer
from rldeck_engine.buffers.prioritized import PrioritizedReplayBuffer
from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.envs import InProcessVecEnv
from rldeck_engine.errors import CheckpointError
from rldeck_engine.formats.state_file import read_state, write_state

GAMMA = 0.5
Step = namedtuple("Step", "obs action reward next_obs terminated ended")
episodes = st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=4)
scripts = st.lists(episodes, min_size=1, max_size=3)


class Scripted(gym.Env):
    """Plays (length, terminates) episodes in turn. Observations are (environment, episode, step)."""

    observation_space = spaces.Box(0, 1000, (3,))
    action_space = spaces.Discrete(1000)

    def __init__(self, index, script):
        self._index, self._script, self._episode = index, itertools.cycle(script), -1
        self.log = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._episode, self._step = self._episode + 1, 0
        self._length, self._terminates = next(self._script)
        return self.show(self._where()), {}

    def _where(self):
        return (self._index, self._episode, self._step)

    def show(self, where):
        return np.float32(where)

    def step(self, action):
        before = self._where()
        self._step += 1
        ended = self._step == self._length
        reward = 100.0 * self._index + len(self.log) + 1
        self.log.append(Step(before, action, reward, self._where(), ended and self._terminates, ended))
        return (
            self.show(self._where()),
            reward,
            ended and self._terminates,
            ended and not self._terminates,
            {},
        )


class ScriptedGoals(Scripted):
    observation_space = spaces.Dict(
        dict.fromkeys(("observation", "achieved_goal", "desired_goal"), Scripted.observation_space)
    )

    def show(self, where):
        here = np.float32(where)
        return {"observation": here, "achieved_goal": here, "desired_goal": np.full(3, 999, np.float32)}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return achieved_goal[:, 2] - desired_goal[:, 2]


class ScriptedImages(Scripted):
    observation_space = spaces.Box(0, 255, (3, 36, 36), np.uint8)

    def show(self, where):
        return np.uint8(where)[:, None, None] * np.ones((3, 36, 36), np.uint8)


def fill(make_buffer, scripts, steps, kind=Scripted):
    envs = [kind(index, script) for index, script in enumerate(scripts)]
    batch = InProcessVecEnv(envs)
    batch.reset()
    buffer = make_buffer(batch)
    play(buffer, steps)
    return buffer, [env.log for env in envs]


def play(buffer, steps):
    for _ in range(steps):
        actions = np.arange(buffer.n_envs) + 3 * buffer.rows_added
        buffer.begin(actions)
        buffer.complete(buffer.env.step(actions))


def locate(logs, obs):
    where = tuple(obs.astype(int))
    log = logs[where[0]]
    return log, [step.obs for step in log].index(where)


@settings(max_examples=60)
@given(scripts, st.integers(1, 12), st.integers(1, 30), st.integers(1, 4), st.booleans(), st.booleans())
def test_samples_are_the_latest_transitions_of_one_episode(scripts, rows, steps, n_steps, once, bootstrap):
    config = ReplayConfig(rows * len(scripts), GAMMA, n_steps, bootstrap, store_once=once)
    buffer, logs = fill(lambda env: ReplayBuffer(env, config), scripts, steps)
    sample = buffer.sample(np.random.default_rng(0), 20 * len(buffer))

    seen = set()
    for obs, action, reward, next_obs, discount in zip(*sample[:5], strict=True):
        log, time = locate(logs, obs)
        seen.add((int(obs[0]), time))
        walked = []
        for step in log[time : time + n_steps]:
            walked.append(step)
            if step.ended:
                break
        last = walked[-1]
        assert action == log[time].action
        assert reward == pytest.approx(sum(GAMMA**k * step.reward for k, step in enumerate(walked)))
        assert tuple(next_obs) == last.next_obs
        assert discount == (0 if last.terminated or (last.ended and not bootstrap) else GAMMA ** len(walked))
    assert seen == set(itertools.product(range(len(scripts)), range(max(steps - rows, 0), steps)))


def test_frames_stay_bytes_and_are_stored_once():
    config = ReplayConfig(100, GAMMA)
    buffer, logs = fill(lambda env: ReplayBuffer(env, config), [[(50, False)]], 130, ScriptedImages)
    sample = buffer.sample(np.random.default_rng(0), 500)

    assert sample.observations.dtype == sample.next_observations.dtype == np.uint8
    for obs, next_obs in zip(sample.observations, sample.next_observations, strict=True):
        log, time = locate(logs, obs[:, 0, 0])
        assert tuple(next_obs[:, 0, 0]) == log[time].next_obs
    stored = buffer.state_dict()["observations"]["obs"].values()
    assert sum(getattr(part, "nbytes", 0) for part in stored) < 1.1 * 100 * 3 * 36 * 36


@settings(max_examples=60)
@given(scripts, st.integers(1, 12), st.integers(1, 30), st.sampled_from(["future", "final", "episode"]))
def test_hindsight_goals_come_from_the_same_finished_episode(scripts, rows, steps, strategy):
    config = ReplayConfig(rows * len(scripts), GAMMA)
    buffer, logs = fill(
        lambda env: HindsightReplayBuffer(env, config, n_sampled_goal=4, strategy=strategy),
        scripts,
        steps,
        ScriptedGoals,
    )
    oldest = max(steps - rows, 0)
    assert buffer.can_sample == any(step.ended for log in logs for step in log[oldest:])
    if not buffer.can_sample:
        return
    sample = buffer.sample(np.random.default_rng(0), 400)
    before, after = sample.observations, sample.next_observations

    np.testing.assert_array_equal(before["desired_goal"], after["desired_goal"])
    assert np.mean(before["desired_goal"][:, 0] != 999) == pytest.approx(0.8, abs=0.08)
    for obs, goal, reward in zip(before["observation"], before["desired_goal"], sample.rewards, strict=True):
        log, time = locate(logs, obs)
        episode = [step for step in log[oldest:] if step.obs[1] == obs[1]]
        assert episode[-1].ended
        if goal[0] == 999:
            assert reward == log[time].reward
            continue
        allowed = {"future": episode[episode.index(log[time]) :], "final": episode[-1:], "episode": episode}
        assert tuple(goal) in [step.next_obs for step in allowed[strategy]]
        assert reward == log[time].next_obs[2] - goal[2]


def prioritized(env, size=10):
    return PrioritizedReplayBuffer(env, ReplayConfig(size, GAMMA), alpha=0.5, beta=0.4, eps=1e-9)


@settings(max_examples=30)
@given(st.lists(st.floats(0.01, 50), min_size=1, max_size=10), st.floats(0, 1))
def test_priorities_decide_frequencies_and_weights(errors, progress):
    buffer, _ = fill(prioritized, [[(4, True)]], len(errors))
    buffer.update_priorities(np.arange(len(errors)), -np.float32(errors))
    buffer.anneal(progress)
    sample = buffer.sample(np.random.default_rng(0), 4000)

    shares = np.sqrt(errors) / np.sqrt(errors).sum()
    np.testing.assert_allclose(np.bincount(sample.indices) / 4000, shares, atol=1e-3)
    weights = (shares.min() / shares) ** (0.4 + 0.6 * progress)
    np.testing.assert_allclose(sample.weights, weights[sample.indices], rtol=1e-4)


def test_a_new_transition_replaces_an_old_priority_with_the_highest():
    buffer, _ = fill(lambda env: prioritized(env, 3), [[(4, True)]], 3)
    buffer.update_priorities(np.arange(3), np.float32([0, 16, 4]))
    play(buffer, 1)
    counts = np.bincount(buffer.sample(np.random.default_rng(0), 1000).indices)
    np.testing.assert_allclose(counts, [400, 400, 200], atol=2)


KINDS = {
    "plain": lambda env: ReplayBuffer(env, ReplayConfig(14, GAMMA, 3)),
    "once": lambda env: ReplayBuffer(env, ReplayConfig(14, GAMMA, store_once=True)),
    "prioritized": prioritized,
    "hindsight": lambda env: HindsightReplayBuffer(
        env, ReplayConfig(14, GAMMA), n_sampled_goal=4, strategy="episode"
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("steps", [0, 4, 23])
def test_a_saved_buffer_goes_on_as_the_original(tmp_path, kind, steps):
    script = [[(3, True), (2, False)], [(9, False)]]
    original, _ = fill(KINDS[kind], script, steps, ScriptedGoals)
    write_state(tmp_path / "buffer", "replay buffer", original.state_dict())
    twin, _ = fill(KINDS[kind], script, steps, ScriptedGoals)
    restored = KINDS[kind](twin.env)
    restored.load_state_dict(read_state(tmp_path / "buffer", "replay buffer"))

    for buffer in (original, restored):
        play(buffer, 5)
    np.testing.assert_equal(
        *(tuple(buffer.sample(np.random.default_rng(0), 200)) for buffer in (original, restored))
    )


@pytest.mark.parametrize("once", [False, True])
def test_cut_episodes_are_not_joined_to_what_follows(once):
    config = ReplayConfig(50, GAMMA, 3, store_once=once)
    buffer, _ = fill(lambda env: ReplayBuffer(env, config), [[(20, True)]], 4)
    buffer.cut_episodes()
    buffer.env.reset()
    play(buffer, 4)
    sample = buffer.sample(np.random.default_rng(0), 200)
    np.testing.assert_array_equal(sample.observations[:, 1], sample.next_observations[:, 1])
    assert sample.discounts.all()


def test_a_buffer_of_another_shape_is_refused():
    saved, _ = fill(KINDS["plain"], [[(3, True)]], 20)
    wider, _ = fill(KINDS["plain"], [[(3, True)]] * 2, 0)
    with pytest.raises(CheckpointError, match="number of environments: 1"):
        wider.load_state_dict(saved.state_dict())
    with pytest.raises(CheckpointError, match="buffer_size 14"):
        ReplayBuffer(saved.env, ReplayConfig(5, GAMMA)).load_state_dict(saved.state_dict())


@settings(max_examples=25)
@given(st.integers(1, 12), st.integers(1, 3), st.floats(0, 1), st.floats(0, 1), st.integers(0, 1000))
def test_advantages_are_stable_baselines3s(n_steps, n_envs, gamma, gae_lambda, seed):
    torch = pytest.importorskip("torch")
    sb3 = pytest.importorskip("stable_baselines3.common.buffers")
    from stable_baselines3.common.utils import explained_variance

    rng = np.random.default_rng(seed)
    ours = Rollout(n_steps, np.zeros((n_envs, 1), np.float32), np.zeros(n_envs, np.int64))
    ours.rewards[:], ours.values[:] = rng.normal(size=(2, n_steps, n_envs))
    ours.ended[:] = rng.random((n_steps, n_envs)) < 0.3
    last_values = rng.normal(size=n_envs).astype(np.float32)
    theirs = sb3.RolloutBuffer(
        n_steps, spaces.Box(0, 1, (1,)), spaces.Discrete(2), "cpu", gae_lambda, gamma, n_envs
    )
    theirs.rewards[:], theirs.values[:], theirs.episode_starts[1:] = (
        ours.rewards,
        ours.values,
        ours.ended[:-1],
    )

    theirs.compute_returns_and_advantage(torch.from_numpy(last_values), ours.ended[-1].copy())
    ours.last_values = last_values
    _, explained = ours.estimate_advantages(gamma, gae_lambda)

    np.testing.assert_allclose(ours.samples.advantages, theirs.advantages.ravel(), atol=1e-5)
    np.testing.assert_allclose(ours.samples.returns, theirs.returns.ravel(), atol=1e-5)
    expected = explained_variance(theirs.values.ravel(), theirs.returns.ravel())
    np.testing.assert_allclose(explained, expected, rtol=1e-2, atol=1e-3)
