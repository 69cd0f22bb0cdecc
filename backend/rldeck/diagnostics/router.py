from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.diagnostics.findings import Finding, diagnose
from rldeck.store import runs
from rldeck.web.dependencies import DatabaseDep
from rldeck.web.models import Page

router = APIRouter(tags=["experiments"])


@router.get("/experiments/{experiment_id}/diagnostics")
def get_diagnostics(
    experiment_id: str,
    database: DatabaseDep,
    run_id: Annotated[str | None, Query(description="Reports on this run alone.")] = None,
) -> Page[Finding]:
    """Plain warnings: KL explodes, entropy collapses, values diverge, or a seed is far off."""
    with database.read() as session:
        return Page(items=diagnose(session, runs.get_experiment(session, experiment_id), run_id))
