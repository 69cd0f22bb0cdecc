"""Experiments and their runs."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rldeck.schemas.base import (
    DescribedBy,
    Number,
    Open,
    Time,
    View,
)
from rldeck.schemas.vocabulary import (
    ScriptKind,
    Source,
    StartKind,
    Status,
)

_StoredMean = Annotated[
    Number | None, BeforeValidator(lambda stored: stored["mean"] if isinstance(stored, dict) else stored)
]


Metrics = Annotated[
    dict[str, float],
    Field(description="By key of `info`, the mean over the episodes that gave it a finite number."),
]
MetricGaps = Annotated[
    dict[str, int], Field(description="For a key that some episodes gave no finite number, how many.")
]


class RunScore(View):
    mean: Number
    std: Number
    episodes: int
    success_rate: float | None = None
    metrics: Metrics = Field(default_factory=dict)
    metric_gaps: MetricGaps = Field(default_factory=dict)


class RunView(View):
    id: str
    experiment_id: str
    seed: int
    status: Status
    removed: bool = Field(default=False, description="Whether it is among its experiment's `removed_runs`.")
    waiting: str | None = Field(description="Why it has not started, if it is queued and has to wait.")
    attempt: int = Field(description="How many times a worker has started the run.")
    step: int
    progress: float = Field(description="The share of the budget that is spent, from 0 to 1.")
    seconds_left: float | None
    training_seconds: float | None = Field(description="Time on a worker so far, without pauses and outages.")
    checkpoint_step: int | None = Field(description="The step from which a crash would resume.")
    compute: str | None = Field(description="The learner in use: `fused` or `torch`.")
    compute_reason: str | None
    started_at: Time | None
    finished_at: Time | None
    error: str | None
    traceback: str | None
    score: RunScore | None = Field(description="The closing evaluation, on unseen seeds.")
    last_tenth: _StoredMean = Field(
        description="The score of a finished run from elsewhere, or of a script's with no closing "
        "evaluation: the mean of the last tenth of its return."
    )
    notes: list[str]
    versions: dict[str, str] | None
    media_count: int = Field(default=0, description="How many images, videos, histograms and texts it has.")
    source: str | None = Field(description="An imported run's folder inside its upload.")
    config: dict[str, Any] | None = Field(description="Hyperparameters of a run that was trained elsewhere.")


ResolvedSpec = Annotated[dict[str, Any], DescribedBy("rldeck.spec:Spec")]
# Sent as it was stored, so that no later change to the models can keep an old experiment from opening.
StoredSpec = Annotated[dict[str, Any], Field(description="Resolved. It is itself a valid submission.")]


class ExperimentScore(View):
    """The runs' scores: their mean, and its 95% interval (Student's t) where n is 2 or more."""

    mean: float
    low: float | None
    high: float | None
    n: int
    basis: Open[Literal["closing_evaluation", "last_tenth"]] = Field(
        description="A run that was trained elsewhere, or by a script that returned no `predict`, scores "
        "the mean of the last tenth of the return tag."
    )


class StartingPoint(View):
    """A run's model at one step, which a training can start from."""

    kind: Open[StartKind] = Field(
        description="`latest` is the recovery checkpoint of a run that has not finished."
    )
    step: int
    optimizer: bool = Field(description="Whether the optimiser's state comes with the model.")
    replay_buffer: bool = Field(description="Whether a replay buffer can come, or has come, with it.")


class TrainedFrom(StartingPoint):
    run_id: str
    experiment_name: str
    seed: int
    deleted: bool = Field(description="Whether that run is in the trash, or gone. Its model is kept anyway.")


class CodeView(View):
    """A snapshot of plugins' code."""

    digest: str
    git_commit: str | None = Field(description="Null where the plugin is in no git repository.")
    git_dirty: bool | None = Field(description="Whether the snapshot's files differ from that commit's.")


class ExperimentView(View):
    id: str
    name: str
    project: str
    labels: list[str]
    notes: str
    source: Open[Source]
    script: Open[ScriptKind] | None = Field(
        description="Set where its algorithm is a user's function or command, which cannot be paused."
    )
    status: Status
    algo: str | None
    env_id: str | None
    spec: StoredSpec | None
    config: dict[str, Any] | None = Field(description="Hyperparameters of runs that were trained elsewhere.")
    code: CodeView | None = Field(
        description="The plugin code that it is pinned to; null where it uses none."
    )
    trained_from: TrainedFrom | None = Field(description="What its `trained_agent` was pinned to.")
    grid_id: str | None = Field(description="The grid whose file makes it.")
    warnings: list[str]
    return_tag: str | None = Field(description="The tag that holds the episodes' return.")
    reward_threshold: float | None = Field(
        description="The return at which the environment counts as solved."
    )
    progress: float
    seconds_left: float | None
    score: ExperimentScore | None
    priority: int = Field(description="Queued runs start in order of priority, highest first, then of age.")
    created_by: str | None = Field(description="The name of the token that made it.")
    created_at: Time
    deleted_at: Time | None
    runs: list[RunView]
    removed_runs: list[RunView] = Field(
        default_factory=list,
        description="Failed or cancelled runs that a user has removed. Comparisons still allow for them.",
    )

    @property
    def best_run(self) -> RunView:
        """By its score; without any, the run that has come furthest."""

        def merit(run: RunView) -> tuple[float, int]:
            mean = run.score.mean if run.score else math.nan if run.last_tenth is None else run.last_tenth
            return -math.inf if math.isnan(mean) else mean, run.step

        return max(self.runs, key=merit)


class Validation(View):
    spec: ResolvedSpec
    warnings: list[str]


class Log(View):
    text: str = Field(description="The end of what the training process printed, over all attempts.")


class FileView(View):
    path: str = Field(description="From the run's folder.")
    size: int
    sha256: str


class Project(View):
    name: str
    count: int


class Facets(View):
    """The values that experiments have, to filter by."""

    labels: list[str]
    algos: list[str]
    env_ids: list[str]


FindingKind = Literal["kl_explosion", "entropy_collapse", "value_divergence", "outlier_seed"]


class AffectedRun(View):
    run_id: str
    seed: int
    step: int | None = Field(description="Where it began.")


class Finding(View):
    kind: Open[FindingKind]
    title: str
    message: str
    advice: str
    tag: str | None = Field(description="The chart that shows it.")
    runs: list[AffectedRun]
