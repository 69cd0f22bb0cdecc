"""An LSTM over flat weights: its working memory, and its description for the kernels."""

import numpy as np

from rldeck_engine.arrays import Floats, Indices
from rldeck_engine.kernels.lstm import LSTM_LAYER, unroll
from rldeck_engine.nets.fused.parameters import TrainedWeights, address, aligned_zeros, padded

_ONE = np.ones(1, np.float32)
_OF_GATES = ("gates", "recurrent")
_OF_UNITS = (
    *("outputs", "output_gradients", "outputs_before", "cells_before", "squashed_cells"),
    *("carried_outputs", "carried_cells"),
)


class LSTM:
    def __init__(self, weights: TrainedWeights, name: str, depth: int, column: int) -> None:
        """Its weights have torch's names after `name`. Its part of a state begins at `column`."""
        self._weights, self._column = weights, column
        size, self._n_inputs = weights.named[f"{name}.weight_ih_l0"].shape
        self._units = units = size // 4
        self._zeros, self._transposed = aligned_zeros(size), aligned_zeros(size, padded(units))
        self.layers = layers = np.zeros(depth, LSTM_LAYER)
        layers["n_inputs"] = [self._n_inputs, *[units] * (depth - 1)]
        layers["input_width"] = list(map(padded, layers["n_inputs"]))
        layers["units"], layers["width"] = units, padded(units)
        for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            layers[part] = [address(weights.named[f"{name}.{part}_l{index}"]) for index in range(depth)]
        layers["to_gradients"] = address(weights.gradients) - address(weights.flat)
        layers["transposed"], layers["zeros"], layers["one"] = map(
            address, (self._transposed, self._zeros, _ONE)
        )
        self._reserve(1)

    def _reserve(self, rows: int) -> None:
        widths = dict.fromkeys(_OF_GATES, 4 * self._units) | dict.fromkeys(_OF_UNITS, padded(self._units))
        self._arrays = {name: aligned_zeros(len(self.layers), rows, width) for name, width in widths.items()}
        for name, arrays in self._arrays.items():
            self.layers[name] = list(map(address, arrays))
        self._inputs = aligned_zeros(rows, padded(self._n_inputs))
        self.layers["inputs"] = [address(self._inputs), *self.layers["outputs"][:-1]]

    def unroll(self, inputs: Floats, counts: Indices, states: Floats) -> None:
        """Packed as `kernels.lstm` describes. `states` advance in place."""
        rows, end = len(inputs), self._column + 2 * len(self.layers) * self._units
        if len(states) != counts[0] or states.shape[1] < end or not states.flags.c_contiguous:
            raise ValueError(f"States of the shape {states.shape} do not fit {counts[0]} sequences")
        if rows > len(self._inputs):
            self._reserve(rows)
        self._inputs[:rows, : self._n_inputs] = inputs
        unroll(self.layers, counts, rows, states, self._column)

    def step(self, inputs: Floats, states: Floats) -> Floats:
        """One step of each row. Gives the last layer's outputs, in a new array."""
        self.unroll(inputs, np.array([len(inputs)]), states)
        return self._arrays["outputs"][-1, : len(inputs), : self._units].copy()
