"""Checkpoints, their downloads, their evaluations and their videos."""

from typing import Annotated, Any, Literal

from pydantic import Field

from rldeck.schemas.answers.experiments import CodeView, MetricGaps, Metrics
from rldeck.schemas.base import DescribedBy, Interval, Number, Open, Time, View
from rldeck.schemas.vocabulary import (
    CheckpointKind,
    EvaluationPurpose,
    ModelFormat,
    Status,
)


class EvaluationView(View):
    id: str
    run_id: str
    status: Status
    waiting: str | None = Field(description="Why it has not started, if it is queued and has to wait.")
    error: str | None
    purpose: Open[EvaluationPurpose] = Field(
        description="`score` is one that the training made itself. "
        "`best_rescore` is queued when a run finishes, and `deterministic_rescore` when the "
        "formats are listed of a checkpoint whose score was of sampled actions. "
        "`comparison` is for a comparison or a sequential test that has `under`. "
        "`robustness` is a part of a robustness check."
    )
    checkpoint: Open[CheckpointKind]
    checkpoint_step: int
    episodes: int
    deterministic: bool
    env_kwargs: dict[str, Any]
    code: CodeView | None = Field(
        default=None,
        description="What it ran in place of its experiment's code. It is then no part of the run's score.",
    )
    under: str | None = Field(default=None, description="The experiment whose environment it was played in.")
    seed: int | None = Field(description="With `episodes`, it repeats the result in `Policy.evaluate`.")
    created_at: Time
    finished_at: Time | None
    mean: Number | None = None
    std: Number | None = Field(default=None, description="Across episodes, without Bessel's correction.")
    ci: Interval | None = Field(
        default=None, description="Student's 95% interval of the mean, across episodes. Null for one episode."
    )
    success_rate: float | None = Field(
        default=None, description="Where the environment reports `is_success`."
    )
    metrics: Metrics = Field(default_factory=dict)
    metric_gaps: MetricGaps = Field(default_factory=dict)
    returns: list[Number] | None = None
    lengths: list[int] | None = None


class CheckpointView(View):
    id: str
    kind: Open[CheckpointKind]
    step: int
    score: float | None = Field(description="The mean return that was measured when it was kept.")
    rescore: EvaluationView | None = Field(
        description="For the best checkpoint, whose `score` is the luckiest of many: one on unseen seeds."
    )
    size: int = Field(description="Of the bundle, in bytes.")
    sha256: str
    created_at: Time


class FormatView(View):
    format: Open[ModelFormat]
    available: bool
    reason: str | None = Field(
        description="Why the format cannot hold this model, or no worker can write it."
    )
    filename: str
    url: str
    size: int | None = Field(description="In bytes. Null, like the digest, until the file has been made.")
    sha256: str | None
    snippet: str = Field(description="Python that plays an episode with the file.")
    deterministic: bool = Field(description="Whether the snippet plays deterministic actions, or samples.")
    score: Number | None = Field(description="The mean return of such actions, where it has been measured.")
    evaluation: EvaluationView | None = Field(
        description="The one that gave `score`, or that will. Null where training measured it."
    )


class RolloutView(View):
    id: str
    run_id: str
    experiment_id: str
    run_seed: int = Field(description="The seed that the run was trained with.")
    status: Status
    waiting: str | None = Field(description="Why it has not started, if it is queued and has to wait.")
    error: str | None
    checkpoint: Open[CheckpointKind | Literal["random"]]
    checkpoint_step: int | None
    format: Open[Literal["gif", "mp4"]]
    seed: int = Field(description="The seed of the first episode.")
    options: Annotated[dict[str, Any], DescribedBy("rldeck.spec.video:VideoOptions")]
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
