"""A worker's main loop: claim jobs, start their processes, hold their leases, and settle what ends."""

import logging
import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.settings import Settings
from rldeck.store import jobs
from rldeck.store.database import Database
from rldeck.store.tables import Job, Lane
from rldeck_worker.claimer import Claimer
from rldeck_worker.gpus import Gpus
from rldeck_worker.job_process import MAX_LOG_LENGTH, JobProcess
from rldeck_worker.presence import Presence
from rldeck_worker.running_job import Assignment

logger = logging.getLogger(__name__)

SHORT_SLOTS = 4
_TICK_SECONDS = 0.5


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        presence: Presence,
        scratch: Path,
        plugins: Sequence[str],
    ) -> None:
        self._settings = settings
        self._database = database
        self._presence = presence
        self._scratch = scratch
        self._plugins = tuple(plugins)
        self._slots: dict[Lane, int] = {"training": presence.slots, "short": SHORT_SLOTS}
        self._claimer = Claimer(database, presence.worker_id, presence.catalogue, settings.lease_seconds)
        self._gpus = Gpus(presence.catalogue.devices, os.environ)
        self._processes: list[JobProcess] = []
        self._stopping = False
        self._bell, self._bell_pull = socket.socketpair()
        self._bell_pull.setblocking(False)

    def wake(self) -> None:
        """Safe from any thread, and from a signal handler."""
        with suppress(BlockingIOError):
            self._bell_pull.send(b"!")

    def stop(self) -> None:
        """Jobs save their state and go back to the queue, and then `run` returns."""
        self._stopping = True
        self.wake()

    def run(self) -> None:
        while self._processes or not self._stopping:
            try:
                self._turn()
            except OperationalError as error:
                logger.warning("Waiting for the database: %s", str(error.orig).partition("\n")[0])
                if self._stopping and all(process.exited for process in self._processes):
                    return
                time.sleep(1)
            # A message only spares this wait: the next turn would find its job anyway.
            waited_on: list[socket.socket | int] = [
                self._bell,
                *(process.sentinel for process in self._processes),
            ]
            if (self._processes or not self._stopping) and self._bell in wait(waited_on, _TICK_SECONDS):
                self._bell.recv(4096)

    def _turn(self) -> None:
        if self._stopping or self._presence.drain == "hand_over":
            for process in self._processes:
                process.stop()
        for process in [process for process in self._processes if process.exited]:
            self._settle(process)
        self._presence.read_drain()
        while not (self._stopping or self._presence.drain) and self._start_next():
            pass
        if self._processes:
            self._watch_over_jobs()

    def _start_next(self) -> bool:
        taken = [process.lane for process in self._processes]
        claimed = self._claimer.claim(
            [lane for lane, slots in self._slots.items() if taken.count(lane) < slots]
        )
        if claimed is None:
            return False
        job, spec = claimed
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
            plugins=self._plugins,
            created_by=job.created_by,
            environment=gpu.environment,
        )
        try:
            self._processes.append(JobProcess(assignment, job.lane, gpu.index))
        except (OSError, EOFError) as error:
            with self._database.write() as session, suppress(jobs.FencedError):
                jobs.crash(session, jobs.fence(session, job.id, job.attempt), f"it could not start: {error}")
            return False
        logger.info("Started a job.", extra={"job": job.id, "kind": job.kind, "attempt": job.attempt})
        return True

    def _watch_over_jobs(self) -> None:
        """Renews leases, stores logs, and passes on what users have asked."""
        running = {(each.assignment.job_id, each.assignment.attempt): each for each in self._processes}
        with self._database.write() as session:
            for job in jobs.renew_leases(session, self._presence.worker_id, self._settings.lease_seconds):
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
                if process.asked_to_stop:
                    jobs.release(session, job)
                else:
                    output += f"Attempt {attempt} was cut short: {process.cause_of_exit}.\n"
                    jobs.crash(session, job, process.cause_of_exit)
            _append_log(session, job_id, output)
        logger.info("A job's process ended.", extra={"job": job_id, "attempt": attempt})
        self._processes.remove(process)
        process.clean_up()


def _append_log(session: Session, job_id: str, output: str) -> None:
    if output and (job := session.get(Job, job_id)):
        job.log = (job.log + output)[-MAX_LOG_LENGTH:]
