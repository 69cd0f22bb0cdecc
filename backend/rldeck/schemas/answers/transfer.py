"""Imports, scripts' batches, and RL Zoo's files."""

from typing import Any, Literal

from pydantic import Field

from rldeck.schemas.answers.experiments import ResolvedSpec, RunView
from rldeck.schemas.base import Open, Time, View
from rldeck.schemas.vocabulary import Status


class Stored(View):
    points: int = Field(description="How many points the batch held.")


class ImportedRunView(View):
    id: str
    experiment_id: str
    experiment_name: str
    seed: int
    source: str = Field(description="The run's folder inside the upload, `.` for its root.")
    change: Open[Literal["created", "updated", "unchanged"]]
    tags: int
    points: int
    points_added: int
    media: int = Field(default=0, description="How many images, videos, histograms and texts the run has.")
    media_added: int = 0
    model: bool
    deleted: bool = Field(default=False, description="Whether it has since gone, or is in the trash.")


class ImportResult(View):
    runs: list[ImportedRunView] = Field(default=[])
    warnings: list[str] = Field(default=[], description="What was skipped or replaced.")
    notes: list[str] = Field(default=[], description="Which folders were taken for seeds, and which not.")
    skipped: dict[str, int] = Field(default={}, description="What was seen and not kept, such as graphs.")


class ImportView(ImportResult):
    id: str
    status: Status
    waiting: str | None = Field(description="Why it has not started, if it is queued and has to wait.")
    error: str | None
    project: str
    files: int
    bytes: int
    names: list[str] = Field(description="The first few files and folders at the top of the upload.")
    created_at: Time
    finished_at: Time | None


class ResumeView(View):
    file: str = Field(description="An event file that was taken to go on with the run's earlier ones.")
    step: int | None = Field(description="The step of its first point.")
    replaced: int = Field(description="How many earlier points it took the place of. They are kept aside.")


class SplitView(View):
    earlier: RunView
    later: RunView


class RunSettings(View):
    """Runs of one experiment that differ only by seed."""

    label: str = Field(description="What tells them from its other runs, such as `lr=0.001`.")
    runs: list[str]


class ConvertedConfig(View):
    spec: ResolvedSpec
    submission: dict[str, Any] = Field(description="What the files say and no more, with any seed.")
    warnings: list[str]


class WrittenConfig(View):
    yaml: str
    warnings: list[str] = Field(description="What RL Zoo cannot run.")
