"""What scripts send, and what imports, exports and RL Zoo's files are asked with."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from pydantic_core import from_json

from rldeck.logs.hyperparams import plain_data
from rldeck.logs.limits import Limits
from rldeck.logs.paths import Format, Piece
from rldeck.logs.tables.layouts import Layout
from rldeck.schemas.base import Body, Number, Text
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


_FromJson = BeforeValidator(lambda value: from_json(value) if isinstance(value, str) else value)


class ImportOptions(Body):
    """The form's fields beside `files`."""

    project: Line = "default"
    env_id: Line | None = Field(
        default=None, description="The environment of the models. It wins over what their files say."
    )
    name: Line | None = Field(default=None, description="The name of the folder that the paths start in.")
    mapping: Annotated[dict[Line, list[Text]], _FromJson] = Field(
        default={}, description="JSON: each experiment's files or folders; positions number the seeds."
    )
    live: bool = Field(default=False, description="Shows the runs that have grown as running, for a while.")
    follower: Line | None = Field(
        default=None, description="Random text. The files are kept under it for an hour, for later `pieces`."
    )
    pieces: Annotated[list[Piece], _FromJson] = Field(
        default=[],
        description="JSON: `[start, stop, digest]` for each of a follower's files, which holds only the "
        "bytes from `start` to `stop`. The digest is the SHA-256 of all bytes before `stop`.",
    )


class Move(Body):
    runs: list[Text] = Field(min_length=1, max_length=1000)
    experiment_id: Text | None = Field(default=None, description="The experiment that takes the runs.")
    name: Line | None = Field(default=None, description="Or the name of a new one, in the runs' project.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.experiment_id is None) == (self.name is None):
            raise ValueError("Give either `experiment_id` or `name`.")
        return self


class Split(Body):
    file: Text | None = Field(
        default=None,
        description="The later training's first file; by default the one that replaced the most.",
    )


class ExportOptions(BaseModel):
    format: Format = Field(
        default="csv", description="`tensorboard` is a zip of event files, with any media."
    )
    layout: Layout = Field(
        default="writer",
        description="`name, tag, value, dw_time_elapsed, global_step, n_simu`, or `tag, name, n_simu, x, y`.",
    )
    tag: list[str] = Field(default=[], description="Only these tags. By default, all.")


class SelectionOptions(ExportOptions):
    experiment: list[str] = Field(default=[], description="Ids of experiments, each with all its runs.")
    run: list[str] = Field(default=[], description="Ids of single runs.")


class ZooConfig(Body):
    yaml: str = Field(description="A hyperparameter file, one entry, or a run's `config.yml` or `args.yml`.")
    algo: str | None = Field(default=None, description="Required unless an `args.yml` names it.")
    env_id: str | None = Field(default=None, description="Required unless the files name just one.")
    args: str | None = Field(default=None, description="The `args.yml` that goes with a `config.yml`.")
