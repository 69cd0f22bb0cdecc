"""Comparisons and sequential tests."""

from typing import Any, Literal

from pydantic import Field

from rldeck.schemas.base import Interval, Number, Open, Time, View
from rldeck.schemas.vocabulary import Source, Status

Verdict = Literal["a", "b", "undecided"]
Reason = Literal[
    "decided",
    "inconclusive",
    "too_few_seeds",
    "tie",
    "no_scores",
    "different_scores",
    "different_environments",
    "unfinished",
    "failed_runs",
    "stopped_runs",
    "unequal_budgets",
    "mixed_settings",
    "incomplete_metric",
    "different_code",
    "not_evaluated",
    "unequal_lag",
]
ScoreSource = Literal["closing_evaluation", "last_tenth", "evaluation_under"]
WarningKind = Literal[
    "different_environments",
    "different_scores",
    "unequal_budgets",
    "unfinished_runs",
    "runs_left_out",
    "repeated_seeds",
    "mixed_settings",
    "mixed_starts",
    "sequential_seeds",
    "few_runs",
    "different_code",
    "incomplete_metric",
]


class SeedScore(View):
    run_id: str
    seed: int
    score: Number
    source: Open[ScoreSource]


class StepsToThreshold(View):
    threshold: float
    curve: str = Field(default="", description="What the group's `tag` holds, such as `training return`.")
    reached: int = Field(description="How many of the scored runs' curves reached it.")
    median: float | None = Field(description="Over all scored runs; null unless more than half reached it.")
    steps: list[int | None] = Field(description="For each of the group's `scores`.")


class Group(View):
    experiment_id: str
    name: str = Field(description="The experiment's, made distinct where two share one.")
    environment: str | None
    source: Open[Source]
    tag: str | None = Field(description="The tag of its learning curve, and of scores by a last tenth.")
    budget: int | None = Field(description="Environment steps per run.")
    seeds: int = Field(description="Runs that have a score, or are on their way to one.")
    n: int = Field(description="Runs that have a score, one for each seed.")
    failed: int = Field(description="Seeds that failed or diverged. A verdict holds with them as the worst.")
    mixed_settings: bool = Field(description="Whether its runs recorded different settings.")
    scores: list[SeedScore]
    mean: Number | None = None
    ci: Interval | None = Field(default=None, description="95%, of the mean: Student's t. Needs two runs.")
    iqm: Number | None = Field(default=None, description="The interquartile mean.")
    iqm_ci: Interval | None = Field(
        default=None, description="95%, from order statistics, so within the scores. Needs five runs."
    )
    std: Number | None = None
    steps_to_threshold: StepsToThreshold | None = None


class Pair(View):
    a: str
    b: str
    difference: Number | None = Field(default=None, description="The mean of `a` minus that of `b`.")
    ci: Interval | None = Field(
        default=None,
        description="Of the difference, with a confidence of 1 minus the level: Welch's, but that it "
        "excludes 0 exactly where there is a verdict.",
    )
    p_value: float = Field(
        default=1.0, description="With Holm's correction over all pairs; 1 where no test was made."
    )
    p_uncorrected: float = 1.0
    test: Open[Literal["exact", "monte_carlo", "sequential"]] | None = Field(
        default=None, description="A test needs two runs on each side."
    )
    probability_of_improvement: float | None = Field(
        default=None, description="The chance that a run of `a` beats a run of `b`. A tie counts half."
    )
    verdict: Verdict = Field(default="undecided", description="Which is better.")
    reason: Open[Reason]
    sequential_test: str | None = Field(
        default=None,
        description="The id of the sequential test whose verdict this is. `p_value` is then that test's "
        "level if it decided, and 1 if it did not.",
    )
    seeds_needed: int | None = Field(
        default=None,
        description="Where undecided: seeds per experiment, in all, that would likely give a verdict.",
    )
    sentence: str


class Caution(View):
    kind: Open[WarningKind]
    message: str


class Difference(View):
    key: str
    values: dict[str, Any] = Field(description="By experiment id. One that lacks the setting is left out.")


class Estimate(View):
    value: Number
    ci: Interval | None = Field(description="95%: stratified bootstrap. Needs two runs per environment.")


class Profile(View):
    """The share of runs whose normalised score is above each of the comparison's `thresholds`."""

    share: list[float]
    low: list[float] | None
    high: list[float] | None


class Agent(View):
    name: str
    experiments: list[str] = Field(description="One for each environment.")
    runs: int
    iqm: Estimate
    mean: Estimate
    median: Estimate
    optimality_gap: Estimate
    profile: Profile


class AgentPair(View):
    a: str
    b: str
    probability_of_improvement: Estimate
    p_value: float = Field(description="A stratified permutation test of it, with Holm's correction.")
    verdict: Verdict
    sentence: str


class Normalisation(View):
    environment: str
    zero: Number
    one: Number
    given: bool = Field(description="False where these are the comparison's worst and best run.")


class Across(View):
    """Agents over the environments that they all have scores in."""

    environments: list[Normalisation]
    thresholds: list[Number]
    agents: list[Agent]
    pairs: list[AgentPair]
    method: str


class Under(View):
    """The finished runs, counted by the state of their evaluation under this experiment's environment."""

    experiment_id: str
    finished: int
    waiting: int
    failed: int = Field(description="Or cancelled.")
    missing: int = Field(description="Not asked for yet, with `POST /comparisons/evaluations`.")


class Comparison(View):
    summary: str = Field(description="The verdict, in a sentence.")
    level: float
    metric: str | None = Field(description="The key of `info` that the scores are of; null for returns.")
    metrics: list[str] = Field(
        default_factory=list, description="The keys that all the experiments' closing evaluations have."
    )
    under: Under | None
    may_evaluate_under: list[str] = Field(
        default_factory=list,
        description="Where the environment's code or data differ: an experiment of each version, newest "
        "first, to give as `under`.",
    )
    higher_is_better: bool
    scoring: str = Field(description="Where the scores came from, in words.")
    common_tag: str | None = Field(
        description="The tag that was chosen to score all runs alike, in place of some runs' own scores."
    )
    method: str = Field(description="How the intervals and verdicts were made, in words.")
    curves_note: str = Field(default="", description="How the learning curves differ in kind, if they do.")
    threshold_note: str = Field(default="", description="Which curves the steps to a threshold are of.")
    warnings: list[Caution]
    groups: list[Group]
    pairs: list[Pair]
    differences: list[Difference] = Field(description="The settings that are not the same in all.")
    without_settings: list[str] = Field(description="Experiments that recorded none, so any may differ.")
    across: Across | None = Field(description="Where two or more agents share two or more environments.")


class Decision(View):
    better: str
    worse: str


class SeedBatch(View):
    format: Literal[1] = 1
    seeds: int = Field(description="Per experiment, this batch and those before it.")
    runs: dict[str, list[str]] = Field(description="By experiment id; one with no open pair is absent.")
    added: list[str] = Field(description="The runs that were queued for this batch.")
    scores: dict[str, list[Number]] | None = Field(
        default=None, description="Of the runs that gave one. Null until all have ended."
    )
    tags: dict[str, str] = Field(
        default_factory=dict,
        description="In the first batch of a test of scripts: the tags that score the experiments, by id.",
    )
    decisions: list[Decision] = Field(default_factory=list, description="Made at the look after it.")


class SequentialPair(View):
    a: str
    b: str
    verdict: Verdict
    seeds: int = Field(description="Per experiment, up to the verdict or the latest look.")
    difference: Number | None = Field(
        description="The mean of `a` minus that of `b`, then. After an early stop it tends to be too large."
    )
    sentence: str


class SequentialView(View):
    id: str
    status: Status
    experiments: list[str]
    tag: str | None
    metric: str | None
    under: str | None
    ignore_code: bool = False
    higher_is_better: bool
    level: float
    batch_size: int
    max_seeds: int
    batches: list[SeedBatch]
    pairs: list[SequentialPair]
    left_out: int = Field(description="Runs that failed or gave no finite score. They count as spent.")
    warnings: list[str] = Field(default_factory=list)
    error: str | None = Field(description="Why it stopped early.")
    created_at: Time
    finished_at: Time | None
