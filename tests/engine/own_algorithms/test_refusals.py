"""A mistake in a plugin's algorithm is refused by the name of the thing at fault."""

import numpy as np
import pytest
import torch
from torch import nn

from rldeck.spec import BUILT_IN_ALGORITHMS, GradientHyperparams, Hyperparams, Schedule
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck_engine import CheckpointError, Trainer
from rldeck_engine.algorithms import Algorithm, OnPolicyAlgorithm
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.algorithms.dqn import DQN
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.algorithms.td3 import TD3
from rldeck_engine.nets.torch import ActorCritic, DeterministicActorCritics, Networks
from rldeck_engine.plugins import ALGORITHMS, PluginError, register_algorithm
from tests.engine.own_algorithms.plugin import child, example, register, remembering
from tests.engine.training.toys import make_spec, small

Reinforce, PolicyNetwork = example.Reinforce, example.PolicyNetwork
POINT = "toys/Point-v0"


def build(env_id="CartPole-v1", like=None, **fields):
    hyperparams = small(like) if like else {"n_steps": 16}
    return Trainer(make_spec("mine", env_id, 64, hyperparams=hyperparams, **fields))


def nothing(self, *arguments):
    pass


class Misspelt(PPOHyperparams):
    n_epoch: int = 3


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        (child(OnPolicyAlgorithm), {}, r"Mine lacks the method update\(self, rollout\)"),
        (Reinforce, {"networks": child(Networks, squashes_actions=True)}, r"Mine lacks the method act\("),
        (
            child(OnPolicyAlgorithm, update=nothing),
            {"hyperparams": GradientHyperparams},
            "GradientHyperparams lacks the field n_steps, which OnPolicyAlgorithm needs",
        ),
        (child(OnPolicyAlgorithm, update=nothing), {"hyperparams": Hyperparams}, "field learning_rate"),
        (child(Reinforce, __init__=nothing), {}, r"Mine.__init__ must call super"),
        (Reinforce, {"networks": child(PolicyNetwork, __init__=nothing)}, r"Mine.__init__ must call super"),
        (Reinforce, {"networks": child(PolicyNetwork, foward=nothing)}, "Mine.foward.*mean forward"),
        (child(Reinforce, history=[]), {}, "Mine.history belongs to the class"),
    ],
)
def test_an_algorithm_from_nothing_is_refused_as_it_is_registered(algorithm, options, message):
    with pytest.raises(PluginError, match=message):
        register(algorithm, **options)
    assert "mine" not in ALGORITHMS


@pytest.mark.parametrize(
    ("algorithm", "hyperparams", "message"),
    [
        (child(PPO, value_los=nothing), None, r"Mine.value_los replaces nothing.*mean value_loss\?"),
        (child(PPO, critic_loss=nothing), None, "entropy_loss or policy_loss or value_loss"),
        (child(DQN, td_loss=nothing), None, "mean td_losses"),
        (child(PPO, train=nothing), None, "mean update"),
        (child(PPO), Misspelt, r"Misspelt.n_epoch replaces nothing.*mean n_epochs\?"),
        (example.HuberPPO, None, "lacks the field huber_delta.*hyperparams=HuberHyperparams"),
        (child(PPO), BUILT_IN_ALGORITHMS["a2c"], "A2CHyperparams lacks the field batch_size, which PPO"),
    ],
)
def test_a_subclass_is_refused_as_it_is_registered(algorithm, hyperparams, message):
    with pytest.raises(PluginError, match=message):
        register_algorithm("mine", hyperparams=hyperparams)(algorithm)


def test_a_built_in_name_is_refused():
    with pytest.raises(PluginError, match=r"'ppo' is already registered by rldeck_engine.*PPO"):
        register_algorithm("ppo")(child(PPO))


def test_helpers_and_constants_are_welcome():
    class Helped(PPO):
        unsaved = ("WEIGHTS",)
        WEIGHTS = [1, 2]  # noqa: RUF012

        def value_loss(self, values, returns):
            return self.value_losses(values, returns).mean()

        def value_losses(self, values, returns):
            return (values - returns).abs()

        def policy_loss(self, ratio, advantages):
            return torch.zeros(())

        def for_a_callback(self):
            pass

    register_algorithm("mine")(Helped)
    assert build(like="ppo").learn().finished


@pytest.mark.parametrize("algo", BUILT_IN_ALGORITHMS)
def test_a_child_that_changes_nothing_passes_every_check(algo, tmp_path):
    register_algorithm("mine")(child(definition_of(algo).algorithm))
    trainer = build(POINT if "box" in BUILT_IN_ALGORITHMS[algo].action_spaces else "CartPole-v1", algo)
    assert trainer.learn().finished
    trainer.save_state(tmp_path / "state")


@pytest.mark.parametrize(
    ("env_id", "spoil", "message"),
    [
        (
            "CartPole-v1",
            lambda actions: actions[:, None],
            r"shape \(1, 1\).*Discrete\(2\) has the shape \(1,\)",
        ),
        ("CartPole-v1", lambda actions: actions.float(), "type float32.*needs integers"),
        ("CartPole-v1", lambda actions: actions * 0 + 2, "the action 2"),
        ("CartPole-v1", lambda actions: (actions, None), "a tensor of actions, not a tuple"),
        (POINT, lambda actions: actions[:, :1], r"shape \(1, 1\).*has the shape \(1, 2\)"),
        (POINT, lambda actions: actions.long(), "type int64.*needs floats"),
    ],
)
def test_actions_of_the_wrong_form(env_id, spoil, message):
    register(networks=child(PolicyNetwork, act=lambda *given: spoil(PolicyNetwork.act(*given))))
    with pytest.raises(PluginError, match=f"Mine.act .*{message}"):
        build(env_id).learn()


def test_actions_of_another_width_of_number_are_taken():
    register(networks=child(PolicyNetwork, act=lambda *given: PolicyNetwork.act(*given).double()))
    assert build(POINT).learn().finished


def test_actions_from_the_algorithm_itself():
    register(child(Algorithm, step=lambda self: self.collector.step(np.zeros(1))))
    with pytest.raises(PluginError, match=r"Mine.step gave actions of shape \(1,\)"):
        build(POINT).learn()


def column(self, inputs):
    return ActorCritic.values(self, inputs)[:, None]


@pytest.mark.parametrize(
    ("like", "members", "networks", "message"),
    [
        ("dqn", {"explore": lambda *_: [0]}, None, "Mine.explore must give its actions as a numpy array"),
        ("td3", {"act": lambda *_: np.zeros((1, 1))}, None, r"Mine.act gave actions of shape \(1, 1\)"),
        ("dqn", {"update": nothing}, None, "Mine.update must return a dict.*not None"),
        ("ppo", {"update": lambda *_: torch.ones(())}, None, "Mine.update must return a dict.*not a Tensor"),
        ("ppo", {"update": lambda *_: {"gap": torch.ones(3)}}, None, r"'gap' of Mine.update.*shape \(3,\)"),
        ("ppo", {"value_loss": lambda _, a, b: a - b}, None, r"Mine.value_loss.*one number.*shape \(16,\)"),
        ("ppo", {"value_loss": lambda *_: 1.0}, None, "Mine.value_loss.*not a float"),
        ("ppo", {"value_loss": lambda _, a, b: b.sum()}, None, "Mine.value_loss.*no gradient"),
        (
            "dqn",
            {"td_losses": lambda _, a, b: (a - b).mean()},
            None,
            r"Mine.td_losses.*of shape \(16,\), not",
        ),
        ("ppo", {}, child(ActorCritic, values=column), "Mine.values must give one number for each row"),
        ("td3", {}, child(DeterministicActorCritics, squashes_actions=False), "squashes_actions = True"),
    ],
)
def test_a_replaced_method_that_returns_the_wrong_thing(like, members, networks, message):
    register_algorithm("mine", networks=networks)(
        child({"ppo": PPO, "dqn": DQN, "td3": TD3}[like], **members)
    )
    with pytest.raises(PluginError, match=message):
        build(POINT if like == "td3" else "CartPole-v1", like).learn()


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (lambda optimizer, rows: optimizer.minimize(rows, 0.1), r"one number.*shape \(16,\)"),
        (lambda optimizer, rows: optimizer.minimize(rows.mean().detach(), 0.1), "depends on none of its"),
        (
            lambda optimizer, rows: optimizer.minimize(torch.ones(1, requires_grad=True), 0.1),
            "depends on none",
        ),
        (lambda optimizer, rows: (rows.mean().backward(), optimizer.step(0.1)), "no gradient to follow"),
    ],
)
def test_a_loss_that_the_optimiser_cannot_follow(train, message):
    def update(self, rollout):
        train(self.optimizer, self.networks(self.inputs(rollout.flat(rollout.observations))).entropy())

    register(child(Reinforce, update=update))
    with pytest.raises(PluginError, match=f"optimiser 'policy' .*{message}"):
        build().learn()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda _: [nn.Linear(1, 1)], "holds weights that torch does not see"),
        (lambda _: torch.zeros(1, requires_grad=True), "holds weights that torch does not see"),
        (lambda _: nn.Parameter(torch.zeros(1).double()), "a model holds float32"),
    ],
)
def test_weights_that_would_be_lost(make, message):
    register(networks=remembering(PolicyNetwork, extra=make))
    with pytest.raises(PluginError, match=f"Mine.extra .*{message}"):
        build()


class Counter:
    calls = 0

    def __call__(self):
        self.calls += 1


@pytest.mark.parametrize(
    ("value", "what"), [(Counter(), "a Counter"), (np.array([None]), "an array of type object")]
)
def test_what_cannot_be_saved_is_refused_before_training(value, what):
    register(remembering(memory=lambda _: {"a": value}))
    with pytest.raises(CheckpointError, match=rf"Mine.memory\['a'\] is {what}, which cannot be saved"):
        build()


@pytest.mark.parametrize(("name", "value"), [("late", nn.Linear(1, 1)), ("squash", torch.sigmoid)])
def test_what_could_not_be_restored_is_refused_at_the_save_and_not_at_the_resume(name, value, tmp_path):
    register(remembering(late=lambda _: None, squash=lambda _: torch.tanh))
    trainer = build()
    setattr(trainer.algorithm, name, value)
    with pytest.raises(CheckpointError, match=f"Mine.{name} is not what __init__ made"):
        trainer.save_state(tmp_path / "state")


def test_tuned_hyperparameters_schedules_and_listed_optimisers_are_resumed(tmp_path):
    register(remembering(all=lambda self: [self.optimizer], device=lambda self: self.learner.device))
    first, second = build(), build()
    changes = {"gamma": 0.5, "learning_rate": Schedule("linear", ((0.0, 0.1), (1.0, 0.0)))}
    first.algorithm.hyperparams = first.algorithm.hyperparams.model_copy(update=changes)
    first.learn(steps=20)
    first.save_state(tmp_path / "state")
    second.load_state(tmp_path / "state")
    assert second.algorithm.hyperparams == first.algorithm.hyperparams != first.spec.hyperparams
    assert second.algorithm.all == [second.algorithm.optimizer]
