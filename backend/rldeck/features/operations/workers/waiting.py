"""Keeps each queued job's reason for waiting true."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.operations.workers.cores import lacks_cores
from rldeck.features.operations.workers.fit import NEED_COLUMNS, Fit, Fits, Need, waiting_needs
from rldeck.features.operations.workers.tickets import Tickets
from rldeck.store import jobs, workers
from rldeck.store.database import Database
from rldeck.store.tables import Job, Worker

# A slot stands free for a moment between two jobs, which is no news to those further back in the line.
_PATIENCE_SECONDS = 5
_NOUNS = {
    "train": "trainings",
    "evaluate": "evaluations",
    "render": "videos",
    "import": "imports",
    "convert": "conversions",
    "trace": "episodes",
}


class WaitingReasons:
    def __init__(self, database: Database, tickets: Tickets) -> None:
        self._database = database
        self._tickets = tickets
        self._fits = Fits()
        self._free_since: dict[Need, float] = {}

    def __call__(self) -> None:
        queued = select(*NEED_COLUMNS, Job.waiting).where(Job.status == "queued").distinct()
        with self._database.read() as session:
            said: dict[Need, set[str | None]] = {}
            for *columns, reason in session.execute(queued):
                said.setdefault(Need._make(columns), set()).add(reason)
            ready = workers.ready(session) if said else []
            fits = self._fits.of(session, said, workers.digests_of(ready))
            free = {kind: _with_a_free_slot(session, ready, kind) for kind in {need.kind for need in said}}
            crowded = _short_of_cores(session, free.get(jobs.TRAIN, []), fits)
        able = {
            kind: workers.digests_of(set(some) - (crowded if kind == jobs.TRAIN else set()))
            for kind, some in free.items()
        }
        now = time.monotonic()
        self._free_since = {
            need: self._free_since.get(need, now) for need in said if fits[need].takers & able[need.kind]
        }
        for need, earlier in said.items():
            for_cores = need.kind == jobs.TRAIN and bool(fits[need].takers & workers.digests_of(crowded))
            reason = self._reason(need, fits[need], earlier, for_cores)
            if earlier != {reason}:
                with self._database.write() as session:
                    stale = Job.status == "queued", Job.waiting.is_distinct_from(reason), *need.conditions()
                    jobs.set_waiting(session, jobs.lock(session, *stale), reason)

    def _reason(self, need: Need, fit: Fit, earlier: set[str | None], for_cores: bool) -> str | None:
        if fit.obstacle:
            return fit.obstacle
        if self._tickets.broker_is_down:
            return "The broker is down. Jobs start again when it is back."
        # The dashboard knows the two reasons that are no fault by their first words, in `lib/waiting.ts`.
        busy = f"Every slot for {_NOUNS.get(need.kind, 'such jobs')} is busy."
        if need not in self._free_since:
            return (
                "The next training needs more cores than the running ones leave free." if for_cores else busy
            )
        if time.monotonic() - self._free_since[need] > _PATIENCE_SECONDS:
            return "A worker has a free slot, but has not taken this job from the broker yet."
        return busy if busy in earlier else None


def _with_a_free_slot(session: Session, ready: Sequence[Worker], kind: str) -> list[Worker]:
    busy = Counter(session.scalars(select(Job.worker_id).filter_by(status="running", kind=kind)))
    return [each for each in ready if busy[each.id] < workers.slots_for(kind, each.slots)]


def _short_of_cores(session: Session, some: Sequence[Worker], fits: Mapping[Need, Fit]) -> set[Worker]:
    """Those whose next training waits for cores, and all others behind it."""
    line = [need for need in waiting_needs(session, Job.kind == jobs.TRAIN) if need in fits] if some else []
    firsts = {each: next((n for n in line if each.catalogue_digest in fits[n].takers), None) for each in some}
    return {worker for worker, need in firsts.items() if need and lacks_cores(session, worker, need)}
