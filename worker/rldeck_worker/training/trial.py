"""A training that is a study's trial: it reports its evaluations, may be pruned, and keeps no file."""

import math
from contextlib import suppress

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.features.studies import reports
from rldeck.features.studies.trials import evaluation_interval
from rldeck.schemas.vocabulary import CheckpointKind
from rldeck.spec.errors import suggest
from rldeck.store import jobs, needed_files
from rldeck.store.tables import Job, Run, Study, Trial
from rldeck.text import counted
from rldeck_engine import Callback, Evaluation, Trainer
from rldeck_worker.running_job import RunningJob
from rldeck_worker.training.recorder import Recorder
from rldeck_worker.training.supervisor import RunSupervisor


class ReportToStudy(Callback):
    def __init__(self, job: RunningJob, recorder: Recorder, study: Study) -> None:
        self._job, self._recorder, self._study = job, recorder, study

    def on_evaluation(self, trainer: Trainer, evaluation: Evaluation, is_best: bool) -> None:
        if not math.isfinite(evaluation.mean):
            raise UserError(f"The evaluation at step {trainer.step:,} gave a return of {evaluation.mean}.")
        stage = min(trainer.step // evaluation_interval(self._study), self._study.n_evaluations)
        if self.report(trainer.seed, stage, self._value(evaluation, trainer.step)):
            trainer.stop("the study pruned this trial")
        elif stage == self._study.n_evaluations:
            # The rest of a rollout, and the update on it, could not change the trial's value.
            trainer.stop("the trial's last evaluation is done")

    def report(self, seed: int, stage: int, value: float) -> bool:
        """Whether the trial is pruned."""
        trial = self._record(seed, stage, value)
        return trial is not None and (trial.doomed or self._prune(trial, stage))

    def _value(self, evaluation: Evaluation, step: int) -> float:
        """A mean over only the episodes that give the metric could favour a trial that seldom gives it."""
        metric = self._study.metric
        if metric is None:
            return evaluation.mean
        if gaps := evaluation.metric_gaps.get(metric):
            raise UserError(
                f"In the evaluation at step {step:,}, {counted(gaps, 'episode')} gave no finite number for "
                f"{metric!r} in info. A study needs one from every episode."
            )
        if metric not in evaluation.metrics:
            advice = suggest(metric, evaluation.metrics) if evaluation.metrics else ""
            raise UserError(f"The evaluation at step {step:,} has no {metric!r} in its info.{advice}")
        return evaluation.metrics[metric]

    def _record(self, seed: int, stage: int, score: float) -> Trial | None:
        """None where the study does not wait for this run: a user has retried it, or added its seed."""
        recorded: Trial | None = None

        def record(session: Session, run: Run) -> None:
            nonlocal recorded
            trial = reports.lock_trial(session, run.experiment_id)
            own = trial if seed in self._study.seeds else None
            recorded = own if own and own.outcome is None else None
            # A cancelled trial may be taken on again, and would lack what its runs found as they stopped.
            if own and own.outcome in (None, "cancelled") and not own.doomed:
                reports.record(own, seed, stage, score)

        self._recorder.flush(record, wait=True)
        return recorded

    def _prune(self, trial: Trial, stage: int) -> bool:
        with suppress(OperationalError):  # it is judged again at its next evaluation
            with self._job.database.read() as session:
                if not reports.falls_behind(session, self._study, trial, stage):
                    return False
            with self._job.write() as session:
                session.get_one(Trial, (trial.study_id, trial.number)).doomed = True
            return True
        return False


class StopAtBudget(Callback):
    """For a confirming run. Finishing the last rollout would give more steps to those with long ones."""

    def __init__(self, n_timesteps: int) -> None:
        self.every = n_timesteps

    def on_step(self, trainer: Trainer) -> None:
        trainer.stop("a study compares its candidates at equal steps")


def callbacks_for(session: Session, job: RunningJob, recorder: Recorder, run: Run) -> list[Callback]:
    if study := reports.study_of(session, run.experiment_id):
        return [ReportToStudy(job, recorder, study)]
    if reports.is_confirmation(session, run.experiment_id):
        return [StopAtBudget((run.experiment.spec or {})["n_timesteps"])]
    return []


class TrialSupervisor(RunSupervisor):
    def keep(self, trainer: Trainer, kind: CheckpointKind, score: float | None) -> None:
        """A trial keeps no models."""

    def finish(self, score: Evaluation | None, with_replay_buffer: bool) -> None:
        spared: set[str] = set()

        def end(session: Session, run: Run) -> None:
            self.report(session, run)
            run.recovery = run.checkpoint_step = None
            spared.update(needed_files.spare_in_run(session, run.id))
            jobs.finish(session, session.get_one(Job, self._job.id))

        self._recorder.flush(end, wait=True)
        self._job.ended = True
        needed_files.delete_folder(self._job.artifacts, self._job.folder, spared)
