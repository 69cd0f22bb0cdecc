"""Which specs run fused, and what the others are told."""

import pytest
from gymnasium import spaces

from rldeck.spec import list_presets
from rldeck_engine import Trainer
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.nets.architecture import Architecture
from tests.engine.subjects import settings_of

PRESETS = [
    pytest.param(
        preset.algo,
        preset.env_id or "CartPole-v1",
        preset.name,
        id=f"{preset.algo}-{preset.env_id}-{preset.name}",
    )
    for preset in list_presets()
    if definition_of(preset.algo).fused
    if (preset.env_id is None and preset.algo == "dqn")
    or (preset.env_id or "").startswith(
        ("Acrobot", "CartPole", "MountainCar", "Pendulum", "LunarLander", "parking")
    )
]


def test_the_presets_under_test_span_the_algorithms():
    assert {preset.values[0] for preset in PRESETS} >= {"ppo", "a2c", "dqn", "ddpg", "td3", "sac"}


@pytest.mark.parametrize(("algo", "env_id", "preset"), PRESETS)
def test_presets_train_fused(algo, env_id, preset):
    model = definition_of(algo).hyperparams
    if not (model.replay or model().rollout_size):  # it learns from whole episodes, which take too long here
        with Trainer({"algo": algo, "env_id": env_id, "preset": preset}) as trainer:
            assert trainer.compute == "fused"
        return
    shortened = (
        {"learning_starts": 0, "train_freq": 4, "gradient_steps": 1} if model.replay else {"n_steps": 8}
    )
    trainer = Trainer({"algo": algo, "env_id": env_id, "preset": preset, "hyperparams": shortened})
    # Hindsight replay has nothing to learn from until an episode has ended.
    steps = 110 if env_id == "parking-v0" else trainer.spec.hyperparams.rollout_size or 16
    before = trainer.learner.get_weights()
    trainer.learn(steps=steps)
    trainer.close()
    assert trainer.compute == "fused"
    assert any((values != before[name]).any() for name, values in trainer.learner.get_weights().items())


@pytest.mark.parametrize(
    ("algo", "policy_kwargs", "reason"),
    [
        ("a2c", {"activation_fn": "gelu"}, "uses gelu"),
        ("a2c", {"optimizer_kwargs": {"momentum": 0.9}}, "momentum"),
        ("ppo_lstm", {"lstm_hidden_size": 6}, "multiple of 4"),
        ("ppo_lstm", {"lstm_hidden_size": 8, "n_lstm_layers": 2, "lstm_kwargs": {"dropout": 0.1}}, "dropout"),
    ],
)
def test_other_policies_fall_back_to_torch_and_say_why(algo, policy_kwargs, reason):
    trainer = Trainer(
        {"algo": algo, "env_id": "CartPole-v1", "hyperparams": {"policy_kwargs": policy_kwargs}}
    )
    trainer.close()
    assert trainer.compute == "torch"
    assert reason in trainer.compute_reason


def test_binary_actions_fall_back_to_torch():
    architecture = Architecture(
        family="actor_critic",
        observation_space=spaces.Box(0, 1, (2,)),
        action_space=spaces.MultiBinary(3),
        actor_layers=(4,),
    )
    choice = definition_of("ppo").choose_compute(architecture, settings_of("ppo").hyperparams, "auto", "auto")
    assert choice.compute == "torch"
    assert "MultiBinary" in choice.reason
