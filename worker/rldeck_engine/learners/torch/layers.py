"""The layers that the policies are made of."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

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


class Target:
    """Keeps a target network trailing its online one."""

    def __init__(self, online: nn.Module, target: nn.Module) -> None:
        target.requires_grad_(False)
        self._sources: list[Tensor] = list(online.parameters())
        self._followers: list[Tensor] = list(target.parameters())
        # Running statistics are averages already, so they are copied.
        self._buffers = list(zip(target.buffers(), online.buffers(), strict=True))

    @torch.no_grad()
    def update(self, tau: float) -> None:
        if tau == 1:
            torch._foreach_copy_(self._followers, self._sources)
        else:
            torch._foreach_lerp_(self._followers, self._sources, tau)
        for follower, source in self._buffers:
            follower.copy_(source)
