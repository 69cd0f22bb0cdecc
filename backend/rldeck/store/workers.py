"""Which workers there are, and what each can do."""

import hashlib
from collections.abc import Iterable, Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from rldeck.spec import Catalogue
from rldeck.store import jobs
from rldeck.store.database import clock, insert_if_absent
from rldeck.store.tables import Experiment, Job, Worker, WorkerCatalogue

_SLOTS_OF_OTHER_KINDS = 4
_REMEMBERED_SECONDS = 7 * 24 * 3600
_MAX_PARSED = 32

_parsed: dict[str, Catalogue] = {}


def publish_catalogue(session: Session, document: str) -> str:
    digest = hashlib.sha256(document.encode()).hexdigest()
    insert_if_absent(session, WorkerCatalogue, digest=digest, document=document)
    return digest


def mark_stopped(session: Session, worker_id: str) -> None:
    session.execute(update(Worker).filter_by(id=worker_id).values(state="stopped"))


def alive(session: Session) -> Sequence[Worker]:
    query = select(Worker).where(Worker.state != "stopped", Worker.alive_until > clock(session))
    return session.scalars(query.order_by(Worker.started_at)).all()


def ready(session: Session) -> list[Worker]:
    return [worker for worker in alive(session) if worker.state == "ready" and not worker.drain]


def is_in_use(session: Session, env_id: str) -> bool:
    running = select(Job.id).join(Experiment).where(Job.status == "running", Experiment.env_id == env_id)
    return session.scalar(running.limit(1)) is not None


def slots_for(kind: str, training_slots: int) -> int:
    """Each kind of job has slots of its own, so that long jobs hold up none of another kind."""
    return training_slots if kind == jobs.TRAIN else _SLOTS_OF_OTHER_KINDS


def digests_of(some: Iterable[Worker]) -> frozenset[str]:
    return frozenset(worker.catalogue_digest for worker in some if worker.catalogue_digest)


def catalogue_of(session: Session, digest: str) -> Catalogue:
    """Parsed once per process. A digest names its content, so it holds for any database."""
    if (catalogue := _parsed.get(digest)) is None:
        if len(_parsed) >= _MAX_PARSED:
            _parsed.clear()
        document = session.get_one(WorkerCatalogue, digest).document
        catalogue = _parsed[digest] = Catalogue.model_validate_json(document)
    return catalogue


def offers(session: Session) -> dict[str, Catalogue]:
    """The live workers' catalogues, by worker."""
    return {
        each.id: catalogue_of(session, each.catalogue_digest)
        for each in alive(session)
        if each.catalogue_digest
    }


def catalogues(session: Session) -> list[Catalogue]:
    return [catalogue_of(session, digest) for digest in sorted(catalogue_digests(session))]


def catalogue_digests(session: Session) -> frozenset[str]:
    """Those of the live workers. With none alive, the last one's, so that work can be queued meanwhile."""
    if present := alive(session):
        return digests_of(present)
    published = select(Worker.catalogue_digest).where(Worker.catalogue_digest.is_not(None))
    last = session.scalar(published.order_by(Worker.alive_until.desc()).limit(1))
    return frozenset([last] if last else [])


def prune(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.alive_until < clock(session) - _REMEMBERED_SECONDS))
    in_use = select(Worker.catalogue_digest).where(Worker.catalogue_digest.is_not(None))
    session.execute(delete(WorkerCatalogue).where(WorkerCatalogue.digest.not_in(in_use)))
