"""Flat arrays of weights, their named views, and what steps them."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from rldeck_engine.arrays import Array, Floats
from rldeck_engine.kernels import records
from rldeck_engine.kernels.optimizers import descend, polyak
from rldeck_engine.kernels.simd import FLOAT_BYTES, PADDING
from rldeck_engine.nets.learner import OptimizerSettings
from rldeck_engine.nets.plan import Group, full_name

_RULES = {
    "adam": records.ADAM,
    "adamw": records.ADAMW,
    "rmsprop": records.RMSPROP,
    "rmsprop_tf": records.RMSPROP_TF,
    "sgd": records.SGD,
}
_SMALLEST_EPS = 1e-30  # the padding has no gradient, and must not become 0 / 0


def padded(count: int) -> int:
    return -(-count // PADDING) * PADDING


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + PADDING, np.float32)
    start = -address(memory) // FLOAT_BYTES % PADDING
    return memory[start : start + size].reshape(shape)


def address(array: Array) -> int:
    return int(array.ctypes.data)


class Linear(NamedTuple):
    """Where a layer's weights lie in a flat array: `n_inputs + 1` padded rows, the bias last."""

    offset: int
    n_inputs: int
    n_outputs: int


class Layout:
    """Gives each weight of a group its place in a flat array. A perceptron's heads lie side by side."""

    def __init__(self, group: Group) -> None:
        self.size = 0
        self._places: dict[str, tuple[int, tuple[int, ...], tuple[int, ...]]] = {}
        for name, shape in group.arrays.items():  # a matrix is stored column by column
            self._places[name] = (self.size, shape, (1, shape[0])[: len(shape)])
            self.size += padded(math.prod(shape))
        self.perceptrons = [
            [self._add_linear(*layer) for layer in perceptron.layers] for perceptron in group.perceptrons
        ]

    def _add_linear(self, n_inputs: int, parts: Mapping[str, int]) -> Linear:
        layer = Linear(self.size, n_inputs, sum(parts.values()))
        width, start = padded(layer.n_outputs), layer.offset
        for name, n_outputs in parts.items():
            self._places[f"{name}.weight"] = (start, (n_outputs, n_inputs), (1, width))
            self._places[f"{name}.bias"] = (start + n_inputs * width, (n_outputs,), (1,))
            start += n_outputs
        self.size += (n_inputs + 1) * width
        return layer

    def views(self, flat: Floats, group: str) -> dict[str, Floats]:
        """The parts of `flat`, shaped as torch shapes them."""
        return {
            full_name(group, name): np.ndarray(
                shape,
                np.float32,
                flat.data,
                offset * FLOAT_BYTES,
                [stride * FLOAT_BYTES for stride in strides],
            )
            for name, (offset, shape, strides) in self._places.items()
        }


class Weights:
    """The values of a layout, under the name of their group."""

    def __init__(self, layout: Layout, group: str) -> None:
        self.layout, self.group = layout, group
        self.flat = aligned_zeros(layout.size)
        self.named = layout.views(self.flat, group)


class TrainedWeights(Weights):
    """Weights with gradients."""

    def __init__(self, layout: Layout, group: str) -> None:
        super().__init__(layout, group)
        self.gradients = aligned_zeros(layout.size)
        self.named_gradients = layout.views(self.gradients, group)


class FusedTarget:
    """Keeps a target's weights trailing the online ones."""

    def __init__(self, online: Weights, target: Weights) -> None:
        self._online, self._target = online.flat, target.flat

    def update(self, tau: float) -> None:
        if tau == 1:
            self._target[:] = self._online
        else:
            polyak(self._target, self._online, float(tau))


class FusedOptimizer:
    """Follows the gradients that the kernels have left with the weights."""

    def __init__(
        self, weights: TrainedWeights, optimizer: OptimizerSettings, max_grad_norm: float = math.inf
    ) -> None:
        self._weights = weights  # the record holds only its addresses
        layout = weights.layout
        self._means, self._squares = aligned_zeros(layout.size), aligned_zeros(layout.size)
        if optimizer.name == "rmsprop_tf":
            self._squares.fill(1)
        is_adam = optimizer.name in ("adam", "adamw")
        kept = (
            {"exp_avg": self._means, "exp_avg_sq": self._squares}
            if is_adam
            else {"square_avg": self._squares}
        )
        self.moments = {
            f"{name}/{moment}": view
            for moment, flat in kept.items()
            for name, view in layout.views(flat, weights.group).items()
            if optimizer.name != "sgd"
        }
        self.record = records.make_record(
            records.OPTIMIZER,
            rule=_RULES[optimizer.name],
            size=layout.size,
            weights=address(weights.flat),
            gradients=address(weights.gradients),
            means=address(self._means),
            squares=address(self._squares),
            mean_decay=optimizer.betas[0],
            square_decay=optimizer.betas[1] if is_adam else optimizer.alpha,
            eps=max(optimizer.eps, _SMALLEST_EPS),
            weight_decay=optimizer.weight_decay,
            max_grad_norm=max_grad_norm,
        )
        self.step: Callable[[float], None] = partial(descend, self.record)
        """Takes the learning rate."""
