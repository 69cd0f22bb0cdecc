from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from rldeck.features.transfer.exports.service import export_runs
from rldeck.logs.paths import EXPORT_SUFFIXES, Format
from rldeck.logs.tables.layouts import Layout
from rldeck.logs.writer import write_runs
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.downloads import file_name
from rldeck.server.routing.problems import InvalidFieldError
from rldeck.store import runs
from rldeck.store.database import Database
from rldeck.store.tables import Run

_MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "tensorboard": "application/zip",
}
_FILE: dict[str, Any] = {"description": "The file", "content": {kind: {} for kind in _MEDIA_TYPES.values()}}

router = APIRouter(tags=["exports"], default_response_class=StreamingResponse, responses={200: _FILE})


class ExportOptions(BaseModel):
    format: Format = Field(default="csv", description="`tensorboard` is a zip of event files.")
    layout: Layout = Field(
        default="writer",
        description="`name, tag, value, dw_time_elapsed, global_step, n_simu`, or `tag, name, n_simu, x, y`.",
    )
    tag: list[str] = Field(default=[], description="Only these tags. By default, all.")


class SelectionOptions(ExportOptions):
    experiment: list[str] = Field(default=[], description="Ids of experiments, each with all its runs.")
    run: list[str] = Field(default=[], description="Ids of single runs.")


@router.get("/experiments/{experiment_id}/export")
def export_experiment(
    experiment_id: str, options: Annotated[ExportOptions, Query()], database: DatabaseDep
) -> StreamingResponse:
    """Every point of every run, never sampled."""
    with database.read() as session:
        experiment = runs.get_experiment(session, experiment_id)
        return _download(database, experiment.runs, options, experiment.name)


@router.get("/runs/{run_id}/export")
def export_run(
    run_id: str, options: Annotated[ExportOptions, Query()], database: DatabaseDep
) -> StreamingResponse:
    """The run's metrics, as a file."""
    with database.read() as session:
        run = runs.get_run(session, run_id)
        return _download(database, [run], options, run.experiment.name, "seed", run.seed)


@router.get("/export")
def export_selection(
    options: Annotated[SelectionOptions, Query()], database: DatabaseDep
) -> StreamingResponse:
    """The metrics of several experiments and runs, as one file. Name at least one."""
    if not options.experiment and not options.run:
        raise InvalidFieldError("experiment", "Name at least one `experiment` or `run`.")
    with database.read() as session:
        chosen = [run for each in options.experiment for run in runs.get_experiment(session, each).runs]
        chosen += [runs.get_run(session, each) for each in options.run]
        names = {run.experiment.name for run in chosen}
        return _download(
            database, list(dict.fromkeys(chosen)), options, *(names if len(names) == 1 else ["runs"])
        )


def _download(
    database: Database, chosen: Sequence[Run], options: ExportOptions, *name: object
) -> StreamingResponse:
    data = export_runs(database, [(run.experiment, run) for run in chosen], set(options.tag), options.format)
    pieces = write_runs(data, options.format, options.layout)
    disposition = f'attachment; filename="{file_name(*name, suffix=EXPORT_SUFFIXES[options.format])}"'
    return StreamingResponse(
        pieces, headers={"Content-Disposition": disposition}, media_type=_MEDIA_TYPES[options.format]
    )
