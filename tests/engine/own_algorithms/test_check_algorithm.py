"""Every algorithm passes the public checks, and each of the checks can fail."""

import itertools

import numpy as np
import pytest
import torch

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.algorithms.dqn import DQN
from rldeck_engine.plugins import PluginError, register_algorithm
from rldeck_engine.testing import check_algorithm
from tests.engine.own_algorithms.plugin import child, example, register, remembering

Reinforce, PolicyNetwork = example.Reinforce, example.PolicyNetwork


@pytest.mark.parametrize("algo", BUILT_IN_ALGORITHMS)
def test_a_built_in_algorithm_is_sound(algo):
    check_algorithm(algo)


@pytest.mark.parametrize("algo", [algo for algo in BUILT_IN_ALGORITHMS if definition_of(algo).fused])
@pytest.mark.slow
def test_it_is_sound_on_torch_too(algo):
    check_algorithm(algo, actions=BUILT_IN_ALGORITHMS[algo].action_spaces[:1], compute="torch")


class Contrary(Reinforce):
    def update(self, rollout):
        rollout.rewards *= -1
        return super().update(rollout)


class Tempered(PolicyNetwork):
    shift = 0.0

    def act(self, inputs, noise):
        return super().act(inputs + self.shift, noise)


class Tempering(Reinforce):
    def update(self, rollout):
        self.networks.shift = 0.05
        return super().update(rollout)


def shaken_by(make_source):
    """Its baseline moves by a little of what a function gives."""

    def update(self, rollout):
        self.baseline += 1e-4 * self.source()
        return Reinforce.update(self, rollout)

    return child(remembering(source=lambda _: make_source()), update=update)


def counting():
    count = itertools.count()
    return lambda: next(count)


def unseeded():
    return lambda: np.random.default_rng().random()


def drawing(self, inputs, noise):
    return PolicyNetwork.act(self, inputs + 0.05 * torch.randn_like(inputs), noise)


SHORT = {"steps": 500}
FAULTS = {
    "wrong sign": (Contrary, PolicyNetwork, SHORT, r"does not learn: in 5.. steps.*wrong sign"),
    "no step": (child(Reinforce, update=lambda *_: {}), PolicyNetwork, SHORT, "weights never changed"),
    "few updates": (Reinforce, PolicyNetwork, {"steps": 100}, "counted 2 updates"),
    "unsaved weight": (Tempering, Tempered, {}, "after a save and a load.*register_buffer"),
    "noisy act": (Reinforce, child(PolicyNetwork, act=drawing), {}, "acts differently each time"),
    "unseeded": (shaken_by(unseeded), PolicyNetwork, {}, "does not repeat.*unseeded"),
    "closure": (shaken_by(counting), PolicyNetwork, {}, "does not resume exactly.*the weights.*closure"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_says_what_failed_and_why(fault):
    algorithm, networks, options, message = FAULTS[fault]
    with pytest.raises(AssertionError, match=f"^mine, with discrete actions, .*{message}"):
        check_algorithm(register(algorithm, networks), **options)


def test_the_task_needs_looking_ahead():
    with pytest.raises(AssertionError, match="does not learn"):
        check_algorithm("ppo", {"gamma": 0}, steps=4000)


def test_a_loss_that_broadcasts_fails():
    register_algorithm("mine")(child(DQN, next_values=lambda *given: DQN.next_values(*given)[:, None]))
    with pytest.raises(UserWarning, match="Using a target size"):
        check_algorithm("mine")


def test_nothing_passes_unchecked():
    with pytest.raises(PluginError, match=r"registered as 'mine', only .*Import its plugin"):
        check_algorithm("mine")
    for actions in ([], ["box"], "discrete"):
        with pytest.raises(ValueError, match=r"some of: discrete\."):
            check_algorithm("dqn", actions=actions)
