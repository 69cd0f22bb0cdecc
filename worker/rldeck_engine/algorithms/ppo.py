"""Proximal policy optimisation (Schulman et al., 2017)."""

from __future__ import annotations

import numpy as np

from rldeck.spec import PPOHyperparams
from rldeck_engine.algorithms.base import Setup
from rldeck_engine.algorithms.on_policy import OnPolicyAlgorithm
from rldeck_engine.envs.spaces import State
from rldeck_engine.learners.batches import Rollout
from rldeck_engine.randomness import generator


class PPO(OnPolicyAlgorithm[PPOHyperparams]):
    def __init__(self, hyperparams: PPOHyperparams, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        self._rng = generator(setup.seed, "minibatches")
        n_samples = hyperparams.n_steps * self.env.n_envs
        self._in_order = np.broadcast_to(
            np.arange(n_samples, dtype=np.int64), (hyperparams.n_epochs, n_samples)
        )
        self._orders = np.empty(self._in_order.shape, np.int64)

    def update(self, rollout: Rollout, learning_rate: float) -> None:
        hyperparams, progress = self.hyperparams, self.budget.progress
        clip_range = hyperparams.clip_range.at(progress)
        clip_range_vf = hyperparams.clip_range_vf.at(progress) if hyperparams.clip_range_vf else None
        self._rng.permuted(self._in_order, axis=1, out=self._orders)
        stats = self.learner.update_ppo(
            rollout, self._orders, learning_rate, clip_range, clip_range_vf
        )._asdict()
        self.n_updates += stats.pop("epochs")
        self._record(**stats, clip_range=clip_range, clip_range_vf=clip_range_vf)

    def state_dict(self) -> State:
        return super().state_dict() | {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._rng.bit_generator.state = state["rng"]
