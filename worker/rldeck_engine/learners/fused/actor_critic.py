"""The fused learner of PPO, A2C and evolution strategies."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import A2CStats, Array, Floats, Indices, PPOStats, Rollout
from rldeck_engine.learners.settings import ActorCriticSettings
from rldeck_engine.learners.weights import weight_shapes

from .base import FusedLearner
from .heads import CategoricalHead, GaussianHead
from .kernels import records
from .kernels.policy_gradient import evaluate_actions, improve_policy
from .network import Network
from .parameters import Layout, TrainedWeights, address


class FusedActorCritic(FusedLearner):
    def __init__(self, architecture: Architecture, settings: ActorCriticSettings) -> None:
        layout, n_inputs = Layout(), architecture.n_inputs
        if architecture.is_continuous:
            layout.add_array("log_std", weight_shapes(architecture, settings)["log_std"])
        actor = layout.add_mlp(
            "mlp_extractor.policy_net",
            [n_inputs, *architecture.actor_layers],
            {"action_net": architecture.n_outputs},
        )
        critic = layout.add_mlp(
            "mlp_extractor.value_net", [n_inputs, *architecture.critic_layers], {"value_net": 1}
        )
        self._weights = TrainedWeights(layout, "", settings.optimizer, settings.max_grad_norm)
        super().__init__({"policy": self._weights})
        self._actor = Network(actor, self._weights, architecture.activation)
        self._critic = Network(critic, self._weights, architecture.activation)

        self._head: CategoricalHead | GaussianHead
        space = architecture.action_space
        if isinstance(space, spaces.MultiDiscrete):
            self._head = CategoricalHead(self._actor, space.nvec.tolist(), space.shape)
        elif isinstance(space, spaces.Discrete):
            self._head = CategoricalHead(self._actor, [int(space.n)])
        else:
            self._head = GaussianHead(self._actor, self._weights, architecture)
        self.act = self._head.act  # bound directly: a wrapper would cost a tenth of the call

        self._settings = settings
        self._loss = records.make_record(
            records.ACTOR_CRITIC_LOSS,
            ent_coef=settings.ent_coef,
            vf_coef=settings.vf_coef,
            target_kl=math.inf if settings.target_kl is None else settings.target_kl,
            normalize_advantage=settings.normalize_advantage,
        )
        self._batch_size = 0
        self._set_batch_size(1)
        self._in_order = np.zeros((1, 0), np.int64)

    def values(self, observations: Any) -> Floats:
        return self._critic.infer(observations).ravel()

    def evaluate(self, observations: Any, actions: Array) -> tuple[Floats, Floats]:
        log_probs = np.empty(len(actions), np.float32)
        evaluate_actions(
            self._actor.layers, self._head.distribution, self._loss, observations, _as_matrix(actions),
            self._order(len(actions))[0], log_probs,
        )  # fmt: skip
        return self.values(observations), log_probs

    def update_ppo(
        self,
        rollout: Rollout,
        orders: Indices,
        learning_rate: float,
        clip_range: float,
        clip_range_vf: float | None,
    ) -> PPOStats:
        self._set_batch_size(min(self._settings.batch_size, orders.shape[1]))
        value_range = math.inf if clip_range_vf is None else float(clip_range_vf)
        return PPOStats(*self._improve(rollout, orders, learning_rate, float(clip_range), value_range))

    def update_a2c(self, rollout: Rollout, learning_rate: float) -> A2CStats:
        rows = len(rollout.returns)
        self._set_batch_size(rows)
        return A2CStats(*self._improve(rollout, self._order(rows), learning_rate, math.nan, math.inf)[:3])

    def _improve(
        self, rollout: Rollout, orders: Indices, learning_rate: float, clip_range: float, clip_range_vf: float
    ) -> tuple[float, float, float, float, float, float, int]:
        observations: Any = rollout.observations
        return improve_policy(
            self._actor.layers, self._critic.layers, self._head.distribution, self._loss,
            self._weights.optimizer, observations, _as_matrix(rollout.actions), rollout.values,
            rollout.log_probs, rollout.advantages, rollout.returns, orders, float(learning_rate),
            clip_range, clip_range_vf,
        )  # fmt: skip

    def _set_batch_size(self, rows: int) -> None:
        if rows == self._batch_size:
            return
        self._loss["batch_size"] = self._batch_size = rows
        self._head.reserve(rows)
        self._critic.reserve(rows)
        self._scratch = np.zeros((2, self._actor.capacity), np.float32)
        self._loss["log_probs"], self._loss["log_prob_gradients"] = map(address, self._scratch)

    def _order(self, rows: int) -> Indices:
        if self._in_order.shape[1] != rows:
            self._in_order = np.arange(rows).reshape(1, rows)
        return self._in_order


def _as_matrix(actions: Array) -> Floats:
    """Discrete actions become floats too, so that one compiled kernel serves every action space."""
    return actions.astype(np.float32, copy=False).reshape(len(actions), -1)
