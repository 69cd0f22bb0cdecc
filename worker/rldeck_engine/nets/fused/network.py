"""A multi-layer perceptron over flat weights: its working memory, and its description for the kernels."""

from typing import Any, NoReturn

import numpy as np

from rldeck_engine.arrays import Floats
from rldeck_engine.kernels import mlp, records
from rldeck_engine.nets.fused.parameters import TrainedWeights, Weights, address, aligned_zeros, padded

ACTIVATIONS = {"tanh": records.TANH, "relu": records.RELU}
_FIRST_CAPACITY = 64
_ONE = np.ones(1, np.float32)


class Network:
    """With `side_gradients`, a loss may depend directly on what the last layer reads."""

    def __init__(
        self, weights: Weights, activation: str, index: int = 0, *, side_gradients: bool = False
    ) -> None:
        """The perceptron that is number `index` in the group of `weights`."""
        self._weights, linears = weights, weights.layout.perceptrons[index]
        self._sizes = [linears[0].n_inputs, *(linear.n_outputs for linear in linears)]
        self._has_side_gradients = side_gradients
        self._zeros = aligned_zeros(padded(max(self._sizes)))
        self._transposed = [aligned_zeros(linear.n_outputs, padded(linear.n_inputs)) for linear in linears]
        self.layers = np.zeros(len(linears), records.LAYER)
        for layer, linear, transposed in zip(self.layers, linears, self._transposed, strict=True):
            layer["n_inputs"], layer["input_width"] = linear.n_inputs, padded(linear.n_inputs)
            layer["n_outputs"], layer["width"] = linear.n_outputs, padded(linear.n_outputs)
            layer["weights"] = address(weights.flat[linear.offset :])
            if isinstance(weights, TrainedWeights):
                layer["weight_gradients"] = address(weights.gradients[linear.offset :])
            layer["transposed"], layer["zeros"], layer["one"] = map(address, (transposed, self._zeros, _ONE))
        self.layers["forward"], self.layers["backward"] = mlp.passes()
        self.layers["activation"][:-1] = ACTIVATIONS[activation]
        self.capacity = 0
        self.reserve(_FIRST_CAPACITY)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A fused network holds addresses and cannot be copied; copy its weights instead")

    def reserve(self, rows: int) -> None:
        """Make room for batches of `rows`."""
        if rows <= self.capacity:
            return
        self._values = [aligned_zeros(rows, padded(size)) for size in self._sizes]
        self._gradients = [aligned_zeros(rows, padded(size)) for size in self._sizes]
        values, gradients = list(map(address, self._values)), list(map(address, self._gradients))
        self.layers["inputs"], self.layers["outputs"] = values[:-1], values[1:]
        self.layers["input_gradients"], self.layers["output_gradients"] = gradients[:-1], gradients[1:]
        if self._has_side_gradients:
            self._side_gradients = aligned_zeros(*self._values[-2].shape)
            self.layers["side_gradients"][-1] = address(self._side_gradients)
        self.layers["capacity"] = self.capacity = rows

    def infer(self, observations: Any) -> Floats:
        """The outputs for any number of rows, in a new array."""
        results = np.empty((len(observations), self._sizes[-1]), np.float32)
        mlp.infer(self.layers, observations, results)
        return results
