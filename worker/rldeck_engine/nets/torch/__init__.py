"""The networks under autograd, for any space and any device, and parts for a plugin's own."""

from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.torch.actor_critic import ActorCritic
from rldeck_engine.nets.torch.deterministic_actor import DeterministicActorCritics
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.distributions import (
    Categorical,
    Distribution,
    Gaussian,
    Squashed,
    only_valid,
    over_choices,
    probabilities_of,
)
from rldeck_engine.nets.torch.extractors import make_extractor
from rldeck_engine.nets.torch.layers import mlp
from rldeck_engine.nets.torch.networks import Assessment, Networks, Stretch
from rldeck_engine.nets.torch.q_network import QNetworks
from rldeck_engine.nets.torch.soft_actor import SoftActorCritics

__all__ = [
    "ActorCritic",
    "Architecture",
    "Assessment",
    "Categorical",
    "DeterministicActorCritics",
    "Distribution",
    "Gaussian",
    "Inputs",
    "Networks",
    "QNetworks",
    "SoftActorCritics",
    "Squashed",
    "Stretch",
    "make_extractor",
    "mlp",
    "only_valid",
    "over_choices",
    "probabilities_of",
]
