from typing import Annotated

from fastapi import APIRouter, Query, Response

from rldeck.features.experiments.grids import cells, service
from rldeck.schemas.answers.grids import GridSummary, GridView, StartedGrid
from rldeck.schemas.base import CountedPage, Text
from rldeck.schemas.vocabulary import Action
from rldeck.server.routing.dependencies import DatabaseDep, IdempotencyDep
from rldeck.server.routing.documents import GRID, RawBodyDep, document_body
from rldeck.server.routing.downloads import saved_as
from rldeck.server.routing.limits import Offset

router = APIRouter(tags=["grids"])


@router.post(
    "/experiments/grid",
    status_code=201,
    openapi_extra=document_body(GRID),
    responses={200: {"model": StartedGrid, "description": "A dry run"}},
)
def create_grid(
    raw: RawBodyDep,
    response: Response,
    database: DatabaseDep,
    idempotency: IdempotencyDep,
    dry_run: Annotated[bool, Query(description="Gives the plan, and changes nothing.")] = False,
) -> StartedGrid:
    """An experiment for every combination of the grid's values: all of them, or none.

    Where the grid was run before, only what is missing is trained.
    """
    file = cells.read(database, raw)
    if dry_run:
        response.status_code = 200
        with database.read() as session:
            return service.plan(session, file)
    with database.write() as session:
        return idempotency.once(session, file.request, StartedGrid, lambda: service.start(session, file))


@router.get("/grids")
def list_grids(
    database: DatabaseDep,
    name: Text | None = None,
    project: Text | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Offset = 0,
) -> CountedPage[GridSummary]:
    """Newest first."""
    with database.read() as session:
        return service.page(session, name, project, cursor, limit)


@router.get("/grids/{grid_id}")
def get_grid(grid_id: str, database: DatabaseDep) -> GridView:
    """Each combination, with its experiment's status and score. Poll it to wait for the end."""
    with database.read() as session:
        return service.get(session, grid_id)


@router.get(
    "/grids/{grid_id}/file", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def get_grid_file(grid_id: str, database: DatabaseDep) -> Response:
    """The file as it was last run, with its comments."""
    with database.read() as session:
        name, text = service.file_of(session, grid_id)
    return Response(text, headers=saved_as(name), media_type="text/plain")


@router.delete("/grids/{grid_id}", status_code=204)
def delete_grid(grid_id: str, database: DatabaseDep) -> None:
    """Moves its experiments to the trash. Restoring any of them brings the grid back."""
    with database.write() as session:
        service.delete(session, grid_id)


def _add_steering_route(action: Action) -> None:
    @router.post(f"/grids/{{grid_id}}/{action}", status_code=202, name=f"{action}_grid")
    def steer_grid(grid_id: str, database: DatabaseDep) -> GridView:
        """Does to each of its experiments what their own route of this name does."""
        with database.write() as session:
            return service.steer(session, grid_id, action)


for _action in ("pause", "resume", "cancel", "retry"):
    _add_steering_route(_action)
