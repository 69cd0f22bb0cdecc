"""What takes up the disk."""

import shutil
from collections import Counter

from pydantic import Field
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from rldeck.points import POINT
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts, run_folder
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run, Series
from rldeck.store.views import View

_LARGEST = 20


class ExperimentUsage(View):
    id: str
    name: str
    project: str
    in_trash: bool
    bytes: int = Field(description="Its runs' files and points.")


class Usage(View):
    database_bytes: int
    artifact_bytes: int
    trash_bytes: int = Field(description="What emptying the trash would free.")
    free_bytes: int | None = Field(description="On the artifact store's disk, where it is a folder.")
    keep_checkpoints_days: float | None = Field(
        description="How long periodic checkpoints stay; null for ever."
    )
    largest: list[ExperimentUsage]


def measure(database: Database, artifacts: Artifacts, settings: Settings) -> Usage:
    by_folder: Counter[str] = Counter()
    for key, size in artifacts.sizes().items():
        by_folder["/".join(key.split("/")[:2])] += size

    points = select(func.sum(Series.count)).where(Series.run_id == Run.id).scalar_subquery()
    by_experiment: Counter[str] = Counter()
    with database.read() as session:
        for run_id, experiment_id, count in session.execute(select(Run.id, Run.experiment_id, points)):
            by_experiment[experiment_id] += by_folder[run_folder(run_id)] + int(count or 0) * POINT.itemsize
        trashed = set(session.scalars(select(Experiment.id).where(Experiment.deleted_at.is_not(None))))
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
