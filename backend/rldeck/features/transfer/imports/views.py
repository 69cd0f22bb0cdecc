"""An import on the wire, and what the API hands to its job."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import from_json

from rldeck.schemas.base import Body, Text
from rldeck.schemas.runs import RunView, Time, View
from rldeck.spec.values import Line
from rldeck.store.tables import Job, Status

KIND = "import"


class ImportOptions(Body):
    """The form's fields beside `files`."""

    project: Line = "default"
    env_id: Line | None = Field(
        default=None, description="The environment of the models. It wins over what their files say."
    )
    name: Line | None = Field(default=None, description="The name of the folder that the paths start in.")
    mapping: Annotated[
        dict[Line, list[Text]],
        BeforeValidator(lambda value: from_json(value) if isinstance(value, str) else value),
    ] = Field(default={}, description="JSON: each experiment's files or folders; positions number the seeds.")
    live: bool = Field(default=False, description="Shows the runs that have grown as running, for a while.")


class ImportTask(Body):
    options: ImportOptions
    folder: str
    """In the artifact store: the files by their number, and their names in a list."""
    files: int
    bytes: int
    names: list[str]


class ImportedRunView(View):
    id: str
    experiment_id: str
    experiment_name: str
    seed: int
    source: str = Field(description="The run's folder inside the upload, `.` for its root.")
    change: Literal["created", "updated", "unchanged"]
    tags: int
    points: int
    points_added: int
    model: bool


class ImportResult(View):
    runs: list[ImportedRunView] = Field(default=[])
    warnings: list[str] = Field(default=[], description="What was skipped or replaced.")
    notes: list[str] = Field(default=[], description="Which folders were taken for seeds, and which not.")
    skipped: dict[str, int] = Field(default={}, description="What was seen and not kept, such as images.")


class ImportView(ImportResult):
    id: str
    status: Status
    waiting: str | None = Field(description="Why no worker can take it, if none can.")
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


def import_view(job: Job) -> ImportView:
    upload = {key: job.payload[key] for key in ("files", "bytes", "names")}
    result = dict(ImportResult.model_validate(job.result or {}))
    return ImportView.of(job, project=job.payload["options"]["project"], **upload, **result)
