"""The forward and backward passes of an LSTM, over sequences of any lengths and with no padding.

Rows are packed by time: the first step of every sequence, then the second of those that have one, and so on,
with the longest sequence first. `counts` has the number of rows at each step. The gates lie in torch's order:
input, forget, candidate, output. A sigmoid is kept as the tanh of half its argument.
"""

import numpy as np

from rldeck_engine.arrays import Floats, Indices

from .jit import kernel, routine, variable
from .matrix import product, thin_product, transpose
from .mlp import activate, backward
from .records import ADDRESS, TANH, Layers, Record
from .simd import FLOAT_BYTES, floats

_ZERO, _QUARTER, _HALF, _ONE = np.array([0, 0.25, 0.5, 1], np.float32)
_THIN = 4

LSTM_LAYER = np.dtype(
    [
        ("n_inputs", np.int64),
        ("units", np.int64),  # a multiple of 4, so that the gates need no padding
        ("input_width", np.int64),  # row lengths, padding included
        ("width", np.int64),
        ("weight_ih", ADDRESS),  # (n_inputs, 4 * units)
        ("weight_hh", ADDRESS),  # (units, 4 * units)
        ("bias_ih", ADDRESS),
        ("bias_hh", ADDRESS),
        ("to_gradients", np.int64),  # the bytes from any of those to its gradient
        ("transposed", ADDRESS),  # scratch, (4 * units, width)
        ("zeros", ADDRESS),  # one row of gates
        ("one", ADDRESS),
        ("inputs", ADDRESS),  # a row for each step of each sequence, like all below
        ("outputs", ADDRESS),
        ("output_gradients", ADDRESS),
        ("gates", ADDRESS),  # after a backward pass, the gradients before their activations
        ("recurrent", ADDRESS),  # scratch, like the gates
        ("outputs_before", ADDRESS),
        ("cells_before", ADDRESS),
        ("squashed_cells", ADDRESS),
        ("carried_outputs", ADDRESS),  # scratch: the gradients that come back from the next step
        ("carried_cells", ADDRESS),
    ],
    align=True,
)


@routine
def _at(address: int, row: int, width: int) -> int:
    return address + row * width * FLOAT_BYTES


@routine
def _copy(target: int, source: int, count: int) -> None:
    out, values = floats(target), floats(source)
    for i in range(count):
        out[i] = values[i]


@routine
def _step_product(c: int, a: int, a_row: int, b: int, bias: int, rows: int, depth: int, width: int) -> None:
    if rows <= _THIN:
        thin_product(c, a, a_row, b, bias, rows, depth, width)
    else:
        product(c, a, a_row, variable(1), b, bias, rows, depth, width)


@routine
def _step(layer: Record, first: int, count: int, outputs: int, cells: int, state_width: int) -> None:
    """The rows from `first` on. `outputs` and `cells` point at this layer's part of the states."""
    units, width, size = layer.units, layer.width, 4 * layer.units
    _step_product(layer.recurrent, outputs, state_width, layer.weight_hh, layer.bias_hh, count, units, size)
    for row in range(count):
        gates, recurrent = (
            floats(_at(layer.gates, first + row, size)),
            floats(_at(layer.recurrent, row, size)),
        )
        for i in range(size):
            gates[i] = (gates[i] + recurrent[i]) * (_ONE if 2 * units <= i < 3 * units else _HALF)
    activate(variable(TANH), _at(layer.gates, first, size), count * size)
    for row in range(count):
        place, state, cell_state = first + row, _at(outputs, row, state_width), _at(cells, row, state_width)
        squashed_at = _at(layer.squashed_cells, place, width)
        _copy(_at(layer.outputs_before, place, width), state, units)
        _copy(_at(layer.cells_before, place, width), cell_state, units)
        gates, cell = floats(_at(layer.gates, place, size)), floats(cell_state)
        for i in range(units):
            cell[i] = _HALF * ((_ONE + gates[units + i]) * cell[i] + (_ONE + gates[i]) * gates[2 * units + i])
        _copy(squashed_at, cell_state, units)
        activate(variable(TANH), squashed_at, units)
        output, squashed = floats(state), floats(squashed_at)
        for i in range(units):
            output[i] = _HALF * (_ONE + gates[3 * units + i]) * squashed[i]
        _copy(_at(layer.outputs, place, width), state, units)


@kernel
def unroll(layers: Layers, counts: Indices, rows: int, states: Floats, column: int) -> None:
    """From the first layer's inputs to the last one's outputs. Each sequence's state advances in place.

    From `column` on, a row of `states` has every layer's output, and then every layer's cell.
    """
    for index in range(len(layers)):
        layer = layers[index]
        product(
            layer.gates, layer.inputs, layer.input_width, variable(1), layer.weight_ih, layer.bias_ih,
            rows, layer.n_inputs, 4 * layer.units,
        )  # fmt: skip
        outputs = np.int64(states.ctypes.data) + (column + index * layer.units) * FLOAT_BYTES
        first = variable(0)
        for count in counts:
            _step(layer, first, count, outputs, _at(outputs, len(layers), layer.units), states.shape[1])
            first += count


@kernel
def pass_on(layers: Layers, reader: Layers, rows: int) -> None:
    """Make the outputs the inputs of a perceptron."""
    last = layers[len(layers) - 1]
    if rows > reader[0].capacity or last.width != reader[0].input_width:
        raise ValueError("The LSTM's outputs do not fit the network's input")
    _copy(reader[0].inputs, last.outputs, rows * last.width)


@routine
def _differentiate_row(layer: Record, place: int, sequence: int) -> None:
    """Turn one row's gates into their gradients, and carry the cell's back a step."""
    units, width = layer.units, layer.width
    gates, slopes = (
        floats(_at(layer.gates, place, 4 * units)),
        floats(_at(layer.output_gradients, place, width)),
    )
    before, squashed = (
        floats(_at(layer.cells_before, place, width)),
        floats(_at(layer.squashed_cells, place, width)),
    )
    by_output = floats(_at(layer.carried_outputs, sequence, width))
    by_cell = floats(_at(layer.carried_cells, sequence, width))
    for i in range(units):
        slope, show = slopes[i] + by_output[i], gates[3 * units + i]
        by_cell[i] += slope * _HALF * (_ONE + show) * (_ONE - squashed[i] * squashed[i])
        gates[3 * units + i] = slope * squashed[i] * _QUARTER * (_ONE - show * show)
    for i in range(units):
        write, candidate = gates[i], gates[2 * units + i]
        gates[i] = by_cell[i] * candidate * _QUARTER * (_ONE - write * write)
        gates[2 * units + i] = by_cell[i] * _HALF * (_ONE + write) * (_ONE - candidate * candidate)
    for i in range(units):
        keep = gates[units + i]
        gates[units + i] = by_cell[i] * before[i] * _QUARTER * (_ONE - keep * keep)
        by_cell[i] *= _HALF * (_ONE + keep)


@kernel
def backpropagate(layers: Layers, counts: Indices, rows: int, reader: Layers) -> None:
    """The weights' gradients, from those of the outputs of the perceptron that read the last `unroll`."""
    backward(reader, rows, variable(True))
    last, unit, still = layers[len(layers) - 1], variable(1), variable(0)
    _copy(last.output_gradients, reader[0].input_gradients, rows * last.width)
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        units, width, size, zeros, gates = layer.units, layer.width, 4 * layer.units, layer.zeros, layer.gates
        transpose(layer.transposed, width, layer.weight_hh, size, units, size)
        by_output, by_cell = floats(layer.carried_outputs), floats(layer.carried_cells)
        for i in range(counts[0] * width):
            by_output[i] = by_cell[i] = _ZERO
        first = rows
        for step in range(len(counts) - 1, -1, -1):
            count = counts[step]
            first -= count
            for row in range(count):
                _differentiate_row(layer, first + row, row)
            if step:  # the states from which the sequences begin are constants
                slopes = _at(gates, first, size)
                _step_product(
                    layer.carried_outputs, slopes, size, layer.transposed, zeros, count, size, width
                )

        shift = layer.to_gradients
        product(layer.weight_hh + shift, layer.outputs_before, unit, width, gates, zeros, units, rows, size)
        product(
            layer.weight_ih + shift,
            layer.inputs,
            unit,
            layer.input_width,
            gates,
            zeros,
            layer.n_inputs,
            rows,
            size,
        )
        product(layer.bias_ih + shift, layer.one, still, still, gates, zeros, unit, rows, size)
        _copy(layer.bias_hh + shift, layer.bias_ih + shift, size)
        if index:
            transpose(layer.transposed, width, layer.weight_ih, size, units, size)
            product(
                layers[index - 1].output_gradients,
                gates,
                size,
                unit,
                layer.transposed,
                zeros,
                rows,
                size,
                width,
            )
