"""What all fused learners share: weights and optimiser state, read and written by name."""

from collections.abc import Mapping, Sequence

import numpy as np

from rldeck_engine.learners.batches import Array, Floats

from .parameters import TrainedWeights, Weights

NOTHING = np.empty((0, 0), np.float32)
"""Stands for an absent matrix. Passing None would make numba compile a kernel a second time."""


class FusedLearner:
    def __init__(self, trained: Mapping[str, TrainedWeights], targets: Sequence[Weights] = ()) -> None:
        self._trained = trained
        self._named = {
            name: view for group in (*trained.values(), *targets) for name, view in group.named.items()
        }

    def get_weights(self) -> dict[str, Floats]:
        return {name: view.copy() for name, view in self._named.items()}

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        for name, values in weights.items():
            self._named[name][...] = values

    def get_optimizer_state(self) -> dict[str, Array]:
        state: dict[str, Array] = {}
        for optimizer, group in self._trained.items():
            state[f"{optimizer}/step"] = np.array(group.optimizer["step"][0], np.int64)
            state |= {name: view.copy() for name, view in group.moments.items()}
        return state

    def set_optimizer_state(self, state: Mapping[str, Array]) -> None:
        for optimizer, group in self._trained.items():
            group.optimizer["step"] = state[f"{optimizer}/step"].item()
            for name, view in group.moments.items():
                view[...] = state[name]


def mean(values: Sequence[float]) -> float:
    """Unlike `statistics.fmean`, this lets a diverged run's infinities through."""
    return sum(values) / len(values)
