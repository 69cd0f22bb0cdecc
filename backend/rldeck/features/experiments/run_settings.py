"""Whether runs that were made elsewhere differ by more than their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.logs.configs import settings_key, settings_of
from rldeck.logs.variants import (
    LOGGED_SETTINGS,
    Settings,
    contested_origins,
    labels_by_origin,
    logged_setting,
)
from rldeck.store.tables import Experiment, ImportedRun, Run, Series


class Kind(NamedTuple):
    """Runs that differ only by seed."""

    label: str
    runs: list[Run]
    settings: Settings


def kinds_of(session: Session, experiment: Experiment, runs: Sequence[Run]) -> list[Kind]:
    """Of these of its runs. Those that lack the settings in which others differ are a kind of their own."""
    if experiment.source == "trained" or len(runs) < 2:
        return [Kind("", list(runs), {})]
    settings = _settings_by_run(session, experiment)
    contested = sorted(contested_origins(settings[run.id] for run in runs))
    alike = defaultdict(list)
    for run in runs:
        alike[tuple(settings_key(settings[run.id].get(origin)) for origin in contested)].append(run)
    firsts = [settings[members[0].id] for members in alike.values()]
    labels = labels_by_origin(firsts)
    return [
        Kind(label or "(no settings)" * bool(contested), members, first)
        for label, members, first in zip(labels, alike.values(), firsts, strict=True)
    ]


def _settings_by_run(session: Session, experiment: Experiment) -> dict[str, Settings]:
    """A script's runs, and those that 0.1.0 imported, have no record but their config and their series."""
    own = Run.experiment_id == experiment.id
    recorded = dict(
        session.execute(select(ImportedRun.run_id, ImportedRun.settings).join(Run).where(own)).all()
    )
    settings = {run.id: dict(recorded.get(run.id) or {}) for run in experiment.runs}
    for run in experiment.runs:
        if config := settings_of(run.config):
            settings[run.id]["config"] = config
    logged: defaultdict[str, dict[str, float | str]] = defaultdict(dict)
    query = select(Series.run_id, Series.tag, Series.minimum, Series.maximum).join(Run)
    for run_id, tag, low, high in session.execute(
        query.where(own, Series.tag.in_(LOGGED_SETTINGS), Series.count > 1).order_by(Series.tag.desc())
    ):
        logged[run_id][LOGGED_SETTINGS[tag]] = logged_setting(low if low == high else None)
    return {key: each | ({"logged": logged[key]} if key in logged else {}) for key, each in settings.items()}
