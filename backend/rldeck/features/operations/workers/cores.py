"""Whether a worker has the cores for a training now."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.operations.workers.fit import Need
from rldeck.store import jobs, workers
from rldeck.store.tables import Experiment, Job, Worker

_THREADS = func.coalesce(Experiment.spec["threads"].as_integer(), 1)  # the specs of 0.1.0 have none


def threads_on(session: Session, worker: Worker) -> Sequence[int]:
    """Of each training that it is running."""
    here = Job.status == "running", Job.kind == jobs.TRAIN, Job.worker_id == worker.id
    return session.scalars(select(_THREADS).join_from(Job, Experiment).where(*here)).all()


def lacks_cores(session: Session, worker: Worker, need: Need) -> bool:
    """Trainings of one thread go by the slots alone, since an operator may ask for more of those."""
    if need.kind != jobs.TRAIN or not worker.catalogue_digest:
        return False
    threads = threads_on(session, worker)
    if not threads:
        return False
    wanted = session.scalar(select(_THREADS).where(Experiment.id == need.experiment_id)) or 1
    cores = max(workers.catalogue_of(session, worker.catalogue_digest).cores, default=1)
    return bool(max(wanted, *threads) > 1 and wanted + sum(threads) > cores)
