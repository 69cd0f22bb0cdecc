"""The forward and backward passes of a multi-layer perceptron of any depth and width."""

import functools

import numba
import numpy as np

from rldeck_engine.arrays import Floats, Indices

from .jit import caller, code_of, kernel, routine, variable
from .matrix import product, transpose
from .records import LAYER, RELU, TANH, Layers, Record
from .simd import FLOAT_BYTES, arrays_of, floats, multiply_add
from .sparse import is_sparse, sparse_outputs, sparse_weight_gradients

layers_at = arrays_of(LAYER)

_ZERO, _ONE = np.float32(0), np.float32(1)

# A minimax fit of tanh(x) / x as a ratio of polynomials in x squared. Unlike a call to libm, it vectorises.
_TANH_LIMIT = np.float32(8.5)
_P1, _P2, _P3, _P4 = np.array([0.134158597, 0.00353707888, 2.12993896e-05, 1.43330313e-08], np.float32)
_Q1, _Q2, _Q3, _Q4 = np.array([0.46749186, 0.0260344923, 0.000335377291, 8.17189115e-07], np.float32)


@routine
def activate(activation: int, address: int, count: int) -> None:
    """In place. The comparisons are written so that NaN passes through."""
    values = floats(address)
    if activation == RELU:
        for i in range(count):
            # Without the addition this becomes a masked store, which is slow on AMD's processors.
            values[i] = (_ZERO if values[i] < _ZERO else values[i]) + _ZERO
    elif activation == TANH:
        for i in range(count):
            x = _TANH_LIMIT if values[i] > _TANH_LIMIT else values[i]
            x = -_TANH_LIMIT if x < -_TANH_LIMIT else x
            s = x * x
            above = multiply_add(
                s, multiply_add(s, multiply_add(s, multiply_add(s, _P4, _P3), _P2), _P1), _ONE
            )
            below = multiply_add(
                s, multiply_add(s, multiply_add(s, multiply_add(s, _Q4, _Q3), _Q2), _Q1), _ONE
            )
            values[i] = x * above / below


@routine
def _differentiate(activation: int, gradient_address: int, output_address: int, count: int) -> None:
    gradients, outputs = floats(gradient_address), floats(output_address)
    if activation == RELU:
        for i in range(count):
            gradients[i] = gradients[i] if outputs[i] > _ZERO else _ZERO
    elif activation == TANH:
        for i in range(count):
            gradients[i] *= _ONE - outputs[i] * outputs[i]


@kernel
def _forward(layers: Layers, rows: int) -> int:
    for index in range(len(layers)):
        layer = layers[index]
        bias = layer.weights + layer.n_inputs * layer.width * FLOAT_BYTES
        if index == 0 and is_sparse(layer, rows):
            sparse_outputs(layer, rows, bias)
        else:
            product(
                layer.outputs, layer.inputs, layer.input_width, variable(1), layer.weights, bias,
                rows, layer.n_inputs, layer.width,
            )  # fmt: skip
        activate(layer.activation, layer.outputs, rows * layer.width)
    return 0


@routine
def _weight_gradients(layer: Record, rows: int, is_first: bool) -> None:
    inputs, slopes, gradients = layer.inputs, layer.output_gradients, layer.weight_gradients
    n_inputs, n_outputs, width, input_width = layer.n_inputs, layer.n_outputs, layer.width, layer.input_width
    unit, still = variable(1), variable(0)
    if is_first and is_sparse(layer, rows):
        sparse_weight_gradients(layer, rows)
    elif 2 * n_outputs * input_width < n_inputs * width:
        # A head of a few outputs is mostly padding, which the transposed product leaves out.
        product(layer.transposed, slopes, unit, width, inputs, layer.zeros, n_outputs, rows, input_width)
        transpose(gradients, width, layer.transposed, input_width, n_outputs, n_inputs)
    else:
        product(gradients, inputs, unit, input_width, slopes, layer.zeros, n_inputs, rows, width)
    # The bias is the weight of an input that is always one.
    bias = gradients + n_inputs * width * FLOAT_BYTES
    product(bias, layer.one, still, still, slopes, layer.zeros, unit, rows, width)


@kernel
def _backward(layers: Layers, rows: int, to_inputs: bool) -> int:
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        width, input_width = layer.width, layer.input_width
        if not to_inputs:
            _weight_gradients(layer, rows, index == 0)
        if index > 0 or to_inputs:
            transpose(layer.transposed, input_width, layer.weights, width, layer.n_inputs, layer.n_outputs)
            product(
                layer.input_gradients, layer.output_gradients, width, variable(1), layer.transposed,
                layer.zeros, rows, layer.n_outputs, input_width,
            )  # fmt: skip
            if layer.side_gradients:
                gradients, side = floats(layer.input_gradients), floats(layer.side_gradients)
                for i in range(rows * input_width):
                    gradients[i] += side[i]
        if index > 0:
            _differentiate(
                layers[index - 1].activation, layer.input_gradients, layer.inputs, rows * input_width
            )
    return 0


# The passes are called by address. Otherwise every kernel above them would compile a copy of its own.
_FORWARD_ARGUMENTS = (numba.from_dtype(LAYER)[::1], numba.int64)
_BACKWARD_ARGUMENTS = (*_FORWARD_ARGUMENTS, numba.boolean)
_call_forward, _call_backward = caller(_FORWARD_ARGUMENTS), caller(_BACKWARD_ARGUMENTS)


@functools.cache
def passes() -> tuple[int, int]:
    """The `forward` and `backward` of every layer's record."""
    return code_of(_forward, _FORWARD_ARGUMENTS), code_of(_backward, _BACKWARD_ARGUMENTS)


@kernel
def forward(layers: Layers, rows: int) -> None:
    """From the first layer's inputs to the last layer's outputs."""
    _call_forward(layers[0].forward, (layers, rows))


@kernel
def backward(layers: Layers, rows: int, to_inputs: bool) -> None:
    """From the last layer's output gradients to those of all the weights, or else of the inputs."""
    _call_backward(layers[0].backward, (layers, rows, to_inputs))


@routine
def load_rows(layers: Layers, observations: Floats, start: int) -> int:
    """Make the rows from `start` on the inputs, as many as there is room for. Returns how many."""
    first = layers[0]
    if observations.shape[1] != first.n_inputs:
        raise ValueError("The observations are not as wide as the network's input")
    inputs, width = floats(first.inputs), first.input_width
    rows: int = min(first.capacity, len(observations) - start)
    for row in range(rows):
        for column in range(observations.shape[1]):
            inputs[row * width + column] = observations[start + row, column]
    return rows


@routine
def gather_rows(layers: Layers, observations: Floats, samples: Indices) -> None:
    """Make the chosen rows the inputs. Without any observations, the inputs stay as they are."""
    if not len(observations):
        return
    first = layers[0]
    if observations.shape[1] != first.n_inputs or len(samples) > first.capacity:
        raise ValueError("The observations do not fit the network's input")
    inputs, width = floats(first.inputs), first.input_width
    for row in range(len(samples)):
        for column in range(observations.shape[1]):
            inputs[row * width + column] = observations[samples[row], column]


@kernel
def infer(layers: Layers, observations: Floats, results: Floats) -> None:
    """The outputs for any number of observations."""
    head = layers[len(layers) - 1]
    outputs = floats(head.outputs)
    for start in range(0, len(observations), head.capacity):
        rows = load_rows(layers, observations, start)
        forward(layers, rows)
        for row in range(rows):
            for column in range(results.shape[1]):
                results[start + row, column] = outputs[row * head.width + column]
