"""A group-sequential permutation test of two agents, after AdaStop (Mathieu et al. 2024).

Scores come in batches, and after each the test may stop. If the agents are equal, any dealing of each batch's
scores between them was as likely as the one seen. The test follows many such dealings through the looks, and
at each look stops the most extreme of them, as many as the level spent so far allows. The true dealing is one
among equals, so its chance of ever being stopped is at most the level, for any distribution of scores.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.features.compare.statistics.permutation import random_subsets
from rldeck.features.curves.statistics import Floats

_DEALINGS = 20_000
_TIE = 1e-9  # of the scores' spread


class Batch(NamedTuple):
    a: Floats
    b: Floats
    budget_spent: float  # the share of the seed budget, this batch included


def level_spent(level: float, budget_spent: float) -> float:
    """Lan and DeMets's Pocock-like function: it spends early, as an early stop is what saves training."""
    return level * math.log1p((math.e - 1) * budget_spent)


def decide(batches: Sequence[Batch], level: float) -> Literal["a", "b"] | None:
    """The agent with the higher scores, if the test stops at any of these looks."""
    leads = np.zeros(_DEALINGS)  # of `a` in each dealing; the first is the true one
    going = np.ones(_DEALINGS, np.bool_)
    spread = 0.0
    scale = max(np.abs(scores).max(initial=0) for batch in batches for scores in (batch.a, batch.b)) or 1.0
    for number, (a, b, budget_spent) in enumerate(batches):
        if len(a) and len(b):
            pooled = np.concatenate([a, b]) / scale  # or sums of huge scores would overflow
            pooled -= pooled[0]
            leads += _dealings(number, len(a), len(b)) @ (pooled - pooled.mean())
            spread += float(np.ptp(pooled))
        may_stop = int(level_spent(level, budget_spent) * _DEALINGS) - np.count_nonzero(~going)
        boundary = -np.partition(-np.abs(leads[going]), may_stop)[may_stop]
        going &= np.abs(leads) <= boundary + _TIE * spread
        if not going[0]:
            return "a" if leads[0] > 0 else "b"
    return None


def can_decide(batch_sizes: Iterable[int], level: float) -> bool:
    """Whether batches of these sizes, per agent, can be dealt in enough ways to reach the level."""
    return max(2 / math.prod(math.comb(2 * size, size) for size in batch_sizes), 1 / _DEALINGS) <= level


@lru_cache(maxsize=8)
def _dealings(batch_number: int, n_a: int, n_b: int) -> NDArray[np.bool_]:
    """Seeded by the batch's number, so that each look finds the earlier ones as they were."""
    dealings = random_subsets(np.random.default_rng(batch_number), n_a + n_b, n_a, _DEALINGS)
    dealings[0] = np.arange(n_a + n_b) < n_a
    return dealings
