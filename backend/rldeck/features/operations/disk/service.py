"""What takes up the disk."""

import shutil
from collections import Counter

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from rldeck.points import POINT
from rldeck.schemas.answers.operations import ExperimentUsage, Usage
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts, run_folder
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run, Series
from rldeck.store.tables.experiments import StartingModel

_LARGEST = 20


def measure(database: Database, artifacts: Artifacts, settings: Settings) -> Usage:
    by_folder: Counter[str] = Counter()
    sizes = artifacts.sizes()
    for key, size in sizes.items():
        by_folder["/".join(key.split("/")[:2])] += size

    points = select(func.sum(Series.count)).where(Series.run_id == Run.id).scalar_subquery()
    by_experiment: Counter[str] = Counter()
    with database.read() as session:
        for run_id, experiment_id, count in session.execute(select(Run.id, Run.experiment_id, points)):
            by_experiment[experiment_id] += by_folder[run_folder(run_id)] + int(count or 0) * POINT.itemsize
        trashed = set(session.scalars(select(Experiment.id).where(Experiment.deleted_at.is_not(None))))
        for key, (source, heir) in _inherited_files(session, trashed).items():
            if source:
                by_experiment[source] -= sizes.get(key, 0)
            if heir:
                by_experiment[heir] += sizes.get(key, 0)
        largest = [
            ExperimentUsage.of(session.get_one(Experiment, each), in_trash=each in trashed, bytes=size)
            for each, size in by_experiment.most_common(_LARGEST)
        ]
        return Usage(
            database_bytes=_database_bytes(session),
            artifact_bytes=by_folder.total(),
            trash_bytes=sum(by_experiment[each] for each in trashed),
            free_bytes=_free_bytes(artifacts),
            keep_checkpoints_days=settings.keep_checkpoints_days,
            largest=largest,
        )


def _inherited_files(session: Session, trashed: set[str]) -> dict[str, tuple[str | None, str | None]]:
    """The pinned files of deleted runs: the experiment that each came from, and the one that keeps it.

    The first is None once it has left the trash, and the second for a study.
    """
    query = select(StartingModel, Run.experiment_id).outerjoin(StartingModel.source)
    pins = [(pin, source) for pin, source in session.execute(query) if source is None or source in trashed]
    # The last holder of a file counts, so one that is in the trash itself comes first.
    pins.sort(key=lambda each: (each[0].experiment_id not in trashed, each[0].study_id is None))
    return {key: (source, pin.experiment_id) for pin, source in pins for key in pin.keys}


def _database_bytes(session: Session) -> int:
    if session.get_bind().dialect.name == "sqlite":
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    else:
        query = "SELECT pg_database_size(current_database())"
    return int(session.execute(text(query)).scalar_one())


def _free_bytes(artifacts: Artifacts) -> int | None:
    folder = artifacts.local_path("")
    if folder is None:
        return None
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
