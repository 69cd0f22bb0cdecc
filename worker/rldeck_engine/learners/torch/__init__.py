"""Networks and losses under autograd, for any space and any device. The fused learners' reference."""

from typing import Any

import torch

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.settings import (
    ActorCriticSettings,
    DQNSettings,
    SACSettings,
    Settings,
    TD3Settings,
    TQCSettings,
)
from rldeck_engine.learners.torch.actor_critic import TorchActorCritic
from rldeck_engine.learners.torch.base import TorchLearner
from rldeck_engine.learners.torch.devices import resolve_device, seeded
from rldeck_engine.learners.torch.dqn import TorchDQN
from rldeck_engine.learners.torch.sac import TorchSAC
from rldeck_engine.learners.torch.td3 import TorchTD3
from rldeck_engine.learners.torch.tqc import TorchTQC


def make_learner(
    architecture: Architecture, settings: Settings, *, device: str, seed: int
) -> TorchLearner[Any]:
    """`seed` is for what a plugin's extractor draws by itself: its first weights, and dropout."""
    where = resolve_device(device)
    with seeded(seed, torch.device("cpu")):
        match settings:
            case ActorCriticSettings():
                return TorchActorCritic(architecture, settings, where, seed)
            case DQNSettings():
                return TorchDQN(architecture, settings, where, seed)
            case TD3Settings():
                return TorchTD3(architecture, settings, where, seed)
            case TQCSettings():
                return TorchTQC(architecture, settings, where, seed)
            case SACSettings():
                return TorchSAC(architecture, settings, where, seed)
