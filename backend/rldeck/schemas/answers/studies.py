"""Studies, their trials and their winners."""

from typing import Annotated, Any, Literal

from pydantic import Field

from rldeck.schemas.answers.experiments import ExperimentScore, StoredSpec
from rldeck.schemas.base import DescribedBy, Open, Time, View
from rldeck.schemas.vocabulary import Outcome, Phase, Pruner, Sampler, Status

TrialState = Literal["queued", "running", "paused"] | Outcome
SearchSpace = dict[
    str, Annotated[dict[str, Any], DescribedBy("rldeck.schemas.requests.dimensions:Dimension")]
]


class TrialView(View):
    number: int
    state: TrialState
    params: dict[str, Any]
    value: float | None = Field(description="The last evaluation, of a complete or a pruned trial.")
    curve: list[float] = Field(description="The evaluations so far, each a mean over the seeds.")
    seconds: float | None = Field(description="Time on a worker, without pauses, summed over the seeds.")
    error: str | None
    experiment_id: str | None


class TrialDetails(TrialView):
    hyperparams: dict[str, Any] = Field(description="All that differ from `preset: defaults`.")
    submission: dict[str, Any] = Field(description="The study's spec with the trial's values, to submit.")


class ConfirmationView(View):
    """On the study's own new seeds; once it has a winner, as they stood then."""

    number: int | None = Field(description="The trial's; null for the untuned spec.")
    experiment_id: str
    status: Status
    progress: float
    score: ExperimentScore | None
    scores: list[float] = Field(description="The score of each seed that has one.")
    failed_seeds: int
    added_seeds: int = Field(description="Seeds that a user has added to it, which the study does not count.")


class Winner(View):
    number: int
    params: dict[str, Any]
    value: float = Field(description="The mean on the new seeds; with no confirmation, the trial's value.")
    seeds: int = Field(description="How many new seeds that is the mean of.")
    untuned_value: float | None = Field(description="The untuned spec's mean on the same seeds.")
    beats_untuned: bool | None = Field(description="By those means alone.")
    shown_better: bool = Field(
        description="Whether a comparison of all candidates on those seeds finds it better than the untuned."
    )
    experiment_id: str | None


class StudySummary(View):
    id: str
    name: str
    project: str
    status: Status
    phase: Phase
    algo: str
    env_id: str
    metric: str | None = Field(description="The key of `info` that all values are of; null for the return.")
    tag: str | None = Field(description="The tag that a script's values are of; null for its return.")
    higher_is_better: bool = True
    sampler: Open[Sampler]
    pruner: Open[Pruner]
    n_trials: int = Field(description="The trials so far, and those that are planned.")
    n_ended: int
    top_value: float | None = Field(description="The best value of a complete trial.")
    winner: int | None = Field(description="The number of the winning trial, once it is confirmed.")
    error: str | None
    created_by: str | None
    created_at: Time
    searched_at: Time | None = Field(description="When the search ended, and the confirmation began.")
    finished_at: Time | None

    @property
    def aim(self) -> str:
        return f"{'highest' if self.higher_is_better else 'lowest'} {self.metric or self.tag or 'return'}"


class StudyView(StudySummary):
    spec: StoredSpec
    space: SearchSpace
    seeds: list[int]
    seed: int
    priority: int
    max_total_trials: int | None
    n_jobs: int | None
    n_startup_trials: int
    n_evaluations: int
    evaluation_interval: int = Field(description="Steps between the points of a trial's curve.")
    n_finalists: int
    n_confirmation_seeds: int
    warnings: list[str]
    waiting: str | None = Field(description="Why its queued runs have not started, while none is training.")
    progress: float = Field(description="The share of the runs that is done, with those that confirm.")
    counts: dict[TrialState, int]
    trials: list[TrialView] = Field(description="Those of the search, without the confirming runs.")
    leader: TrialView | None = Field(description="The best trial of the search so far. It may be luck.")
    confirmations: list[ConfirmationView] = Field(description="Best first.")
    best: Winner | None = Field(description="Null until the study has finished.")


class StudyPlan(View):
    space: SearchSpace
    warnings: list[str]


class Importances(View):
    values: dict[str, float] = Field(description="By PED-ANOVA, highest first. They sum to 1.")
    reason: str | None = Field(default=None, description="Why there are none yet.")
