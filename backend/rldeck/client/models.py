"""The server's answers. Fields that a newer server adds are kept, untyped."""

import math
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["queued", "running", "paused", "finished", "failed", "cancelled"]
ENDED: tuple[Status, ...] = ("finished", "failed", "cancelled")
Action = Literal["pause", "resume", "cancel", "retry"]
ModelFormat = Literal["bundle", "onnx", "sb3"]


class Answer(BaseModel):
    # Each is built on first use, since a command needs few of them.
    model_config = ConfigDict(extra="allow", ser_json_inf_nan="strings", defer_build=True)


class Score(Answer):
    mean: float
    std: float
    episodes: int
    success_rate: float | None = None


class MeanScore(Answer):
    """Over seeds, with its 95% interval where there are two or more."""

    mean: float
    low: float | None
    high: float | None
    n: int


class Run(Answer):
    id: str
    experiment_id: str
    seed: int
    status: Status
    waiting: str | None
    step: int
    progress: float
    seconds_left: float | None
    training_seconds: float | None
    compute: str | None
    notes: list[str]
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    score: Score | None
    last_tenth: float | None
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
    progress: float
    seconds_left: float | None
    score: MeanScore | None
    created_at: datetime
    runs: list[Run]

    @property
    def best_run(self) -> Run:
        """By the closing evaluation; without any, the run that has come furthest."""

        def merit(run: Run) -> tuple[float, int]:
            mean = run.score.mean if run.score else math.nan
            return -math.inf if math.isnan(mean) else mean, run.step

        return max(self.runs, key=merit)


class Resolved(Answer):
    spec: dict[str, Any]
    warnings: list[str]


class Converted(Resolved):
    submission: dict[str, Any]


class Checkpoint(Answer):
    kind: Literal["periodic", "best", "best_training", "final"]
    step: int
    score: float | None
    size: int
    sha256: str


class Job(Answer):
    id: str
    status: Status
    error: str | None


class Rollout(Job):
    run_id: str
    checkpoint_step: int | None
    returns: list[float]
    steps: int
    note: str | None


class Evaluation(Job):
    run_id: str
    checkpoint: str
    checkpoint_step: int
    episodes: int
    mean: float
    std: float
    ci: tuple[float, float] | None
    success_rate: float | None
    returns: list[float]
    lengths: list[int]


class Finding(Answer):
    title: str
    message: str
    advice: str


class Group(Answer):
    experiment_id: str
    name: str
    n: int
    mean: float | None
    ci: tuple[float, float] | None
    iqm: float | None


class Pair(Answer):
    a: str
    b: str
    difference: float | None
    ci: tuple[float, float] | None
    p_value: float
    probability_of_improvement: float | None
    verdict: Literal["a", "b", "undecided"]
    reason: str
    sequential_test: str | None
    sentence: str


class Caution(Answer):
    kind: str
    message: str


class Comparison(Answer):
    summary: str
    scoring: str
    warnings: list[Caution]
    groups: list[Group]
    pairs: list[Pair]


class Trial(Answer):
    number: int
    state: Literal["queued", "running", "paused", "complete", "pruned", "failed", "cancelled"]
    params: dict[str, Any]
    value: float | None
    error: str | None


class TrialDetail(Trial):
    hyperparams: dict[str, Any]
    submission: dict[str, Any]


class Confirmation(Answer):
    """A top trial on new seeds; without a number, the untuned spec."""

    number: int | None
    status: Status
    progress: float
    score: MeanScore | None


class Winner(Answer):
    number: int
    params: dict[str, Any]
    value: float
    seeds: int
    untuned_value: float | None
    beats_untuned: bool | None
    shown_better: bool


class StudySummary(Job):
    name: str
    project: str
    phase: Literal["search", "confirmation", "done"]
    algo: str
    env_id: str
    n_trials: int
    n_ended: int
    top_value: float | None
    created_at: datetime


class Study(StudySummary):
    counts: dict[str, int]
    progress: float
    best: Winner | None
    warnings: list[str]
    trials: list[Trial]
    leader: Trial | None
    confirmations: list[Confirmation]


class Token(Answer):
    id: str
    name: str
    read_only: bool
    created_at: datetime
    revoked_at: datetime | None


class NewToken(Token):
    token: str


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


class Import(Job):
    runs: list[ImportedRun]
    warnings: list[str]
    notes: list[str] = []
    skipped: dict[str, int]
