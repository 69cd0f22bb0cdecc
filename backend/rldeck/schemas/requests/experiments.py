"""Finding and changing experiments. A submission itself is `rldeck.spec.Submission`."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from rldeck.schemas.base import Body, Text
from rldeck.schemas.vocabulary import Source, Status
from rldeck.spec.submission import MAX_SEEDS, Labels
from rldeck.spec.values import Line

Sort = Literal[
    "created_at", "-created_at", "name", "-name", "score", "-score",
    "status", "-status", "algo", "-algo", "env_id", "-env_id",
]  # fmt: skip


class Selection(BaseModel):
    q: str = Field(
        default="",
        max_length=200,
        description="Words, each in the name, notes, labels, algorithm or environment.",
    )
    name: str | None = None
    project: str | None = None
    status: list[Status] = []
    algo: list[str] = Field(default=[], max_length=100)
    env_id: list[str] = Field(default=[], max_length=100)
    source: Source | None = None
    label: list[str] = Field(
        default=[], max_length=100, description="Labels that an experiment must all have."
    )
    grid: str | None = Field(default=None, description="The id of a grid.")
    trash: bool = Field(default=False, description="Lists the deleted experiments instead.")
    sort: Sort = "-created_at"


class Filters(Selection):
    fold: bool = Field(default=False, description="Lists only the first of each grid's experiments.")
    limit: int = Field(default=50, ge=1, le=1000)
    cursor: int = Field(default=0, ge=0, le=2**31, description="A page's `next`.")


class Changes(Body):
    """The fields that are given change. The spec never does."""

    name: Line | None = None
    project: Line | None = None
    labels: Labels | None = None
    notes: Annotated[Text, Field(max_length=100_000)] | None = None
    return_tag: Annotated[Text, Field(min_length=1, max_length=1000)] | None = None
    env_id: Line | None = Field(default=None, description="Only of logs from elsewhere, which have no spec.")
    priority: int | None = Field(default=None, ge=-100, le=100, strict=True)


class MoreSeeds(Body):
    count: int = Field(ge=1, le=MAX_SEEDS, strict=True)


class RunAgain(Body):
    name: Line | None = Field(default=None, description="By default the old one, with `-again`.")
