"""Compiled collection gives the bits of the Python collector on the same compiled environment."""

import numpy as np
import pytest
from gymnasium import spaces

from rldeck_engine import Callback, DivergenceError
from rldeck_engine.algorithms import base
from rldeck_engine.collect.compiled import stepper
from rldeck_engine.envs import CompiledEnv
from rldeck_engine.plugins import register_env
from rldeck_engine.training import evaluation
from tests.engine.training.toys import curves, small_trainer


class Dials(CompiledEnv):
    """Two dials to be turned to zero. At its step `at`, it does what `fault` says."""

    info_keys = ("turns",)

    def __init__(self, length=9, at=-1, fault=0):
        self.observation_space, self.action_space = spaces.MultiDiscrete([3, 5]), spaces.MultiDiscrete([2, 3])
        self.length, self.at, self.fault = length, at, fault
        self.small = self.large = self.turns = self.age = 0

    def reset(self, rng):
        self.small, self.large, self.turns = 1, int(rng.random() * 5), 0
        return self.small, self.large

    def step(self, action, rng):
        self.small, self.large = (self.small + action[0]) % 3, (self.large + action[1]) % 5
        self.turns += 1
        self.age += 1
        reward = rng.random() - self.large
        if self.age == self.at:
            if self.fault:
                raise RuntimeError("The dial came off")
            reward = np.nan
        return (self.small, self.large), reward, self.small + self.large == 0, self.turns == self.length


register_env("toys/Dials-v0", Dials)

DIALS, PENDULUM = {"env_id": "toys/Dials-v0"}, {"env_id": "Pendulum-v1"}
SHORT = {"env_kwargs": {"max_episode_steps": 13}}
EPISODES = {"n_episodes": 40, "save_freq": "auto"}
CASES = {
    "ppo": ("ppo", {"n_envs": 3, "learning_rate": "lin_1e-3"}, SHORT),
    "ppo-long-rollout": ("ppo", {"n_steps": 600, "batch_size": 200}, {}),
    "ppo-normalised": ("ppo", {"normalize": True, "n_envs": 2}, PENDULUM | SHORT),
    "ppo-sde": (
        "ppo",
        {"use_sde": True, "sde_sample_freq": 5, "policy_kwargs": {"squash_output": True}},
        PENDULUM,
    ),
    "ppo-labels": ("ppo", {"n_envs": 2, "normalize": True}, DIALS | {"info_metrics": {"turns": "mean"}}),
    "ppo-episodes": ("ppo", {"learning_rate": "lin_1e-2"}, EPISODES),
    "a2c": ("a2c", {"learning_rate": "cos_1e-2"}, SHORT),
    "a2c-sde": ("a2c", {"use_sde": True, "normalize": True, "n_envs": 3}, PENDULUM | SHORT),
    "a2c-labels": ("a2c", {"n_envs": 2, "n_steps": 1, "ent_coef": 0.1}, DIALS),
    "a2c-episodes": ("a2c", {"learning_rate": "lin_1e-2", "n_envs": 2}, EPISODES),
    "dqn": ("dqn", {"learning_rate": "lin_1e-2", "exploration_fraction": 0.5}, SHORT),
    "dqn-variants": (
        "dqn",
        {"n_envs": 3, "normalize": True, "dueling": True, "double_q": True, "tau": 0.3, "gradient_steps": -1},
        SHORT,
    ),
    "dqn-labels": (
        "dqn",
        {"gradient_steps": 2, "replay_buffer_kwargs": {"handle_timeout_termination": False}},
        {"env_id": "FrozenLake-v1", "env_kwargs": {"max_episode_steps": 5}},
    ),
    "dqn-long-updates": ("dqn", {"train_freq": 64, "gradient_steps": 40, "target_network": False}, {}),
    "dqn-n-steps": ("dqn", {"n_steps": 3, "n_envs": 2}, SHORT),
    "dqn-by-episodes": (
        "dqn",
        {
            "train_freq": [2, "episode"],
            "target_update_unit": "episode",
            "target_update_interval": 3,
            "n_envs": 2,
        },
        {},
    ),
    "dqn-episodes": ("dqn", {"learning_rate": "lin_1e-2", "exploration_fraction": 0.5}, EPISODES),
    "qrdqn": ("qrdqn", {"policy_kwargs": {"n_quantiles": 9}, "learning_rate": 0.01, "n_envs": 2}, SHORT),
    "ars": ("ars", {"delta_std": "lin_0.3", "normalize": True}, PENDULUM | SHORT),
    "sac": ("sac", {"learning_rate": "lin_1e-2"}, PENDULUM | SHORT),
    "sac-sde": (
        "sac",
        {"use_sde": True, "sde_sample_freq": 3, "use_sde_at_warmup": True, "normalize": True, "n_envs": 2}
        | {"train_freq": 8, "gradient_steps": 5, "target_update_interval": 2, "ent_coef": 0.1},
        PENDULUM | SHORT,
    ),
    "tqc-long-updates": ("tqc", {"use_sde": True, "train_freq": 64, "gradient_steps": 40}, PENDULUM),
    "td3": (
        "td3",
        {"noise_type": "ornstein-uhlenbeck", "noise_std": 0.5, "n_envs": 3, "gradient_steps": -1}
        | {"policy_delay": 4},
        PENDULUM | SHORT,
    ),
    "ddpg-by-episodes": (
        "ddpg",
        {"train_freq": [1, "episode"], "n_steps": 3, "noise_type": "normal"},
        PENDULUM | SHORT | EPISODES,
    ),
    "es": ("es", {"noise_std": "lin_0.3", "normalize": True}, {}),
    "es-batched": ("es", {"n_envs": 2, "n_candidate_episodes": 3}, PENDULUM | SHORT),
}


def build(algo, hyperparams, fields, steps=900, hooks=()):
    usual = {"eval_freq": 400, "n_eval_episodes": 3, "n_eval_envs": 2, "log_interval": 170}
    return small_trainer(
        algo, steps, seed=3, hyperparams=hyperparams, hooks=hooks, vec_env_type="compiled", **usual | fields
    )


@pytest.fixture
def leaps(monkeypatch):
    """The steps that each leap has taken."""
    taken, leap = [], stepper.Stepper.leap

    def counted(self, *arguments):
        result = leap(self, *arguments)
        taken.append(result.rounds * len(self.batch.rewards))
        return result

    monkeypatch.setattr(stepper.Stepper, "leap", counted)
    return taken


def forbid_leaps(monkeypatch):
    for module in (base, evaluation):
        monkeypatch.setattr(module, "stepper_for", lambda *arguments: None)


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value)


def outcome(trainer):
    with trainer:
        trainer.learn()
        state = trainer.state_dict()
        kept = ("steps", "episodes", "weights", "optimizer", "replay_buffer", "env", "callbacks")
        return plain({name: state[name] for name in kept}) | {"curves": curves(trainer)}


@pytest.mark.parametrize("case", CASES)
def test_leaps_give_the_bits_of_single_steps(case, leaps, monkeypatch):
    trainer = build(*CASES[case])
    in_training, count = [], trainer.algorithm.collector.count
    trainer.algorithm.collector.count = lambda leap: in_training.append(leaps[-1]) or count(leap)
    leaping = outcome(trainer)
    assert sum(in_training) > 0.8 * trainer.step
    assert trainer.algorithm.n_updates > 0

    leaps.clear()
    forbid_leaps(monkeypatch)
    assert outcome(build(*CASES[case])) == leaping
    assert not leaps


@pytest.mark.parametrize(
    "case", ["ppo-sde", "a2c-sde", "a2c-episodes", "dqn-variants", "dqn-labels", "sac-sde", "td3", "es"]
)
def test_where_a_run_pauses_and_resumes_changes_nothing(case, tmp_path):
    whole, trainer = outcome(build(*CASES[case])), build(*CASES[case])
    for steps in (7, 26, 1, 301):
        trainer.learn(steps=steps)
        trainer.save_state(tmp_path / "state")
        series = trainer.writer.series
        trainer.close()
        trainer = build(*CASES[case])
        trainer.load_state(tmp_path / "state")
        trainer.writer.series = series
    assert outcome(trainer) == whole


def test_an_evaluation_leaps_to_the_same_episodes(leaps, monkeypatch):
    with build("ppo", {"normalize": True}, {}, steps=64) as trainer:
        trainer.learn()
        env = build("ppo", {"n_envs": 3}, {}).env

        def play():
            return evaluation.play_episodes(
                trainer.learner, trainer.architecture, env, 7, 5, deterministic=True
            )

        leaps.clear()
        leaping = play()
        assert sum(leaps) >= sum(leaping.lengths)
        forbid_leaps(monkeypatch)
        assert play() == leaping


class Witness(Callback):
    every = 37

    def __init__(self):
        self.seen = []

    def on_step(self, trainer):
        self.seen.append(
            (trainer.step, trainer.episodes, trainer.algorithm.n_updates, trainer.env.obs.tolist())
        )

    def on_episode(self, trainer, episode):
        self.seen.append((trainer.step, episode, trainer.algorithm.n_updates, trainer.env.infos()))
        return trainer.episodes < 20


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "es"])
def test_callbacks_are_called_at_the_same_steps(algo, monkeypatch):
    leaping, stepping = Witness(), Witness()
    first = outcome(build(algo, {"n_envs": 2}, SHORT, hooks=[leaping]))
    forbid_leaps(monkeypatch)
    assert outcome(build(algo, {"n_envs": 2}, SHORT, hooks=[stepping])) == first
    assert leaping.seen == stepping.seen
    assert int(first["steps"]) < 900


def test_counts_of_steps_may_be_floats():
    witness = Witness()
    witness.every = 3e1
    trainer = build("dqn", {}, SHORT, hooks=[witness])
    trainer.learn(steps=1e2)
    assert trainer.step == 100
    assert [step for step, episodes, *_ in witness.seen if isinstance(episodes, int)] == [30, 60, 90]


def test_no_episode_is_lost_when_their_log_fills(monkeypatch):
    fields = DIALS | {"env_kwargs": {"length": 1}, "log_interval": 10**6, "eval_freq": 0}
    trainer = build("ppo", {"n_envs": 50, "n_steps": 100, "batch_size": 5000}, fields, steps=5000)
    trainer.algorithm.collector.stepper.reach = 100
    assert int(outcome(trainer)["episodes"]) == 5000


def failure(trainer):
    with trainer, pytest.raises(DivergenceError) as caught:
        trainer.learn()
    return str(caught.value)


@pytest.mark.parametrize(
    ("algo", "hyperparams", "fields", "named"),
    [
        *[
            (algo, {}, DIALS | {"env_kwargs": {"at": 45}}, "reward that is NaN")
            for algo in ("ppo", "a2c", "es")
        ],
        ("a2c", {"learning_rate": 1e30}, PENDULUM, "diverged"),
        ("dqn", {"learning_rate": 1e30}, {}, "diverged"),
        ("sac", {"learning_rate": 1e30}, PENDULUM, "diverged"),
    ],
)
def test_a_run_diverges_at_the_same_step(algo, hyperparams, fields, named, monkeypatch):
    leaping = failure(build(algo, hyperparams, fields))
    assert named in leaping
    forbid_leaps(monkeypatch)
    assert failure(build(algo, hyperparams, fields)) == leaping


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn"])
def test_a_policy_of_nan_takes_no_step(algo, monkeypatch):
    def spoiled():
        trainer = build(algo, {"train_freq": 500} if algo == "dqn" else {}, {})
        trainer.learn(steps=100)
        trainer.learner.set_weights(dict.fromkeys(trainer.learner.get_weights(), np.nan))
        return trainer

    leaping = failure(spoiled())
    assert "action is not a number" in leaping
    forbid_leaps(monkeypatch)
    assert failure(spoiled()) == leaping


def test_the_environments_own_error_comes_through():
    with (
        build("a2c", {}, DIALS | {"env_kwargs": {"at": 45, "fault": 1}}) as trainer,
        pytest.raises(RuntimeError, match="The dial came off") as caught,
    ):
        trainer.learn()
    assert "compiled code of Dials" in "".join(caught.value.__notes__)


@pytest.mark.parametrize(
    ("algo", "hyperparams", "fields"),
    [
        ("ppo", {"frame_stack": 2}, {}),
        ("ppo", {}, {"compute": "torch"}),
        ("dqn", {"replay_buffer_class": "PrioritizedReplayBuffer"}, {}),
        ("dqn", {"optimize_memory_usage": True}, {}),
        ("sac", {"optimize_memory_usage": True}, PENDULUM),
    ],
)
def test_what_no_loop_covers_is_collected_in_python(algo, hyperparams, fields, leaps):
    with build(algo, hyperparams, fields | {"eval_freq": 0}, steps=64) as trainer:
        trainer.learn()
        assert trainer.algorithm.n_updates > 0
    assert not leaps
