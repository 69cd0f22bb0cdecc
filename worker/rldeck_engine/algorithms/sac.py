"""Soft actor-critic (Haarnoja et al., 2018), optionally with gSDE (Raffin et al., 2021).

TQC collects and updates in the same way: only its learners differ.
"""

from __future__ import annotations

import numpy as np

from rldeck.spec import SACHyperparams
from rldeck_engine.acting import sampling_draws, sde_features
from rldeck_engine.algorithms.base import Setup
from rldeck_engine.algorithms.continuous import ContinuousAlgorithm
from rldeck_engine.envs.spaces import State
from rldeck_engine.learners.batches import Floats
from rldeck_engine.learners.protocols import SACLearner
from rldeck_engine.randomness import generator


class SAC(ContinuousAlgorithm[SACHyperparams, SACLearner]):
    def __init__(self, hyperparams: SACHyperparams, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        rng = generator(setup.seed, "actions")
        self._noise = sampling_draws(self.learner, self.architecture, self.env.n_envs, rng)
        rows = (sde_features(self.learner),) if self.architecture.use_sde else (2, hyperparams.batch_size)
        self._update_noise_shape = (*rows, self.architecture.action_dim)

    def act(self, warming_up: bool) -> Floats:
        noise = self._noise.next() if self._needs_new_noise() else self._noise.last()
        if warming_up and not (self.architecture.use_sde and self.hyperparams.use_sde_at_warmup):
            return self._uniform_actions()
        return self.learner.act(self._encode(self.env.obs), noise)

    def _needs_new_noise(self) -> bool:
        """gSDE keeps its matrices until the next update, or for `sde_sample_freq` steps."""
        if not self.architecture.use_sde or self._cycle_steps == 0:
            return True
        every = self.hyperparams.sde_sample_freq
        return every > 0 and self._cycle_steps % every == 0

    def update(self, gradient_steps: int, learning_rate: float) -> None:
        batches, _ = self._sample(gradient_steps)
        noise = self._rng.standard_normal((gradient_steps, *self._update_noise_shape), np.float32)
        self._record(
            **self.learner.update(batches, noise, learning_rate, self._gradient_steps_done)._asdict()
        )

    def state_dict(self) -> State:
        return super().state_dict() | {"noise": self._noise.state_dict()}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._noise.load_state_dict(state["noise"])
