"""The rhythm of on-policy algorithms: fill a rollout with the current policy, learn from it, and drop it."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rldeck.spec import OnPolicyHyperparams, RolloutHyperparams
from rldeck_engine.algorithms.base import Algorithm, Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.collect.rollouts import Critic, RolloutCollector
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.deferred import torch
from rldeck_engine.nets.learner import ActorCriticLearner

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.nets.torch import ActorCritic, Distribution
    from rldeck_engine.nets.torch.optimizers import FlatOptimizer


class OnPolicyAlgorithm(Algorithm):
    hyperparams: RolloutHyperparams
    collector: RolloutCollector
    collector_class: ClassVar[type[RolloutCollector]] = RolloutCollector

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.learning_rate = self.scheduled(self.hyperparams.learning_rate)
        """What the schedule gives for the update in progress."""
        self.collector = self.collector_class(
            self.env,
            self.architecture,
            self.budget,
            self.learner,
            self.generator("actions"),
            n_steps=self.hyperparams.n_steps,
            **self._collection(),
        )

    def _collection(self) -> dict[str, Any]:
        """The collector's options."""
        return {}

    @abstractmethod
    def update(self, rollout: Rollout) -> Stats:
        """Learn from a full rollout. This counts as one update, unless it adds to `n_updates` itself."""

    def step(self) -> bool:
        ended = self.collector.collect()
        rollout = self.collector.rollout
        if rollout.position == rollout.n_steps:
            n_updates = self.n_updates
            self.learning_rate = self._metrics["learning_rate"] = self.scheduled(
                self.hyperparams.learning_rate
            )
            with self.learner.training():
                self.record(self.update(rollout))
            if self.n_updates == n_updates:
                self.n_updates += 1
            rollout.clear()
        return ended

    @property
    def can_finish(self) -> bool:
        return self.collector.rollout.position == 0

    @property
    def steps_to_finish(self) -> int:
        rollout = self.collector.rollout
        # Compiled environments take part in every step, where others may sit one out.
        return -rollout.position % rollout.n_steps * (self.env.n_envs if self.collector.stepper else 1)


class ActorCriticAlgorithm(OnPolicyAlgorithm):
    """Its rollouts come with values and log-probabilities, and one optimiser trains actor and critic."""

    hyperparams: OnPolicyHyperparams
    learner: ActorCriticLearner
    networks: ActorCritic

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.optimizer = self.make_optimizer()

    def make_optimizer(self) -> FlatOptimizer:
        return self.add_optimizer("policy", max_grad_norm=self.hyperparams.max_grad_norm)

    def _collection(self) -> dict[str, Any]:
        hyperparams, period = self.hyperparams, 1
        if self.architecture.use_sde:  # gSDE keeps its noise for a while, so that exploration is smooth
            period = hyperparams.sde_sample_freq if hyperparams.sde_sample_freq > 0 else hyperparams.n_steps
        return {"critic": Critic(self.learner, hyperparams.gamma), "noise_period": period}

    def leap(self, rounds: int, each_episode: bool) -> int:
        """The rollout's last row, and so the update, is left to `step`."""
        rollout = self.collector.rollout
        rounds = min(rounds, rollout.n_steps - rollout.position - 1)
        return rounds and self.collector.leap(rounds, each_episode)[0]

    def assess(self, batch: Samples[Tensor], rows: Tensor | None = None) -> tuple[Distribution, Tensor]:
        """The policy and the values as they are now. Actions that were invalid have no probability.

        `rows` are the batch's places in the rollout, if it is not the whole.
        """
        masks = () if batch.masks is None else (batch.masks,)
        assessment: tuple[Distribution, Tensor] = self.networks(batch.observations, *masks)
        return assessment

    def normalized(self, advantages: Tensor) -> Tensor:
        """With `normalize_advantage`, the step's size does not depend on the scale of the rewards."""
        if not self.hyperparams.normalize_advantage or len(advantages) == 1:
            return advantages
        std, mean = torch.std_mean(advantages)
        return (advantages - mean) / (std + 1e-8)

    def entropy_loss(self, distribution: Distribution, log_probs: Tensor) -> Tensor:
        """Minus the policy's entropy, or an estimate of that from the samples where it has no closed form."""
        with torch.set_grad_enabled(self.hyperparams.ent_coef != 0):
            entropy = distribution.entropy()
            return log_probs.mean() if entropy is None else -entropy.mean()

    def _weighted_sum(self, policy_loss: Tensor, value_loss: Tensor, entropy_loss: Tensor) -> Tensor:
        """With `alpha`, the products cost no operations of their own, forwards or backwards."""
        vf_coef, ent_coef = self.hyperparams.vf_coef, self.hyperparams.ent_coef
        return torch.add(policy_loss, value_loss, alpha=vf_coef).add(entropy_loss, alpha=ent_coef)

    def pop_metrics(self) -> dict[str, float]:
        metrics = super().pop_metrics()
        weights = self.learner.get_weights() if metrics and self.architecture.is_continuous else {}
        if "log_std" in weights:
            metrics["train/std"] = float(np.exp(weights["log_std"]).mean())
        return metrics
