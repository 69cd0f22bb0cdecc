"""A run's files are not deleted from under the trainings and short jobs that need them.

On PostgreSQL, whoever comes to need a file locks the row that names it. So a transaction that has changed or
deleted that row sees every need.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import delete, func, or_, select, union
from sqlalchemy.orm import Session

from rldeck.store.artifacts import Artifacts, run_folder
from rldeck.store.database import Database, insert_absent
from rldeck.store.tables import ACTIVE, Job, Run
from rldeck.store.tables.experiments import SparedFile, StartingModel

# Where a short job's payload names its model.
_MODEL_OF_JOB = func.coalesce(Job.payload["key"].as_string(), Job.payload[("model", "key")].as_string())
_PINNED = (StartingModel.model_key, StartingModel.state_key, StartingModel.replay_buffer_key)


def may_lock(session: Session) -> bool:
    """Only a transaction that writes can come to need a file."""
    return bool(session.connection().get_execution_options().get("writing"))


def needed_keys(session: Session, run_ids: Collection[str]) -> set[str]:
    """Those of these runs' files that are needed."""
    session.flush()  # so that the caller's changes have taken their locks
    to_do = or_(Job.status.in_(ACTIVE), Job.status_before_trash.is_not(None))
    query = union(
        select(_MODEL_OF_JOB).where(Job.run_id.in_(run_ids), to_do),
        *(select(key).where(StartingModel.run_id.in_(run_ids)) for key in _PINNED),
    )
    return set(filter(None, session.scalars(query)))


def release(session: Session, run_id: str, keys: Iterable[str]) -> list[str]:
    """The run gives these files up. Returns those to delete after the commit; the others are spared."""
    given_up = set(keys)
    if not given_up:
        return []
    spared = given_up & needed_keys(session, [run_id])
    _spare(session, run_id, spared)
    return sorted(given_up - spared)


def spare_in_run(session: Session, run_id: str) -> set[str]:
    """The run has given up all its files, as when its row is deleted. Returns those that must stay."""
    spared = needed_keys(session, [run_id])
    _spare(session, run_id, spared)
    return spared


def delete_run_folder(artifacts: Artifacts, run_id: str, spared: Collection[str]) -> None:
    delete_folder(artifacts, run_folder(run_id), spared)


def delete_folder(artifacts: Artifacts, folder: str, spared: Collection[str]) -> None:
    for key in artifacts.sizes(folder).keys() - spared if spared else [folder]:
        artifacts.delete(key)


def sweep(database: Database, artifacts: Artifacts) -> None:
    """Deletes the spared files that nothing needs any more. With none, it only reads."""
    with database.read() as session:
        files = session.scalars(select(SparedFile)).all()
        run_ids = {file.run_id for file in files}
        still_needed = needed_keys(session, run_ids)
        living = set(session.scalars(select(Run.id).where(Run.id.in_(run_ids))))
    # No row names such a file, so nothing can come to need it again.
    for file in files:
        if file.key not in still_needed:
            artifacts.delete(file.key)
            if file.run_id not in living and not artifacts.sizes(run_folder(file.run_id)):
                artifacts.delete(run_folder(file.run_id))
            with database.write() as session:
                session.execute(delete(SparedFile).filter_by(key=file.key))


def _spare(session: Session, run_id: str, keys: Iterable[str]) -> None:
    insert_absent(session, SparedFile, [{"key": key, "run_id": run_id} for key in keys])
