"""The things that the app was made with, and the `Idempotency-Key` header, as parameters of a route."""

from typing import Annotated

from fastapi import Depends, Header, Request

from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.idempotency import Idempotency


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database.acting_as(request.scope.get("user") and request.user.name)


async def _artifacts(request: Request) -> Artifacts:
    artifacts: Artifacts = request.app.state.artifacts
    return artifacts


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _idempotency(
    request: Request,
    key: Annotated[
        str | None,
        Header(alias="Idempotency-Key", max_length=255, description="Makes a retry safe, for a day."),
    ] = None,
) -> Idempotency:
    return Idempotency(key or None, request.scope["path"])


DatabaseDep = Annotated[Database, Depends(_database)]
ArtifactsDep = Annotated[Artifacts, Depends(_artifacts)]
SettingsDep = Annotated[Settings, Depends(_settings)]
IdempotencyDep = Annotated[Idempotency, Depends(_idempotency)]
