"""What a plugin's algorithm gets from the engine with no code of its own."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from rldeck.spec import BUILT_IN_ALGORITHMS, Count, GradientHyperparams
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck.spec.plugins.definition import DEFINED
from rldeck_engine import BundleError, CheckpointError, MismatchError, Trainer, load_policy
from rldeck_engine.algorithms import OnPolicyAlgorithm
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.algorithms.ppo.fused import FusedPPO
from rldeck_engine.formats.bundle import write_bundle
from rldeck_engine.formats.errors import InexpressibleError
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import write_sb3
from rldeck_engine.nets.architecture import FAMILIES
from rldeck_engine.nets.torch import ActorCritic, Gaussian, Networks, Squashed, mlp
from rldeck_engine.plugins import ALGORITHMS, PluginError, register_algorithm
from tests.engine.training.toys import curves, make_spec, small

BOUNDED = {"env_id": "toys/Constant-v0", "env_kwargs": {"continuous": True}}  # its actions are from 2 to 6


def forget(name):
    ALGORITHMS.pop(name, None)
    FAMILIES.pop(name, None)
    DEFINED.pop(name, None)


@pytest.fixture(autouse=True)
def only_while_testing():
    known = set(ALGORITHMS)
    yield
    for name in ALGORITHMS.keys() - known:
        forget(name)


class Settings(GradientHyperparams):
    """A policy gradient."""

    action_spaces = ("box",)
    n_steps: Count = 16


class Policy(Networks):
    squashes_actions = True

    def __init__(self, architecture, hyperparams):
        super().__init__(architecture, hyperparams)
        self.layers = nn.Sequential(mlp([architecture.n_inputs, 8], "tanh", 1), nn.Dropout(0.1))
        self.log_std = nn.Parameter(torch.tensor(-1.0))

    def forward(self, inputs):
        return Squashed(Gaussian(self.layers(inputs), self.log_std.reshape(1)))

    def act(self, inputs, noise):
        return self(inputs).mode() if noise is None else self(inputs).sample(noise)


class Hoarder(OnPolicyAlgorithm):
    """Every kind of thing that it remembers changes its next update."""

    def __init__(self, setup):
        super().__init__(setup)
        self.scale = torch.rand((), requires_grad=True)
        self.optimizer = torch.optim.Adam([*self.networks.parameters(), self.scale], lr=0.01)
        self.noise = self.generator("own")
        self.recent, self.counts = deque(maxlen=3), {}
        self.squash = torch.tanh

    def update(self, rollout):
        self.recent.append((np.float32(self.noise.random()), torch.rand(1)))
        self.counts[self.n_updates % 2] = self.counts.get(self.n_updates % 2, 0) + 1
        self.baseline = getattr(self, "baseline", np.zeros(1, np.float32)) + np.random.random()
        weight = sum(a / 3 * b for a, b in self.recent) * self.counts[0] - self.tensor(self.baseline)
        distribution = self.networks(self.inputs(rollout.flat(rollout.observations)))
        log_probs = distribution.log_prob(self.tensor(rollout.flat(rollout.actions)))
        loss = -(weight * self.squash(self.scale) * log_probs).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return {"policy_loss": loss}


def hoarder(algorithm=Hoarder, seed=0):
    register_algorithm("hoarder", hyperparams=Settings, networks=Policy)(algorithm)
    return Trainer(make_spec("hoarder", steps=160, **BOUNDED, n_final_episodes=2), seed)


class AbsolutePPO(PPO):
    """PPO with another value loss."""

    def value_loss(self, values, returns):
        return (values - returns).abs().mean()


def test_each_built_in_algorithm_has_a_folder_that_registers_it():
    for name, hyperparams in BUILT_IN_ALGORITHMS.items():
        definition = definition_of(name)
        assert definition.hyperparams is hyperparams
        assert definition.algorithm.__module__.startswith(f"rldeck_engine.algorithms.{name}")
        assert (definition.sb3 is None) == (hyperparams.sb3_class is None)


@pytest.mark.parametrize("compute", ["auto", "fused"])
def test_a_changed_loss_is_the_one_that_trains(compute, tmp_path):
    register_algorithm("ppo_absolute")(AbsolutePPO)
    changed, parent = (
        Trainer(make_spec(algo, steps=64, hyperparams=small("ppo"), compute=chosen))
        for algo, chosen in (("ppo_absolute", compute), ("ppo", "torch"))
    )
    np.testing.assert_array_equal(changed.get_parameter_vector(), parent.get_parameter_vector())
    changed.learn(), parent.learn()
    assert (changed.compute, changed.compute_reason) == ("torch", "ppo_absolute has no fused update")
    assert bool(changed.notes) == (compute == "fused")
    assert not np.array_equal(changed.get_parameter_vector(), parent.get_parameter_vector())

    changed.save_model(tmp_path / "model.zip")
    Trainer(make_spec("ppo")).start_from(tmp_path / "model.zip")
    with pytest.raises(InexpressibleError):
        write_sb3(changed.bundle(), tmp_path / "sb3.zip")


def test_a_changed_loss_cannot_be_given_its_parents_kernels():
    with pytest.raises(PluginError, match="must be a subclass of AbsolutePPO"):
        register_algorithm("ppo_absolute", fused=FusedPPO)(AbsolutePPO)
    with pytest.raises(PluginError, match=r"extends the fused form of ppo.*Extend PPO"):
        register_algorithm("ppo_absolute")(type("Mixed", (AbsolutePPO, FusedPPO), {}))


def test_built_in_networks_can_be_extended(tmp_path):
    class Tempered(ActorCritic):
        def __init__(self, architecture, hyperparams):
            super().__init__(architecture, hyperparams)
            self.gain = nn.Parameter(torch.ones(1))

        def forward(self, inputs):
            distribution, values = super().forward(inputs)
            return distribution, self.gain * values

    register_algorithm("tempered", networks=Tempered)(AbsolutePPO)
    trainer = Trainer(make_spec("tempered", steps=64, hyperparams=small("ppo")))
    trainer.learn()
    trainer.save_model(tmp_path / "model.zip")
    assert load_policy(tmp_path / "model.zip").get_parameters()["gain"] != 1
    for algo in ("ppo", "es"):
        with pytest.raises(MismatchError, match=r"Use tempered\."):
            Trainer(make_spec(algo)).start_from(tmp_path / "model.zip")

    vast = replace(trainer.architecture, actor_layers=(10**6, 10**6))
    write_bundle(tmp_path / "vast.zip", replace(trainer.bundle(), architecture=vast))
    with pytest.raises(BundleError, match="the model holds fewer"):
        load_policy(tmp_path / "vast.zip")


def test_whatever_an_algorithm_remembers_is_resumed_exactly(tmp_path):
    straight, first, second = hoarder(), hoarder(), hoarder()
    expected = straight.learn()
    first.learn(steps=70)
    first.save_state(tmp_path / "state")
    second.load_state(tmp_path / "state")
    assert second.learn() == expected
    np.testing.assert_array_equal(second.get_parameter_vector(), straight.get_parameter_vector())
    assert curves(second)["train/policy_loss"][-1] == curves(straight)["train/policy_loss"][-1]
    assert straight.algorithm.n_updates == 10
    assert hoarder(seed=1).algorithm.scale != hoarder().algorithm.scale


def test_what_cannot_be_saved_is_named(tmp_path):
    trainer = hoarder()
    trainer.algorithm.counts = {"steps": iter(range(3))}
    with pytest.raises(CheckpointError, match=r"Hoarder.counts\['steps'\] is a range_iterator.*unsaved"):
        trainer.save_state(tmp_path / "state")


def test_its_model_plays_in_the_environments_units_and_names_its_plugin(tmp_path):
    trainer, path = hoarder(), tmp_path / "model.zip"
    trainer.save_model(path, trainer.learn().score)
    policy = load_policy(path)
    squashed = policy.learner.act(np.ones((1, 1), np.float32), None)[0]
    np.testing.assert_allclose(policy.predict([1.0]), 4 + 2 * squashed, rtol=1e-6)
    assert policy.predict([1.0], deterministic=False) != policy.predict([1.0])
    assert policy.evaluate().mean == policy.score.mean

    write_onnx(policy.bundle, tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    [[action]] = session.run(None, {"obs": np.ones((1, 1), np.float32)})
    np.testing.assert_allclose(action, policy.predict([1.0]), atol=1e-5)

    forget("hoarder")
    with pytest.raises(BundleError, match=r"hoarder comes from the plugin .*test_own_algorithms"):
        load_policy(path)


def test_networks_must_say_how_their_actions_are_scaled():
    with pytest.raises(PluginError, match="Vague must set squashes_actions"):
        register_algorithm("vague", hyperparams=Settings, networks=type("Vague", (Networks,), {}))(Hoarder)


def test_two_optimisers_cannot_hold_one_weight():
    algorithm = hoarder().algorithm
    algorithm.add_optimizer("all")
    with pytest.raises(ValueError, match=r"'all' and 'part' would both train layers\."):
        algorithm.add_optimizer("part", "layers")


def test_a_target_starts_as_a_copy_and_is_not_trained():
    class Twins(Policy):
        def __init__(self, architecture, hyperparams):
            super().__init__(architecture, hyperparams)
            self.layers_target = Policy(architecture, hyperparams).layers

    register_algorithm("twins", hyperparams=Settings, networks=Twins)(Hoarder)
    trainer = Trainer(make_spec("twins", **BOUNDED))
    trainer.algorithm.add_optimizer("all")
    trainer.algorithm.add_target("layers")
    weights = trainer.get_parameters()
    np.testing.assert_array_equal(weights["layers_target.0.0.weight"], weights["layers.0.0.weight"])
    assert not any("target" in name for name in trainer.learner.get_optimizer_state())


def test_a_built_in_class_under_a_second_name_changes_nothing_for_others():
    class Longer(PPOHyperparams):
        """PPO with longer rollouts."""

        n_steps: Count = 4096

    with pytest.raises(PluginError, match="'ppo' is built in"):
        register_algorithm("ppo", hyperparams=Longer)(PPO)
    register_algorithm("ppo_longer", hyperparams=Longer)(PPO)
    register_algorithm("ppo_absolute")(AbsolutePPO)
    assert definition_of("ppo_absolute").hyperparams is definition_of("ppo").hyperparams is PPOHyperparams
