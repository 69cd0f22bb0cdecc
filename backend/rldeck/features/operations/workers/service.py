"""The workers and the queue as an operator sees them, and draining."""

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.features.operations.workers.cores import threads_on
from rldeck.schemas.answers.operations import QueuedJob, WorkerView
from rldeck.schemas.base import CountedPage
from rldeck.schemas.vocabulary import Drain
from rldeck.spec import Catalogue
from rldeck.store import jobs, workers
from rldeck.store.database import Database, note_queue_change, page_of
from rldeck.store.tables import Experiment, Job, Run, Worker


def list_alive(session: Session) -> list[WorkerView]:
    return [_view(session, worker) for worker in workers.alive(session)]


def queue(session: Session, offset: int, limit: int) -> CountedPage[QueuedJob]:
    query = (
        select(Job, Experiment.name, Run.seed)
        .outerjoin(Run, Run.id == Job.run_id)
        .outerjoin(Experiment, Experiment.id == Job.experiment_id)
        .where(Job.status.in_(["running", "queued"]))
        .order_by(case((Job.status == "running", 0), else_=1), *jobs.QUEUE_ORDER)
    )
    rows, total = page_of(session, query, offset, limit)
    items = [QueuedJob.of(job, experiment_name=name, seed=seed) for job, name, seed in rows]
    return CountedPage.at(offset, items, total)


def set_drain(database: Database, worker_id: str, drain: Drain | None) -> WorkerView:
    with database.write() as session:
        worker = next((each for each in workers.alive(session) if each.id == worker_id), None)
        if worker is None:
            raise NotFoundError(f"There is no live worker {worker_id!r}.")
        worker.drain = drain
        note_queue_change(session)
        return _view(session, worker)


def _view(session: Session, worker: Worker) -> WorkerView:
    digest = worker.catalogue_digest
    catalogue = workers.catalogue_of(session, digest) if digest else Catalogue()
    threads = threads_on(session, worker)
    return WorkerView.of(
        worker,
        busy=len(threads),
        threads=sum(threads),
        devices=catalogue.devices,
        unusable_devices=catalogue.unusable_devices,
        memory=catalogue.memory,
        cores=max(catalogue.cores, default=None),
        environments=len(catalogue.environments),
        guest=catalogue.guest,
    )
