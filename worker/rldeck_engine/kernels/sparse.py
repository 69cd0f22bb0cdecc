"""A layer whose inputs are nearly all zero, as one-hot observations are.

Each sum runs in the order of `product`, and only leaves out its zeros. So the choice never changes a result.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import routine, variable
from .records import Record
from .simd import FLOAT_BYTES, PADDING, floats, multiply_add, nonzero_bits

_ZERO = np.float32(0)
_BLOCKS_PER_FILLED_ONE = 8
"""Inputs are looked at in blocks of `PADDING`. With more of those filled, the plain product is quicker."""


@routine
def is_sparse(layer: Record, rows: int) -> bool:
    if layer.input_width < PADDING * _BLOCKS_PER_FILLED_ONE:
        return False
    allowed = rows * layer.input_width // (PADDING * _BLOCKS_PER_FILLED_ONE)
    for block in range(0, rows * layer.input_width, PADDING):
        allowed -= nonzero_bits(layer.inputs + block * FLOAT_BYTES) != 0
        if allowed < 0:
            return False
    return True


@routine
def _add_rows(layer: Record, rows: int, by_input: int, by_row: int, to_rows: bool) -> None:
    """For each input that is not zero, add its multiple of one matrix's row to a row of the other."""
    inputs, width = floats(layer.inputs), layer.width
    row_bytes = width * FLOAT_BYTES
    for row in range(rows):
        first = row * layer.input_width
        for block in range(0, layer.n_inputs, PADDING):
            bits = nonzero_bits(layer.inputs + (first + block) * FLOAT_BYTES)
            while bits:
                column = block + trailing_zeros(bits)
                bits &= bits - 1
                if column < layer.n_inputs:
                    of_input, of_row = by_input + column * row_bytes, by_row + row * row_bytes
                    source = floats(of_input if to_rows else of_row)
                    target, factor = floats(of_row if to_rows else of_input), inputs[first + column]
                    for i in range(width):
                        target[i] = multiply_add(factor, source[i], target[i])


@routine
def sparse_outputs(layer: Record, rows: int, bias: int) -> None:
    outputs, start = floats(layer.outputs), floats(bias)
    width = layer.width  # read once, or each store might change it
    for row in range(rows):
        for i in range(width):
            outputs[row * width + i] = start[i]
    _add_rows(layer, rows, layer.weights, layer.outputs, variable(True))


@routine
def sparse_weight_gradients(layer: Record, rows: int) -> None:
    gradients = floats(layer.weight_gradients)
    for i in range(layer.n_inputs * layer.width):
        gradients[i] = _ZERO
    _add_rows(layer, rows, layer.weight_gradients, layer.output_gradients, variable(False))
