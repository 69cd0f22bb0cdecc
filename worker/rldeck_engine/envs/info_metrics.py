"""One number per episode for each key of `info` that is followed, and their means over episodes."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from rldeck.spec.info_metrics import MAX_METRICS, InfoMetrics, is_metric_key
from rldeck_engine.envs.spaces import State

Metrics = dict[str, float]
"""An episode's. NaN stands for a key that was given, but not as a number."""

_LARGEST = 1e300  # so that no sum of values overflows
_COMBINE: dict[str, Callable[[float, float], float]] = {
    "sum": float.__add__,
    "mean": float.__add__,
    "min": min,
    "max": max,
}


def as_number(value: Any) -> float | None:
    """True counts as 1, and an array of one number as that number. Text is never one."""
    if isinstance(value, np.ndarray | np.generic):
        return float(value.item()) if value.size == 1 and value.dtype.kind in "biuf" else None
    if not hasattr(value, "__float__"):
        return None
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):  # the last is torch's, for a longer tensor
        return None


def _number_or_nan(value: Any) -> float:
    number = as_number(value)
    return math.nan if number is None else number


def summed_keys(info_metrics: InfoMetrics) -> list[str]:
    named = info_metrics if isinstance(info_metrics, dict) else {}
    return [key for key, reduction in named.items() if reduction == "sum"]


class InfoMeter:
    """Follows one environment. Only a key that is reduced over steps costs anything per step."""

    def __init__(self, info_metrics: InfoMetrics) -> None:
        named = info_metrics if isinstance(info_metrics, dict) else {}
        self._takes_all = info_metrics == "auto"
        self._at_end = [key for key, reduction in named.items() if reduction == "last"]
        self.stepwise = {key: reduction for key, reduction in named.items() if reduction != "last"}
        # By key, the value so far and the steps that gave one: above the wrappers, and beneath them.
        self._running: tuple[dict[str, tuple[float, int]], ...] = ({}, {})

    def of_last(self, info: Mapping[Any, Any]) -> Metrics:
        if not self._takes_all:
            return {key: _number_or_nan(info[key]) for key in self._at_end if info.get(key) is not None}
        found = {}
        for key, value in info.items():
            if (number := as_number(value)) is not None and is_metric_key(key):
                found[key] = number
                if len(found) > MAX_METRICS:  # one too many, by which the reader knows that there are more
                    break
        return found

    def add(self, info: Mapping[Any, Any], *, bare: bool = False) -> None:
        running = self._running[bare]
        for key, reduction in self.stepwise.items():
            if (value := info.get(key)) is None:
                continue
            number = value if type(value) is float else _number_or_nan(value)
            total, steps = running.get(key, (number, 0))
            if steps:  # `min` and `max` keep a NaN only if it comes first
                total = number if math.isnan(number) else _COMBINE[reduction](total, number)
            running[key] = total, steps + 1

    def around(self, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def metered_step(action: Any) -> Any:
            result = step(action)
            self.add(result[4])
            return result

        return metered_step

    def pop_totals(self) -> Metrics:
        """Ends the episode. The bare environment's steps count where it gives the key: wrappers skip some."""
        wrapped, bare = self._running
        self._running = ({}, {})
        return {
            key: total / steps if self.stepwise[key] == "mean" else total
            for key, (total, steps) in (wrapped | bare).items()
        }

    def state_dict(self) -> State:
        return {"running": [[[key, *held] for key, held in layer.items()] for layer in self._running]}

    def load_state_dict(self, state: State) -> None:
        self._running = tuple(
            {key: (total, steps) for key, total, steps in layer if key in self.stepwise}
            for layer in state.get("running", ([], []))
        )


class Means(NamedTuple):
    values: Metrics
    """Each over the episodes that gave it a finite number."""
    gaps: dict[str, int]
    """For a key that some episodes gave none, how many."""


def means_of(episodes: Collection[Mapping[str, float]], summed: Iterable[str] = ()) -> Means:
    """A key of `summed` that some episode has counts as 0 in the others: a sum over no steps."""
    given: defaultdict[str, list[float]] = defaultdict(list)
    for metrics in episodes:
        for key, value in metrics.items():
            given[key].append(value)
    for key in given.keys() & set(summed):
        given[key] += [0.0] * (len(episodes) - len(given[key]))
    means = Means({}, {})
    for key in sorted(given, key=lambda key: -len(given[key]))[:MAX_METRICS]:
        if finite := [value for value in given[key] if abs(value) < _LARGEST]:
            # A constant has itself as its mean, whatever the number of episodes, so that ties stay ties.
            means.values[key] = finite[0] if min(finite) == max(finite) else fmean(finite)
        if missing := len(episodes) - len(finite):
            means.gaps[key] = missing
    return means
