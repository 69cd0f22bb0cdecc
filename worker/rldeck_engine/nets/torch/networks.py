"""The base of all torch networks, built in or a plugin's."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture, Exploration
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.distributions import probabilities_of
from rldeck_engine.plugins import PluginError


class Stretch(NamedTuple):
    """Steps of one episode that follow one another."""

    inputs: Inputs
    actions: Tensor
    """Those that were taken, in the form in which `act` answers."""
    masks: Tensor | None
    memory: dict[Any, Any]
    """Empty at the episode's start, and handed on to its next stretch."""


class Assessment(NamedTuple):
    """What the networks make of each step of a stretch."""

    values: Tensor | None = None
    """The discounted return that they expect, from the state or after the action."""
    probabilities: Tensor | None = None
    q_values: Tensor | None = None
    """Both have a column for each choice of a discrete action."""
    includes_entropy: bool = False
    """Whether the values count a bonus for the policy's entropy beside the rewards."""


class Networks(nn.Module):
    """All the networks of one algorithm. Their parameters and buffers are what a model holds."""

    squashes_actions: ClassVar[bool | None] = None
    """For Box actions: True if `act` answers in [-1, 1], and False if in the action space's own units."""
    exploration: ClassVar[Exploration | None] = None
    """By default `act` samples from noise. With "epsilon" or "none" it is never given any."""
    has_training_mode: ClassVar[bool] = False
    """Whether built-in networks compute otherwise in an update. A plugin's are always taken to."""
    family: ClassVar[str] = ""
    """The built-in family that these networks are, or extend."""

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__()
        self.architecture, self.hyperparams = architecture, hyperparams

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        """An action for each row: the best one if `noise` is None, else a sample. See `Learner.act`.

        Networks that can mask take `masks` as a third argument, which is given only with `action_masking`.
        """
        raise NotImplementedError(f"{type(self).__name__} lacks the method act(inputs, noise)")

    def recall(self, inputs: Inputs, state: Tensor) -> tuple[Tensor, Tensor]:
        """In a family with a memory: what `act` is given in place of the inputs, and the next state."""
        raise NotImplementedError(f"{type(self).__name__} lacks the method recall(inputs, state)")

    def values(self, inputs: Inputs) -> Tensor:
        """For an actor-critic: a state value for each row. Calling it gives a distribution and these."""
        raise NotImplementedError(f"{type(self).__name__} lacks the method values(inputs)")

    def assess(self, steps: Stretch) -> Assessment:
        """What the episode inspector shows of them. By default, the policy and values of `forward`."""
        given = steps.inputs, *([] if steps.masks is None else [steps.masks])
        if type(self).values is Networks.values:
            has_forward = type(self).forward is not Networks.forward
            return Assessment(probabilities=probabilities_of(self(*given)) if has_forward else None)
        distribution, values = self(*given)
        return Assessment(values, probabilities_of(distribution))

    def plan(self, n_features: int) -> Plan:
        return self.architecture.kind.plan(self.architecture, self.hyperparams, n_features)


def check_weights_are_held(networks: Networks) -> None:
    """Refuses the weights of a plugin's networks that would not be trained or saved as they are."""
    label, held = type(networks).__name__, set(map(id, networks.parameters()))
    for owner, module in networks.named_modules(prefix=label):
        for name, value in vars(module).items():
            if not all(id(weight) in held for weight in _trainable(value)):
                raise PluginError(
                    f"{owner}.{name} holds weights that torch does not see, so they would be neither trained "
                    "nor saved. Use nn.ModuleList, nn.ModuleDict or nn.Parameter."
                )
    for name, tensor in networks.state_dict().items():
        if not isinstance(tensor, Tensor) or tensor.dtype == torch.float64 or tensor.is_complex():
            raise PluginError(f"{label}.{name} cannot be saved as it is: a model holds float32 tensors.")


def _trainable(value: object) -> Iterator[Tensor]:
    if isinstance(value, nn.Module):
        yield from value.parameters()
    elif isinstance(value, Tensor) and value.requires_grad and value.is_leaf:
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _trainable(item)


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
