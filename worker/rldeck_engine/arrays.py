"""The kinds of array that the engine passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Masks: TypeAlias = NDArray[np.bool_]
"""True for each valid action, in a row for each observation. A MultiDiscrete's choices lie side by side."""
Observations: TypeAlias = Array | dict[str, Array]
"""A batch in the form that `Architecture.extractor` describes."""
