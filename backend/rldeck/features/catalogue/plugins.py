"""The live workers' plugins, and checks of their environments, which a worker makes when it is asked."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError, UnavailableError
from rldeck.schemas.answers.catalogue import EnvironmentCheck, PluginEnvironment, WorkerPlugin
from rldeck.spec import Catalogue, EnvInfo, SpecError, check_env_kwargs
from rldeck.spec.catalogue import Plugin
from rldeck.spec.errors import show
from rldeck.spec.inspection import Check, Checkup
from rldeck.store import questions, workers
from rldeck.store.database import Database

_WAIT_SECONDS = 55
_IN_USE = "A job has it open, which is the cause if it allows only one instance."


def list_plugins(session: Session) -> list[WorkerPlugin]:
    views: dict[tuple[object, ...], WorkerPlugin] = {}
    for worker_id, offer in workers.offers(session).items():
        for plugin in offer.plugins:
            view = views.setdefault((plugin.location, plugin.digest, plugin.error), _view(plugin, offer))
            view.workers.append(worker_id)
    return sorted(views.values(), key=lambda view: (view.name, view.location))


def check_environment(
    database: Database, env_id: str, env_kwargs: dict[str, Any], *, again: bool
) -> EnvironmentCheck:
    """On the worker whose version was saved last, which is the one that a submission would get."""
    with database.read() as session:
        offers, is_in_use = workers.offers(session), workers.is_in_use(session, env_id)
    saved = {key: plugin.saved_at for key in offers if (plugin := offers[key].plugin_of(f"env:{env_id}"))}
    if not saved:
        raise NotFoundError(f"No running worker has a plugin with the environment {show(env_id)}.")
    worker_id = max(saved, key=saved.__getitem__)
    if errors := check_env_kwargs("env_kwargs", env_id, env_kwargs, offers[worker_id]):
        raise SpecError(errors)
    if (info := offers[worker_id].environments.get(env_id)) and info.single_instance:
        if is_in_use:
            raise ConflictError(f"{env_id} allows only one instance, and a job has it.")
        if not again:
            raise ConflictError(f"{env_id} allows only one instance, so only a POST checks it.")
    checkup = _ask(database, worker_id, Check(env_id=env_id, env_kwargs=env_kwargs, again=again))
    if (report := checkup.report) is None:
        raise UnavailableError("The worker did not get to this check. Try again.")
    if is_in_use and report.faults and report.observation_space is None:
        report = report.model_copy(update={"warnings": (*report.warnings, _IN_USE)})
    return EnvironmentCheck(report=report, checked_at=datetime.fromtimestamp(checkup.checked_at, UTC))


def _ask(database: Database, worker_id: str, question: Check) -> Checkup:
    try:
        answers = questions.ask(database, {worker_id: question}, _WAIT_SECONDS)
    except TimeoutError:
        return Checkup()
    if refusal := (answer := answers.get(worker_id, {})).get("refusal"):
        raise UnavailableError(refusal)
    return Checkup.model_validate(answer)


def _view(plugin: Plugin, offer: Catalogue) -> WorkerPlugin:
    ids = [name.removeprefix("env:") for name in plugin.registers if name.startswith("env:")]
    return WorkerPlugin.of(
        plugin,
        saved_at=datetime.fromtimestamp(plugin.saved_at, UTC),
        environments=[PluginEnvironment.of(offer.environments.get(id_) or EnvInfo(id=id_)) for id_ in ids],
        workers=[],
    )
