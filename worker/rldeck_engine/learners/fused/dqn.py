"""The fused learner of DQN and its variants."""

from typing import Any

import numpy as np

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import DQNStats, Transitions
from rldeck_engine.learners.settings import DQNSettings

from .base import NOTHING, FusedLearner
from .heads import CategoricalHead
from .kernels.q_learning import improve_q_values
from .network import Network
from .parameters import Layout, TrainedWeights, Weights


class FusedDQN(FusedLearner):
    def __init__(self, architecture: Architecture, settings: DQNSettings) -> None:
        heads = {f"q_net.{2 * len(architecture.actor_layers)}": architecture.n_outputs}
        if architecture.dueling:
            heads["value"] = 1
        layout = Layout()
        linears = layout.add_mlp("q_net", [architecture.n_inputs, *architecture.actor_layers], heads)
        self._weights = TrainedWeights(layout, "q_net.", settings.optimizer, settings.max_grad_norm)
        self._target_weights = Weights(layout, "q_net_target.")
        super().__init__({"policy": self._weights}, [self._target_weights])
        self._online = Network(linears, self._weights, architecture.activation)
        self._target = self._online
        if settings.target_network:
            self._target = Network(linears, self._target_weights, architecture.activation)
        # A dueling network's advantages rank the actions as its Q-values do.
        self.act = CategoricalHead(self._online, [architecture.n_outputs]).act
        self._variant = (architecture.dueling, settings.double_q, settings.huber)
        self._errors = NOTHING

    def update(self, batches: Transitions, learning_rate: float) -> DQNStats:
        if self._errors.shape != batches.rewards.shape:
            self._errors = np.empty_like(batches.rewards)
            self._online.reserve(self._errors.shape[1])
            self._target.reserve(self._errors.shape[1])
        observations: Any = batches.observations
        next_observations: Any = batches.next_observations
        loss = improve_q_values(
            self._online.layers, self._target.layers, self._weights.optimizer, observations, batches.actions,
            batches.rewards, next_observations, batches.discounts,
            NOTHING if batches.weights is None else batches.weights, self._errors, float(learning_rate),
            *self._variant,
        )  # fmt: skip
        return DQNStats(loss, self._errors)

    def update_target(self, tau: float) -> None:
        self._target_weights.follow(self._weights, tau)
