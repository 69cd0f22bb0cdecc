"""Reading and writing a learner's weights, for the library's users."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rldeck_engine.arrays import Floats
from rldeck_engine.errors import MismatchError
from rldeck_engine.nets.fitting import set_checked_weights
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.weights import flatten_weights, unflatten_weights


class HasParameters(ABC):
    @property
    @abstractmethod
    def learner(self) -> Learner: ...

    def get_parameters(self) -> dict[str, Floats]:
        """Copies of all weights, by SB3's names, in alphabetical order."""
        return dict(sorted(self.learner.get_weights().items()))

    def set_parameters(self, parameters: Mapping[str, ArrayLike]) -> None:
        """Overwrite the named weights, and leave the others. Nothing changes if any of them does not fit."""
        set_checked_weights(self.learner, parameters)

    def get_parameter_vector(self) -> Floats:
        """`get_parameters`, end to end."""
        return flatten_weights(self.get_parameters())

    def set_parameter_vector(self, vector: ArrayLike) -> None:
        shapes = {name: values.shape for name, values in self.get_parameters().items()}
        values, size = np.ascontiguousarray(vector, np.float32), sum(map(math.prod, shapes.values()))
        if values.shape != (size,):
            raise MismatchError(f"The parameter vector must have the shape {(size,)}, not {values.shape}.")
        self.learner.set_weights(unflatten_weights(values, shapes))
