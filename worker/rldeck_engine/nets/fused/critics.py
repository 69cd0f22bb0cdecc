"""The action-value networks of continuous actions, with their targets."""

import numpy as np

from rldeck_engine.kernels import records
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import TrainedWeights, Weights, address, aligned_zeros


class Critics:
    def __init__(self, architecture: Architecture, weights: TrainedWeights, target_weights: Weights) -> None:
        self._count, self._n_outputs = architecture.n_critics, architecture.n_quantiles
        self._target_weights = target_weights
        self._networks = [
            Network(group, architecture.activation, index)
            for group in (weights, target_weights)
            for index in range(self._count)
        ]

    def describe(self, rows: int) -> records.Boxed:
        """For batches of `rows`. It holds until the next call."""
        for network in self._networks:
            network.reserve(rows)
        self._layers = np.stack([network.layers for network in self._networks])
        self._scratch = aligned_zeros(4, self._count * self._n_outputs * rows)
        values, targets, slopes, by_row = map(address, self._scratch)
        return records.make_record(
            records.CRITICS,
            count=self._count,
            depth=self._layers.shape[1],
            n_outputs=self._n_outputs,
            rows=rows,
            layers=address(self._layers),
            target_layers=address(self._layers[self._count :]),
            target_weights=address(self._target_weights.flat),
            values=values,
            targets=targets,
            slopes=slopes,
            by_row=by_row,
        )
