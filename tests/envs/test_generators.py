"""Environments that draw from anything but `np_random`, or begin to draw late."""

import random
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv

from rldeck_engine import Trainer
from rldeck_engine.envs import draw_watch, make_vec_env
from rldeck_engine.envs.global_generators import OwnGenerators, position_of
from rldeck_engine.formats.state_file import read_state, write_state
from rldeck_engine.plugins import register_env, register_vector_env
from rldeck_engine.rendering import render_video
from tests.envs.toys import random_actions, record, spec_for


def torch_normal():
    return pytest.importorskip("torch").randn(()).item()


GLOBAL = {"python": lambda: random.gauss(0, 1), "numpy": np.random.standard_normal, "torch": torch_normal}
SPACES = {
    "action_space": lambda env: env.action_space.sample()[0],
    "observation_space": lambda env: env.observation_space.sample()["parts"][0][0],
    "goal_space": lambda env: env.goal_space.sample()[0],
}
MADE = {
    "Generator": np.random.default_rng,
    "RandomState": np.random.RandomState,
    "Random": random.Random,
}


class Lottery(gym.Env):
    """Pays a number from `source` at each step, from episode `after` on. Observations show none of them."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}
    observation_space = spaces.Dict(parts=spaces.Tuple([spaces.Box(-1, 1, (1,))]))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, source, after=0, draws_first=False, render_mode=None):
        self.source, self.after, self.episodes = source, after, 0
        self.goal_space = spaces.Box(-1, 1, (1,))
        if draws_first:  # which leaves a spare normal number
            GLOBAL[source]()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.episodes = 0
            self.rng = MADE[self.source](seed) if self.source in MADE else None
        self.episodes, self.left = self.episodes + 1, int(self.np_random.integers(5, 12))
        return {"parts": (np.zeros(1),)}, {}

    def step(self, action):
        self.left -= 1
        reward = self._draw() if self.episodes > self.after else 0.0
        action *= 2
        return {"parts": (np.zeros(1),)}, reward + action[0], not self.left, False, {}

    def _draw(self):
        if self.source in GLOBAL:
            return GLOBAL[self.source]()
        return SPACES[self.source](self) if self.source in SPACES else self.rng.random()

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)

    def state_dict(self):
        return {"episodes": self.episodes}

    def load_state_dict(self, state):
        self.episodes = state["episodes"]


register_env("Lottery-v0", Lottery)
register_vector_env(
    "Lotteries-v0", lambda num_envs, **kwargs: SyncVectorEnv([lambda: Lottery(**kwargs)] * num_envs)
)


def lottery(env_id="Lottery-v0", n_envs=2, **kwargs):
    return spec_for(env_id, {"n_envs": n_envs}, env_kwargs=kwargs)


def assert_resumes_at(stops, spec, path):
    with make_vec_env(spec, 1) as env:
        actions = random_actions(env, max(stops) + 30)
        env.reset()
        for stop in stops:
            env.reset(1)
            record(env, actions[:stop])
            write_state(path, "training state", env.state_dict())
            expected = record(env, actions[stop : stop + 30])
            with make_vec_env(spec, 1) as resumed:
                assert resumed.load_state_dict(read_state(path, "training state")) == []
                assert record(resumed, actions[stop : stop + 30]) == expected


@pytest.mark.parametrize("source", [*SPACES, *MADE])
def test_spaces_and_an_environment_s_own_generators_resume_exactly(source, tmp_path):
    assert_resumes_at((3, 41), lottery(source=source), tmp_path / "state")


@pytest.mark.parametrize("draws_first", [False, True])
@pytest.mark.parametrize("source", GLOBAL)
def test_a_late_first_draw_resumes_exactly_from_the_step_after_it(source, draws_first, tmp_path):
    GLOBAL[source]()
    spec = lottery(source=source, after=40, draws_first=draws_first)
    with make_vec_env(spec, 1) as env:
        env.reset()
        first = next(n for n in range(1, 999) if [env.step(np.zeros((2, 1))), env.rewards.any()][1])
    assert first > 200
    assert_resumes_at((first, first + 2), spec, tmp_path / "state")


@pytest.mark.parametrize("env_id", ["Lottery-v0", "Lotteries-v0"])
@pytest.mark.parametrize("source", SPACES)
def test_samples_of_a_space_follow_the_seed_and_nothing_else(env_id, source):
    def rewards(seed, disturb=lambda: None):
        with make_vec_env(lottery(env_id, source=source), seed) as env:
            env.reset()
            disturb()
            env.step(np.zeros((2, 1)))
            return env.rewards.tolist()

    first = rewards(1)
    assert first[0] != first[1]
    assert first == rewards(1, lambda: (rewards(5), Lottery.action_space.sample())) != rewards(3)


def test_a_video_samples_the_spaces_as_its_evaluation_does(tmp_path):
    with Trainer(lottery(source="goal_space")) as trainer:
        policy = trainer.policy()
    video = render_video(policy, tmp_path / "video.gif", seed=4, episodes=1)
    assert video.returns == pytest.approx(policy.evaluate(1, seed=4).returns)


def test_a_generator_that_copies_share_is_not_taken_for_restored():
    class Shared(Lottery):
        def reset(self, *, seed=None, options=None):
            result = super().reset(seed=seed)
            self.rng = shared
            return result

        def _draw(self):
            return 0 * self.rng.random()

    shared = np.random.default_rng(0)
    register_env("SharedLottery-v0", Shared)
    spec = lottery("SharedLottery-v0", source="Generator")
    first, second = make_vec_env(spec, 0), make_vec_env(spec, 0)
    first.reset()
    record(first, random_actions(first, 30))
    assert "not exact" in second.load_state_dict(first.state_dict())[0]


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("source", GLOBAL)
def test_the_watch_sees_each_draw_and_reads_no_generator_that_stands_still(source, blind, monkeypatch):
    GLOBAL[source]()
    if blind:
        monkeypatch.setattr(draw_watch, "_shows_draws", lambda _: False)
    with OwnGenerators(0).in_place():
        watch = draw_watch.DrawWatch()
        for _ in range(700):  # past the end of a twister's block
            before = watch.positions()
            GLOBAL[source]()
            assert watch.positions()[source] == position_of(source) != before[source]
        before = watch.positions()
        if not blind:
            monkeypatch.setattr(draw_watch, "position_of", None)
        assert watch.positions() is before
