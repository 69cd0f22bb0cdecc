"""What the trainer's own callbacks and progress bar see of it, so that none of them imports it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from rldeck.spec import Spec
from rldeck_engine.algorithms import Algorithm
from rldeck_engine.collect.collector import Budget
from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.evaluation import Evaluation
from rldeck_engine.training.supervision import CheckpointKind


class CallbacksView(Protocol):
    def call_soon(self, callback: Callback) -> None: ...

    def on_evaluation(self, trainer: TrainerView, evaluation: Evaluation, is_best: bool) -> None: ...


class TrainerView(Protocol):
    spec: Spec
    seed: int
    budget: Budget
    algorithm: Algorithm

    @property
    def callbacks(self) -> CallbacksView: ...

    @property
    def step(self) -> int: ...

    @property
    def episodes(self) -> int: ...

    @property
    def progress(self) -> float: ...

    @property
    def mean_return(self) -> float | None: ...

    @property
    def evaluations_wait(self) -> bool: ...

    def log(self, tag: str, value: float) -> None: ...

    def stop(self, reason: str) -> None: ...

    def keep(self, kind: CheckpointKind, score: Evaluation | float | None = None) -> None: ...

    def evaluate(
        self,
        episodes: int = ...,
        seed: int | None = None,
        deterministic: bool | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
    ) -> Evaluation: ...
