"""The two ways through an LSTM: one step of each environment, and a minibatch of sequences.

A state has a row for each sequence: every layer's output, and then every layer's cell.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from rldeck_engine.arrays import Array, Indices

Run: TypeAlias = Callable[[nn.LSTM, Tensor, Tensor], Tensor]
"""From features and states to the last layer's outputs."""

_MOST_PADDING = 2
"""Sequences share a call while that leaves at most this many rows for each real one."""

# The optimiser keeps all weights in one tensor, so cuDNN copies the LSTM's out of it, as it should.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


def step(lstm: nn.LSTM, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs and the next state. For one step, cells cost far less than the module's own call."""
    before, outputs, cells = state.split(lstm.hidden_size, 1), [], []
    for layer, weights in enumerate(lstm.all_weights):
        features, cell = torch.lstm_cell(features, before[layer :: lstm.num_layers], *weights)
        outputs.append(features)
        cells.append(cell)
    return features, torch.cat(outputs + cells, 1)


class Sequences:
    """A minibatch's rows, cut into the sequences that begin at `firsts`.

    Those of like length lie side by side, padded at their ends, and go through the LSTM in one call. Nothing
    else sees the padding.
    """

    def __init__(self, firsts: Indices, n_rows: int, load: Callable[[Array], Tensor]) -> None:
        lengths = np.diff(firsts, append=n_rows)
        self._groups: list[tuple[Tensor, Tensor]] = []
        places, taken = np.empty(n_rows, np.int64), 0
        for members in _of_like_length(lengths):
            steps = np.arange(lengths[members[0]])[:, None]
            is_real = steps < lengths[members]
            rows = firsts[members] + steps * is_real
            places[rows[is_real]] = taken + np.flatnonzero(is_real)
            taken += rows.size
            self._groups.append((load(members), load(rows.ravel())))
        self._places = load(places)

    def __call__(self, lstm: nn.LSTM, features: Tensor, states: Tensor) -> Tensor:
        """The outputs for each row. `states` are those from which the sequences begin."""
        outputs = []
        for members, rows in self._groups:
            count = len(members)
            first = states[members].view(count, 2, lstm.num_layers, -1).permute(1, 2, 0, 3).contiguous()
            padded = features.index_select(0, rows).view(-1, count, lstm.input_size)
            outputs.append(lstm(padded, first.unbind())[0].flatten(0, 1))
        return torch.cat(outputs).index_select(0, self._places)


def _of_like_length(lengths: Indices) -> Iterator[Indices]:
    """Groups of sequences, each with its longest first."""
    rest = np.argsort(-lengths, kind="stable")
    while len(rest):
        padded = lengths[rest[0]] * np.arange(1, len(rest) + 1)
        count = np.count_nonzero(padded <= _MOST_PADDING * lengths[rest].cumsum())
        yield rest[:count]
        rest = rest[count:]
