"""An experiment's scores across values of an argument of its environment."""

from typing import Any

from pydantic import Field

from rldeck.schemas.answers.ablations import Axis
from rldeck.schemas.answers.experiments import CodeView
from rldeck.schemas.base import Interval, Number, Time, View
from rldeck.schemas.vocabulary import Status


class OverSeeds(View):
    mean: Number | None = None
    ci: Interval | None = Field(default=None, description="95%, of the mean: Student's t. Needs two seeds.")
    n: int = Field(default=0, description="Seeds that have a score.")
    gaps: int = Field(default=0, description="Episodes that gave no finite number, and are left out.")


class SeedEvaluation(View):
    id: str = Field(description="For `GET /evaluations/{id}`, which has every episode.")
    run_id: str
    seed: int = Field(description="The seed that the run was trained with.")
    status: Status
    mean: Number | None = Field(description="The mean return over the episodes.")
    metrics: dict[str, Number]


class RobustnessPoint(View):
    """One value."""

    value: Any
    score: OverSeeds = Field(description="Of the return.")
    metrics: dict[str, OverSeeds] = Field(description="By key of `info`.")
    evaluations: list[SeedEvaluation]


class Robustness(View):
    id: str
    experiment_id: str
    status: Status = Field(description="`failed` once all evaluations have ended, if any of them failed.")
    waiting: str | None = Field(description="Why nothing of it is running, if it has to wait.")
    error: str | None = Field(description="Why evaluations failed, and at which values.")
    progress: float = Field(description="The share of the evaluations that have ended.")
    argument: str
    trained_with: str | None = Field(
        description="The argument's value in training, written as the axis's labels are. Null where the spec "
        "leaves it to the environment."
    )
    checkpoint: str
    episodes: int = Field(description="For each seed and value.")
    deterministic: bool
    env_kwargs: dict[str, Any] = Field(description="The other arguments that were changed.")
    code: CodeView | None = Field(description="What it ran in place of its experiment's code.")
    conditions: str = Field(description="What a seed's score is, in words.")
    seeds: int = Field(description="The experiment's seeds, also those that were not evaluated.")
    x: Axis
    points: list[RobustnessPoint] = Field(description="In the order of the axis's values.")
    metrics: list[str] = Field(description="The keys of `info` that any evaluation has given.")
    warnings: list[str]
    created_at: Time
