"""The app factory."""

import importlib
import pkgutil
from collections.abc import Iterator

from fastapi import APIRouter, FastAPI

import rldeck
from rldeck import features
from rldeck.features.transfer.tracking.intake import Intake
from rldeck.server import dashboard, health, monitoring, session, stream
from rldeck.server.error_handlers import install_error_handlers
from rldeck.server.guards import API_PREFIX, Guards
from rldeck.server.login import Login
from rldeck.server.openapi import describe
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database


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
    modules = pkgutil.walk_packages(features.__path__, f"{features.__name__}.")
    names = [module.name for module in modules if module.name.endswith(".router")]
    for name in sorted(names, key=lambda name: not name.endswith(".tracking.router")):
        yield importlib.import_module(name).router
