"""TD3 (Fujimoto et al., 2018). DDPG (Lillicrap et al., 2016) is the same with one critic and no tricks."""

from __future__ import annotations

import numpy as np

from rldeck.spec import DDPGHyperparams, TD3Hyperparams
from rldeck_engine.algorithms.continuous import ContinuousAlgorithm
from rldeck_engine.learners.batches import Floats
from rldeck_engine.learners.protocols import TD3Learner


class TD3(ContinuousAlgorithm[TD3Hyperparams | DDPGHyperparams, TD3Learner]):
    def act(self, warming_up: bool) -> Floats:
        if warming_up:
            return self._uniform_actions()
        return self.learner.act(self._encode(self.env.obs), None)

    def update(self, gradient_steps: int, learning_rate: float) -> None:
        batches, _ = self._sample(gradient_steps)
        noise = self._rng.standard_normal(batches.actions.shape, np.float32)
        self._record(**self.learner.update(batches, noise, learning_rate, self.n_updates)._asdict())
