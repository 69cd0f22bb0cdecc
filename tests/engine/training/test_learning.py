"""Options, kinds of observations and long horizons, which `check_algorithm` leaves out, are learned too."""

import pytest

from rldeck_engine import Trainer
from tests.engine.training.toys import make_spec

NET = {"policy_kwargs": {"net_arch": [32, 32]}}
REPLAY = {**NET, "learning_rate": 3e-3, "batch_size": 64, "gamma": 0.9, "tau": 0.05, "buffer_size": 10_000}
SDE = {"use_sde": True, "sde_sample_freq": 4, "policy_kwargs": {"net_arch": [32, 32], "log_std_init": -1}}
DQN = {**REPLAY, "tau": 1.0, "target_update_interval": 100, "exploration_fraction": 0.3}
PPO = {**NET, "n_steps": 128, "batch_size": 64, "n_epochs": 6, "learning_rate": 3e-3, "gamma": 0.9}
FAST_PPO = {**PPO, "gamma": 0.0}


def before_and_after(spec):
    with Trainer(spec, seed=0) as trainer:
        untrained = trainer.evaluate(10)
        trainer.learn()
        return untrained, trainer.evaluate(10), trainer


@pytest.mark.parametrize(
    ("algo", "steps", "hyperparams"),
    [
        ("a2c", 20_000, {"n_envs": 4}),
        (
            "dqn",
            30_000,
            {**DQN, "gamma": 0.98, "n_steps": 5, "learning_rate": "lin_3e-3", "buffer_size": 30_000},
        ),
        ("es", 40_000, {"policy_kwargs": {"net_arch": []}, "population_size": 20, "noise_std": 0.5}),
    ],
)
def test_balancing_the_pole(algo, steps, hyperparams):
    untrained, trained, _ = before_and_after(make_spec(algo, "CartPole-v1", steps, hyperparams=hyperparams))
    assert untrained.mean < 100
    assert trained.mean > 150


@pytest.mark.parametrize(
    ("algo", "steps", "hyperparams"),
    [
        ("ddpg", 1500, {**REPLAY, "noise_type": "ornstein-uhlenbeck", "noise_std": 0.5}),
        ("td3", 2000, {**REPLAY, "noise_type": "normal", "n_envs": 4, "gradient_steps": -1}),
        ("td3", 2000, {**REPLAY, "noise_type": "normal", "train_freq": [1, "episode"], "gradient_steps": -1}),
        ("sac", 1500, {**REPLAY, "normalize": True}),
        ("sac", 2000, {**REPLAY, **SDE, "train_freq": 8, "gradient_steps": 8}),
    ],
)
def test_steering_off_policy(algo, steps, hyperparams):
    untrained, trained, _ = before_and_after(make_spec(algo, "toys/Point-v0", steps, hyperparams=hyperparams))
    assert untrained.mean < -8
    assert trained.mean > -3.5


@pytest.mark.parametrize("algo", ["ppo", "a2c"])
def test_steering_with_state_dependent_exploration(algo):
    hyperparams = {**(PPO if algo == "ppo" else {"learning_rate": 2e-3, "gamma": 0.9}), **SDE}
    hyperparams["policy_kwargs"] = {**SDE["policy_kwargs"], "squash_output": True}
    untrained, trained, _ = before_and_after(
        make_spec(algo, "toys/Point-v0", 20_000, hyperparams=hyperparams)
    )
    assert untrained.mean < -8
    assert trained.mean > -5


@pytest.mark.parametrize(
    "variant",
    [
        {"target_network": False},
        {"target_update_unit": "episode", "target_update_interval": 5, "loss": "mse"},
        {"tau": 0.05, "target_update_interval": 1, "double_q": True},
        {"dueling": True, "replay_buffer_class": "PrioritizedReplayBuffer"},
    ],
    ids=lambda variant: next(iter(variant)),
)
def test_variants_of_dqn(variant):
    spec = make_spec("dqn", "toys/Cue-v0", 1500, hyperparams=DQN | {"gamma": 0.5} | variant)
    untrained, trained, _ = before_and_after(spec)
    assert untrained.mean < 8
    assert trained.mean == 10


@pytest.mark.parametrize(
    ("obs", "action"),
    [
        ("matrix", "box"),
        ("discrete", "multi_discrete"),
        ("multi_discrete", "discrete"),
        ("multi_binary", "multi_binary"),
        ("dict", "discrete"),
        ("tuple", "discrete"),
    ],
)
def test_every_kind_of_space(obs, action):
    spec = make_spec(
        "ppo", "toys/Cue-v0", 2500, hyperparams=FAST_PPO, env_kwargs={"obs": obs, "action": action}
    )
    untrained, trained, _ = before_and_after(spec)
    assert untrained.mean < 8
    assert trained.mean > 8.5


@pytest.mark.parametrize(
    ("algo", "obs", "policy"), [("ppo", "image", "CnnPolicy"), ("dqn", "dict_image", "MultiInputPolicy")]
)
def test_seeing_images(algo, obs, policy):
    hyperparams = (
        {**FAST_PPO, "n_envs": 4, "n_steps": 32} if algo == "ppo" else {**DQN, "gamma": 0, "batch_size": 16}
    )
    hyperparams |= {"learning_rate": 1e-3}
    spec = make_spec(algo, "toys/Cue-v0", 500, hyperparams=hyperparams, env_kwargs={"obs": obs})
    untrained, trained, trainer = before_and_after(spec)
    assert (trainer.spec.hyperparams.policy, trainer.compute) == (policy, "torch")
    assert untrained.mean < 8
    assert trained.mean == 10


@pytest.mark.slow
def test_hindsight_solves_what_plain_replay_does_not():
    def success(**buffer):
        hyperparams = {**DQN, "policy_kwargs": {"net_arch": [128]}, "train_freq": 2, **buffer}
        _, trained, trainer = before_and_after(
            make_spec("dqn", "toys/BitFlip-v0", 10_000, hyperparams=hyperparams)
        )
        return trained.success_rate, trainer.writer.series["rollout/success_rate"][-1][1]

    assert min(success(replay_buffer_class="HerReplayBuffer")) >= 0.7
    assert max(success()) <= 0.2
