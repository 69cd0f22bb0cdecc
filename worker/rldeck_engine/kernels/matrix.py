"""Matrix products for the matrices of an MLP.

Unlike BLAS they start no threads, and their results depend on no library's settings.
"""

from .jit import routine
from .simd import (
    FLOAT_BYTES,
    LANES,
    REGISTERS,
    copy_floats,
    floats,
    multiply_add,
    product_tile,
    stack_floats,
    transpose_tile,
)

_WIDE_ROWS, _WIDE_VECTORS = (5, 4) if REGISTERS == 32 else (6, 2)
_WIDE_COLUMNS = _WIDE_VECTORS * LANES
_NARROW_ROWS = 8

_wide_tile = product_tile(_WIDE_ROWS, _WIDE_VECTORS)
_wide_row = product_tile(1, _WIDE_VECTORS)
_narrow_tile = product_tile(_NARROW_ROWS, 1)
_narrow_row = product_tile(1, 1)

# Long rows fall on the same few cache sets, so a large product works on copies that lie as a tile reads them.
_PACKED_FLOATS = 65_536
_MOST_PACKED_DEPTH = 1024
_LEAST_PACKED_ROWS, _LEAST_PACKED_WIDTH = 64, 128

_packed_b = stack_floats(_PACKED_FLOATS)
_packed_a = stack_floats(_MOST_PACKED_DEPTH * _WIDE_ROWS)
_copy_panel_row = copy_floats(_WIDE_COLUMNS)
_copy_tile_column = copy_floats(_WIDE_ROWS)


@routine
def _packed_product(
    c: int, a: int, a_row: int, a_column: int, b: int, bias: int, rows: int, depth: int, width: int
) -> int:
    """The columns of `product` that fill wide tiles. Returns how many there are."""
    packed_a, packed_b = _packed_a(), _packed_b()
    row_bytes, tile_bytes = width * FLOAT_BYTES, _WIDE_COLUMNS * FLOAT_BYTES
    all_panels, at_once = width // _WIDE_COLUMNS, _PACKED_FLOATS // (depth * _WIDE_COLUMNS)
    for first_panel in range(0, all_panels, at_once):
        panels = min(at_once, all_panels - first_panel)
        for k in range(depth):
            for panel in range(panels):
                source = b + k * row_bytes + (first_panel + panel) * tile_bytes
                _copy_panel_row(packed_b + (panel * depth + k) * tile_bytes, source)
        for first in range(0, rows, _WIDE_ROWS):
            row = min(first, rows - _WIDE_ROWS)
            left, left_column = a + row * a_row * FLOAT_BYTES, a_column
            if a_row == 1:
                for k in range(depth):
                    _copy_tile_column(
                        packed_a + k * _WIDE_ROWS * FLOAT_BYTES, left + k * a_column * FLOAT_BYTES
                    )
                left, left_column = packed_a, _WIDE_ROWS
            for panel in range(panels):
                shift = (first_panel + panel) * tile_bytes
                out, right = c + row * row_bytes + shift, packed_b + panel * depth * tile_bytes
                _wide_tile(out, left, a_row, left_column, right, _WIDE_COLUMNS, bias + shift, depth, width)
    return all_panels * _WIDE_COLUMNS


@routine
def product(
    c: int, a: int, a_row: int, a_column: int, b: int, bias: int, rows: int, depth: int, width: int
) -> None:
    """C[rows, width] = A[rows, depth] B[depth, width] + bias[width], with A read through its strides."""
    a_step, c_step = a_row * FLOAT_BYTES, width * FLOAT_BYTES
    column = 0
    if rows >= _LEAST_PACKED_ROWS and width >= _LEAST_PACKED_WIDTH and 0 < depth <= _MOST_PACKED_DEPTH:
        column = _packed_product(c, a, a_row, a_column, b, bias, rows, depth, width)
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
                _wide_tile(out, left, a_row, a_column, panel, width, start, depth, width)
            elif wide:
                _wide_row(out, left, a_row, a_column, panel, width, start, depth, width)
            elif tiled:
                _narrow_tile(out, left, a_row, a_column, panel, width, start, depth, width)
            else:
                _narrow_row(out, left, a_row, a_column, panel, width, start, depth, width)
        column += _WIDE_COLUMNS if wide else LANES


@routine
def thin_product(c: int, a: int, a_row: int, b: int, bias: int, rows: int, depth: int, width: int) -> None:
    """`product` for too few rows to fill a tile, and a depth that 4 divides. It reads B once, in order."""
    row_bytes = width * FLOAT_BYTES
    for k in range(0, depth, 4):
        b0, b1 = floats(b + k * row_bytes), floats(b + (k + 1) * row_bytes)
        b2, b3 = floats(b + (k + 2) * row_bytes), floats(b + (k + 3) * row_bytes)
        for row in range(rows):
            out, left = floats(c + row * row_bytes), floats(a + (row * a_row + k) * FLOAT_BYTES)
            for i in range(0 if k else width):
                out[i] = floats(bias)[i]
            a0, a1, a2, a3 = left[0], left[1], left[2], left[3]
            for i in range(width):
                half = multiply_add(a1, b1[i], multiply_add(a0, b0[i], out[i]))
                out[i] = multiply_add(a3, b3[i], multiply_add(a2, b2[i], half))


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
