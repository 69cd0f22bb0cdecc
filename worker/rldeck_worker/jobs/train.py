"""Trains one run, from its start or from its recovery checkpoint."""

from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.features.studies.reports import study_of
from rldeck.features.studies.scheduler import advance
from rldeck.store import checkpoints, media, needed_files, series
from rldeck.store.jobs import MAX_CRASHES
from rldeck.store.tables import Checkpoint, MediaPack, Run
from rldeck_engine import Trainer
from rldeck_engine.envs.tape import Tape, is_known_to_repeat
from rldeck_engine.formats.bundle import package_versions
from rldeck_worker.running_job import JobStopped, RunningJob, say
from rldeck_worker.stopwatch import stopwatch_for
from rldeck_worker.training.heap import keep_freed_memory
from rldeck_worker.training.held_media import HeldMedia
from rldeck_worker.training.plugin_spec import spec_to_train
from rldeck_worker.training.recorder import Recorder
from rldeck_worker.training.start import started_trainer
from rldeck_worker.training.supervisor import RunSupervisor
from rldeck_worker.training.trial import TrialSupervisor, callbacks_for


def run(job: RunningJob) -> None:
    _check_recovery_file(job)
    earlier_files = {
        key
        for attempt in range(max(job.attempt - MAX_CRASHES, 1), job.attempt)
        for key in job.artifacts.sizes(f"{job.folder}/{attempt}")
    }
    if job.attempt > 1 and job.run_id:
        earlier_files.update(job.artifacts.sizes(media.folder_of(job.run_id)))
    with job.write() as session:
        row = session.get_one(Run, job.run_id)
        start = row.experiment.starting_model
        spec = spec_to_train(row.experiment)
        study = study_of(session, row.experiment_id)
        _rewind(session, row)
        logged = row.recovery or {"counts": {}}
        held = HeldMedia(job.artifacts, row, logged.get("media", 0))
        recorder = Recorder(job, logged["counts"], held, stopwatch_for(session, row))
        callbacks = callbacks_for(session, job, recorder, row)
        row.versions = package_versions()
        in_use = {
            *session.scalars(select(Checkpoint.key).filter_by(run_id=row.id)),
            *(media.keys(session, row.id) if row.media_count else ()),
            (row.recovery or {}).get("key"),
        }
        left_over = needed_files.release(session, row.id, earlier_files - in_use)
    for key in left_over:
        job.artifacts.delete(key)

    make_trainer = partial(
        Trainer,
        spec,
        seed=row.seed,
        writer=recorder,
        callbacks=callbacks,
        clock=lambda: recorder.stopwatch.seconds,
    )
    with started_trainer(job, row, start, make_trainer) as trainer:
        if spec.hyperparams.masking == "auto":
            _store_masking(job, trainer)
        say(f"Attempt {job.attempt}: training from step {trainer.step:,} on the {trainer.compute} learner.")
        if trainer.compute == "torch":
            keep_freed_memory()
        supervisor = (TrialSupervisor if study else RunSupervisor)(job, recorder, trainer, row)
        if study is None:  # a study has hundreds of trials, whose episodes few will look at
            trainer.closing_tape = Tape(in_full=not is_known_to_repeat(spec))
        job.stops_by_itself = True
        try:
            result = trainer.learn(supervisor=supervisor)
        except (Exception, SystemExit):
            recorder.flush(supervisor.report, wait=False)  # the points up to a failure show what led to it
            raise
        say(f"{'Finished' if result.finished else 'Stopped'} at step {trainer.step:,}.")
        if not result.finished:
            supervisor.save_recovery(trainer.state_dict(), wait=True)
            raise JobStopped
        supervisor.finish(result.score, spec.save_replay_buffer)
    if study:  # before this process frees its slot, so that the next trial is there to take it
        advance(job.database, study.id)


def _store_masking(job: RunningJob, trainer: Trainer) -> None:
    """Where only the running environment could tell, as under a plugin's wrapper, its first run does."""
    with job.write() as session:
        experiment = session.get_one(Run, job.run_id).experiment
        stored = experiment.spec or {}
        hyperparams = stored["hyperparams"] | {"action_masking": trainer.spec.hyperparams.masking}
        experiment.spec = stored | {"hyperparams": hyperparams}


def _check_recovery_file(job: RunningJob) -> None:
    """The store may only be unmounted, so the run starts over only if it is retried after being told."""
    with job.database.read() as session:
        recovery = session.get_one(Run, job.run_id).recovery
    if recovery is None or job.artifacts.exists(recovery["key"]):
        return
    with job.write() as session:
        row = session.get_one(Run, job.run_id)
        if recovery.get("reported_missing"):
            row.recovery = row.checkpoint_step = None
            row.notes = [*row.notes, "Its recovery checkpoint was lost, so it started over."]
            return
        row.recovery = recovery | {"reported_missing": True}
    raise UserError(
        "Its recovery checkpoint is missing from the artifact store. Retry once the file is back, "
        "or to train again from the start."
    )


def _rewind(session: Session, row: Run) -> None:
    """Drops what an earlier attempt stored after the state that this one resumes."""
    kept = row.recovery["counts"] if row.recovery else {}
    series.truncate(session, row, {tag: kept.get(tag, 0) for tag in series.counts(session, row.id)})
    if row.media_count:
        media.drop(session, row, MediaPack.stop > (row.recovery or {}).get("media", 0))
    row.step = row.checkpoint_step or 0
    checkpoints.drop_after(session, row.id, -1 if row.checkpoint_step is None else row.checkpoint_step)
