"""A stochastic policy and a state value, on the kernels."""

import math
from typing import Any

import numpy as np

from rldeck.spec import Hyperparams, OnPolicyHyperparams
from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.envs.masks import choice_sizes
from rldeck_engine.kernels import records
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.kernels.policy_gradient import LossArguments, evaluate_actions
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.heads import CategoricalHead, GaussianHead
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import address


class FusedActorCritic(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        (weights,) = self.groups.values()
        self._actor, self.critic = (Network(weights, architecture.activation, index) for index in range(2))
        self.head: CategoricalHead | GaussianHead
        if sizes := choice_sizes(architecture.action_space):
            self.head = CategoricalHead(self._actor, sizes, architecture.action_space.shape or ())
        else:
            self.head = GaussianHead(self._actor, weights, architecture)
        self.act = self.head.act  # bound directly: a wrapper would cost a tenth of the call

        terms = {"ent_coef", "vf_coef", "normalize_advantage"}
        weighting = (
            hyperparams.model_dump(include=terms) if isinstance(hyperparams, OnPolicyHyperparams) else {}
        )
        self._loss = records.make_record(records.ACTOR_CRITIC_LOSS, **weighting)
        self._reserve(1)
        self._in_order = np.zeros(0, np.int64)

    def values(self, observations: Any) -> Floats:
        return self.critic.infer(observations).ravel()

    def evaluate(
        self, observations: Any, actions: Array, masks: Masks | None = None
    ) -> tuple[Floats, Floats]:
        return self.values(observations), self.log_probs(observations, actions, masks)

    def log_probs(self, observations: Any, actions: Array, masks: Masks | None) -> Floats:
        log_probs = np.empty(len(actions), np.float32)
        evaluate_actions(
            self._actor.layers, self.head.distribution, self._loss, observations, _as_matrix(actions),
            NO_MASKS if masks is None else masks, self.all_rows(len(actions)), log_probs,
        )  # fmt: skip
        return log_probs

    def load_samples(self, samples: Samples[Array]) -> Samples[Array]:
        return samples

    def loss_on(
        self,
        samples: Samples[Any],
        batch_size: int,
        clip_range: float = math.nan,
        clip_range_vf: float = math.inf,
    ) -> LossArguments:
        if batch_size > self._actor.capacity:
            self._reserve(batch_size)
        observations: Any
        observations, actions, values, log_probs, advantages, returns, masks = samples
        return (
            self._actor.layers, self.critic.layers, self.head.distribution, self._loss,
            observations, _as_matrix(actions), NO_MASKS if masks is None else masks,
            values, log_probs, advantages, returns, clip_range, clip_range_vf,
        )  # fmt: skip

    def all_rows(self, count: int) -> Indices:
        if len(self._in_order) != count:
            self._in_order = np.arange(count)
        return self._in_order

    def _reserve(self, rows: int) -> None:
        self.head.reserve(rows)
        self.critic.reserve(rows)
        self._scratch = np.zeros((2, self._actor.capacity), np.float32)
        self._loss["log_probs"], self._loss["log_prob_gradients"] = map(address, self._scratch)


def _as_matrix(actions: Array) -> Floats:
    """Discrete actions become floats too, so that one compiled kernel serves every action space."""
    return actions.astype(np.float32, copy=False).reshape(len(actions), -1)
