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

    def update(self, rollout: Rollout, learning_rate: float) -> None:
        hyperparams, progress = self.hyperparams, self.budget.progress
        clip_range = hyperparams.clip_range.at(progress)
        clip_range_vf = hyperparams.clip_range_vf.at(progress) if hyperparams.clip_range_vf else None
        orders = np.empty((hyperparams.n_epochs, len(rollout.returns)), np.int64)
        orders[:] = np.arange(len(rollout.returns))
        self._rng.permuted(orders, axis=1, out=orders)
        stats = self.learner.update_ppo(rollout, orders, learning_rate, clip_range, clip_range_vf)._asdict()
        self.n_updates += stats.pop("epochs")
        self._record(**stats, clip_range=clip_range, clip_range_vf=clip_range_vf)

    def state_dict(self) -> State:
        return super().state_dict() | {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._rng.bit_generator.state = state["rng"]
