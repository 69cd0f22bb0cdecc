"""The jobs that run on this worker. Each has a Celery task's thread, from its claim to its end."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.settings import Settings
from rldeck.store import jobs
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Job
from rldeck.store.tables.experiments import script_in
from rldeck_engine.code.running import remove_old_copies
from rldeck_worker.claimer import Claimer, NoCoresError
from rldeck_worker.gpus import Gpus
from rldeck_worker.job_process import MAX_LOG_LENGTH, JobProcess
from rldeck_worker.presence import Presence
from rldeck_worker.running_job import Assignment

logger = logging.getLogger(__name__)

Done = TypeVar("Done")

_RENEW_SECONDS = 0.5
_LOOK_FOR_CORES_SECONDS = 1


class Runner:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        presence: Presence,
        scratch: Path,
    ) -> None:
        self.stopping = False  # once set, no job is claimed
        self._settings = settings
        self._database = database
        self._worker_id = presence.worker_id
        self._scratch = scratch
        self._presence = presence
        self._claimer = Claimer(database, presence.worker_id, settings.lease_seconds)
        self._gpus = Gpus(presence.catalogue.devices, os.environ)
        # A claimed job is listed before anyone else looks, and multiprocessing's handles are not thread-safe.
        self.lock = threading.Lock()
        self._one_ended = threading.Condition(self.lock)
        self._processes: list[JobProcess] = []
        self._last_end = time.monotonic()
        self._renewed = -math.inf

    def run_job(self, kind: str) -> None:
        """The body of the Celery task."""
        process = self._once_the_database_answers(partial(self._start, kind))
        if process is None:
            self._database.queue_changed.set()  # the ticket may have been for another worker
            return
        try:
            process.wait(self.lock)
            self._once_the_database_answers(partial(self._settle, process))
        finally:
            with self.lock:
                self._processes.remove(process)
                self._last_end = time.monotonic()
                self._one_ended.notify_all()
                process.close()
                if not self._processes:
                    remove_old_copies(self._scratch)
            process.remove_scratch()
            self._database.queue_changed.set()  # the job's process may have queued others

    def idle_seconds(self) -> float | None:
        """None while a job runs."""
        with self.lock:
            return None if self._processes else time.monotonic() - self._last_end

    def has_work(self, kinds: Iterable[str]) -> bool:
        """Whether a job runs here, or could."""
        with self.lock:
            return bool(self._processes) or any(map(self._claimer.first_in_line, kinds))

    def hand_over(self) -> None:
        """Jobs save their state, and go back to the queue."""
        with self.lock:
            for process in self._processes:
                process.stop()

    def watch(self) -> None:
        """Passes on what users have asked, and less often renews leases and stores logs."""
        with self.lock:
            if self._processes and (time.monotonic() > self._renewed + _RENEW_SECONDS or self._is_asked()):
                self._renew()
                self._renewed = time.monotonic()

    def _once_the_database_answers(self, step: Callable[[], Done]) -> Done | None:
        while True:
            try:
                with self.lock:
                    return step()
            except OperationalError:
                if self.stopping:
                    return None
                time.sleep(1)

    def _claim(self, kind: str) -> Job | None:
        """It waits for cores with its ticket in hand, since one that it gave back would return at once."""
        while not self.stopping:
            try:
                return self._claimer.claim(kind)
            except NoCoresError:
                self._database.queue_changed.set()  # so that other workers are offered the job
                self._one_ended.wait(_LOOK_FOR_CORES_SECONDS)
        return None

    def _start(self, kind: str) -> JobProcess | None:
        if (job := self._claim(kind)) is None:
            return None
        try:
            process = self._spawn(job)
        except Exception as error:
            with self._database.write() as session, suppress(jobs.FencedError):
                jobs.crash(session, jobs.fence(session, job.id, job.attempt), f"it could not start: {error}")
            return None
        self._processes.append(process)
        logger.info("Started a job.", extra={"job": job.id, "kind": job.kind, "attempt": job.attempt})
        return process

    def _spawn(self, job: Job) -> JobProcess:
        spec = None
        if job.kind == jobs.TRAIN:
            with self._database.read() as session:
                spec = session.scalar(select(Experiment.spec).filter_by(id=job.experiment_id))
        gpu = self._gpus.choose(spec, [process.gpu for process in self._processes])
        assignment = Assignment(
            job_id=job.id,
            kind=job.kind,
            attempt=job.attempt,
            run_id=job.run_id,
            experiment_id=job.experiment_id,
            payload=job.payload,
            scratch=self._scratch / f"{job.id}-{job.attempt}",
            settings=self._settings,
            worker_id=self._worker_id,
            plugins=self._presence.catalogue.plugins,
            created_by=job.created_by,
            environment=gpu.environment,
            is_script=bool(script_in(spec)),
        )
        return JobProcess(assignment, gpu.index)

    def _is_asked(self) -> bool:
        """Whether a job is to stop, and has not been told."""
        untold = [each.assignment.job_id for each in self._processes if not each.asked_to_stop]
        with self._database.read() as session:
            return bool(session.scalar(select(Job.id).where(Job.id.in_(untold), Job.requested.is_not(None))))

    def _renew(self) -> None:
        running = {(each.assignment.job_id, each.assignment.attempt): each for each in self._processes}
        with self._database.write() as session:
            for job in jobs.renew_leases(session, self._worker_id, self._settings.lease_seconds):
                process = running.pop((job.id, job.attempt), None)
                if process is None:  # the claim was committed, but its answer was lost
                    jobs.release(session, job)
                    continue
                _append_log(session, job.id, process.new_output())
                process.abort_if_hung()
                if job.requested:
                    process.stop()
        # These have ended and are leaving, or have lost their job and are fenced off.
        for process in running.values():
            process.stop()

    def _settle(self, process: JobProcess) -> None:
        process.kill()
        job_id, attempt = process.assignment.job_id, process.assignment.attempt
        with self._database.write() as session:
            output = process.new_output()
            with suppress(jobs.FencedError):  # as is usual: the job has recorded its own end
                job = jobs.fence(session, job_id, attempt)
                if process.asked_to_stop or self.stopping:
                    jobs.release(session, job)
                else:
                    output += f"Attempt {attempt} was cut short: {process.cause_of_exit}.\n"
                    if process.hung and job.kind != jobs.TRAIN:  # it would start over, and hang there again
                        jobs.fail(session, job, f"It was ended, since {process.cause_of_exit}.")
                    else:
                        jobs.crash(session, job, process.cause_of_exit)
            _append_log(session, job_id, output)
        logger.info("A job's process ended.", extra={"job": job_id, "attempt": attempt})


def _append_log(session: Session, job_id: str, output: str) -> None:
    if output and (job := session.get(Job, job_id)):
        job.log = (job.log + output)[-MAX_LOG_LENGTH:]
