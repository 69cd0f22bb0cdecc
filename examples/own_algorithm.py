"""A plugin with two algorithms: PPO with one loss changed, and REINFORCE from nothing.

    rldeck up --plugin examples/own_algorithm.py
    rldeck train --algo reinforce --env CartPole-v1 -n 100000 --seeds 5

docs/own-algorithm.md walks through both.
"""

import numpy as np
import torch
from torch import Tensor, nn

from rldeck.spec import Count, Fraction, Positive, PositiveSchedule, RolloutHyperparams, Schedule
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck_engine.algorithms import OnPolicyAlgorithm, Rollout, Setup, Stats
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.nets.torch import (
    Architecture,
    Distribution,
    Gaussian,
    Inputs,
    Networks,
    make_extractor,
    mlp,
    over_choices,
)
from rldeck_engine.plugins import register_algorithm


class HuberHyperparams(PPOHyperparams):
    """PPO whose critic is less swayed by returns that it did not expect."""

    title = "PPO with a Huber value loss"

    huber_delta: Positive = 1.0
    """The error beyond which the value loss grows linearly."""


@register_algorithm("ppo_huber", hyperparams=HuberHyperparams)
class HuberPPO(PPO):
    hyperparams: HuberHyperparams

    def value_loss(self, values: Tensor, returns: Tensor) -> Tensor:
        # Twice Huber's loss is PPO's squared error for small errors, so vf_coef keeps its meaning.
        return 2 * nn.functional.huber_loss(values, returns, delta=self.hyperparams.huber_delta)


class ReinforceHyperparams(RolloutHyperparams):
    """The plain policy gradient (Williams, 1992), with a running mean of the returns for a baseline."""

    title = "Monte Carlo Policy Gradient"

    learning_rate: PositiveSchedule = Schedule.constant(3e-3)
    """The optimiser's step size."""
    n_steps: Count = 1000
    """Steps of each environment between updates. Returns are cut there, so it should span a few episodes."""
    baseline_rate: Fraction = 0.5
    """How far the baseline moves towards each rollout's mean return. With 0 there is no baseline."""


class PolicyNetwork(Networks):
    squashes_actions = False  # Box actions are in the environment's own units

    def __init__(self, architecture: Architecture, hyperparams: ReinforceHyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.extractor, width = make_extractor(architecture)
        self.layers = mlp(
            [width, *architecture.actor_layers], architecture.activation, architecture.n_outputs
        )
        if architecture.is_continuous:
            self.log_std = nn.Parameter(torch.zeros(architecture.n_outputs))

    def forward(self, inputs: Inputs) -> Distribution:
        outputs = self.layers(self.extractor(inputs))
        if self.architecture.is_continuous:
            return Gaussian(outputs, self.log_std)
        return over_choices(self.architecture.action_space, outputs)

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        distribution = self.forward(inputs)
        return distribution.mode() if noise is None else distribution.sample(noise)


@register_algorithm("reinforce", hyperparams=ReinforceHyperparams, networks=PolicyNetwork)
class Reinforce(OnPolicyAlgorithm):
    hyperparams: ReinforceHyperparams

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.optimizer = self.add_optimizer("policy")
        self.baseline = 0.0  # saved and restored, like every attribute

    def update(self, rollout: Rollout) -> Stats:
        # What followed each step, until its episode or the rollout ended.
        returns = rollout.rewards.copy()
        for step in reversed(range(rollout.n_steps - 1)):
            returns[step] += self.hyperparams.gamma * np.where(rollout.ended[step], 0, returns[step + 1])
        returns = rollout.flat(returns)

        # Make each action likelier in proportion to how much more than usual followed it.
        distribution = self.networks(self.inputs(rollout.flat(rollout.observations)))
        log_probs = distribution.log_prob(self.tensor(rollout.flat(rollout.actions)))
        loss = -(self.tensor(returns - self.baseline) * log_probs).mean()
        self.optimizer.minimize(loss, self.learning_rate)

        # The baseline moves only now: one that depended on these actions would bias their gradient.
        self.baseline += self.hyperparams.baseline_rate * (float(returns.mean()) - self.baseline)
        return {"policy_loss": loss, "baseline": self.baseline}
