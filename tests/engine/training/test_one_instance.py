"""A simulator that allows one instance, and the final model when an evaluation fails."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck_engine import CheckpointFolder, Trainer, load_policy
from rldeck_engine.envs import EnvError
from rldeck_engine.plugins import register_env
from rldeck_engine.training import trainer as trainer_module


class Bench(gym.Env):
    """Its episodes follow from its actions, three kinds of generator, and a count of the episodes before."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)
    limit, n_open, n_asked, episodes = 99, 0, 0, 0

    def __init__(self, length=7, unruly=False, broken=False):
        Bench.n_asked += 1
        if Bench.n_open >= Bench.limit:
            raise RuntimeError("the port is taken")
        Bench.n_open += 1
        self.length, self.unruly, self.broken = length, unruly, broken

    def close(self):
        Bench.n_open -= 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.wind = np.random.default_rng(seed)
        self.steps, self.place = 0, self.np_random.normal()
        self.episodes += 1
        return self._observe(), {}

    def step(self, action):
        if self.broken:
            raise RuntimeError("the cable came loose")
        self.steps += 1
        self.place += action - 0.5 + self.wind.normal() + np.random.normal()
        return self._observe(), -abs(self.place), self.steps == self.length, False, {"push": action}

    def _observe(self):
        noise = np.random.default_rng().random() if self.unruly else 0
        return np.array([self.place + noise, self.steps], np.float32)

    def state_dict(self):
        return {"episodes": self.episodes}

    def load_state_dict(self, state):
        self.episodes = state["episodes"]


register_env("Bench-v0", Bench)
HYPERPARAMS = {
    "ppo": {"n_steps": 32, "batch_size": 16, "n_epochs": 1, "normalize": True, "frame_stack": 2},
    "dqn": {"learning_starts": 16, "buffer_size": 200, "env_wrapper": [{"frame_skip": {"skip": 2}}]},
}


@pytest.fixture(autouse=True)
def one_at_a_time(monkeypatch):
    for name, value in {"limit": 1, "n_open": 0, "n_asked": 0}.items():
        monkeypatch.setattr(Bench, name, value)


def trainer_of(algo="ppo", n_envs=1, **fields):
    spec = {"algo": algo, "env_id": "Bench-v0", "preset": "defaults", "n_timesteps": 96, "eval_freq": 20}
    spec |= {"n_eval_episodes": 2, "n_final_episodes": 3, "log_interval": 16, "info_metrics": {"push": "sum"}}
    return Trainer(spec | {"hyperparams": HYPERPARAMS[algo] | {"n_envs": n_envs}} | fields)


def outcome(trainer):
    with trainer:
        score = trainer.learn().score
        return trainer.get_parameter_vector().tobytes(), score.returns, score.lengths


@pytest.mark.parametrize("algo", HYPERPARAMS)
def test_one_instance_trains_and_scores_as_two_do(algo):
    alone = trainer_of(algo)
    result = outcome(alone)
    [note] = alone.notes
    assert "training's own instance" in note
    assert "the port is taken" in note
    assert Bench.n_open == 0

    Bench.limit = 2
    paired = trainer_of(algo)
    assert outcome(paired) == result
    for tag in ("eval/mean_reward", "rollout/ep_rew_mean", "info/push", "eval/info/push"):
        assert alone.writer.series[tag] == paired.writer.series[tag] != []


def test_a_state_that_is_saved_in_the_middle_of_an_evaluation_resumes_exactly(monkeypatch, tmp_path):
    expected = outcome(trainer_of())
    monkeypatch.setattr(trainer_module, "POLL_SECONDS", 0)

    class Interrupting(CheckpointFolder):
        def poll(self, trainer):
            if trainer.step == 40 and trainer._eval_envs.loan.saved:
                trainer.save_state(self.state_path)
                return False
            return True

    with trainer_of() as first:
        assert not first.learn(Interrupting(tmp_path)).finished
    resumed = trainer_of()
    resumed.load_state(tmp_path / "state.safetensors")
    assert outcome(resumed) == expected
    assert not any("not exact" in note for note in resumed.notes)


def test_an_evaluation_in_the_first_episode_leaves_nothing_behind():
    with trainer_of() as trainer:
        trainer.learn(steps=3)
        trainer.evaluate(5)
        assert trainer.env.only_instance.unwrapped.episodes == 1


def test_a_simulator_that_cannot_be_replayed_is_evaluated_between_its_episodes():
    with trainer_of(env_kwargs={"unruly": True}) as trainer:
        assert trainer.learn().finished
    # The first finds that out, and starts a new episode of seven steps.
    assert [step for step, _ in trainer.writer.series["eval/mean_reward"]][:4] == [20, 41, 62, 83]
    assert trainer.algorithm.n_updates > 0
    assert sum("wait for an episode's end" in note for note in trainer.notes) == 1


def test_an_endless_episode_is_cut_in_evaluations_only(monkeypatch):
    monkeypatch.setattr("rldeck.spec.time_limits.EVALUATION_STEP_LIMIT", 9)
    endless = {"length": None}
    assert outcome(trainer_of(env_kwargs=endless))[2] == [9] * 3
    trainer = trainer_of(env_kwargs=endless, eval_env_kwargs=endless | {"max_episode_steps": 4})
    assert outcome(trainer)[2] == [4] * 3
    assert trainer.episodes == 0


def test_an_environment_can_say_so_and_is_then_never_made_twice(monkeypatch):
    monkeypatch.setattr(Bench, "metadata", {"single_instance": True})
    trainer = trainer_of(n_eval_envs=3)
    outcome(trainer)
    assert (Bench.n_asked, trainer.notes) == (1, [])
    with pytest.raises(EnvError, match=r"allows only one instance\. Set n_envs to 1"):
        trainer_of(n_envs=2)
    assert (Bench.n_asked, Bench.n_open) == (2, 0)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"n_envs": 2}, "set n_envs to 1"),
        ({"eval_env_kwargs": {"length": 3}}, "Leave out the evaluation's own env_kwargs"),
    ],
)
def test_what_needs_a_second_instance_is_refused_at_the_start_with_the_remedy(fields, words):
    with pytest.raises(EnvError, match=f"(?s)the port is taken.*{words}"):
        trainer_of(**fields)
    assert Bench.n_open == 0


@pytest.mark.parametrize("eval_freq", [0, 96], ids=["closing", "periodic"])
def test_the_final_model_is_kept_before_an_evaluation_can_fail(tmp_path, eval_freq):
    Bench.limit = 2
    with trainer_of(eval_freq=eval_freq, eval_env_kwargs={"broken": True}) as trainer:
        with pytest.raises(RuntimeError, match="cable"):
            trainer.learn(CheckpointFolder(tmp_path))
        final = load_policy(tmp_path / "final.zip")
        assert (final.bundle.step, final.score) == (96, None)
        np.testing.assert_array_equal(final.get_parameter_vector(), trainer.get_parameter_vector())
