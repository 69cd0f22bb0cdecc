"""What all fused learners share: the plan's weights in flat arrays, and their optimisers' state, by name."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.parameters import FusedOptimizer, FusedTarget, Layout, TrainedWeights, Weights
from rldeck_engine.nets.learner import OptimizerSettings
from rldeck_engine.nets.plan import target_of

NOTHING = np.empty((0, 0), np.float32)
"""Stands for an absent matrix. Passing None would make numba compile a kernel a second time."""
_NO_MODE = nullcontext()


class FusedLearner:
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        """All its weights are zero."""
        self.architecture = architecture
        plan = architecture.kind.plan(architecture, hyperparams, architecture.n_inputs)
        self.groups = {name: TrainedWeights(Layout(group), name) for name, group in plan.items()}
        self.targets = {
            name: Weights(weights.layout, target_of(name))
            for name, weights in self.groups.items()
            if plan[name].has_target
        }
        self._named = {
            name: view
            for weights in (*self.groups.values(), *self.targets.values())
            for name, view in weights.named.items()
        }
        self._optimizers: dict[str, FusedOptimizer] = {}

    def add_optimizer(
        self, name: str, network: str, settings: OptimizerSettings, max_grad_norm: float
    ) -> FusedOptimizer:
        self._optimizers[name] = FusedOptimizer(self.groups[network], settings, max_grad_norm)
        return self._optimizers[name]

    def add_target(self, network: str) -> FusedTarget:
        return FusedTarget(self.groups[network], self.targets[network])

    def training(self) -> AbstractContextManager[None]:
        return _NO_MODE

    def load(self, array: Array) -> Array:
        return array

    def get_weights(self) -> dict[str, Floats]:
        return {name: view.copy() for name, view in self._named.items()}

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        for name, values in weights.items():
            self._named[name][...] = values

    def get_optimizer_state(self) -> dict[str, Array]:
        state: dict[str, Array] = {}
        for name, optimizer in self._optimizers.items():
            state[f"{name}/step"] = np.array(optimizer.record["step"][0], np.int64)
            state |= {key: view.copy() for key, view in optimizer.moments.items()}
        return state

    def set_optimizer_state(self, state: Mapping[str, Array]) -> None:
        for name, optimizer in self._optimizers.items():
            optimizer.record["step"] = state[f"{name}/step"].item()
            for key, view in optimizer.moments.items():
                view[...] = state[key]
