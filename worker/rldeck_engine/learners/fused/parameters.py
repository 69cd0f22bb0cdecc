"""Flat arrays of weights, their named views, and the optimiser that steps them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rldeck_engine.learners.batches import Array, Floats
from rldeck_engine.learners.settings import Optimizer

from .kernels import records
from .kernels.optimizers import descend, polyak
from .kernels.simd import FLOAT_BYTES, PADDING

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
    """Gives each weight its place in a flat array."""

    def __init__(self) -> None:
        self.size = 0
        self._places: dict[str, tuple[int, tuple[int, ...], tuple[int, ...]]] = {}

    def add_array(self, name: str, shape: tuple[int, ...]) -> None:
        """A vector, or a matrix stored column by column."""
        self._places[name] = (self.size, shape, (1, shape[0])[: len(shape)])
        self.size += padded(math.prod(shape))

    def add_mlp(self, name: str, widths: Sequence[int], heads: Mapping[str, int]) -> list[Linear]:
        """Hidden layers named as in a torch Sequential, then one layer with the heads side by side."""
        layers = [{f"{name}.{2 * index}": width} for index, width in enumerate(widths[1:])]
        return [
            self._add_linear(n_inputs, parts)
            for n_inputs, parts in zip(widths, [*layers, heads], strict=True)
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

    def views(self, flat: Floats, prefix: str = "") -> dict[str, Floats]:
        """The parts of `flat`, shaped as torch shapes them."""
        return {
            prefix + name: np.ndarray(
                shape,
                np.float32,
                flat.data,
                offset * FLOAT_BYTES,
                [stride * FLOAT_BYTES for stride in strides],
            )
            for name, (offset, shape, strides) in self._places.items()
        }


class Weights:
    """The values of a layout, under names that start with `prefix`."""

    def __init__(self, layout: Layout, prefix: str = "") -> None:
        self.flat = aligned_zeros(layout.size)
        self.named = layout.views(self.flat, prefix)

    def follow(self, online: "Weights", tau: float) -> None:
        if tau == 1:
            self.flat[:] = online.flat
        else:
            polyak(self.flat, online.flat, float(tau))


class TrainedWeights(Weights):
    """Weights with gradients, and an optimiser's state."""

    def __init__(
        self, layout: Layout, prefix: str, optimizer: Optimizer, max_grad_norm: float = math.inf
    ) -> None:
        super().__init__(layout, prefix)
        self.gradients = aligned_zeros(layout.size)
        self.named_gradients = layout.views(self.gradients, prefix)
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
            for name, view in layout.views(flat, prefix).items()
            if optimizer.name != "sgd"
        }
        self.optimizer = records.make_record(
            records.OPTIMIZER,
            rule=_RULES[optimizer.name],
            size=layout.size,
            weights=address(self.flat),
            gradients=address(self.gradients),
            means=address(self._means),
            squares=address(self._squares),
            mean_decay=optimizer.betas[0],
            square_decay=optimizer.betas[1] if is_adam else optimizer.alpha,
            eps=max(optimizer.eps, _SMALLEST_EPS),
            weight_decay=optimizer.weight_decay,
            max_grad_norm=max_grad_norm,
        )

    def descend(self, learning_rate: float) -> None:
        descend(self.optimizer, float(learning_rate))
