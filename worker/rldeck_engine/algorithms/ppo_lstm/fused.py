"""Recurrent PPO's passes on the kernels. The loss is the one of PPO's fused form."""

from typing import Any, cast

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.ppo.algorithm import PPO
from rldeck_engine.algorithms.ppo.fused import FusedPPO
from rldeck_engine.algorithms.ppo_lstm.algorithm import RecurrentPPO
from rldeck_engine.algorithms.ppo_lstm.collector import RecurrentCollector
from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.kernels.lstm import backpropagate, pass_on
from rldeck_engine.kernels.policy_gradient import LossArguments
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic
from rldeck_engine.nets.fused.learner import NOTHING
from rldeck_engine.nets.fused.lstm import LSTM


class FusedRecurrentActorCritic(FusedActorCritic):
    """What it inherits takes the LSTMs' outputs for observations."""

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        weights, depth = self.groups[""], architecture.options["n_lstm_layers"]
        self.lstms = [LSTM(weights, "lstm_actor", depth, 0)]
        """The actor's first, and the one that the critic reads last."""
        if architecture.options["enable_critic_lstm"]:
            self.lstms.append(LSTM(weights, "lstm_critic", depth, architecture.state_size))
        self.act = self._recall_and_act

    def _recall_and_act(
        self, observations: Any, noise: Floats | None, masks: Masks | None = None, state: Floats | None = None
    ) -> Array:
        assert state is not None
        return self.head.act(self.lstms[0].step(observations, state), noise, masks)

    def loss_on(self, samples: Samples[Any], *arguments: Any, **options: Any) -> LossArguments:
        """The kernel is given no observations, and so takes the inputs that `pass_on` left."""
        return super().loss_on(samples._replace(observations=NOTHING), *arguments, **options)


class FusedCollector(RecurrentCollector):
    _learner: FusedRecurrentActorCritic

    def _act_and_remember(
        self, observations: Any, noise: Floats, masks: Masks | None = None
    ) -> tuple[Array, Floats, Floats]:
        learner = self._learner
        recalled = [lstm.step(observations, self.memory.state) for lstm in learner.lstms]
        actions = learner.head.act(recalled[0], noise, masks)
        return actions, learner.values(recalled[-1]), learner.log_probs(recalled[0], actions, masks)

    def _values_from(self, observations: Any, state: Floats) -> Floats:
        return self._learner.values(self._learner.lstms[-1].step(observations, state.copy()))


class FusedRecurrentPPO(RecurrentPPO, FusedPPO):
    learner: FusedRecurrentActorCritic
    collector_class = FusedCollector
    is_warmed_up = False
    epoch = PPO.epoch  # PPO's kernel for a whole epoch knows no LSTM

    def differentiate(self, samples: Samples[Any], rows: Any) -> Stats:
        learner, history = self.learner, self.collector.history
        packed, counts = _packed(rows, history.firsts(rows))
        states = history.states[packed[: counts[0]]]
        observations = cast(Floats, samples.observations)[packed]
        for lstm in learner.lstms:
            lstm.unroll(observations, counts, states)
        readers = learner.head.layers, learner.critic.layers
        pass_on(learner.lstms[0].layers, readers[0], len(rows))
        pass_on(learner.lstms[-1].layers, readers[1], len(rows))
        stats = super().differentiate(samples, packed)
        for lstm, reader in zip(learner.lstms, readers, strict=False):  # a critic does not train a shared one
            backpropagate(lstm.layers, counts, len(rows), reader)
        return stats


def _packed(rows: Indices, firsts: Indices) -> tuple[Indices, Indices]:
    """The rows in the order of the kernels, and how many there are at each step."""
    lengths = np.diff(firsts, append=len(rows))
    steps = np.arange(len(rows)) - firsts.repeat(lengths)
    return rows[np.lexsort((-lengths.repeat(lengths), steps))], np.bincount(steps)
