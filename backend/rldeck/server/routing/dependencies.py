"""The things that the app was made with, as parameters of a route."""

from typing import Annotated

from fastapi import Depends, Request

from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database.acting_as(request.scope.get("user") and request.user.name)


async def _artifacts(request: Request) -> Artifacts:
    artifacts: Artifacts = request.app.state.artifacts
    return artifacts


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


DatabaseDep = Annotated[Database, Depends(_database)]
ArtifactsDep = Annotated[Artifacts, Depends(_artifacts)]
SettingsDep = Annotated[Settings, Depends(_settings)]
