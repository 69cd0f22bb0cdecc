"""Whether a worker has what a job needs."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from rldeck.spec import Catalogue, Spec, SpecError, load_spec, merge_catalogues, resolve
from rldeck.spec.catalogue import find_same_plugin, needed_plugins
from rldeck.spec.checks import hyperparams_errors, missing_plugin
from rldeck.spec.code import Code, training_names
from rldeck.store import jobs, snapshots, workers
from rldeck.store.tables import Experiment, Job

_ONLY_GUESTS = "No worker is ready but one that a command started for its plugins."
logger = logging.getLogger(__name__)

_FORMAT = Job.payload["format"].as_string()
_CODE = Job.payload[("code", "digest")].as_string()


class Need(NamedTuple):
    """Jobs that are alike in this fit the same workers."""

    kind: str
    experiment_id: str | None
    format: str | None
    code: str | None
    """The digest of what it runs under in place of its experiment's."""

    def conditions(self) -> tuple[ColumnElement[bool], ...]:
        of_experiment = Job.experiment_id == self.experiment_id
        return Job.kind == self.kind, of_experiment, self.format == _FORMAT, self.code == _CODE


NEED_COLUMNS = (Job.kind, Job.experiment_id, _FORMAT.label("format"), _CODE.label("code"))


@dataclass(frozen=True)
class Fit:
    asked: frozenset[str] = frozenset()
    """The digests of some catalogues."""
    takers: frozenset[str] = frozenset()
    """Those of them that have what is needed."""
    obstacle: str | None = "No worker is ready to take a job."
    """Why there are no takers."""


class Fits:
    """Remembers what it has found for the jobs that still wait: no spec or catalogue ever changes."""

    def __init__(self) -> None:
        self._known: dict[Need, Fit] = {}

    def of(self, session: Session, needs: Collection[Need], digests: frozenset[str]) -> dict[Need, Fit]:
        self._known = {need: _fit(session, need, digests, self._known.get(need, Fit())) for need in needs}
        return self._known


def waiting_needs(session: Session, *conditions: ColumnElement[bool]) -> dict[Need, int]:
    """How many queued jobs there are of each need, in the order in which their first ones would start."""
    query = select(*NEED_COLUMNS, func.count()).where(Job.status == "queued", *conditions)
    query = query.group_by(*NEED_COLUMNS).order_by(func.max(Job.priority).desc(), func.min(Job.created_at))
    return {Need._make(columns): count for *columns, count in session.execute(query)}


def obstacle(session: Session, need: Need, experiment: Experiment | None, catalogue: Catalogue) -> str | None:
    """Why a worker with this catalogue cannot take such a job, by the checks of submission."""
    if need.kind == jobs.CONVERT and need.format == "onnx" and not catalogue.writes_onnx:
        return "No worker has the extra that writes ONNX."
    if experiment is None or experiment.spec is None:
        return _ONLY_GUESTS if catalogue.guest else None
    try:
        spec = load_spec(experiment.spec)
        payload = (
            session.scalar(select(Job.payload).where(*need.conditions()).limit(1)) if need.code else None
        )
        code = snapshots.code_to_run(experiment, need.kind, payload or {})
        if lacking := _plugin_obstacle(spec, code, catalogue):
            return lacking
        needed = code.plugins if code else needed_plugins(catalogue.plugins, training_names(spec))
        if catalogue.guest and not needed:
            return _ONLY_GUESTS
        catalogue = snapshots.catalogue_under(session, code, catalogue)
        if experiment.env_id not in catalogue.environments and spec.script != "command":
            return f"No worker has the environment {experiment.env_id}."
        if missing := missing_plugin(spec, catalogue):
            return missing
        if need.kind == jobs.TRAIN:
            resolve(experiment.spec, catalogue)
            if (start := experiment.starting_model) and start.spec:
                return missing_plugin(load_spec(start.spec), catalogue)
        # Playing a model takes its wrappers and network, but no device, buffer or callback.
        elif errors := list(hyperparams_errors(spec.hyperparams, catalogue)):
            raise SpecError(errors)
    except SpecError as error:
        return f"No worker fits its {error.errors[0]}"
    except SQLAlchemyError:
        raise
    except Exception as error:  # one job that cannot be judged must not hold up the line
        logger.exception("The experiment %s could not be fitted to a worker.", experiment.id)
        return f"It could not be fitted to a worker, by a fault in rldeck: {error!r:.300}"
    return None


def _plugin_obstacle(spec: Spec, code: Code | None, catalogue: Catalogue) -> str | None:
    """A worker runs any snapshot of a plugin that it was started with, whatever has become of its files."""
    if code is None:
        needed = needed_plugins(catalogue.plugins, training_names(spec))
        return next((f"{plugin.error}." for plugin in needed if plugin.error), None)
    for plugin in code.plugins:
        if find_same_plugin(plugin, catalogue.plugins) is None:
            version = f", version {plugin.version}" if plugin.version else ""
            return f"No worker has its code. Start one with the plugin {plugin.name}{version}."
    return None


def _fit(session: Session, need: Need, digests: frozenset[str], earlier: Fit) -> Fit:
    if digests == earlier.asked:
        return earlier
    if not digests:
        return Fit()
    experiment = session.get(Experiment, need.experiment_id) if need.experiment_id else None
    catalogues = {digest: workers.catalogue_of(session, digest) for digest in digests}
    new_takers = {
        each for each in digests - earlier.asked if not obstacle(session, need, experiment, catalogues[each])
    }
    if takers := digests & (earlier.takers | new_takers):
        return Fit(digests, takers, None)
    together = obstacle(session, need, experiment, merge_catalogues(list(catalogues.values())))
    apart = "No single worker has its environment, plugins, device and memory together."
    return Fit(digests, obstacle=together or apart)
