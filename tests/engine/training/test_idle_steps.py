"""A vector environment that resets on the step after an episode: that step must leave no trace."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from rldeck_engine import Callback
from rldeck_engine.algorithms.a2c import A2C
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.plugins import register_vector_env
from tests.engine.training.toys import small_trainer

ROW = spaces.Box(0, 1000, (3,))
GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")


class Lanes(VectorEnv):
    """Copy i observes (i, episode, step), pays 1 a step, and ends after `lengths[i]`."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    latest = None

    def __init__(self, num_envs, lengths=(2, 3, 7), goals=False, continuous=False):
        self.num_envs, self._lengths, self._goals = num_envs, np.array(lengths)[:num_envs], goals
        self.single_observation_space = spaces.Dict(dict.fromkeys(GOAL_KEYS, ROW)) if goals else ROW
        self.single_action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)
        self.acted_on, self.actions = [], []
        Lanes.latest = self

    def reset(self, *, seed=None, options=None):
        self.where = np.zeros((self.num_envs, 3), np.float32)
        self.where[:, 0] = range(self.num_envs)
        return self._obs(), {}

    def _obs(self):
        where = self.where.copy()
        return dict.fromkeys(GOAL_KEYS, where) | {"desired_goal": 0 * where + 999} if self._goals else where

    def step(self, actions):
        idle = self.where[:, 2] == self._lengths
        self.acted_on += map(tuple, self.where[~idle].tolist())
        self.actions += actions[~idle].tolist()
        self.where[:, 1] += idle
        self.where[:, 2] = np.where(idle, 0, self.where[:, 2] + 1)
        ended = self.where[:, 2] == self._lengths
        return self._obs(), 1.0 * ~idle, ended, np.zeros_like(ended), {"pay": np.ones(self.num_envs)}

    def compute_reward(self, achieved, desired, infos):
        return [info["pay"] for info in infos]


register_vector_env("toys/Lanes-v0", Lanes)


def lanes(algo, steps=300, env_kwargs=None, **hyperparams):
    fields = {"compute": hyperparams.pop("compute", "auto"), "hooks": hyperparams.pop("hooks", ())}
    trainer = small_trainer(
        algo,
        steps,
        env_id="toys/Lanes-v0",
        env_kwargs=env_kwargs or {},
        hyperparams={"n_envs": 3} | hyperparams,
        **fields,
    )
    return trainer, Lanes.latest


def rows(array):
    return list(map(tuple, array.tolist()))


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "es"])
@pytest.mark.parametrize("lengths", [[2, 3, 7], [4, 4, 4]])
def test_the_budget_counts_steps_that_happened(algo, lengths):
    trainer, env = lanes(algo, env_kwargs={"lengths": lengths})
    trainer.learn()
    assert trainer.step == len(env.acted_on) >= 300


BUFFERS = {
    "plain": {},
    "n-step": {"n_steps": 3, "gamma": 0.5},
    "stored once": {"optimize_memory_usage": True},
    "prioritised": {"replay_buffer_class": "PrioritizedReplayBuffer", "learning_starts": 1000},
    "hindsight": {"replay_buffer_class": "HerReplayBuffer"},
}


@pytest.mark.parametrize("kind", BUFFERS)
@pytest.mark.parametrize("size", [60, 600])
def test_replay_holds_the_latest_real_transitions_and_no_others(tmp_path, kind, size):
    settings = {"env_kwargs": {"goals": kind == "hindsight"}, "buffer_size": size, **BUFFERS[kind]}
    (trainer, env), (loaded, _) = lanes("dqn", **settings), lanes("dqn", **settings)
    trainer.learn()
    trainer.save_replay_buffer(tmp_path / "buffer")
    loaded.load_replay_buffer(tmp_path / "buffer")

    latest = {where for lane in range(3) for where in [w for w in env.acted_on if w[0] == lane][-size // 3 :]}
    for buffer in (trainer.algorithm.buffer, loaded.algorithm.buffer):
        assert len(buffer) == len(latest)
        sample = buffer.sample(np.random.default_rng(0), 6000)
        before, after = (
            obs["observation"] if kind == "hindsight" else obs
            for obs in (sample.observations, sample.next_observations)
        )
        if kind == "hindsight" and buffer is trainer.algorithm.buffer:  # It waits for episodes to end.
            assert set(rows(before)) <= latest
        else:
            assert set(rows(before)) == latest
        walked = after[:, 2] - before[:, 2]
        np.testing.assert_array_equal(before[:, :2], after[:, :2])
        assert set(walked) == ({1, 2, 3} if kind == "n-step" else {1})
        np.testing.assert_array_equal(sample.rewards, 2 - 2 * 0.5**walked)


def test_updates_follow_the_steps_that_happened():
    trainer, env = lanes("dqn", learning_starts=0, train_freq=2, gradient_steps=-1)
    trainer.learn()
    assert trainer.algorithm.n_updates == 300 == len(env.acted_on) // 6 * 6


@pytest.mark.parametrize("compute", ["fused", "torch"])
@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_rollouts_hold_each_real_step_once(monkeypatch, algorithm, compute):
    learned, update = [], algorithm.update

    def spy(self, rollout):
        samples, _ = rollout.estimate_advantages(self.hyperparams.gamma, self.hyperparams.gae_lambda)
        learned.extend(zip(rows(samples.observations), samples.returns.tolist(), strict=True))
        return update(self, rollout)

    monkeypatch.setattr(algorithm, "update", spy)
    trainer, env = lanes(algorithm.__name__.lower(), 100, compute=compute, normalize_advantage=True)
    trainer.learn()
    assert [where for where, _ in learned] == env.acted_on
    last_steps = [value for (lane, _, step), value in learned if step + 1 == (2, 3, 7)[int(lane)]]
    np.testing.assert_allclose(last_steps, 1, atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{"normalize": True}, {"normalize": {"before_stacking": True}, "frame_stack": 2}], ids=str
)
def test_normalisers_see_real_observations_and_returns_only(settings):
    trainer, env = lanes("a2c", gamma=0.5, **settings)
    trainer.learn()
    normalizer, active = trainer.env.normalizer, trainer.env.active
    waiting = env.where[slice(None) if active is None else active]
    seen = np.concatenate([env.acted_on, waiting])
    np.testing.assert_allclose(normalizer.obs_stats["obs"].mean, seen.mean(0), rtol=1e-5)
    returns = 2 - 0.5 ** np.array(env.acted_on)[:, 2]
    assert normalizer.return_stats.count == pytest.approx(len(returns), abs=0.01)
    assert normalizer.return_stats.mean == pytest.approx(returns.mean(), rel=1e-5)


def test_a_stack_of_frames_starts_empty_after_an_idle_step():
    trainer, env = lanes("dqn", frame_stack=2, buffer_size=600)
    trainer.learn()
    stacks = trainer.algorithm.buffer.sample(np.random.default_rng(0), 2000).observations
    assert set(rows(stacks[:, 3:])) <= set(env.acted_on)
    np.testing.assert_array_equal(stacks[:, :3], (stacks[:, 3:] - [0, 0, 1]) * (stacks[:, 5:] > 0))


def test_action_noise_starts_at_zero_in_each_episode():
    class Noises(Callback):
        at_start = []  # noqa: RUF012

        def on_step(self, trainer):
            starting = trainer.env.obs[:, 2] == 0
            self.at_start.extend(trainer.algorithm.state_dict()["action_noise"]["noise"][starting].ravel())

    trainer, _ = lanes("td3", 60, {"continuous": True}, noise_type="ornstein-uhlenbeck", hooks=[Noises()])
    trainer.learn()
    assert set(Noises.at_start) == {0}


def test_every_sample_of_native_cart_pole_was_paid():
    trainer = small_trainer("dqn", 400, vec_env_type="native", hyperparams={"n_envs": 4, "buffer_size": 1000})
    trainer.learn()
    assert trainer.algorithm.buffer.sample(np.random.default_rng(0), 4000).rewards.all()
    assert len(trainer.algorithm.buffer) == trainer.step
