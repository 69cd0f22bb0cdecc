"""Which policies the kernels can train, and the learner for each."""

from gymnasium import spaces

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.protocols import Learner
from rldeck_engine.learners.settings import (
    ActorCriticSettings,
    DQNSettings,
    SACSettings,
    Settings,
    TD3Settings,
    TQCSettings,
)

from .actor_critic import FusedActorCritic
from .dqn import FusedDQN
from .network import ACTIVATIONS
from .quantile_critics import QuantileCritics
from .sac import FusedSAC
from .td3 import FusedTD3


def unsupported(architecture: Architecture, settings: Settings) -> str | None:
    """Why this MLP policy needs the torch learner, or None if it does not."""
    if architecture.activation not in ACTIVATIONS:
        return f"the fused kernels cover tanh and ReLU, and this policy uses {architecture.activation}"
    if isinstance(architecture.action_space, spaces.MultiBinary):
        return "the fused kernels do not cover MultiBinary actions"
    if settings.optimizer.momentum:
        return "the fused kernels do not cover an optimiser with momentum"
    return None


def make_learner(architecture: Architecture, settings: Settings) -> Learner:
    """A learner whose weights are all zero."""
    match settings:
        case ActorCriticSettings():
            return FusedActorCritic(architecture, settings)
        case DQNSettings():
            return FusedDQN(architecture, settings)
        case TD3Settings():
            return FusedTD3(architecture, settings)
        case TQCSettings():
            return FusedSAC(architecture, settings, QuantileCritics(architecture, settings))
        case SACSettings():
            return FusedSAC(architecture, settings)
