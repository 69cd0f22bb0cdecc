"""Writing the runs that were found in an upload to the store, in short transactions."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from rldeck.imports import cleanup
from rldeck.imports.matching import Earlier, Update, plan_update
from rldeck.imports.regrouping import free_seed, spec_differences
from rldeck.imports.views import ImportedRunView, ImportOptions
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.points import EARLIEST_DATE
from rldeck.logs.return_tags import guess_return_tag
from rldeck.points import Points
from rldeck.spec import Spec
from rldeck.store import checkpoints, runs, series
from rldeck.store.artifacts import Artifacts, run_folder
from rldeck.store.database import Database, insert_if_absent
from rldeck.store.tables import Checkpoint, Experiment, ImportedRun, ImportLock, Job, Run, Status, new_id
from rldeck.text import counted
from rldeck.tracking.liveness import keep_alive

_POINTS_PER_TRANSACTION = 200_000
_CHANGES_PER_REFRESH = 100
_LATEST_DATE = 1e10
_LIVE_SECONDS = 120


@dataclass
class Bundle:
    """A model that was converted to rldeck's format."""

    file: Path
    spec: Spec
    step: int
    score: float | None
    reward_threshold: float | None

    @property
    def stored_spec(self) -> dict[str, Any]:
        return self.spec.model_dump(mode="json")


@dataclass
class Storer:
    job_id: str
    database: Database
    write: Callable[[], AbstractContextManager[Session]]
    """Opens a transaction that is fenced by the job's attempt."""
    artifacts: Artifacts
    options: ImportOptions
    report: Report
    _changes: Counter[str] = field(default_factory=Counter, init=False)

    def store(self, found: list[tuple[FoundRun, Bundle | None]]) -> list[ImportedRunView]:
        """New runs stay pending: `commit` keeps them, `discard` removes them."""
        while not self._take_lock():
            time.sleep(0.2)
        cleanup.discard_runs(self.database, self.artifacts, cleanup.ABANDONED)
        self.discard()  # an earlier attempt's
        with self.database.read() as session:
            earlier = Earlier(session, self.options.project)
            claims = earlier.claim(session, [run for run, _ in found])
            experiment_ids = {
                run.group: session.get_one(Run, known.run_id).experiment_id
                for (run, _), known in zip(found, claims, strict=True)
                if known
            }
        views = []
        for (run, bundle), known in zip(found, claims, strict=True):
            if known:
                with self.database.read() as session:
                    run_id, change = known.run_id, plan_update(session, run, known)
            else:
                run_id = self._create(run, bundle, experiment_ids, earlier.experiment_ids.get(run.group))
                change = Update(run.files, {}, dict.fromkeys(run.series, 0))
            if change.warning:
                self.report.warn(run.source, change.warning)
            if change.replaced and run.event_tags:
                self.report.warn(run.source, f"replaced {counted(change.replaced, 'point')} imported before")
            added = self._apply(run_id, run, change, bundle, is_new=not known) if change.files else 0
            views.append(
                self._view(
                    run_id, "created" if not known else "updated" if change.files else "unchanged", added
                )
            )
        for experiment_id, changes in self._changes.items():
            if changes > _CHANGES_PER_REFRESH:
                with self.write() as session:
                    runs.refresh_experiment(session, experiment_id)
        return views

    def commit(self, session: Session) -> None:
        session.execute(update(ImportedRun).filter_by(pending_job_id=self.job_id).values(pending_job_id=None))

    def discard(self) -> None:
        cleanup.discard_runs(self.database, self.artifacts, ImportedRun.pending_job_id == self.job_id)

    def _take_lock(self) -> bool:
        with self.write() as session:
            insert_if_absent(session, ImportLock, project=self.options.project, job_id=self.job_id)
            lock = session.get_one(ImportLock, self.options.project, with_for_update=True)
            if session.scalar(select(Job.status).filter_by(id=lock.job_id)) != "running":
                lock.job_id = self.job_id
            return lock.job_id == self.job_id

    def _create(
        self, found: FoundRun, bundle: Bundle | None, experiment_ids: dict[str, str], namesake_id: str | None
    ) -> str:
        with self.write() as session:
            experiment = session.get(Experiment, experiment_ids.get(found.group) or namesake_id or "")
            # Another upload of `PPO_1` is more likely another study than one more seed of this one.
            if experiment and found.group not in experiment_ids and not _fits(session, found, experiment):
                experiment = None
            if experiment and bundle and (unlike := spec_differences(experiment, bundle.stored_spec)):
                cause = f"its model differs in {unlike} from those of {experiment.name!r}"
                self.report.warn(found.source, f"{cause}, so it became an experiment of its own")
                experiment = None
            if experiment is None:
                experiment = Experiment(
                    name=found.experiment, project=self.options.project, source="imported"
                )
                experiment.labels = [found.family] if found.family else []
                session.add(experiment)
            seed = free_seed(session, experiment, found.seed)
            run = Run(experiment_id=experiment.id, seed=seed, source=found.source)
            session.add(run)
            session.flush()
            known = ImportedRun(run_id=run.id, project=self.options.project, files={}, part=found.part)
            known.group_key, known.pending_job_id = found.group, self.job_id
            session.add(known)
            self._set_status_of_new(session, run, "running")
            experiment_ids[found.group] = experiment.id
            return run.id

    def _apply(
        self, run_id: str, found: FoundRun, change: Update, bundle: Bundle | None, is_new: bool
    ) -> int:
        """Returns the number of points added. If it is cut off, the next import finds what is left to do."""
        added, dates = 0, []
        if change.kept:
            with self.write() as session:
                series.truncate(session, runs.get_run(session, run_id), change.kept)
        for batch in _batches(found, change.known):
            with self.write() as session:
                series.append(session, runs.get_run(session, run_id), batch)
            added += sum(map(len, batch.values()))
            ends = (float(time) for points in batch.values() for time in points["wall_time"][[0, -1]])
            dates += [datetime.fromtimestamp(end, UTC) for end in ends if EARLIEST_DATE < end < _LATEST_DATE]
        if bundle and any(file.kind == "model" for file in change.files):
            self._keep_model(run_id, bundle)
        with self.write() as session:
            run, known = runs.get_run(session, run_id), session.get_one(ImportedRun, run_id)
            known.files = known.files | {
                file.path: {"kind": file.kind, "size": file.size, "digest": file.digest}
                for file in change.files
            }
            _describe(run, found)
            if dates and is_new:
                run.started_at = min(dates)
            if self.options.live:
                keep_alive(session, run, _LIVE_SECONDS)
            else:
                (self._set_status_of_new if is_new else runs.set_status)(session, run, "finished")
                run.finished_at = max(dates, default=run.finished_at or datetime.now(UTC))
        return added

    def _set_status_of_new(self, session: Session, run: Run, status: Status) -> None:
        """A refresh reads all of an experiment's runs, so a large one gets it only now and then."""
        runs.set_own_status(session, run, status)
        self._changes[run.experiment_id] += 1
        changes = self._changes[run.experiment_id]
        if changes <= _CHANGES_PER_REFRESH or changes % _CHANGES_PER_REFRESH == 0:
            runs.refresh_experiment(session, run.experiment_id)

    def _keep_model(self, run_id: str, bundle: Bundle) -> None:
        stored = self.artifacts.put(bundle.file, f"{run_folder(run_id)}/{self.job_id}/{new_id()}.zip")
        with self.write() as session:
            run = runs.get_run(session, run_id)
            replaced = session.scalars(
                delete(Checkpoint).filter_by(run_id=run_id).returning(Checkpoint.key)
            ).all()
            checkpoints.add(session, run_id, "final", bundle.step, stored, bundle.score)
            run.step, experiment = max(run.step, bundle.step), run.experiment
            if experiment.spec is None:
                experiment.spec = bundle.stored_spec
                experiment.algo, experiment.env_id = bundle.spec.algo, bundle.spec.env_id
                experiment.reward_threshold = bundle.reward_threshold
        for key in replaced:
            self.artifacts.delete(key)

    def _view(self, run_id: str, change: str, added: int) -> ImportedRunView:
        with self.database.read() as session:
            run, counts = session.get_one(Run, run_id), series.counts(session, run_id)
            facts: dict[str, Any] = {
                "tags": len(counts),
                "points": sum(counts.values()),
                "points_added": added,
            }
            model = session.scalar(select(Checkpoint.id).filter_by(run_id=run_id).limit(1)) is not None
            return ImportedRunView.of(
                run, experiment_name=run.experiment.name, change=change, model=model, **facts
            )


def _fits(session: Session, found: FoundRun, experiment: Experiment) -> bool:
    return experiment.deleted_at is None and free_seed(session, experiment, found.seed) == found.seed


def _describe(run: Run, found: FoundRun) -> None:
    experiment = run.experiment
    run.step = max([run.step, *(each.highest_step for each in found.series.values())])
    run.config = found.hyperparams or run.config
    experiment.config = experiment.config or run.config
    experiment.algo, experiment.env_id = experiment.algo or found.algo, experiment.env_id or found.env_id
    experiment.return_tag = experiment.return_tag or guess_return_tag(found.series)


def _batches(found: FoundRun, known: dict[str, int]) -> Iterator[dict[str, Points]]:
    """The points that are not stored yet, a transaction's worth at a time."""
    pieces: dict[str, list[Points]] = {}
    size = 0
    for tag, to_skip in known.items():
        for chunk in found.series[tag].chunks():
            new, to_skip = chunk[to_skip:], max(0, to_skip - len(chunk))
            if len(new):
                pieces.setdefault(tag, []).append(new)
                size += len(new)
            if size >= _POINTS_PER_TRANSACTION:
                yield {tag: np.concatenate(points) for tag, points in pieces.items()}
                pieces, size = {}, 0
    if pieces:
        yield {tag: np.concatenate(points) for tag, points in pieces.items()}
