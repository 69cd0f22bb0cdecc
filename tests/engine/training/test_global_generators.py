"""Runs whose environments draw from `random`, `numpy.random` or torch."""

import random
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv

from rldeck_engine import Callback
from rldeck_engine.plugins import register_vector_env
from rldeck_engine.training import trainer as trainer_module
from tests.engine.training.test_resume import PauseOften, joined
from tests.engine.training.toys import curves, small_trainer


def draw(source):
    if source == "torch":
        import torch

        return torch.randn(()).item()
    return np.random.normal() if source == "numpy" else random.gauss(0, 1)


class Dice(gym.Env):
    """Draws `when` it is told to, from step `after` of its life on. Episodes last 5 to 11 steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)
    drawn: ClassVar[list[float]] = []

    def __init__(self, source="numpy", when="init reset step", after=0):
        self._source, self._when, self._after, self._age = source, when, after, 0
        self._bias = self._draw("init")

    def _draw(self, moment):
        if moment not in self._when or self._age < self._after:
            return 0.0
        Dice.drawn.append(draw(self._source))
        return Dice.drawn[-1]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._left, self._prize = int(self.np_random.integers(5, 12)), self._draw("reset")
        return np.float32([self._bias, 0]), {}

    def step(self, action):
        self._left, self._age = self._left - 1, self._age + 1
        # The prize shows in the last reward only, so comparing a replay's observations cannot find it.
        reward = float(action) * (1 if self._left else self._prize)
        return np.float32([self._bias, self._draw("step")]), reward, not self._left, False, {}

    def state_dict(self):
        return {"age": self._age}

    def load_state_dict(self, state):
        self._age = state["age"]


class Gambler(Callback):
    every = 7

    def on_step(self, trainer):
        trainer.log("gamble", np.random.random() + random.random())


gym.register("toys/Dice-v0", Dice)
register_vector_env(
    "toys/ManyDice-v0", lambda num_envs, **kwargs: SyncVectorEnv([lambda: Dice(**kwargs)] * num_envs)
)


def dice(env_kwargs, steps=400, n_envs=3, **fields):
    fields = {"env_id": "toys/Dice-v0", "eval_freq": 90, "n_eval_episodes": 3, "n_final_episodes": 2} | fields
    return small_trainer("a2c", steps, hyperparams={"n_envs": n_envs}, env_kwargs=env_kwargs, **fields)


def outcome(trainer, earlier=None):
    result = trainer.learn()
    return (
        trainer.get_parameter_vector().tobytes(),
        result,
        joined(earlier or {}, curves(trainer)),
        trainer.notes,
    )


def assert_resumes_exactly(make, path, pause_at):
    with make() as first:
        first.learn(steps=pause_at)
        first.save_state(path)
        earlier = curves(first)
        with make() as resumed:
            resumed.load_state(path)
            resumed.save_state(path)
            resumed.load_state(path)
            for source in ("numpy", "python"):  # The script's own draws are none of the run's business.
                draw(source)
            assert outcome(resumed, earlier) == outcome(first)
            assert resumed.notes == []


@pytest.mark.parametrize("source", ["numpy", "python", "torch"])
@pytest.mark.parametrize(("when", "n_envs"), [("init reset step", 3), ("reset", 1), ("reset", 3)])
def test_a_run_that_draws_from_a_global_generator_resumes_exactly(tmp_path, source, when, n_envs):
    pytest.importorskip(source if source == "torch" else "random")
    for pause_at in (2, 301):
        assert_resumes_exactly(
            lambda: dice({"source": source, "when": when}, n_envs=n_envs), tmp_path / "state", pause_at
        )


@pytest.mark.slow
def test_subprocesses_resume_their_own_global_generators(tmp_path):
    assert_resumes_exactly(lambda: dice({}, n_envs=2, vec_env_type="subproc"), tmp_path / "state", 101)


def test_a_callback_may_draw_between_the_environments(tmp_path):
    assert_resumes_exactly(lambda: dice({}, hooks=[Gambler()]), tmp_path / "state", 200)


def test_draws_that_begin_late_are_noticed(tmp_path):
    assert_resumes_exactly(lambda: dice({"when": "reset", "after": 300}, n_envs=1), tmp_path / "state", 353)


def test_a_pause_inside_an_evaluation_keeps_the_run_s_own_draws(tmp_path, monkeypatch):
    class SaveAndPause(PauseOften):
        def poll(self, trainer):
            if not (goes_on := super().poll(trainer)):
                trainer.save_state(tmp_path / "state")
            return goes_on

    with dice({}, steps=120, eval_freq=15) as straight:
        expected = straight.learn()
    monkeypatch.setattr(trainer_module, "POLL_SECONDS", 0)
    for pauses in range(100):
        with dice({}, steps=120, eval_freq=15) as trainer:
            if pauses:
                trainer.load_state(tmp_path / "state")
            if (result := trainer.learn(SaveAndPause(3 + pauses))).finished:
                break
    assert result == expected
    np.testing.assert_array_equal(trainer.get_parameter_vector(), straight.get_parameter_vector())


def test_evaluations_do_not_change_the_run_and_can_be_repeated():
    with dice({}) as evaluated, dice({}, eval_freq=0) as plain:
        score = evaluated.learn().score
        assert plain.learn().score == score == evaluated.policy().evaluate()
        np.testing.assert_array_equal(evaluated.get_parameter_vector(), plain.get_parameter_vector())


def test_a_run_leaves_the_script_s_generators_alone():
    random.seed(1), np.random.seed(1)
    expected = random.random(), np.random.random()
    random.seed(1), np.random.seed(1)
    with dice({}, steps=30) as trainer:
        trainer.learn()
    assert (random.random(), np.random.random()) == expected


def without_generators(state):
    """As release 0.1.0 saved it."""
    if not isinstance(state, dict):
        return state
    later = ("global_generators", "shared", "draws", "seeding_draws")
    return {key: without_generators(value) for key, value in state.items() if key not in later}


@pytest.mark.parametrize(
    ("env_id", "saved"), [("toys/ManyDice-v0", dict), ("toys/Dice-v0", without_generators)]
)
def test_a_resume_that_cannot_be_exact_says_so_and_repeats_no_draw(env_id, saved):
    first = dice({"when": "reset"}, env_id=env_id, eval_freq=0)
    Dice.drawn.clear()
    first.learn(steps=100)
    earlier = set(Dice.drawn)
    state, resumed = saved(first.state_dict()), dice({"when": "reset"}, env_id=env_id, eval_freq=0)
    resumed.load_state_dict(state)
    Dice.drawn.clear()
    resumed.learn(steps=100)
    assert "not exact" in resumed.notes[0]
    assert Dice.drawn
    assert earlier.isdisjoint(Dice.drawn)


def test_an_environment_may_give_numpy_another_kind_of_generator(tmp_path):
    gym.register("toys/ModernDice-v0", lambda: np.random.set_bit_generator(np.random.PCG64(0)) or Dice())
    assert_resumes_exactly(lambda: dice({}, 100, env_id="toys/ModernDice-v0"), tmp_path / "state", 50)
    assert isinstance(np.random.get_bit_generator(), np.random.MT19937)
