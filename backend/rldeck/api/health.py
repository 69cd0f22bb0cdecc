"""The one route that needs no token."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Field

import rldeck
from rldeck.store import workers
from rldeck.store.views import View
from rldeck.web.dependencies import DatabaseDep

router = APIRouter(tags=["server"])


class Health(View):
    status: Literal["ok"] = "ok"
    version: str = rldeck.__version__
    workers: int = Field(description="How many workers are ready to take a job.")


@router.get("/health")
def get_health(database: DatabaseDep) -> Health:
    with database.read() as session:
        return Health(workers=sum(worker.state == "ready" for worker in workers.alive(session)))
