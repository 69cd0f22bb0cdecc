"""Splitting an experiment whose runs differ by more than their seeds."""

import json
import zipfile
from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.experiments.run_settings import Kind, kinds_of
from rldeck.features.transfer.imports.moves import INHERITED, move
from rldeck.logs.configs import labelled
from rldeck.store import checkpoints, events
from rldeck.store.artifacts import Artifacts
from rldeck.store.seeds import trained_seeds
from rldeck.store.tables import Experiment, LoggedExperiment


def split_by_settings(session: Session, artifacts: Artifacts, experiment: Experiment) -> list[Experiment]:
    """An experiment for each of its settings, named by them. The first is this one."""
    session.refresh(experiment, with_for_update=True)
    first, *others = kinds_of(session, experiment, experiment.runs)
    if not others:
        raise ConflictError(f"The runs of {experiment.name!r} have the same settings, so it cannot be split.")
    # Scripts that log to the old name go on to the part that has their settings.
    named = session.get(LoggedExperiment, experiment.id)
    name = experiment.name
    given_name = named.given_name if named and named.made_name == name else name
    parts = [experiment]
    for kind in others:
        part = Experiment(name=name)
        for field in ("project", "labels", "notes", "source", "created_by", *INHERITED):
            setattr(part, field, getattr(experiment, field))
        session.add(part)
        move(session, kind.runs, part)
        parts.append(part)
    for part, kind in zip(parts, (first, *others), strict=True):
        part.name = labelled(name, kind.label)
        _describe(part, kind)
        part.spec = _spec_of_models(session, artifacts, kind)
        if part.source == "logged":
            session.merge(LoggedExperiment(experiment_id=part.id, given_name=given_name, made_name=part.name))
        events.announce_experiment(session, part.id)
    session.flush()
    return parts


def _spec_of_models(session: Session, artifacts: Artifacts, kind: Kind) -> dict[str, Any] | None:
    """The whole had the spec of its first model, whose hyperparameters a training would go on with."""
    for run in kind.runs:
        if kept := checkpoints.of_run(session, run.id):
            with artifacts.open(kept[-1].key) as file, zipfile.ZipFile(file) as bundle:
                return dict(json.loads(bundle.read("model.json"))["spec"])
    return None


def _describe(experiment: Experiment, kind: Kind) -> None:
    """What it says of its runs was taken from the first run of the whole."""
    own = kind.runs[0].config or {}
    whole, experiment.config = experiment.config or {}, kind.runs[0].config
    stated = own | kind.settings.get("environment", {})
    for field in ("algo", "env_id"):
        value = stated.get(field)
        if isinstance(value, str) and value not in (whole.get(field), getattr(experiment, field)):
            setattr(experiment, field, value)
            if field == "env_id":
                experiment.reward_threshold = None
    # Runs that shared a seed were numbered apart.
    seeds = trained_seeds(kind.runs)
    if len(set(seeds.values())) == len(seeds):
        for run in kind.runs:
            run.seed = seeds[run.id]
