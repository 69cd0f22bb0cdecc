"""Matrix products for the small, cache-resident matrices of an MLP.

Unlike BLAS they pack nothing and start no threads, and their results depend on no library's settings.
"""

from .jit import routine
from .simd import FLOAT_BYTES, LANES, REGISTERS, floats, product_tile, transpose_tile

_WIDE_ROWS, _WIDE_VECTORS = (5, 4) if REGISTERS == 32 else (6, 2)
_WIDE_COLUMNS = _WIDE_VECTORS * LANES
_NARROW_ROWS = 8

_wide_tile = product_tile(_WIDE_ROWS, _WIDE_VECTORS)
_wide_row = product_tile(1, _WIDE_VECTORS)
_narrow_tile = product_tile(_NARROW_ROWS, 1)
_narrow_row = product_tile(1, 1)


@routine
def product(
    c: int, a: int, a_row: int, a_column: int, b: int, bias: int, rows: int, depth: int, width: int
) -> None:
    """C[rows, width] = A[rows, depth] B[depth, width] + bias[width], with A read through its strides."""
    a_step, c_step = a_row * FLOAT_BYTES, width * FLOAT_BYTES
    column = 0
    while column < width:
        wide = column + _WIDE_COLUMNS <= width
        shift = column * FLOAT_BYTES
        panel, start = b + shift, bias + shift
        height = _WIDE_ROWS if wide else _NARROW_ROWS
        tiled = rows >= height
        for first in range(0, rows, height if tiled else 1):
            # The last tile overlaps the one before it, and writes the same values again.
            row = min(first, rows - height) if tiled else first
            out, left = c + shift + row * c_step, a + row * a_step
            if wide and tiled:
                _wide_tile(out, left, a_row, a_column, panel, start, depth, width)
            elif wide:
                _wide_row(out, left, a_row, a_column, panel, start, depth, width)
            elif tiled:
                _narrow_tile(out, left, a_row, a_column, panel, start, depth, width)
            else:
                _narrow_row(out, left, a_row, a_column, panel, start, depth, width)
        column += _WIDE_COLUMNS if wide else LANES


@routine
def transpose(
    target: int, target_width: int, source: int, source_width: int, rows: int, columns: int
) -> None:
    """target[columns, rows] = source[rows, columns] transposed."""
    tiled_rows, tiled_columns = rows - rows % LANES, columns - columns % LANES
    for row in range(0, tiled_rows, LANES):
        for column in range(0, tiled_columns, LANES):
            transpose_tile(
                target + (column * target_width + row) * FLOAT_BYTES,
                target_width,
                source + (row * source_width + column) * FLOAT_BYTES,
                source_width,
            )
    out, values = floats(target), floats(source)
    for column in range(columns):
        for row in range(tiled_rows if column < tiled_columns else 0, rows):
            out[column * target_width + row] = values[row * source_width + column]
