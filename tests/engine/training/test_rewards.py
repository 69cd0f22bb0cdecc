"""Algorithms learn from the rewards that the wrapped environment pays."""

import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import TransformReward

from rldeck_engine.envs import EnvError
from rldeck_engine.plugins import register_vector_env, register_wrapper
from tests.engine.training.toys import small_trainer

HINDSIGHT = {"replay_buffer_class": "HerReplayBuffer"}


@register_wrapper("times")
class Times(gym.RewardWrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self._factor = factor

    def reward(self, reward):
        return self._factor * reward


@register_wrapper("goal_times")
class GoalTimes(Times):
    def compute_reward(self, achieved, desired, infos):
        return self.reward(self.env.get_wrapper_attr("compute_reward")(achieved, desired, infos))


register_wrapper("rare_bonus")(lambda env: TransformReward(env, lambda reward: reward + (reward < -40)))


def trained(algo, **fields):
    with small_trainer(algo, **fields) as trainer:
        trainer.learn()
        return trainer


@pytest.mark.parametrize(("n_envs", "vec_env_type"), [(1, "dummy"), (2, "dummy"), (2, "subproc")])
def test_evolution_follows_a_reward_wrapper(n_envs, vec_env_type):
    fields = {"env_id": "toys/Point-v0", "steps": 400}
    negated = {"n_envs": n_envs, "env_wrapper": [{"times": {"factor": -1}}]}
    wrapped = trained("es", hyperparams=negated, vec_env_type=vec_env_type, **fields)
    built_in = trained("es", hyperparams={"n_envs": n_envs}, env_kwargs={"cost": -1}, **fields)
    np.testing.assert_array_equal(wrapped.get_parameter_vector(), built_in.get_parameter_vector())
    assert wrapped.writer.series["train/fitness_mean"] == built_in.writer.series["train/fitness_mean"]
    assert wrapped.mean_return == -built_in.mean_return


class Toll(gym.Env):
    """Walk towards a goal. Step n costs a toll of 10 n, which `compute_reward` reads from the info."""

    observation_space = spaces.Dict(
        dict.fromkeys(("observation", "achieved_goal", "desired_goal"), spaces.Box(-99, 99, (1,), np.float64))
    )
    action_space = spaces.Discrete(2)

    def __init__(self, form="number"):
        self._form, self._info = form, {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps, self._place, self._goal = 0, np.zeros(1), self.np_random.integers(1, 5, 1) * 0.1
        self._info.clear()  # One dict serves every step.
        return self._obs(), self._info

    def _obs(self):
        return {
            "observation": np.array([self._steps]),
            "achieved_goal": self._place,
            "desired_goal": self._goal,
        }

    def step(self, action):
        self._steps, self._place = self._steps + 1, self._place + 0.1 * action
        toll = 10.0 * self._steps
        self._info["toll"] = {
            "number": toll,
            "large": np.full(50, toll / 50),
            "nested": {"paid": np.bool_(False), "by lane": {3: [toll, None, "euro"]}},
            "object": range(int(toll)),
        }[self._form]
        self._info["picture"] = np.zeros((64, 64, 3), np.uint8)
        if self._form == "large":
            self._info["lock"] = threading.Lock()
        reward = self.compute_reward(self._place[None], self._goal[None], [self._info])[0]
        return self._obs(), reward, False, self._steps == 5, self._info

    def compute_reward(self, achieved, desired, infos):
        read = {
            "number": float,
            "large": np.sum,
            "nested": lambda toll: ~toll["paid"] * toll["by lane"][3][0],
            "object": len,
        }[self._form]
        # Distances of one tenth lie on the threshold, where float32 and float64 disagree.
        missed = np.abs(achieved - desired)[:, 0] > 0.1
        return -1.0 * missed - [read(info["toll"]) if info.get("toll") is not None else 0 for info in infos]


gym.register("toys/Toll-v0", Toll)
register_vector_env(
    "toys/Tolls-v0",
    lambda num_envs, mode: SyncVectorEnv(
        [lambda: gym.wrappers.TransformReward(FreshToll(), float)] * num_envs, autoreset_mode=mode
    ),
)


class FreshToll(Toll):
    def step(self, action):
        *rest, info = super().step(action)
        return *rest, dict(info)


def toll(hyperparams=None, **fields):
    hyperparams = HINDSIGHT | {"n_envs": 2} | (hyperparams or {})
    return small_trainer("dqn", 300, hyperparams=hyperparams, **{"env_id": "toys/Toll-v0"} | fields)


def assert_tolls_are_paid(buffer, factor=1):
    sample = buffer.sample(np.random.default_rng(0), 1000)
    tolls = 10 * sample.next_observations["observation"][:, 0]
    assert set((sample.rewards / factor + tolls).round(3)) == {-1, 0}


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"env_kwargs": {"form": "nested"}},
        {"env_kwargs": {"form": "large"}},
        {"env_kwargs": {"form": "large"}, "vec_env_type": "subproc"},
        *({"env_id": "toys/Tolls-v0", "env_kwargs": {"mode": mode}} for mode in ("NextStep", "SameStep")),
    ],
    ids=str,
)
def test_relabelled_rewards_keep_what_the_info_costs(fields):
    with toll(**fields) as trainer:
        trainer.learn()
        assert_tolls_are_paid(trainer.algorithm.buffer)


def test_infos_are_saved_without_what_is_large_and_unread(tmp_path):
    first, resumed, other = (toll(env_kwargs={"form": "large"}) for _ in range(3))
    first.learn(steps=203)
    first.save_state(tmp_path / "state")
    first.save_replay_buffer(tmp_path / "buffer")
    assert (tmp_path / "buffer").stat().st_size < 200 * 500
    other.load_replay_buffer(tmp_path / "buffer")
    assert_tolls_are_paid(other.algorithm.buffer)
    resumed.load_state(tmp_path / "state")
    first.learn(), resumed.learn()
    assert_tolls_are_paid(resumed.algorithm.buffer)
    np.testing.assert_array_equal(first.get_parameter_vector(), resumed.get_parameter_vector())


def test_transitions_that_came_without_infos_keep_their_reward(tmp_path):
    plain, hindsight = toll({"replay_buffer_class": "ReplayBuffer"}), toll()
    plain.learn(steps=100)
    plain.save_replay_buffer(tmp_path / "buffer")
    hindsight.load_replay_buffer(tmp_path / "buffer")
    assert_tolls_are_paid(hindsight.algorithm.buffer)
    hindsight.learn(steps=60)
    assert_tolls_are_paid(hindsight.algorithm.buffer)


@pytest.mark.parametrize(
    ("wrapper", "step"), [({"times": {"factor": 2}}, 2), ({"frame_skip": {"skip": 2}}, 2), ("rare_bonus", 10)]
)
def test_a_reward_that_compute_reward_does_not_give_is_refused_before_any_update(wrapper, step):
    trainer = toll({"env_wrapper": [wrapper]})
    with pytest.raises(
        EnvError, match=r"paid a reward of -\d+ for a step, but its compute_reward gives -\d+"
    ):
        trainer.learn()
    assert (trainer.step, trainer.algorithm.n_updates) == (step, 0)


def test_a_reward_wrapper_may_bring_its_own_compute_reward():
    trainer = toll({"env_wrapper": [{"goal_times": {"factor": 2}}]})
    trainer.learn()
    assert_tolls_are_paid(trainer.algorithm.buffer, 2)


def test_an_entry_that_is_read_and_cannot_be_stored_is_named():
    with pytest.raises(EnvError, match=r"reads info\['toll'\], which hindsight replay cannot store"):
        toll(env_kwargs={"form": "object"}).learn()


def test_a_crash_while_parking_costs_the_same_under_any_goal():
    pytest.importorskip("highway_env")
    with small_trainer("sac", env_id="parking-v0", hyperparams=HINDSIGHT) as trainer:
        env, buffer, ended = trainer.env, trainer.algorithm.buffer, False
        env.reset()
        while not ended:
            buffer.begin(np.float32([[1, 0]]))
            buffer.complete(ended := env.step(np.float32([[1, 0]])))
        assert env.infos()[0]["crashed"]
        sample = buffer.sample(np.random.default_rng(0), 500)
        assert sample.rewards[sample.discounts == 0].max() <= -5
        buffer.check_rewards()


def test_evolution_adds_up_the_clipped_rewards_of_a_game_s_lives():
    pytest.importorskip("ale_py")
    hyperparams = {
        "env_wrapper": "atari",
        "population_size": 2,
        "policy": "MlpPolicy",
        "policy_kwargs": {"net_arch": []},
    }
    with small_trainer(
        "es", 10_000, env_id="SpaceInvadersNoFrameskip-v4", hyperparams=hyperparams
    ) as trainer:
        trainer.learn(steps=1)
        paid, lives = float(trainer.env.rewards[0]), 0
        while not trainer.env.episodes:
            lives += trainer.algorithm.step()
            paid += float(trainer.env.rewards[0])
        assert lives == 3
        assert trainer.algorithm.state_dict()["fitness"] == [paid] != [trainer.env.episodes[0].reward]
