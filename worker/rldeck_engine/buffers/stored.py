"""Arrays that stay in their file until a buffer reads them."""

from __future__ import annotations

from typing import Any

import numpy as np

from rldeck_engine.arrays import Array

_BYTES_PER_PIECE = 1 << 22


class StoredArray:
    """An array that is still in its file. Slicing it reads those rows."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __len__(self) -> int:
        return int(self._tensor.get_shape()[0])

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(len(self))
        return np.asarray(self._tensor[start:stop])


def copy_rows(target: Array, source: Array | StoredArray) -> None:
    """Fill the first rows of `target` a piece at a time, so that a stored array is never in memory twice."""
    step = max(_BYTES_PER_PIECE // max(target[:1].nbytes, 1), 1)
    for start in range(0, len(source), step):
        piece = source[start : start + step]
        target[start : start + len(piece)] = piece
