"""Trust region policy optimisation: Schulman et al. (2015), section 6 and appendix C. The numbers are its
equations. The advantages and the critic are those of "High-Dimensional Continuous Control Using Generalized
Advantage Estimation" (2016).
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from rldeck.spec.algorithms.trpo import TRPOHyperparams
from rldeck_engine.algorithms.base import Stats, mean_stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.on_policy import ActorCriticAlgorithm
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.deferred import functional, torch

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.nets.torch.optimizers import FlatOptimizer

_SOLVED = 1e-10  # a squared residual


class TRPO(ActorCriticAlgorithm):
    """An extractor that actor and critic share is the actor's: only the trust region may move the policy."""

    unsaved = ["actor_weights"]
    hyperparams: TRPOHyperparams

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.rng = self.generator("minibatches")

    def make_optimizer(self) -> FlatOptimizer:
        """The critic's. An optimiser leaves out the weights that are frozen when it is made."""
        self.actor_weights = [weight.requires_grad_(False) for weight in self.weights_of_policy()]
        optimizer = self.add_optimizer("critic")
        for weight in self.actor_weights:
            weight.requires_grad_(True)
        return optimizer

    def weights_of_policy(self) -> list[Tensor]:
        """Those that its gradient reaches, whatever a plugin's networks call them."""
        weights = [weight for weight in self.networks.parameters() if weight.requires_grad]
        with torch.enable_grad():
            policy, _ = self.networks(self.inputs(self.collector.observations))
            slopes = torch.autograd.grad(policy.log_prob(policy.mode()).sum(), weights, allow_unused=True)
        return [weight for weight, slope in zip(weights, slopes, strict=True) if slope is not None]

    def update(self, rollout: Rollout) -> Stats:
        """The old policy has run for `n_steps` in each environment."""
        hyperparams = self.hyperparams
        # How much better each action turned out than the critic expected.
        arrays, explained = rollout.estimate_advantages(hyperparams.gamma, hyperparams.gae_lambda)
        samples, rows = self.learner.load_samples(arrays), None
        if hyperparams.sub_sampling_factor > 1:
            rows = self.shuffled(samples)[:: hyperparams.sub_sampling_factor]
        stats = self.improve_policy(self.torch_learner.select(samples, rows))
        return stats | self.fit_critic(samples) | {"explained_variance": explained}

    def improve_policy(self, batch: Samples[Tensor]) -> Stats:
        """Lower the loss, subject to a mean KL divergence from the old policy of at most `target_kl` (14)."""
        from rldeck_engine.algorithms.trpo.divergence import divergence

        hyperparams, advantages = self.hyperparams, self.normalized(batch.advantages)
        with torch.no_grad():  # a copy, since a Gaussian's deviation is itself a weight
            old_policy = copy.deepcopy(self.networks(batch.observations)[0])

        def loss_and_divergence() -> tuple[Tensor, Tensor]:
            policy, _ = self.networks(batch.observations)
            # How much likelier each action is now than when it was taken.
            ratio = (policy.log_prob(batch.actions) - batch.log_probs).exp()
            return self.policy_loss(ratio, advantages), divergence(policy, old_policy).mean()

        loss, distance = loss_and_divergence()
        slope = self.gradient(distance, create_graph=True)

        def curvature(vector: Tensor) -> Tensor:
            """The Fisher matrix, the divergence's Hessian, times a vector. It is never formed (C.1)."""
            # Damping keeps the step short where the samples say little about the curvature.
            return self.gradient(slope.dot(vector)) + hyperparams.cg_damping * vector

        # The natural gradient: the steepest descent when distance is measured between policies.
        direction = conjugate_gradients(curvature, -self.gradient(loss), hyperparams.cg_max_steps)
        # To second order, the divergence of a step s is half of s'As. So this one ends on the region's edge.
        bend = float(direction.dot(curvature(direction)))
        step = direction * (math.sqrt(2 * hyperparams.target_kl / bend) if bend > 0 else 0.0)

        # Both approximations fail far from the old policy, so the step shrinks until the truth agrees.
        with torch.no_grad():
            start = torch.cat([weight.flatten() for weight in self.actor_weights])
            for attempt in range(hyperparams.line_search_max_iter):
                self.move_actor(start + hyperparams.line_search_shrinking_factor**attempt * step)
                new_loss, distance = loss_and_divergence()
                if distance < hyperparams.target_kl and new_loss < loss:
                    return _outcome(new_loss, distance, success=True)
            self.move_actor(start)
        return _outcome(loss, 0.0, success=False)

    def policy_loss(self, ratio: Tensor, advantages: Tensor) -> Tensor:
        """Minus the surrogate (14): what the new policy would gain, judged from the old one's samples."""
        return -(advantages * ratio).mean()

    def fit_critic(self, samples: Samples[Tensor]) -> Stats:
        """Teach the critic the returns, which makes the next advantages less noisy."""
        steps = []
        for _ in range(self.hyperparams.n_critic_updates):
            for rows in self.shuffled(samples).split(self.hyperparams.batch_size):
                batch = self.torch_learner.select(samples, rows)
                loss = self.value_loss(self.networks.values(batch.observations), batch.returns)
                self.optimizer.minimize(loss, self.learning_rate)
                steps.append({"value_loss": loss.detach()})
        return mean_stats(steps)

    def value_loss(self, values: Tensor, returns: Tensor) -> Tensor:
        """The squared error of the critic."""
        return functional.mse_loss(values, returns)

    def shuffled(self, samples: Samples[Tensor]) -> Tensor:
        return self.tensor(self.rng.permutation(len(samples.returns)))

    def gradient(self, number: Tensor, create_graph: bool = False) -> Tensor:
        """In all the actor's weights, as one vector."""
        parts = torch.autograd.grad(number, self.actor_weights, retain_graph=True, create_graph=create_graph)
        return torch.cat([part.flatten() for part in parts])

    def move_actor(self, vector: Tensor) -> None:
        sizes = [weight.numel() for weight in self.actor_weights]
        for weight, values in zip(self.actor_weights, vector.split(sizes), strict=True):
            weight.copy_(values.view_as(weight))


def _outcome(loss: Tensor, distance: Tensor | float, success: bool) -> Stats:
    return {"policy_objective": -loss, "kl_divergence_loss": distance, "is_line_search_success": success}


def conjugate_gradients(times: Callable[[Tensor], Tensor], target: Tensor, steps: int) -> Tensor:
    """Approaches the x with `times(x) == target`, where that multiplies by a positive definite matrix."""
    solution, residual, direction = torch.zeros_like(target), target, target
    error = residual.dot(residual)
    for _ in range(steps):
        if error < _SOLVED:
            break
        image = times(direction)
        length = error / direction.dot(image)
        solution, residual = solution + length * direction, residual - length * image
        error, previous = residual.dot(residual), error
        direction = residual + error / previous * direction
    return solution
