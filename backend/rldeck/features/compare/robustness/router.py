from typing import Annotated

from fastapi import APIRouter, Query, Response

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.compare.ablations.tables import SUFFIXES
from rldeck.features.compare.robustness import service
from rldeck.schemas.answers.robustness import Robustness
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.compare import AblationTableFormat, FigureFormat
from rldeck.schemas.requests.robustness import RobustnessRequest
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, IdempotencyDep
from rldeck.server.routing.downloads import attachment, files_of
from rldeck.server.routing.limits import Offset

router = APIRouter(prefix="/experiments/{experiment_id}/robustness", tags=["robustness"])

Metric = Annotated[str | None, Query(max_length=200, description="A key of `info`, in place of the return.")]


@router.post("", status_code=202)
def create_robustness_check(
    experiment_id: str, body: RobustnessRequest, database: DatabaseDep, idempotency: IdempotencyDep
) -> Robustness:
    """Queues an evaluation of each seed at each value of an argument. No run's own score changes."""
    catalogue, code = current_catalogue(database), service.code_for(database, experiment_id, body)
    with database.write() as session:
        return idempotency.once(
            session, body, Robustness, lambda: service.order(session, experiment_id, body, code, catalogue)
        )


@router.get("")
def list_robustness_checks(
    experiment_id: str,
    database: DatabaseDep,
    cursor: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=50)] = 10,
) -> CountedPage[Robustness]:
    """Newest first."""
    with database.read() as session:
        return service.page(session, experiment_id, cursor, limit)


@router.get("/{check_id}")
def read_robustness_check(experiment_id: str, check_id: str, database: DatabaseDep) -> Robustness:
    """The scores of the evaluations that have finished so far."""
    with database.read() as session:
        return service.get(session, experiment_id, check_id)


@router.post("/{check_id}/cancel", status_code=202)
def cancel_robustness_check(experiment_id: str, check_id: str, database: DatabaseDep) -> Robustness:
    """Stops its evaluations. Those that have finished stay."""
    with database.write() as session:
        return service.cancel(session, experiment_id, check_id)


@router.post("/{check_id}/retry", status_code=202)
def retry_robustness_check(experiment_id: str, check_id: str, database: DatabaseDep) -> Robustness:
    """Queues the evaluations that have failed or were cancelled. Those that have finished stay."""
    with database.write() as session:
        return service.retry(session, experiment_id, check_id)


@router.delete("/{check_id}", status_code=204)
def delete_robustness_check(
    experiment_id: str, check_id: str, database: DatabaseDep, artifacts: ArtifactsDep
) -> None:
    """Removes its evaluations for good, and stops those that are running."""
    service.delete(database, artifacts, experiment_id, check_id)


@router.get("/{check_id}/table", **files_of(*SUFFIXES.values()))
def read_robustness_table(
    experiment_id: str,
    check_id: str,
    database: DatabaseDep,
    metric: Metric = None,
    table_format: Annotated[AblationTableFormat, Query(alias="format")] = "markdown",
) -> Response:
    """A column for each value; as CSV, a row for each."""
    with database.read() as session:
        table = service.table(session, experiment_id, check_id, metric, table_format)
    return attachment(table, "robustness", SUFFIXES[table_format])


@router.get("/{check_id}/figure", **files_of("pdf", "svg", "png"))
def read_robustness_figure(
    experiment_id: str,
    check_id: str,
    database: DatabaseDep,
    metric: Metric = None,
    file_format: Annotated[FigureFormat, Query(alias="format")] = "pdf",
) -> Response:
    """The score against the value, as wide as a paper's text."""
    figure = service.figure(database, experiment_id, check_id, metric, file_format)
    return attachment(figure, "robustness", file_format)
