"""The chores of a worker, beside those of every reconciler."""

from functools import partial

from rldeck.features.operations.disk.retention import prune_checkpoints
from rldeck.features.operations.workers.reconciler import Chore
from rldeck.features.studies.scheduler import advance_all
from rldeck.settings import Settings
from rldeck.store import snapshots
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.needed_files import sweep


def chores(settings: Settings, database: Database) -> list[Chore]:
    artifacts = Artifacts(settings.artifacts)
    found = [Chore(partial(advance_all, database), 0.4), Chore(partial(sweep, database, artifacts), 60)]
    found.append(Chore(partial(snapshots.sweep, database), 3600))
    if (days := settings.keep_checkpoints_days) is not None:
        found.append(Chore(partial(prune_checkpoints, database, artifacts, days), 3600))
    return found
