"""Tokens, the disk, workers and their jobs."""

from typing import Literal

from pydantic import Field

from rldeck.schemas.base import Time, View
from rldeck.schemas.vocabulary import Drain, Status


class TokenView(View):
    id: str
    name: str
    read_only: bool
    created_at: Time
    revoked_at: Time | None


class NewToken(TokenView):
    token: str = Field(description="Shown this once.")


class ExperimentUsage(View):
    id: str
    name: str
    project: str
    in_trash: bool
    bytes: int = Field(
        description="Its runs' files and points, and a deleted run's model that it starts from."
    )


class Usage(View):
    database_bytes: int
    artifact_bytes: int
    trash_bytes: int = Field(description="What emptying the trash would free.")
    free_bytes: int | None = Field(description="On the artifact store's disk, where it is a folder.")
    keep_checkpoints_days: float | None = Field(
        description="How long periodic checkpoints stay; null for ever."
    )
    largest: list[ExperimentUsage]


class Freed(View):
    checkpoints: int = 0
    bytes: int = 0


class WorkerView(View):
    id: str
    host: str
    version: str
    state: Literal["starting", "ready"]
    drain: Drain | None = Field(description="Set while it takes no new job.")
    slots: int = Field(description="Trainings at a time. Each other kind of job has four slots.")
    busy: int = Field(description="Trainings now.")
    devices: list[str]
    unusable_devices: dict[str, str] = Field(
        default_factory=dict, description="Its GPUs that torch cannot compute on, each with the reason."
    )
    memory: int | None = Field(description="In bytes.")
    cores: int | None = Field(default=None, description="Those that its trainings' threads share.")
    threads: int = Field(default=0, description="Those of its running trainings, together.")
    environments: int
    guest: bool = Field(default=False, description="Whether a command started it, for its plugins alone.")
    started_at: Time


class QueuedJob(View):
    id: str
    kind: str
    status: Status
    waiting: str | None
    priority: int
    run_id: str | None
    experiment_id: str | None
    worker_id: str | None
    attempt: int
    error: str | None
    created_at: Time
    started_at: Time | None
    finished_at: Time | None
    experiment_name: str | None
    seed: int | None
