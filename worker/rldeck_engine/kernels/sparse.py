"""A layer whose inputs are nearly all zero, as one-hot observations are.

Each sum runs in the order of `product`, and only leaves out its zeros. So the choice never changes a result.
"""

import numpy as np

from .jit import routine, variable
from .records import Record
from .simd import FLOAT_BYTES, PADDING, floats, multiply_add

_ZERO = np.float32(0)
_BLOCKS_PER_FILLED_ONE = 8
"""Inputs are looked at in blocks of `PADDING`. With more of those filled, the plain product is quicker."""


@routine
def _is_blank(address: int) -> bool:
    """Whether the next `PADDING` values are zero, which takes a vector instruction or two."""
    values, blank = floats(address), True
    for i in range(PADDING):
        blank &= values[i] == _ZERO
    return blank


@routine
def is_sparse(layer: Record, rows: int) -> bool:
    if layer.input_width < PADDING * _BLOCKS_PER_FILLED_ONE:
        return False
    allowed = rows * layer.input_width // (PADDING * _BLOCKS_PER_FILLED_ONE)
    for block in range(0, rows * layer.input_width, PADDING):
        allowed -= not _is_blank(layer.inputs + block * FLOAT_BYTES)
        if allowed < 0:
            return False
    return True


@routine
def _add_rows(layer: Record, rows: int, by_input: int, by_row: int, to_rows: bool) -> None:
    """For each input that is not zero, add its multiple of one matrix's row to a row of the other."""
    inputs, row_bytes = floats(layer.inputs), layer.width * FLOAT_BYTES
    for row in range(rows):
        first = row * layer.input_width
        for block in range(0, layer.n_inputs, PADDING):
            if _is_blank(layer.inputs + (first + block) * FLOAT_BYTES):
                continue
            for column in range(block, min(block + PADDING, layer.n_inputs)):
                factor = inputs[first + column]
                if factor != _ZERO:
                    of_input, of_row = by_input + column * row_bytes, by_row + row * row_bytes
                    source = floats(of_input if to_rows else of_row)
                    target = floats(of_row if to_rows else of_input)
                    for i in range(layer.width):
                        target[i] = multiply_add(factor, source[i], target[i])


@routine
def sparse_outputs(layer: Record, rows: int, bias: int) -> None:
    outputs, start = floats(layer.outputs), floats(bias)
    for row in range(rows):
        for i in range(layer.width):
            outputs[row * layer.width + i] = start[i]
    _add_rows(layer, rows, layer.weights, layer.outputs, variable(True))


@routine
def sparse_weight_gradients(layer: Record, rows: int) -> None:
    gradients = floats(layer.weight_gradients)
    for i in range(layer.n_inputs * layer.width):
        gradients[i] = _ZERO
    _add_rows(layer, rows, layer.weight_gradients, layer.output_gradients, variable(False))
