"""PPO whose networks remember. The loss is PPO's; what differs is how minibatches are drawn and evaluated.

This is truncated backpropagation through time from stored states, as in sb3-contrib's RecurrentPPO.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rldeck.spec.algorithms.ppo_lstm import PPOLSTMHyperparams
from rldeck_engine.algorithms.ppo.algorithm import PPO
from rldeck_engine.algorithms.ppo_lstm.collector import RecurrentCollector
from rldeck_engine.arrays import Indices
from rldeck_engine.nets.batches import Samples

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.algorithms.ppo_lstm.networks import RecurrentActorCritic
    from rldeck_engine.nets.torch import Distribution


class RecurrentPPO(PPO):
    hyperparams: PPOLSTMHyperparams
    networks: RecurrentActorCritic
    collector: RecurrentCollector
    collector_class = RecurrentCollector

    def orders(self, n_samples: int) -> Indices:
        """Steps must stay in their order, so an epoch differs from the last only in where it begins."""
        beginnings = self.rng.integers(n_samples, size=self.hyperparams.n_epochs)
        return np.array([np.roll(self.collector.history.in_order, -beginning) for beginning in beginnings])

    def assess(self, batch: Samples[Tensor], rows: Tensor | None = None) -> tuple[Distribution, Tensor]:
        """Each sequence begins from the state that the old policy had there, and the new one goes on."""
        from rldeck_engine.algorithms.ppo_lstm.lstm import Sequences

        assert rows is not None
        history, chosen = self.collector.history, rows.numpy(force=True)
        firsts = history.firsts(chosen)
        sequences, states = (
            Sequences(firsts, len(chosen), self.tensor),
            self.tensor(history.states[chosen[firsts]]),
        )
        return self.networks.through(sequences, batch.observations, batch.masks, states)
