from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from rldeck.features.compare import service
from rldeck.schemas.answers.checkpoints import EvaluationView
from rldeck.schemas.answers.compare import Comparison
from rldeck.schemas.base import Page
from rldeck.schemas.requests.compare import (
    CommonEvaluations,
    ComparisonRequest,
    FigureFormat,
    FigureKind,
    TableFormat,
)
from rldeck.schemas.requests.curves import Drawing
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.downloads import attachment, files_of

router = APIRouter(tags=["comparisons"])

DrawingDep = Annotated[Drawing, Depends()]


@router.post("/comparisons", status_code=201)
def create_comparison(body: ComparisonRequest, database: DatabaseDep) -> Comparison:
    """Which experiment is better. Nothing is stored: the same scores always give the same answer."""
    with database.read() as session:
        return service.compare(session, body)


@router.post("/comparisons/evaluations", status_code=202)
def create_comparison_evaluations(body: CommonEvaluations, database: DatabaseDep) -> Page[EvaluationView]:
    """The evaluations that a comparison with this `under` goes by. Missing and failed ones are queued."""
    with database.write() as session:
        return Page(items=service.evaluate_under(session, body))


@router.post("/comparisons/table", **files_of("md", "tex"))
def create_comparison_table(
    body: ComparisonRequest,
    database: DatabaseDep,
    table_format: Annotated[TableFormat, Query(alias="format")] = "markdown",
) -> Response:
    """The scores and the pairs, to paste into a document."""
    with database.read() as session:
        table = service.table(session, body, table_format)
    return attachment(table, "comparison", "tex" if table_format == "latex" else "md")


@router.post("/comparisons/figure", **files_of("pdf", "svg", "png"))
def create_comparison_figure(
    body: ComparisonRequest,
    database: DatabaseDep,
    drawing: DrawingDep,
    kind: FigureKind = "curves",
    file_format: Annotated[FigureFormat, Query(alias="format")] = "pdf",
) -> Response:
    """A figure as wide as a paper's text. `aggregates` and `profiles` are across environments.

    `curves` takes the dashboard's chart controls, from `stat` to `seeds`.
    """
    figure = service.figure(database, body, kind, file_format, drawing)
    return attachment(figure, f"comparison-{kind}", file_format)


@router.post("/comparisons/report", **files_of("html"))
def create_comparison_report(body: ComparisonRequest, database: DatabaseDep, drawing: DrawingDep) -> Response:
    """One HTML file that opens without the server: verdict, figures, tables and every score."""
    return attachment(service.report(database, body, drawing), "comparison", "html")
