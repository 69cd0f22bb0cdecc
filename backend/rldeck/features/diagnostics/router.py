from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.diagnostics.service import diagnose
from rldeck.schemas.answers.experiments import Finding
from rldeck.schemas.base import Page
from rldeck.server.routing.dependencies import DatabaseDep

router = APIRouter(tags=["experiments"])


@router.get("/experiments/{experiment_id}/diagnostics")
def get_diagnostics(
    experiment_id: str,
    database: DatabaseDep,
    run_id: Annotated[str | None, Query(description="Reports on this run alone.")] = None,
) -> Page[Finding]:
    """Plain warnings: KL explodes, entropy collapses, values diverge, or a seed is far off."""
    with database.read() as session:
        return Page(items=diagnose(session, experiment_id, run_id))
