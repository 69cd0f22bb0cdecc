"""An experiment's code, and its spec trained again on the code of today."""

import re
from dataclasses import replace
from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import submissions
from rldeck.features.experiments.code.changes import data_of, file_changes, value_changes
from rldeck.features.experiments.overview import experiment_view
from rldeck.schemas.answers.code import CodeDifference, PinnedCode, PluginView
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.schemas.requests.experiments import RunAgain
from rldeck.spec import Catalogue
from rldeck.spec.code import Code, PinnedPlugin, load_code
from rldeck.store import runs, snapshots
from rldeck.store.database import Database
from rldeck.store.idempotency import Idempotency
from rldeck.store.locks import take_turn
from rldeck.store.tables import Experiment

_NUMBERED = re.compile(r"-again(-\d+)?$")
_LONGEST_STEM = 180


def read(session: Session, experiment_id: str, against: str | None, catalogue: Catalogue) -> PinnedCode:
    experiment = runs.get_experiment(session, experiment_id)
    pinned = load_code(experiment.code)
    code = pinned or Code()
    files = snapshots.files_of(session, code)
    difference = None
    if against is not None:
        other = runs.get_experiment(session, against)
        for each in (experiment, other):
            if each.code is None:
                raise ConflictError(f"No code is recorded for “{each.name}”, so no difference can be shown.")
        theirs = load_code(other.code) or Code()
        difference = CodeDifference(
            against=other.id,
            digest=theirs.digest or None,
            git_commit=theirs.git_commit,
            files=file_changes(snapshots.files_of(session, theirs), files),
            data=value_changes(data_of(theirs), data_of(code)),
            packages=value_changes(theirs.packages, code.packages),
        )
    return PinnedCode.of(
        code,
        experiment_id=experiment.id,
        recorded=pinned is not None and not pinned.pinned_late,
        digest=code.digest or None,
        plugins=[_plugin_view(plugin, catalogue) for plugin in code.plugins],
        files=files,
        data=data_of(code),
        difference=difference,
    )


def _plugin_view(plugin: PinnedPlugin, catalogue: Catalogue) -> PluginView:
    today = {each.digest for each in catalogue.plugins if each.is_same_plugin(plugin)}
    return PluginView.of(plugin, changed_since=bool(today - {plugin.digest}))


def run_again(
    database: Database, experiment_id: str, request: RunAgain, idempotency: Idempotency
) -> ExperimentView:
    """Only the code and the data may differ: the spec, the seeds and the starting model are the same."""
    with database.read() as session:
        old = runs.get_experiment(session, experiment_id)
        if old.source != "trained" or old.spec is None:
            raise ConflictError("This experiment was not trained here, so it has no spec to run again.")
        start = old.starting_model if old.starting_model and not old.starting_model.presumed else None
        submission = old.spec | {
            "threads": old.spec.get("threads", 1),
            "name": request.name or old.name,
            "project": old.project,
            "labels": old.labels,
            "priority": old.priority,
            "seeds": sorted({run.seed for run in old.runs}),
        }
    pinner = Pinner(database)
    resolution = submissions.pin(pinner, submission, start)
    with database.write() as session:

        def create() -> ExperimentView:
            named = resolution if request.name else replace(resolution, name=_next_name(session, old.name))
            return experiment_view(submissions.create(session, named, pinner.catalogue, start))

        return idempotency.once(session, request, ExperimentView, create)


def _next_name(session: Session, name: str) -> str:
    """One that no other has, so that commands can tell the two apart."""
    stem = f"{_NUMBERED.sub('', name)[:_LONGEST_STEM]}-again"
    take_turn(session, "experiment name", stem)
    taken = set(
        session.scalars(select(Experiment.name).where(Experiment.name.startswith(stem, autoescape=True)))
    )
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(each for each in names if each not in taken)
