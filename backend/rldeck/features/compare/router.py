from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy.orm import Session

from rldeck.features.compare.documents import markup
from rldeck.features.compare.documents.formats import (
    ACROSS_ENVIRONMENTS,
    FigureFormat,
    FigureKind,
    TableFormat,
)
from rldeck.features.compare.requests import ComparisonRequest
from rldeck.features.compare.sequential.queries import tests_among
from rldeck.features.compare.sequential.views import sequential_view
from rldeck.features.compare.service import compare
from rldeck.features.curves.drawing import Drawing, DrawingDep
from rldeck.features.curves.service import Curve, experiment_curve
from rldeck.schemas.compare import Comparison
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.problems import InvalidFieldError
from rldeck.store import runs

router = APIRouter(tags=["comparisons"])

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
        return compare(session, body)


@router.post("/comparisons/table", **_files("md", "tex"))
def create_comparison_table(
    body: ComparisonRequest,
    database: DatabaseDep,
    table_format: Annotated[TableFormat, Query(alias="format")] = "markdown",
) -> Response:
    """The scores and the pairs, to paste into a document."""
    with database.read() as session:
        comparison = compare(session, body)
    if table_format == "latex":
        return _attachment(markup.latex(comparison), "comparison", "tex")
    return _attachment(markup.markdown(comparison), "comparison", "md")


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
    from rldeck.features.compare.documents.figures import render

    with database.read() as session:
        comparison = compare(session, body)
        curves = _curves(session, comparison, drawing) if kind == "curves" else {}
    if kind in ACROSS_ENVIRONMENTS and not comparison.across:
        raise InvalidFieldError(
            "kind", "This needs two or more agents with scores in two or more environments."
        )
    return _attachment(
        render(comparison, curves, kind, file_format, drawing), f"comparison-{kind}", file_format
    )


@router.post("/comparisons/report", **_files("html"))
def create_comparison_report(body: ComparisonRequest, database: DatabaseDep, drawing: DrawingDep) -> Response:
    """One HTML file that opens without the server: verdict, figures, tables and every score."""
    from rldeck.features.compare.documents.report import html_report

    with database.read() as session:
        comparison = compare(session, body)
        curves = _curves(session, comparison, drawing)
        tests = [sequential_view(session, test) for test in tests_among(session, body.experiments)]
    return _attachment(html_report(comparison, curves, drawing, tests), "comparison", "html")


def _curves(session: Session, comparison: Comparison, drawing: Drawing) -> dict[str, Curve]:
    options = drawing.curve_options(sum(group.seeds for group in comparison.groups))
    curves = {
        group.experiment_id: experiment_curve(
            session, runs.get_experiment(session, group.experiment_id), group.tag, options
        )
        for group in comparison.groups
        if group.tag
    }
    return {key: curve for key, curve in curves.items() if curve.step}


def _attachment(content: str | bytes, name: str, suffix: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.{suffix}"'}
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[suffix])
