"""Rollouts as they are asked for, stored in their jobs, and shown."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainValidator

from rldeck.schemas.runs import Number, Time, View
from rldeck.spec.submission import CheckpointName
from rldeck.spec.values import Count, read_whole, whole
from rldeck.spec.video import VideoFormat, VideoOptions
from rldeck.store.tables import Job, Run, Status
from rldeck.store.tables.experiments import CheckpointKind

CheckpointChoice = CheckpointName | Literal["random"] | int


def _read_checkpoint(value: object) -> object:
    if value in ("final", "best", "best_training", "random"):
        return value
    try:
        return read_whole(value)
    except ValueError:
        raise ValueError("Must be final, best, best_training, random or a step.") from None


class RolloutRequest(VideoOptions):
    checkpoint: (
        Annotated[CheckpointChoice, PlainValidator(_read_checkpoint, json_schema_input_type=CheckpointChoice)]
        | None
    ) = None
    """A kind, a step, or `random` for a random agent. By default final, else best, else the latest."""


class StripRequest(VideoOptions):
    episodes: Annotated[int, whole(1, 1000)] | None = 1
    """Episodes to play with each checkpoint."""
    steps: Count | None = 2_000
    """The most steps to play with each checkpoint."""
    count: Annotated[int, whole(2, 24)] = 6
    """At most this many checkpoints, spread evenly from the first to the last."""


class Model(BaseModel):
    """The checkpoint that a job is to play."""

    kind: CheckpointKind
    step: int
    key: str


class Order(BaseModel):
    """A render job's payload."""

    options: VideoOptions
    model: Model | None
    automatic: bool = False


class RolloutView(View):
    id: str
    run_id: str
    experiment_id: str
    run_seed: int = Field(description="The seed that the run was trained with.")
    status: Status
    waiting: str | None = Field(description="Why no worker can take it, if none can.")
    error: str | None
    checkpoint: CheckpointKind | Literal["random"]
    checkpoint_step: int | None
    format: VideoFormat
    seed: int = Field(description="The seed of the first episode.")
    options: VideoOptions
    automatic: bool = Field(description="Whether this is the video that the experiment got when it ended.")
    created_at: Time
    url: str | None = Field(
        default=None, description="Of the file. This and all below come when it is finished."
    )
    size: int | None = Field(default=None, description="In bytes.")
    returns: list[Number] | None = Field(default=None, description="Of the episodes shown to their end.")
    lengths: list[int] | None = None
    steps: int | None = None
    frames: int | None = None
    fps: float | None = None
    width: int | None = None
    height: int | None = None
    note: str | None = Field(default=None, description="Why the video is shorter than was asked for.")


def rollout_view(job: Job, run: Run) -> RolloutView:
    order = Order.model_validate(job.payload)
    result = {**job.result, "url": f"/api/v1/rollouts/{job.id}/video"} if job.result else {}
    return RolloutView(
        id=job.id,
        run_id=run.id,
        experiment_id=run.experiment_id,
        run_seed=run.seed,
        status=job.status,
        waiting=job.waiting,
        error=job.error,
        checkpoint=order.model.kind if order.model else "random",
        checkpoint_step=order.model.step if order.model else None,
        format=order.options.format,
        seed=order.options.seed,
        options=order.options,
        automatic=order.automatic,
        created_at=job.created_at,
        **{name: value for name, value in result.items() if name in RolloutView.model_fields},
    )
