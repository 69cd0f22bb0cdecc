"""Trains one run, from its start or from its recovery checkpoint."""

from contextlib import ExitStack, closing

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError, UserError
from rldeck.spec import Spec, TrainedAgent, load_spec, resolve
from rldeck.store import checkpoints, series
from rldeck.store.jobs import MAX_CRASHES
from rldeck.store.tables import Checkpoint, Run
from rldeck.studies.advancing import advance
from rldeck.studies.reporting import study_of
from rldeck_engine import Trainer
from rldeck_engine.bundle import package_versions
from rldeck_worker.running_job import JobStopped, RunningJob, say
from rldeck_worker.training.recorder import Recorder
from rldeck_worker.training.supervisor import RunSupervisor
from rldeck_worker.training.trial import TrialSupervisor, callbacks_for


def warm_up() -> None:
    """The spec's models are built on first use, which would cost each of a study's short trials."""
    resolve({"algo": "ppo", "env_id": "CartPole-v1"})


def run(job: RunningJob) -> None:
    _check_recovery_file(job)
    with job.write() as session:
        row = session.get_one(Run, job.run_id)
        spec = load_spec(row.experiment.spec or {})
        study = study_of(session, row.experiment_id)
        recorder = Recorder(job, row.recovery["counts"] if row.recovery else {})
        callbacks = callbacks_for(session, job, recorder, row)
        _rewind(session, row)
        row.versions = package_versions()
        in_use = {
            *session.scalars(select(Checkpoint.key).filter_by(run_id=row.id)),
            (row.recovery or {}).get("key"),
        }
    for attempt in range(max(job.attempt - MAX_CRASHES, 1), job.attempt):
        for key in job.artifacts.sizes(f"{job.folder}/{attempt}").keys() - in_use:
            job.artifacts.delete(key)

    with closing(Trainer(spec, seed=row.seed, writer=recorder, callbacks=callbacks)) as trainer:
        _restore(job, row, spec, trainer)
        say(f"Attempt {job.attempt}: training from step {trainer.step:,} on the {trainer.compute} learner.")
        supervisor = (TrialSupervisor if study else RunSupervisor)(job, recorder, trainer, row)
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
    row.step = row.checkpoint_step or 0
    checkpoints.drop_after(session, row.id, -1 if row.checkpoint_step is None else row.checkpoint_step)


def _restore(job: RunningJob, row: Run, spec: Spec, trainer: Trainer) -> None:
    if row.recovery:
        with job.artifacts.fetch(row.recovery["key"]) as path:
            trainer.load_state(path)
    elif spec.trained_agent:
        try:
            _start_from(job, spec.trained_agent, trainer)
        except NotFoundError as error:
            raise UserError(f"The agent to train on from is gone. {error}") from None


def _start_from(job: RunningJob, agent: TrainedAgent, trainer: Trainer) -> None:
    with job.database.read() as session:
        source = session.get(Run, agent.run)
        if source is None:
            raise NotFoundError("Its run was deleted.")
        model = checkpoints.find(session, source.id, agent.checkpoint)
    kept = source.recovery or {}
    state = kept.get("key") if source.status == "finished" and source.checkpoint_step == model.step else None
    replay_buffer = kept.get("replay_buffer") if agent.replay_buffer else None
    with ExitStack() as files:
        others = [
            files.enter_context(job.artifacts.fetch(key)) if key else None for key in (state, replay_buffer)
        ]
        trainer.start_from(files.enter_context(job.artifacts.fetch(model.key)), *others)
