"""Optimisers over parameters that are packed into one tensor.

Clipping and the step are then a few kernels whatever the number of layers, and nothing waits for the device.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from rldeck_engine.learners.settings import Optimizer
from rldeck_engine.learners.torch.critics import public_views

_MOMENTS = {
    "adam": ("exp_avg", "exp_avg_sq"),
    "adamw": ("exp_avg", "exp_avg_sq"),
    "rmsprop": ("square_avg",),
    "rmsprop_tf": ("square_avg",),
    "sgd": (),
}


class FlatOptimizer:
    """Makes `parameters` views of one tensor, so they must be on their device already."""

    def __init__(
        self, parameters: Mapping[str, nn.Parameter], settings: Optimizer, max_grad_norm: float = math.inf
    ) -> None:
        self._named = dict(parameters)
        self._parameters = list(parameters.values())
        self._settings = settings
        self._max_grad_norm = max_grad_norm
        self._values = torch.cat([parameter.detach().reshape(-1) for parameter in self._parameters])
        for parameter, view in zip(self._parameters, self._unpack(self._values), strict=True):
            parameter.data = view
        self._gradient = torch.empty_like(self._values)
        first = 1.0 if settings.name == "rmsprop_tf" else 0.0
        self._moments = {name: torch.full_like(self._values, first) for name in _MOMENTS[settings.name]}
        if settings.momentum and "exp_avg" not in self._moments:
            self._moments["momentum_buffer"] = torch.zeros_like(self._values)
        self._device_steps = self._values.new_zeros(())
        self.steps = 0

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        """One step down `loss`. Only these parameters' gradients are computed."""
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in gradients], out=self._gradient)
        if self._max_grad_norm < math.inf:
            norm = gradient.dot(gradient).sqrt_().add_(1e-6)
            gradient.div_(norm.div_(self._max_grad_norm).clamp_(min=1))
        self.steps += 1
        if self._settings.name in ("adam", "adamw"):
            self._adam(learning_rate)
            return
        if self._settings.weight_decay:
            gradient.add_(self._values, alpha=self._settings.weight_decay)
        if self._settings.name != "sgd":
            gradient.div_(self._root_mean_square())
        if self._settings.momentum:
            gradient = self._moments["momentum_buffer"].mul_(self._settings.momentum).add_(gradient)
        self._values.sub_(gradient, alpha=learning_rate)

    def moments(self) -> dict[str, Tensor]:
        """Views of the running averages, as "<weight>/<moment>"."""
        return {
            f"{weight}/{moment}": view
            for moment, flat in self._moments.items()
            for name, part in zip(self._named, self._unpack(flat), strict=True)
            for weight, view in public_views(name, part).items()
        }

    def _unpack(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split([parameter.numel() for parameter in self._parameters])
        return [piece.view(p.shape) for piece, p in zip(pieces, self._parameters, strict=True)]

    def _adam(self, learning_rate: float) -> None:
        # The kernel of torch.optim's `fused=True`, without the bookkeeping that costs more than a small step.
        settings = self._settings
        kernel = torch._fused_adamw_ if settings.name == "adamw" else torch._fused_adam_
        kernel(
            [self._values],
            [self._gradient],
            [self._moments["exp_avg"]],
            [self._moments["exp_avg_sq"]],
            [],
            [self._device_steps.fill_(self.steps)],
            lr=learning_rate,
            beta1=settings.betas[0],
            beta2=settings.betas[1],
            weight_decay=settings.weight_decay,
            eps=settings.eps,
            amsgrad=False,
            maximize=False,
        )

    def _root_mean_square(self) -> Tensor:
        settings, gradient = self._settings, self._gradient
        square = self._moments["square_avg"]
        square.mul_(settings.alpha).addcmul_(gradient, gradient, value=1 - settings.alpha)
        if settings.name == "rmsprop_tf":
            return square.add(settings.eps).sqrt_()
        return square.sqrt().add_(settings.eps)
