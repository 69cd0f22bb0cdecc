from typing import Annotated, Any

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
from rldeck.server.routing.downloads import saved_as

router = APIRouter(tags=["comparisons"])

DrawingDep = Annotated[Drawing, Depends()]

_MEDIA_TYPES = {
    "md": "text/markdown",
    "tex": "text/x-tex",
    "html": "text/html",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "png": "image/png",
}


def _files(*suffixes: str) -> dict[str, Any]:
    content: dict[str, Any] = {_MEDIA_TYPES[suffix]: {} for suffix in suffixes}
    return {"response_class": Response, "responses": {200: {"content": content}}}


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


@router.post("/comparisons/table", **_files("md", "tex"))
def create_comparison_table(
    body: ComparisonRequest,
    database: DatabaseDep,
    table_format: Annotated[TableFormat, Query(alias="format")] = "markdown",
) -> Response:
    """The scores and the pairs, to paste into a document."""
    with database.read() as session:
        table = service.table(session, body, table_format)
    return _attachment(table, "comparison", "tex" if table_format == "latex" else "md")


@router.post("/comparisons/figure", **_files("pdf", "svg", "png"))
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
    return _attachment(figure, f"comparison-{kind}", file_format)


@router.post("/comparisons/report", **_files("html"))
def create_comparison_report(body: ComparisonRequest, database: DatabaseDep, drawing: DrawingDep) -> Response:
    """One HTML file that opens without the server: verdict, figures, tables and every score."""
    return _attachment(service.report(database, body, drawing), "comparison", "html")


def _attachment(content: str | bytes, name: str, suffix: str) -> Response:
    return Response(content, headers=saved_as(f"{name}.{suffix}"), media_type=_MEDIA_TYPES[suffix])
