"""The base of all torch networks, built in or a plugin's."""

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture, Exploration
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch.devices import Inputs


class Networks(nn.Module):
    """All the networks of one algorithm. Their parameters and buffers are what a model holds."""

    squashes_actions: ClassVar[bool | None] = None
    """For Box actions: True if `act` answers in [-1, 1], and False if in the action space's own units."""
    exploration: ClassVar[Exploration | None] = None
    """By default `act` samples from noise. With "epsilon" or "none" it is never given any."""
    family: ClassVar[str] = ""
    """The built-in family that these networks are, or extend."""

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__()
        self.architecture, self.hyperparams = architecture, hyperparams

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        """An action for each row: the best one if `noise` is None, else a sample. See `Learner.act`."""
        raise NotImplementedError(f"{type(self).__name__} lacks the method act(inputs, noise)")

    def values(self, inputs: Inputs) -> Tensor:
        """For an actor-critic: a state value for each row. Calling it gives a distribution and these."""
        raise NotImplementedError(f"{type(self).__name__} lacks the method values(inputs)")

    def plan(self, n_features: int) -> Plan:
        return self.architecture.kind.plan(self.architecture, self.hyperparams, n_features)


def count_parameters(
    build: Callable[[Architecture, Hyperparams], Networks],
    architecture: Architecture,
    hyperparams: Hyperparams,
) -> int:
    """How many numbers the networks would hold, found without giving them memory."""
    try:
        with torch.device("meta"):
            return sum(parameter.numel() for parameter in build(architecture, hyperparams).parameters())
    except (RuntimeError, TypeError):  # their constructor reads a tensor's values, which it has none of here
        return 0
