"""The kinds of array that the engine passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Observations: TypeAlias = Array | dict[str, Array]
"""A batch in the form that `Architecture.extractor` describes."""
