"""The chores of an API process: those that must go on while there is no worker."""

from functools import partial

from rldeck.features.compare.sequential.looks import advance
from rldeck.features.operations.workers.reconciler import Chore
from rldeck.features.operations.workers.tickets import Tickets
from rldeck.features.operations.workers.waiting import WaitingReasons
from rldeck.features.studies.scheduler import advance_unattended
from rldeck.features.transfer.imports.cleanup import sweep
from rldeck.features.transfer.tracking.liveness import end_silent
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database


def server_chores(database: Database, artifacts: Artifacts, tickets: Tickets) -> list[Chore]:
    return [
        Chore(WaitingReasons(database, tickets), 1),
        Chore(partial(end_silent, database), 2, judges_silence=True),
        Chore(partial(advance, database), 0.5),
        Chore(partial(advance_unattended, database), 1),
        Chore(partial(sweep, database, artifacts), 60),
    ]
