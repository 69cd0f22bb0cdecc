"""The training curves of the values in `info`, and the notes that keep them from misleading."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from rldeck.spec.info_metrics import MAX_METRICS, InfoMetrics
from rldeck.text import listed
from rldeck_engine.envs.info_metrics import Metrics, means_of, summed_keys
from rldeck_engine.training.evaluation import Evaluation

_KEYS_WITH_A_NOTE = 5


def admit(known: dict[str, None], keys: Iterable[str]) -> list[str]:
    """Those of `keys` that have a curve. The first to come get one, so a run's number of tags is bounded."""
    for key in keys:
        if len(known) < MAX_METRICS:
            known.setdefault(key)
    return [key for key in keys if key in known]


class InfoCurves:
    def __init__(self, info_metrics: InfoMetrics, window: int, note: Callable[[str], None]) -> None:
        self._named = list(info_metrics) if isinstance(info_metrics, dict) else []
        self._summed, self._note = summed_keys(info_metrics), note
        self._episodes: deque[Metrics] = deque(maxlen=window)
        self._known: dict[str, None] = {}
        self._noted: list[str] = []

    def add(self, metrics: Metrics) -> None:
        if metrics and not metrics.keys() <= self._known.keys():
            kept = admit(self._known, metrics)
            if len(kept) < len(metrics):
                self._note(
                    f"The environment's info has more than {MAX_METRICS} numeric keys, and only the first "
                    f"{MAX_METRICS} are logged. Choose them with info_metrics."
                )
                metrics = {key: metrics[key] for key in kept}
        self._episodes.append(metrics)

    def means(self) -> Metrics:
        if not self._known:
            return {}
        values, gaps = means_of(self._episodes, self._summed)
        self._note_gaps(gaps)
        return self._empty_sums(gaps) | values

    def completed(self, evaluation: Evaluation) -> Evaluation:
        self._note_gaps(evaluation.metric_gaps)
        return replace(evaluation, metrics=self._empty_sums(evaluation.metric_gaps) | evaluation.metrics)

    def _empty_sums(self, gaps: dict[str, int]) -> Metrics:
        """A sum is 0 where no step gave its key. That it was ever given tells this from a misspelling."""
        return {key: 0.0 for key in self._summed if key in self._known and key not in gaps}

    def _note_gaps(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self._noted and len(self._noted) < _KEYS_WITH_A_NOTE:
                self._noted.append(key)
                others = " Further keys get no such note." if len(self._noted) == _KEYS_WITH_A_NOTE else ""
                self._note(
                    f"Some episodes gave no finite number for {key!r} in info, and its means leave those "
                    f"out.{others}"
                )

    def note_unseen(self) -> None:
        if self._episodes and (unseen := [repr(key) for key in self._named if key not in self._known]):
            self._note(f"info_metrics names {listed(unseen)}, which no training episode gave in its info.")

    def state_dict(self) -> dict[str, Any]:
        episodes = [list(metrics.items()) for metrics in self._episodes]
        return {"episodes": episodes, "known": list(self._known), "noted": list(self._noted)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._episodes.clear()
        self._episodes.extend(map(dict, state.get("episodes", ())))
        self._known, self._noted = dict.fromkeys(state.get("known", ())), list(state.get("noted", ()))
