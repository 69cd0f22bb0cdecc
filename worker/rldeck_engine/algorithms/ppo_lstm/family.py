"""The names and shapes of a recurrent actor-critic's weights, which are sb3-contrib's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rldeck.spec import Hyperparams
from rldeck.spec.algorithms.ppo_lstm import LstmKwargs
from rldeck_engine.algorithms.ppo_lstm.fused import FusedRecurrentActorCritic
from rldeck_engine.arrays import Floats
from rldeck_engine.collect.randomness import generator
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.families import ActorCriticFamily
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.plan import Plan, Shapes

OPTIONS = {"lstm_hidden_size", "n_lstm_layers", "shared_lstm", "enable_critic_lstm", "lstm_kwargs"}


def lstm_of(architecture: Architecture) -> LstmKwargs:
    """Checked, since a model's description is a user's file."""
    return LstmKwargs.model_validate(architecture.options)


def is_recurrent(name: str) -> bool:
    """Whether these weights are an LSTM's, or those of the layer that stands in for the critic's."""
    return name.startswith(("lstm_", "critic."))


class RecurrentFamily(ActorCriticFamily):
    """An actor-critic with an LSTM between the extractor and the hidden layers."""

    name = "recurrent_actor_critic"

    def options(self, hyperparams: Any) -> dict[str, Any]:
        own = hyperparams.policy_kwargs.model_dump(include=OPTIONS)
        return super().options(hyperparams) | {"options": own}

    def state_size(self, architecture: Architecture) -> int:
        """Each layer's output, and then each layer's cell."""
        options = architecture.options
        return int(2 * options["n_lstm_layers"] * options["lstm_hidden_size"])

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        lstm = lstm_of(architecture)
        (group,) = super().plan(architecture, hyperparams, lstm.lstm_hidden_size).values()
        arrays = group.arrays | _shapes("lstm_actor", lstm, n_features)
        if lstm.enable_critic_lstm:
            arrays |= _shapes("lstm_critic", lstm, n_features)
        elif not lstm.shared_lstm:
            arrays |= {
                "critic.weight": (lstm.lstm_hidden_size, n_features),
                "critic.bias": (lstm.lstm_hidden_size,),
            }
        return {"": replace(group, arrays=arrays)}

    def initial_weights(
        self, architecture: Architecture, hyperparams: Hyperparams, built: Mapping[str, Floats], seed: int
    ) -> Mapping[str, Floats]:
        """`ortho_init` passes over the recurrent part, which starts uniform, within torch's bounds."""
        weights = dict(super().initial_weights(architecture, hyperparams, built, seed))
        for name in filter(is_recurrent, built):
            matrix = built["lstm_actor.weight_hh_l0" if name.startswith("lstm_") else "critic.weight"]
            bound = matrix.shape[1] ** -0.5
            weights[name] = generator(seed, name).uniform(-bound, bound, built[name].shape).astype(np.float32)
        return weights

    def fused_obstacle(self, architecture: Architecture) -> str | None:
        lstm = lstm_of(architecture)
        if lstm.lstm_hidden_size % 4:
            return "the fused kernels cover an LSTM whose size is a multiple of 4"
        if not lstm.lstm_kwargs.bias or (lstm.lstm_kwargs.dropout and lstm.n_lstm_layers > 1):
            return "the fused kernels cover an LSTM with biases and no dropout"
        if not (lstm.enable_critic_lstm or lstm.shared_lstm):
            return "the fused kernels cover a critic that reads an LSTM"
        return super().fused_obstacle(architecture)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedRecurrentActorCritic(architecture, hyperparams)

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.algorithms.ppo_lstm.networks import RecurrentActorCritic

        return RecurrentActorCritic(architecture, hyperparams)


def _shapes(name: str, lstm: LstmKwargs, n_features: int) -> Shapes:
    units, shapes = lstm.lstm_hidden_size, Shapes()
    for layer in range(lstm.n_lstm_layers):
        for source, inputs in (("ih", units if layer else n_features), ("hh", units)):
            shapes[f"{name}.weight_{source}_l{layer}"] = (4 * units, inputs)
            if lstm.lstm_kwargs.bias:
                shapes[f"{name}.bias_{source}_l{layer}"] = (4 * units,)
    return shapes
