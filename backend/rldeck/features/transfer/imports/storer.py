"""Writing the runs that were found in an upload to the store, in short transactions."""

import time
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import IO, Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.features.curves.clocks import seconds_between_ends
from rldeck.features.transfer.imports import bundles, cleanup, placement, updates
from rldeck.features.transfer.imports.bundles import Bundle
from rldeck.features.transfer.imports.earlier_runs import Earlier
from rldeck.features.transfer.imports.matcher import Match, Matcher
from rldeck.features.transfer.imports.media import ImportedMedia
from rldeck.features.transfer.imports.moves import free_seed, move, spec_differences
from rldeck.features.transfer.imports.refreshing import refreshing_seldom
from rldeck.features.transfer.imports.updates import Update, plan_new, plan_update
from rldeck.features.transfer.tracking.liveness import keep_alive
from rldeck.logs.found import FoundFile, FoundRun, Report
from rldeck.logs.return_tags import guess_return_tag
from rldeck.logs.variants import Settings, Variant
from rldeck.schemas.answers.transfer import ImportedRunView
from rldeck.schemas.requests.transfer import ImportOptions
from rldeck.store import checkpoints, events, needed_files, runs, series
from rldeck.store.artifacts import Artifacts, StoredFile, run_folder
from rldeck.store.database import Database, Write, insert_if_absent
from rldeck.store.tables import Checkpoint, Experiment, ImportedRun, ImportLock, Job, Run, new_id

_LIVE_SECONDS = 120


@dataclass
class Storer:
    job_id: str
    database: Database
    write: Write
    artifacts: Artifacts
    options: ImportOptions
    report: Report

    def store(self, found: list[tuple[FoundRun, Bundle | None]], spool: IO[bytes]) -> list[ImportedRunView]:
        """New runs stay pending: `commit` keeps them, `discard` removes them."""
        while not self._take_lock():
            time.sleep(0.2)
        cleanup.discard_runs(self.database, self.artifacts, cleanup.ABANDONED)
        self.discard()  # an earlier attempt's
        with self.database.read() as session:
            earlier = Earlier(session, self.options.project)
            matches = Matcher(session, spool, earlier, self.report).match(found)
            variants, settings = placement.place(session, matches, earlier, self.report)
            # An earlier attempt may have been killed between a change to one of these and the refresh.
            known = {earlier.experiment_of[match.known.run_id] for match in matches if match.known}
        homes = {run: variant for variant in variants for run in variant.runs}
        with refreshing_seldom(self.write, known) as write:
            store = replace(self, write=write)._store
            stored = [store(match, homes.get(match.run), settings.get(match), spool) for match in matches]
        if variants:
            self._rename(variants)
        return [self._view(*each) for each in stored]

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

    def _store(
        self, match: Match, home: Variant | None, settings: Settings | None, spool: IO[bytes]
    ) -> tuple[str, str, int, int]:
        """Returns the run's id, how it has changed, and the numbers of points and of media added."""
        if match.known:
            run_id = match.known.run_id
            if home:
                self._move(run_id, match, home)
            with self.database.read() as session:
                change = plan_update(session, spool, match.run, match.known, match.elsewhere)
        else:
            assert home is not None
            run_id, change = self._create(match, home), plan_new(match.run)
        for warning in change.warnings:
            self.report.warn(match.run.source, warning)
        added = sum(len(points) - stored for points, stored in change.added.values())
        media = ImportedMedia(self.database, self.write, self.artifacts, self.report, run_id, match.run)
        try:
            media_added = media.add()
            is_changed = bool(change.files or change.kept or added or media_added or settings or change.gone)
            if is_changed or change.training:
                self._apply(run_id, match, change, settings)
            if match.run.has_media or (match.known and change.training):
                media.arrange(change.gone)
        except NotFoundError:  # the run may have left the trash before its files were stored
            needed_files.clear_if_gone(self.database, self.artifacts, self.job_id, run_id)
            raise
        outcome = "created" if not match.known else "updated" if is_changed else "unchanged"
        return run_id, outcome, added, media_added

    def _experiment(
        self, session: Session, found: FoundRun, home: Variant, spec: dict[str, Any] | None
    ) -> Experiment:
        experiment = session.get(Experiment, home.experiment_id or "")
        if experiment and spec and (unlike := spec_differences(experiment, spec)):
            cause = f"its model differs in {unlike} from those of {experiment.name!r}"
            self.report.warn(found.source, f"{cause}, so it became an experiment of its own")
        elif experiment and not experiment.deleted_at:
            return experiment
        own = Experiment(name=found.experiment, project=self.options.project, source="imported")
        own.labels, own.config = [found.family] if found.family else [], found.hyperparams or None
        own.algo, own.env_id = found.algo, found.env_id
        session.add(own)
        session.flush()
        if not experiment or experiment.deleted_at:
            home.experiment_id = own.id
        return own

    def _create(self, match: Match, home: Variant) -> str:
        found = match.run
        with self.write() as session:
            experiment = self._experiment(
                session, found, home, match.bundle.stored_spec if match.bundle else None
            )
            seed = free_seed(session, experiment, found.seed)
            run = Run(experiment_id=experiment.id, seed=seed, source=found.source)
            session.add(run)
            session.flush()
            known = ImportedRun(run_id=run.id, project=self.options.project, files={}, part=found.part)
            known.group_key, known.pending_job_id = found.group, self.job_id
            session.add(known)
            runs.set_status(session, run, "running")
            return run.id

    def _move(self, run_id: str, match: Match, home: Variant) -> None:
        with self.write() as session:
            run = runs.get_run(session, run_id)
            spec = run.experiment.spec if checkpoints.of_run(session, run_id) else None
            target = self._experiment(session, match.run, home, spec)
            run.seed = free_seed(session, target, match.run.seed)
            move(session, [run], target)

    def _rename(self, variants: list[Variant]) -> None:
        with self.write() as session:
            for variant in variants:
                experiment = session.get(Experiment, variant.experiment_id or "")
                if experiment and variant.former_name == experiment.name:
                    experiment.name = variant.name
                    events.announce_experiment(session, experiment.id)

    def _apply(self, run_id: str, match: Match, change: Update, settings: Settings | None) -> None:
        """If it is cut off, the next import finds what is left to do."""
        models = [file for file in match.run.files if file.kind == "model"]
        saved = [file for file in models[1:] if file in change.files]
        change = replace(change, files=[file for file in change.files if file not in saved])
        bundle = match.bundle if models and models[0] in change.files else None
        model = self._put(run_id, bundle) if bundle else None
        with ExitStack() as stack:
            # Points leave a series in the transaction that keeps them aside.
            only = stack.enter_context(self.write()) if change.kept else None
            if only:
                series.truncate(only, runs.get_run(only, run_id), change.kept)
            for batch in updates.batches(change):
                with nullcontext(only) if only else self.write() as session:
                    series.append(session, runs.get_run(session, run_id), batch)
            with nullcontext(only) if only else self.write() as session:
                run = runs.get_run(session, run_id)
                if bundle and model:
                    bundles.keep(session, run, bundle, model)
                updates.record(session, run, change)
                if settings is not None:
                    session.get_one(ImportedRun, run_id).settings = settings
                _describe(run, match)
                self._settle(session, run, change, is_new=not match.known)
        for file in saved:
            if match.bundle and (checkpoint := match.bundle.checkpoints[file.digest]()):
                self._keep_checkpoint(run_id, file, checkpoint)

    def _put(self, run_id: str, bundle: Bundle) -> StoredFile:
        return self.artifacts.put(bundle.file, f"{run_folder(run_id)}/{self.job_id}/{new_id()}.zip")

    def _keep_checkpoint(self, run_id: str, file: FoundFile, bundle: Bundle) -> None:
        stored = self._put(run_id, bundle)
        with self.write() as session:
            run = runs.get_run(session, run_id)
            if bundles.keep_checkpoint(session, run, file, bundle, stored):
                updates.record(session, run, Update([file]))
                return
        self.artifacts.delete(stored.key)
        cause = f"the run has another model of step {bundle.step:,}, which stays"
        self.report.warn(file.path, f"skipped this model: {cause}. Import it by itself to keep it")

    def _settle(self, session: Session, run: Run, change: Update, is_new: bool) -> None:
        dates = [
            date
            for points, stored in change.added.values()
            if stored < len(points)
            for date in updates.dates_of(points)
        ]
        if dates and is_new:
            run.started_at = min(dates)
        if self.options.live:
            keep_alive(session, run, _LIVE_SECONDS)
        else:
            finished_at = max(dates, default=run.finished_at or datetime.now(UTC))
            runs.set_status(session, run, "finished")
            run.finished_at = finished_at
            run.training_seconds = seconds_between_ends(session, run)

    def _view(self, run_id: str, change: str, added: int, media_added: int) -> ImportedRunView:
        with self.database.read() as session:
            run, counts = session.get_one(Run, run_id), series.counts(session, run_id)
            facts: dict[str, Any] = {
                "tags": len(counts),
                "points": sum(counts.values()),
                "points_added": added,
                "media": run.media_count,
                "media_added": media_added,
            }
            model = session.scalar(select(Checkpoint.id).filter_by(run_id=run_id).limit(1)) is not None
            return ImportedRunView.of(
                run, deleted=False, experiment_name=run.experiment.name, change=change, model=model, **facts
            )


def _describe(run: Run, match: Match) -> None:
    experiment, found = run.experiment, match.run
    if match.elsewhere:
        run.config = match.without_theirs(run.config) or None
        if len(experiment.runs) == 1:
            experiment.config = None
    run.config = found.hyperparams or run.config
    experiment.config = experiment.config or run.config
    experiment.algo, experiment.env_id = experiment.algo or found.algo, experiment.env_id or found.env_id
    experiment.return_tag = experiment.return_tag or guess_return_tag(found.series)
