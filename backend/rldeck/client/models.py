"""The server's answers. Fields that a newer server adds are kept, untyped."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["queued", "running", "paused", "finished", "failed", "cancelled"]
ENDED: tuple[Status, ...] = ("finished", "failed", "cancelled")


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow", ser_json_inf_nan="strings")


class Score(Answer):
    mean: float
    std: float
    episodes: int


class Run(Answer):
    id: str
    experiment_id: str
    seed: int
    status: Status
    step: int
    progress: float
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    score: Score | None
    source: str | None
    config: dict[str, Any] | None


class Experiment(Answer):
    id: str
    name: str
    project: str
    labels: list[str]
    status: Status
    algo: str | None
    env_id: str | None
    spec: dict[str, Any] | None
    return_tag: str | None
    warnings: list[str]
    created_at: datetime
    runs: list[Run]


class Series(Answer):
    tag: str
    count: int
    step: list[int]
    value: list[float]
    wall_time: list[float]


class ImportedRun(Answer):
    id: str
    experiment_id: str
    experiment_name: str
    seed: int
    source: str
    change: Literal["created", "updated", "unchanged"]
    points: int
    points_added: int
    model: bool


class Import(Answer):
    id: str
    status: Status
    error: str | None
    runs: list[ImportedRun]
    warnings: list[str]
    skipped: dict[str, int]
