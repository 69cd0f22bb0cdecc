"""What can be asked of studies."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from rldeck.schemas.base import Body
from rldeck.schemas.vocabulary import Pruner, Sampler
from rldeck.spec.arguments import PlainData
from rldeck.spec.base import Model
from rldeck.spec.submission import Seed
from rldeck.spec.values import Flag, Line, choice, whole

MAX_TRIALS = 2000
MAX_SEEDS_PER_TRIAL = 20

TrialCount = Annotated[int, whole(1, MAX_TRIALS)]


class StudyRequest(Model):
    """Only `spec` and `n_trials` are required."""

    hints: ClassVar[Mapping[str, str]] = {
        "study_name": "Did you mean 'name'?",
        "direction": "Set higher_is_better.",
        "search_space": "Did you mean 'space'?",
        **dict.fromkeys(
            ("algo", "env_id", "n_timesteps", "seeds", "project", "priority"), "It belongs under spec."
        ),
    }

    spec: dict[str, Any]
    """The untuned submission. Each trial trains on all of its seeds."""
    n_trials: TrialCount
    """How many trials to run."""
    max_total_trials: TrialCount | None = None
    """In place of `n_trials`: go on until so many trials are complete or pruned. Failed ones do not count."""
    name: Line | None = None
    """By default, the spec's."""
    space: PlainData | None = None
    """By hyperparameter or `env_kwargs.NAME`, a list of choices or `{low, high, scale, step}`. By default,
    the built-in space."""
    metric: Line | None = None
    """Judge trials by this key of `info` in their evaluations, instead of the return."""
    tag: Line | None = None
    """For a script: judge and prune trials by this tag that it logs. By default, by that of its return."""
    higher_is_better: Flag = True
    """False for a cost."""
    sampler: Annotated[Sampler, choice("sampler", Sampler)] = "tpe"
    pruner: Annotated[Pruner, choice("pruner", Pruner, {"successive_halving": "halving"})] = "median"
    n_jobs: Annotated[int, whole(1, 1000)] | None = None
    """Trials at a time. By default, enough to fill the workers' slots."""
    n_startup_trials: Annotated[int, whole(0, MAX_TRIALS)] = 10
    """Trials that are drawn at random before TPE begins, and completed before the median pruner does."""
    n_evaluations: Annotated[int, whole(1, 100)] = 5
    """Evenly spaced evaluations of each trial. The pruner sees each, and the last is the trial's value."""
    n_finalists: Annotated[int, whole(0, 10)] = 3
    """Top trials that are trained again on new seeds, beside the untuned spec; 0 for no confirmation."""
    n_confirmation_seeds: Annotated[int, whole(1, 50)] = 5
    """How many new seeds."""
    seed: Seed = 0
    """The sampler's seed."""


class Extension(Body):
    """Give one of the two."""

    n_trials: TrialCount | None = Field(default=None, description="So many more trials.")
    max_total_trials: TrialCount | None = Field(
        default=None, description="Go on until so many trials are complete or pruned."
    )

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.n_trials is None) == (self.max_total_trials is None):
            raise ValueError("Give either n_trials or max_total_trials.")
        return self


class Adoption(Body):
    """What is left out stays as in the study's spec."""

    name: str | None = None
    project: str | None = None
    seeds: int | list[int] | None = None
    n_timesteps: int | None = None


class PresetName(Body):
    name: str = Field(max_length=100, description="Letters, digits, dots, hyphens and underscores.")
