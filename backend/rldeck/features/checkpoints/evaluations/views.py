"""An evaluation as it is asked for, queued and reported. Its job's row is all that is stored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from rldeck.schemas.base import Body
from rldeck.schemas.runs import Interval, Number, Time, View
from rldeck.spec.submission import MAX_SEED
from rldeck.store.tables import Job, Status
from rldeck.store.tables.experiments import CheckpointKind

MAX_EPISODES = 10_000
CHECKPOINT_HELP = "`final`, `best`, `best_training` or a step. By default final, else best, else the latest."

Purpose = Literal["requested", "best_rescore", "deterministic_rescore"]


class EvaluationRequest(Body):
    checkpoint: Annotated[str, Field(max_length=100)] | Annotated[int, Field(strict=True)] | None = Field(
        default=None, description=CHECKPOINT_HELP
    )
    episodes: int = Field(default=30, ge=1, le=MAX_EPISODES, strict=True)
    deterministic: bool | None = Field(
        default=None, strict=True, description="By default, the spec's `deterministic_eval`."
    )
    env_kwargs: dict[str, Any] | None = Field(
        default=None, description="Laid over the arguments of the spec's evaluation environment."
    )
    seed: int | None = Field(
        default=None,
        ge=0,
        le=MAX_SEED,
        strict=True,
        description="By default that of the run's closing evaluation, which training never sees.",
    )


class Order(BaseModel):
    """The job's payload."""

    purpose: Purpose
    checkpoint: CheckpointKind
    checkpoint_step: int
    key: str
    episodes: int
    deterministic: bool
    env_kwargs: dict[str, Any]
    seed: int | None


class EvaluationView(View):
    id: str
    run_id: str
    status: Status
    waiting: str | None = Field(description="Why no worker can take it, if none can.")
    error: str | None
    purpose: Purpose = Field(
        description="`best_rescore` is queued when a run finishes, and `deterministic_rescore` when the "
        "formats are listed of a checkpoint whose score was of sampled actions."
    )
    checkpoint: CheckpointKind
    checkpoint_step: int
    episodes: int
    deterministic: bool
    env_kwargs: dict[str, Any]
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
    returns: list[Number] | None = None
    lengths: list[int] | None = None


def evaluation_view(job: Job) -> EvaluationView:
    state = {
        name: getattr(job, name)
        for name in ("id", "run_id", "status", "waiting", "error", "created_at", "finished_at")
    }
    return EvaluationView.model_validate(job.payload | (job.result or {}) | state)
