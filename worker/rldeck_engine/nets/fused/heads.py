"""Turn an actor's outputs into actions, with one kernel call and no allocation for each environment step."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rldeck_engine.arrays import Array, Floats, Masks
from rldeck_engine.entry_points import entry_point
from rldeck_engine.kernels import records
from rldeck_engine.kernels.categorical import NO_MASKS, choose
from rldeck_engine.kernels.gaussian import draw
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.learner import NOTHING
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import TrainedWeights, address
from rldeck_engine.nets.plan import full_name


class CategoricalHead:
    """Discrete actions if `shape` is empty, else MultiDiscrete ones."""

    def __init__(self, network: Network, sizes: Sequence[int], shape: tuple[int, ...] = ()) -> None:
        self._network, self._shape, self.layers = network, shape, network.layers
        self._sizes = np.array(sizes, np.float32)
        self.distribution = records.make_record(
            records.DISTRIBUTION, kind=records.CATEGORICAL, action_dim=len(sizes), sizes=address(self._sizes)
        )
        self._resize(1)
        self._observations: Any = None
        self._masks: Masks | None = None
        self._choose: Callable[..., None] | None = None

    def _resize(self, rows: int) -> None:
        self._matrix = np.empty((rows, len(self._sizes)), np.int64)
        self._actions = self._matrix.reshape(rows, *self._shape)

    def reserve(self, rows: int) -> None:
        self._network.reserve(rows)

    def act(self, observations: Any, noise: Floats | None, masks: Masks | None = None) -> Array:
        is_known = observations is self._observations and masks is self._masks
        if not is_known:
            self._observations, self._masks, self._choose = observations, masks, None
            if len(observations) != len(self._matrix):
                self._resize(len(observations))
        arguments = (
            self.layers, self.distribution, observations, NOTHING if noise is None else noise,
            NO_MASKS if masks is None else masks, self._matrix,
        )  # fmt: skip
        if is_known and self._choose is None:  # a batch of environments shows the same arrays at every step
            self._choose = entry_point(choose, *arguments)
        (self._choose or choose)(*arguments)
        return self._actions


class GaussianHead:
    """Box actions. `kind` is that of the distribution without gSDE."""

    def __init__(
        self,
        network: Network,
        weights: TrainedWeights,
        architecture: Architecture,
        kind: int = records.GAUSSIAN,
        mean_limit: float = math.inf,
    ) -> None:
        self._network, self._use_sde, self.layers = network, architecture.use_sde, network.layers
        self._actions = np.empty((1, architecture.action_dim), np.float32)
        self._variances = np.empty((0, architecture.action_dim), np.float32)
        self.distribution = records.make_record(
            records.DISTRIBUTION,
            kind=records.STATE_DEPENDENT if architecture.use_sde else kind,
            action_dim=architecture.action_dim,
            mean_limit=mean_limit,
            full_std=architecture.full_std,
            use_expln=architecture.use_sde and architecture.use_expln,
            squashed=architecture.squashes_actions,
        )
        if (name := full_name(weights.group, "log_std")) in weights.named:
            self._std = np.zeros(weights.named[name].size, np.float32)
            self.distribution["std"] = address(self._std)
            self.distribution["log_std"] = address(weights.named[name])
            self.distribution["log_std_gradients"] = address(weights.named_gradients[name])

    def reserve(self, rows: int) -> None:
        self._network.reserve(rows)
        self._variances = np.empty((self._network.capacity, self._actions.shape[1]), np.float32)
        self.distribution["variances"] = address(self._variances)

    def act(self, observations: Any, noise: Floats | None, masks: Masks | None = None) -> Array:
        rows = len(observations)
        if rows != len(self._actions):
            self._actions = np.empty((rows, self._actions.shape[1]), np.float32)
        if noise is None:
            noise = NOTHING
        elif self._use_sde:
            noise = noise.reshape(rows, -1)
        draw(self._network.layers, self.distribution, observations, noise, self._actions)
        return self._actions
