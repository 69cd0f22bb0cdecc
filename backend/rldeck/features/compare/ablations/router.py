from typing import Annotated

from fastapi import APIRouter, Query, Response

from rldeck.features.compare.ablations import service
from rldeck.features.compare.ablations.tables import SUFFIXES
from rldeck.schemas.answers.ablations import Ablation
from rldeck.schemas.requests.compare import AblationRequest, AblationTableFormat, FigureFormat
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.downloads import attachment, files_of

router = APIRouter(tags=["ablations"])


@router.post("/ablations")
def create_ablation(body: AblationRequest, database: DatabaseDep) -> Ablation:
    """The scores of a grid, or of any experiments, against the settings that they vary. Nothing is stored."""
    with database.read() as session:
        return service.ablate(session, body)


@router.post("/ablations/table", **files_of(*SUFFIXES.values()))
def create_ablation_table(
    body: AblationRequest,
    database: DatabaseDep,
    table_format: Annotated[AblationTableFormat, Query(alias="format")] = "markdown",
) -> Response:
    """A column for each value of the setting; as CSV, a row for each experiment."""
    with database.read() as session:
        return attachment(service.table(session, body, table_format), "ablation", SUFFIXES[table_format])


@router.post("/ablations/figure", **files_of("pdf", "svg", "png"))
def create_ablation_figure(
    body: AblationRequest,
    database: DatabaseDep,
    file_format: Annotated[FigureFormat, Query(alias="format")] = "pdf",
) -> Response:
    """Lines for one setting, and heat maps for two, as wide as a paper's text."""
    return attachment(service.figure(database, body, file_format), "ablation", file_format)
