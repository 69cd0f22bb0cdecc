"""A run's files are not deleted from under the trainings and short jobs that need them.

On PostgreSQL, whoever comes to need a file locks the row that names it. So a transaction that has changed or
deleted that row sees every need.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import CompoundSelect, delete, func, or_, select, union
from sqlalchemy.orm import Session

from rldeck.store.artifacts import Artifacts, attempts_folder, run_folder
from rldeck.store.database import Database, insert_absent
from rldeck.store.tables import ACTIVE, Job, Run
from rldeck.store.tables.experiments import SparedFile, StartingModel

# Where a short job's payload names its model.
_MODEL_OF_JOB = func.coalesce(Job.payload["key"].as_string(), Job.payload[("model", "key")].as_string())
_PINNED = (StartingModel.model_key, StartingModel.state_key, StartingModel.replay_buffer_key)
_RUNS_PER_QUERY = 2000


def may_lock(session: Session) -> bool:
    """Only a transaction that writes can come to need a file."""
    return bool(session.connection().get_execution_options().get("writing"))


def needed_keys(session: Session, run_ids: Collection[str]) -> set[str]:
    """Those of these runs' files that are needed."""
    return {key for keys in _needed_by_run(session, list(run_ids)).values() for key in keys}


def release(session: Session, run_id: str, keys: Iterable[str]) -> list[str]:
    """The run gives these files up. Returns those to delete after the commit; the others are spared."""
    given_up = set(keys)
    if not given_up:
        return []
    spared = given_up & needed_keys(session, [run_id])
    _spare(session, {run_id: spared})
    return sorted(given_up - spared)


def spare_in_runs(session: Session, run_ids: Sequence[str]) -> dict[str, set[str]]:
    """The runs give up all their files, as when their rows are deleted. Returns those that must stay."""
    spared = _needed_by_run(session, run_ids)
    _spare(session, spared)
    return spared


def spare_in_run(session: Session, run_id: str) -> set[str]:
    return spare_in_runs(session, [run_id])[run_id]


def clear_if_gone(database: Database, artifacts: Artifacts, job_id: str, run_id: str | None) -> None:
    """Call at an attempt's end. It may have stored files after its job or its run was deleted."""
    with database.read() as session:
        if run_id and not session.scalar(select(Run.id).filter_by(id=run_id)):
            folder = run_folder(run_id)
        elif not session.scalar(select(Job.id).filter_by(id=job_id)):
            folder = attempts_folder(job_id, run_id)
        else:
            return
        spared = needed_keys(session, [run_id] if run_id else [])
    delete_folder(artifacts, folder, spared)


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


def _needed_by_run(session: Session, run_ids: Sequence[str]) -> dict[str, set[str]]:
    session.flush()  # so that the caller's changes have taken their locks
    needed: dict[str, set[str]] = {run_id: set() for run_id in run_ids}
    to_do = or_(Job.status.in_(ACTIVE), Job.status_before_trash.is_not(None))
    for first in range(0, len(run_ids), _RUNS_PER_QUERY):
        some = run_ids[first : first + _RUNS_PER_QUERY]
        query: CompoundSelect[str | None, str | None] = union(
            select(Job.run_id, _MODEL_OF_JOB).where(Job.run_id.in_(some), to_do),
            *(select(StartingModel.run_id, key).where(StartingModel.run_id.in_(some)) for key in _PINNED),
        )
        for run_id, key in session.execute(query):
            if run_id and key:
                needed[run_id].add(key)
    return needed


def _spare(session: Session, keys_by_run: Mapping[str, Iterable[str]]) -> None:
    rows = [{"key": key, "run_id": run_id} for run_id, keys in keys_by_run.items() for key in keys]
    insert_absent(session, SparedFile, rows)
