"""What comparisons, ablations and sequential tests are asked with."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from rldeck.schemas.base import Body, Text
from rldeck.spec.values import Line

MAX_EXPERIMENTS = 300

MAX_SEQUENTIAL_EXPERIMENTS = 8
MAX_SEQUENTIAL_SEEDS = 200

TableFormat = Literal["markdown", "latex"]
AblationTableFormat = Literal[TableFormat, "csv"]
FigureKind = Literal["curves", "scores", "aggregates", "profiles"]
FigureFormat = Literal["pdf", "svg", "png"]

ACROSS_ENVIRONMENTS: tuple[FigureKind, ...] = ("aggregates", "profiles")


def _distinct(ids: list[str]) -> list[str]:
    if len(set(ids)) < len(ids):
        raise ValueError("An experiment is named twice, and cannot be compared with itself.")
    return ids


def _apart(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] == bounds[1]:
        raise ValueError("The scores that count as 0 and as 1 must differ.")
    return bounds


ExperimentIds = Annotated[list[Text], AfterValidator(_distinct)]
Reference = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_apart)]


class Scoring(Body):
    """What a run's score is."""

    tag: Annotated[Text, Field(min_length=1, max_length=1000)] | None = Field(
        default=None,
        description="Scores every run by the mean of the last tenth of this tag. By default runs are scored "
        "by their closing evaluations if all have one, or else by a return that all have logged.",
    )
    metric: Line | None = Field(
        default=None,
        description="Scores every run by this key of `info` in its closing evaluation, instead of the "
        "return. Experiments whose environments differ can then be compared.",
    )
    under: Annotated[Text, Field(min_length=1)] | None = Field(
        default=None,
        description="The id of one of the experiments. Scores every run by an evaluation of its final model "
        "under that one's environment: its code, data and arguments. `POST /comparisons/evaluations` queues "
        "these for a comparison, and a sequential test queues its own.",
    )
    ignore_code: bool = Field(
        default=False,
        description="Takes your word that the differences in code and data leave the environment the same.",
    )

    @model_validator(mode="after")
    def _one_score(self) -> Self:
        for name in ("metric", "under"):
            if getattr(self, name) and (self.tag or getattr(self, "own_tags", False)):
                raise ValueError(f"Give either {name} or a tag to score by, not both.")
        if self.under and self.ignore_code:
            raise ValueError("Give either under or ignore_code, not both.")
        return self


class Question(Scoring):
    """What "better" means, and how sure a verdict must be."""

    higher_is_better: bool = Field(default=True, description="False for a cost or a loss.")
    level: float = Field(
        default=0.05, ge=0.001, le=0.5, description="The most that the chance of any false verdict may be."
    )


class ComparisonRequest(Question):
    experiments: ExperimentIds = Field(min_length=2, max_length=MAX_EXPERIMENTS)
    own_tags: bool = Field(
        default=False,
        description="Without `tag`: scores each experiment by its own return tag, and takes your word that "
        "these hold the same thing.",
    )
    as_they_are: bool = Field(
        default=False,
        description="Takes each experiment's runs as its seeds whatever their settings, and lets a lead "
        "stand that may come from a larger budget, unequal lag, or the episodes that lack the metric.",
    )
    threshold: FiniteFloat | None = Field(
        default=None, description="What counts as solved. By default, for returns, the environment's own."
    )
    agents: dict[Text, Line] | None = Field(
        default=None,
        description="Across environments: the agent that each experiment, by id, stands for. By default "
        "experiments are matched by their names without the environment, or else by algorithm.",
    )
    references: dict[Text, Reference] = Field(
        default_factory=dict,
        description="Across environments: the scores that count as 0 and as 1 in each, such as a random and "
        "an expert agent's. By default, those of the worst and the best run in the comparison.",
    )


class AblationRequest(Scoring):
    experiments: ExperimentIds = Field(default_factory=list, max_length=MAX_EXPERIMENTS)
    grid: Annotated[Text, Field(min_length=1)] | None = Field(
        default=None, description="The id of a grid, in place of `experiments`."
    )
    x: Text | None = Field(
        default=None,
        description="The setting to plot against. By default the one with most values, and as `y` one that "
        "is crossed with it.",
    )
    y: Text | None = Field(default=None, description="A second setting, for a heat map.")
    own_tags: bool = Field(default=False, description="As in a comparison.")

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if bool(self.grid) == bool(self.experiments):
            raise ValueError("Give either experiments or a grid.")
        if self.y is not None and self.x is None:
            raise ValueError("Give x, the first setting, with y.")
        return self


class CommonEvaluations(Body):
    experiments: ExperimentIds = Field(min_length=2, max_length=MAX_EXPERIMENTS)
    under: Text = Field(description="The id of the one among them whose environment is to score all.")


class SequentialRequest(Question):
    experiments: ExperimentIds = Field(min_length=2, max_length=MAX_SEQUENTIAL_EXPERIMENTS)
    batch_size: int = Field(
        default=5, ge=1, le=MAX_SEQUENTIAL_SEEDS, description="Seeds per experiment between looks."
    )
    max_seeds: int = Field(
        default=30,
        ge=2,
        le=MAX_SEQUENTIAL_SEEDS,
        description="The budget per experiment, with the seeds that it has.",
    )
    fresh: bool = Field(
        default=False,
        description="Counts new seeds only. Choose it if the present scores are why these were picked.",
    )
