"""The layers that the policies are made of."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from rldeck_engine.nets.plan import Group, Perceptron

_ACTIVATIONS: dict[str, type[nn.Module]] = {
    name.lower(): getattr(nn, name) for name in nn.modules.activation.__all__
}


def activation_class(name: str) -> type[nn.Module]:
    return _ACTIVATIONS[name.replace("_", "")]


def mlp(widths: Sequence[int], activation: str, outputs: int | None = None) -> nn.Sequential:
    """Activated layers from `widths[0]` inputs, and a linear head if `outputs` is given."""
    layers = nn.Sequential()
    for inputs, width in pairwise(widths):
        layers.extend([nn.Linear(inputs, width), activation_class(activation)()])
    if outputs is not None:
        layers.append(nn.Linear(widths[-1], outputs))
    return layers


class Dense:
    """A planned perceptron. Its layers become `owner`'s, under the plan's names."""

    def __init__(self, owner: nn.Module, plan: Perceptron, activation: str) -> None:
        *hidden, heads = (
            [_attach(owner, name, nn.Linear(inputs, outputs)) for name, outputs in parts.items()]
            for inputs, parts in plan.layers
        )
        self.hidden = [layer for (layer,) in hidden]
        self.heads = heads
        self.activate = activation_class(activation)().forward

    def latent(self, features: Tensor) -> Tensor:
        """What the heads read."""
        for layer in self.hidden:
            features = self.activate(layer(features))
        return features

    def __call__(self, features: Tensor) -> Tensor:
        """The first head's outputs."""
        outputs: Tensor = self.heads[0](self.latent(features))
        return outputs


def _attach(owner: nn.Module, name: str, layer: nn.Linear) -> nn.Linear:
    *path, last = name.split(".")
    for part in path:
        if not hasattr(owner, part):
            owner.add_module(part, nn.Module())
        owner = owner.get_submodule(part)
    owner.add_module(last, layer)
    return layer


def add_arrays(owner: nn.Module, group: Group) -> None:
    """Give `owner` the group's weights that belong to no layer."""
    for name, shape in group.arrays.items():
        owner.register_parameter(name, nn.Parameter(torch.zeros(shape)))


class Target:
    """Keeps a target network trailing its online one."""

    is_saved_with_learner = True

    def __init__(self, online: nn.Module, target: nn.Module) -> None:
        self.network = target.requires_grad_(False)
        self._parameters = list(zip(target.parameters(), online.parameters(), strict=True))
        self._buffers = list(zip(target.buffers(), online.buffers(), strict=True))

    @torch.no_grad()
    def update(self, tau: float) -> None:
        """Move a share `tau` of the way; an exact copy when it is 1."""
        for follower, source in self._parameters:
            if tau == 1:
                follower.copy_(source)
            else:
                follower.lerp_(source, tau)
        for copy, statistic in self._buffers:  # running statistics are averages already
            copy.copy_(statistic)
