"""The app factory."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterator

from fastapi import APIRouter, FastAPI

import rldeck
from rldeck.api import dashboard, health, monitoring, session, stream
from rldeck.api.errors import install_error_handlers
from rldeck.api.guards import API_PREFIX, Guards
from rldeck.api.login import Login
from rldeck.api.openapi import describe
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.tracking.intake import Intake


def create_app(
    settings: Settings, database: Database, artifacts: Artifacts, *, public: bool = False
) -> FastAPI:
    """`public` says that the server listens beyond loopback, and so answers to this machine's addresses."""
    app = bare_app()
    if settings.path_prefix:
        app.servers = [{"url": settings.path_prefix}]
    app.state.settings, app.state.database, app.state.artifacts = settings, database, artifacts
    app.state.login = Login(settings.server_token(), database)
    app.state.event_hub = stream.EventHub(database)
    app.state.intake = Intake(database)
    app.state.metrics = monitoring.Metrics(database, app.state.event_hub)
    install_error_handlers(app)
    dashboard.install(app, settings.path_prefix)
    app.add_middleware(Guards, login=app.state.login, settings=settings, public=public)
    app.add_middleware(monitoring.Monitoring, metrics=app.state.metrics)
    return app


def bare_app() -> FastAPI:
    """The routes and their description, with nothing behind them."""
    app = FastAPI(
        title="rldeck",
        version=rldeck.__version__,
        summary="A self-hosted workbench for reinforcement-learning experiments",
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (*_feature_routers(), stream.router, session.router, health.router, monitoring.router):
        app.include_router(router, prefix=API_PREFIX)
    describe(app)
    return app


def _feature_routers() -> Iterator[APIRouter]:
    # Routes are tried in order, and scripts that log make the most requests.
    packages = pkgutil.iter_modules(rldeck.__path__, "rldeck.")
    for package in sorted(packages, key=lambda package: package.name != "rldeck.tracking"):
        if package.ispkg and importlib.util.find_spec(f"{package.name}.router"):
            yield importlib.import_module(f"{package.name}.router").router
