"""The chores of an API process: those that must go on while there is no worker."""

from functools import partial

from rldeck.compare.sequential.advancing import advance
from rldeck.imports.cleanup import sweep
from rldeck.scheduling.reconciler import Chore
from rldeck.scheduling.waiting import WaitingReasons
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.tracking.liveness import end_silent


def server_chores(database: Database, artifacts: Artifacts) -> list[Chore]:
    return [
        Chore(WaitingReasons(database), 1),
        Chore(partial(end_silent, database), 2, judges_silence=True),
        Chore(partial(advance, database), 0.5),
        Chore(partial(sweep, database, artifacts), 60),
    ]
