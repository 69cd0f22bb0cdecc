"""A stochastic policy and a state value, each behind an LSTM."""

from dataclasses import replace
from typing import NoReturn

import torch
from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.ppo_lstm.family import RecurrentFamily, is_recurrent, lstm_of
from rldeck_engine.algorithms.ppo_lstm.lstm import Run, step
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch import ActorCritic, Assessment, Distribution, Inputs, Stretch, probabilities_of


class RecurrentActorCritic(ActorCritic):
    """Acting needs the actor's state alone. In training the critic's follows it, if that has an LSTM."""

    family = RecurrentFamily.name
    has_training_mode = True  # for dropout, and because cuDNN gives no gradient without it

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        own = lstm_of(architecture)
        n_features = int(getattr(self.features_extractor, "features_dim", 0) or architecture.n_inputs)
        sizes = n_features, own.lstm_hidden_size, own.n_lstm_layers
        options = own.lstm_kwargs.model_dump(exclude={"dropout"} if own.n_lstm_layers == 1 else None)
        self.lstm_actor = nn.LSTM(*sizes, **options)
        self.lstm_critic = nn.LSTM(*sizes, **options) if own.enable_critic_lstm else None
        self.shares_lstm = own.shared_lstm and not own.enable_critic_lstm
        self.value_layers = self.critic
        if not (own.enable_critic_lstm or own.shared_lstm):
            # It stands in for the critic's LSTM, and has this name in sb3-contrib's models.
            self.critic = nn.Linear(n_features, own.lstm_hidden_size)  # type: ignore[assignment]

    def plan(self, n_features: int) -> Plan:
        """The part after the LSTMs, which `ActorCritic` builds."""
        (group,) = super().plan(n_features).values()
        return {
            "": replace(
                group, arrays={name: shape for name, shape in group.arrays.items() if not is_recurrent(name)}
            )
        }

    def recall(self, inputs: Inputs, state: Tensor) -> tuple[Tensor, Tensor]:
        return step(self.lstm_actor, self.features_extractor(inputs), state)

    def act(self, inputs: Inputs, noise: Tensor | None, masks: Tensor | None = None) -> Tensor:
        """`inputs` are what `recall` gave."""
        assert isinstance(inputs, Tensor)
        distribution = self._distribution(inputs, masks)
        return distribution.mode() if noise is None else distribution.sample(noise)

    def advance(
        self, inputs: Inputs, masks: Tensor | None, state: Tensor
    ) -> tuple[Distribution, Tensor, Tensor]:
        """One step in training: the policy, the values, and the next state."""
        states: list[Tensor] = []

        def run(lstm: nn.LSTM, features: Tensor, before: Tensor) -> Tensor:
            outputs, after = step(lstm, features, before)
            states.append(after)
            return outputs

        return *self.through(run, inputs, masks, state), torch.cat(states, 1)

    def through(
        self, run: Run, inputs: Inputs, masks: Tensor | None, state: Tensor
    ) -> tuple[Distribution, Tensor]:
        """The policy and the values, with `run` as the way through each LSTM."""
        size, features = self.architecture.state_size, self.features_extractor(inputs)
        recalled = run(self.lstm_actor, features, state[:, :size])
        if self.vf_features_extractor is not None:
            features = self.vf_features_extractor(inputs)
        if self.lstm_critic is not None:
            judged = run(self.lstm_critic, features, state[:, size:])
        else:
            judged = recalled.detach() if self.shares_lstm else self.critic(features)
        return self._distribution(recalled, masks), self.value_layers(judged).squeeze(1)

    def assess(self, steps: Stretch) -> Assessment:
        def run(lstm: nn.LSTM, features: Tensor, _: Tensor) -> Tensor:
            answer: tuple[Tensor, object] = lstm(features, steps.memory.get(lstm))
            outputs, steps.memory[lstm] = answer
            return outputs

        distribution, values = self.through(run, steps.inputs, steps.masks, torch.empty(0, 0))
        return Assessment(values, probabilities_of(distribution))

    def forward(self, inputs: Inputs, masks: Tensor | None = None) -> NoReturn:
        raise TypeError("Recurrent networks need a state beside their inputs: call `advance` or `through`.")

    def values(self, inputs: Inputs) -> NoReturn:
        self.forward(inputs)
