"""The fixed choices that tables, requests and answers share."""

from typing import Literal

Status = Literal["queued", "running", "paused", "finished", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("running", "queued", "paused")
ENDED: tuple[Status, ...] = ("finished", "failed", "cancelled")

Action = Literal["pause", "resume", "cancel", "retry"]

ScriptKind = Literal["function", "command"]
Source = Literal["trained", "imported", "logged"]
CheckpointKind = Literal["periodic", "best", "best_training", "final"]
# `latest` is the recovery checkpoint of a run that has not finished.
StartKind = Literal[CheckpointKind, "latest"]

ModelFormat = Literal["bundle", "onnx", "sb3"]
EvaluationPurpose = Literal[
    "requested", "score", "best_rescore", "deterministic_rescore", "comparison", "robustness"
]
EpisodeRank = Literal["worst", "median", "best"]

Sampler = Literal["tpe", "random", "grid"]
Pruner = Literal["median", "halving", "none"]
Phase = Literal["search", "confirmation", "done"]
Outcome = Literal["complete", "pruned", "failed", "cancelled"]

# A drained worker takes no new job. Its running ones finish, or save their state for another worker.
Drain = Literal["finish", "hand_over"]
