"""What a script sends."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rldeck.logs.hyperparams import plain_data
from rldeck.logs.limits import Limits
from rldeck.schemas.base import Body, Text
from rldeck.schemas.runs import Number
from rldeck.spec.submission import Labels, Seed
from rldeck.spec.values import Line

Step = Annotated[int, Field(ge=-(2**63), le=2**63 - 1)]


class NewRun(Body):
    experiment: Line = Field(
        description="A name. Runs of one name, project and settings are seeds of one experiment."
    )
    seed: Seed | None = Field(
        default=None, description="By default the config's `seed`, else the lowest that is free."
    )
    config: Annotated[dict[str, Any], AfterValidator(plain_data)] | None = None
    project: Line = "default"
    labels: Labels = ()
    timeout_seconds: float = Field(
        default=600,
        ge=1,
        le=30 * 86_400,
        description="The run is marked failed after this long with no metrics. An empty batch counts.",
    )
    key: Annotated[Text, Field(min_length=16, max_length=255)] | None = Field(
        default=None, description="Random text. A later request with the same key gets the same run."
    )


class NewPoints(Body):
    tag: Annotated[Text, Field(min_length=1, max_length=Limits.tag_length)]
    step: list[Step] = Field(fail_fast=True)
    value: list[Number] = Field(fail_fast=True)
    wall_time: Annotated[list[Number], Field(fail_fast=True)] | None = Field(
        default=None, description="By default, now."
    )

    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        for name, column in (("value", self.value), ("wall_time", self.wall_time)):
            if column is not None and len(column) != len(self.step):
                raise ValueError(f"`step` has {len(self.step):,} entries, and `{name}` has {len(column):,}.")
        return self


class Metrics(Body):
    series: list[NewPoints] = Field(max_length=Limits.tags_per_run, fail_fast=True)


class Ending(Body):
    status: Literal["finished", "failed", "cancelled"] = "finished"
    error: Annotated[Text, Field(max_length=2000)] | None = None
