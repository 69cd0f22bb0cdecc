"""Optimisers over parameters that are packed into one tensor.

Clipping and the step are then a few kernels whatever the number of layers, and nothing waits for the device.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from rldeck_engine.nets.answers import described
from rldeck_engine.nets.learner import OptimizerSettings
from rldeck_engine.plugins import PluginError

_MOMENTS = {
    "adam": ("exp_avg", "exp_avg_sq"),
    "adamw": ("exp_avg", "exp_avg_sq"),
    "rmsprop": ("square_avg",),
    "rmsprop_tf": ("square_avg",),
    "sgd": (),
}


class FlatOptimizer:
    """Makes `parameters` views of one tensor, so they must be on their device already."""

    is_saved_with_learner = True

    def __init__(
        self,
        name: str,
        parameters: Mapping[str, nn.Parameter],
        settings: OptimizerSettings,
        max_grad_norm: float = math.inf,
    ) -> None:
        self.name, self.named = name, dict(parameters)
        self._parameters = list(parameters.values())
        self._settings = settings
        self._max_grad_norm = max_grad_norm
        self._values = torch.cat([parameter.detach().reshape(-1) for parameter in self._parameters])
        for parameter, view in zip(self._parameters, self._unpack(self._values), strict=True):
            parameter.data = view
        self._gradient = torch.empty_like(self._values)
        self._has_gradient = False
        first = 1.0 if settings.name == "rmsprop_tf" else 0.0
        self._moments = {name: torch.full_like(self._values, first) for name in _MOMENTS[settings.name]}
        if settings.momentum and "exp_avg" not in self._moments:
            self._moments["momentum_buffer"] = torch.zeros_like(self._values)
        self._device_steps = self._values.new_zeros(())
        self.steps = 0

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        """One step down `loss`."""
        self.backward(loss)
        self.step(learning_rate)

    def backward(self, loss: Tensor) -> None:
        """Take the gradient that `step` will follow, in place of any earlier one, for these weights only."""
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise PluginError(
                f"The loss for the optimiser {self.name!r} must be a tensor of one number, such as a mean, "
                f"not {described(loss)}."
            )
        gradients = (
            torch.autograd.grad(loss, self._parameters, allow_unused=True) if loss.requires_grad else ()
        )
        if all(part is None for part in gradients):
            raise PluginError(
                f"The loss for the optimiser {self.name!r} depends on none of its weights. Is it detached, "
                "or meant for another optimiser?"
            )
        parts = [
            (torch.zeros_like(parameter) if part is None else part).reshape(-1)
            for part, parameter in zip(gradients, self._parameters, strict=True)
        ]
        torch.cat(parts, out=self._gradient)
        self._has_gradient = True

    def step(self, learning_rate: float) -> None:
        if not self._has_gradient:
            raise PluginError(
                f"The optimiser {self.name!r} has no gradient to follow. Call its own backward(loss) before "
                "each step: it does not see that of loss.backward()."
            )
        gradient, self._has_gradient = self._gradient, False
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

    def moments(self) -> dict[tuple[str, str], Tensor]:
        """Views of the running averages, by parameter and moment."""
        return {
            (name, moment): part
            for moment, flat in self._moments.items()
            for name, part in zip(self.named, self._unpack(flat), strict=True)
        }

    def _unpack(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split([parameter.numel() for parameter in self._parameters])
        return [piece.view(p.shape) for piece, p in zip(pieces, self._parameters, strict=True)]

    def _adam(self, learning_rate: float) -> None:
        # The functional form: torch.optim.Adam itself imports torch's compiler, which takes seconds.
        settings = self._settings
        adam(
            [self._values],
            [self._gradient],
            [self._moments["exp_avg"]],
            [self._moments["exp_avg_sq"]],
            [],
            [self._device_steps.fill_(self.steps - 1)],  # it counts this step itself
            fused=True,
            decoupled_weight_decay=settings.name == "adamw",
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
