"""PPO with an LSTM (Hochreiter and Schmidhuber 1997), as sb3-contrib's RecurrentPPO."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck.spec.arguments import null_as_empty
from rldeck.spec.base import Model
from rldeck.spec.hyperparams import Policy
from rldeck.spec.policies import ActorCriticKwargs, Decay, Recurrence, Width
from rldeck.spec.values import Count, Flag, chooser, whole

MAX_LSTM_LAYERS = 16

LstmPolicy = Literal["auto", "MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy"]
_WRITTEN = dict(zip(get_args(Policy), get_args(LstmPolicy), strict=True))
_read_name = chooser("policy", get_args(LstmPolicy), _WRITTEN)

# A policy only chooses the extractor, so code sees the names that all algorithms share.
_Policy = Annotated[
    Policy,
    BeforeValidator(lambda name: _read_name(name).replace("Lstm", "")),
    PlainSerializer(_WRITTEN.__getitem__, return_type=LstmPolicy),
    WithJsonSchema({"enum": list(get_args(LstmPolicy)), "type": "string"}),
]


class LstmOptions(Model):
    """Further arguments of torch's LSTM."""

    bias: Flag = True
    """The gates have biases."""
    dropout: Decay = 0.0
    """The share of outputs that an update drops between two layers."""


class LstmKwargs(ActorCriticKwargs):
    """The networks of PPO, with an LSTM between the extractor and the hidden layers."""

    lstm_hidden_size: Width = 256
    """The units of each LSTM layer."""
    n_lstm_layers: Annotated[int, whole(1, MAX_LSTM_LAYERS)] = 1
    """LSTM layers, one on top of the other."""
    shared_lstm: Flag = False
    """The critic reads the actor's LSTM, and does not train it."""
    enable_critic_lstm: Flag = True
    """The critic has an LSTM of its own. With neither, it has a linear layer there, and no memory."""
    lstm_kwargs: Annotated[LstmOptions, BeforeValidator(null_as_empty)] = Field(default_factory=LstmOptions)
    """Further arguments of the LSTMs."""

    def recurrence(self, features: int) -> Recurrence:
        units, layers, count = self.lstm_hidden_size, self.n_lstm_layers, 1 + self.enable_critic_lstm
        weights = 4 * units * (features + (2 * layers - 1) * units)
        return Recurrence(count * weights, units, count * 2 * layers * units, "lstm_hidden_size")


class PPOLSTMHyperparams(PPOHyperparams):
    """PPO whose policy remembers the episode so far. For tasks where one observation does not tell enough."""

    title = "Recurrent PPO"
    position = 13
    networks = "recurrent_actor_critic"
    sb3_class = "sb3_contrib.RecurrentPPO"
    remembers = True

    policy: _Policy = "auto"
    """`auto` takes CnnLstmPolicy for images, MultiInputLstmPolicy for Dict and Tuple observations, else
    MlpLstmPolicy."""
    policy_kwargs: LstmKwargs = Field(default_factory=LstmKwargs)
    """The networks and their optimiser."""
    n_steps: Count = 128
    """Steps of each environment in a rollout."""
    batch_size: Count = 128
    """Consecutive transitions in each minibatch. No gradient reaches further back in time."""

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        kwargs = self.policy_kwargs
        if kwargs.shared_lstm and kwargs.enable_critic_lstm:
            yield "policy_kwargs.shared_lstm", "To share the actor's LSTM, set enable_critic_lstm to false."
        if kwargs.shared_lstm and not kwargs.share_features_extractor:
            yield "policy_kwargs.shared_lstm", "A shared LSTM needs share_features_extractor."

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if self.policy_kwargs.n_lstm_layers == 1:
            yield ["policy_kwargs.lstm_kwargs.dropout"], "with one LSTM layer"
