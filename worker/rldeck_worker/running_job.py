"""A job as its own process sees it."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from rldeck.settings import Settings
from rldeck.spec.catalogue import Plugin
from rldeck.store import jobs
from rldeck.store.artifacts import Artifacts, attempts_folder
from rldeck.store.database import Database
from rldeck.store.tables import Job


def say(line: str) -> None:
    """Into the job's log, whose full disk is no reason to fail."""
    with suppress(OSError):
        print(line)


class JobStopped(BaseException):
    """Leaves a job that was asked to stop. Like KeyboardInterrupt, it passes `except Exception`."""


@dataclass(frozen=True)
class Assignment:
    """What a worker hands to the process that it starts for a job."""

    job_id: str
    kind: str
    attempt: int
    run_id: str | None
    experiment_id: str | None
    payload: dict[str, Any]
    scratch: Path
    settings: Settings
    worker_id: str
    plugins: tuple[Plugin, ...]
    created_by: str | None
    environment: dict[str, str]
    is_script: bool = False

    @property
    def log_file(self) -> Path:
        return self.scratch / ".log"

    @property
    def pulse_file(self) -> Path:
        """Touched by the job, and watched by its worker."""
        return self.scratch / ".pulse"


class RunningJob:
    def __init__(self, assignment: Assignment) -> None:
        self.id = assignment.job_id
        self.kind = assignment.kind
        self.attempt = assignment.attempt
        self.run_id = assignment.run_id
        self.experiment_id = assignment.experiment_id
        self.payload = assignment.payload
        self.settings = assignment.settings
        self.worker_id = assignment.worker_id
        self.plugins = assignment.plugins  # those that the worker was started with
        self.scratch = assignment.scratch  # a folder that is removed when the attempt ends
        self.log_file = assignment.log_file
        self.database = Database(self.settings.database).acting_as(assignment.created_by)
        self.artifacts = Artifacts(self.settings.artifacts)
        self.stop_requested = False
        self.stops_by_itself = False  # set by a job that watches `stop_requested`, to save its state first
        self.ended = False
        self._pulse_file = assignment.pulse_file
        self._next_pulse = 0.0

    def listen_for_stop(self) -> None:
        signal.signal(signal.SIGTERM, self._on_stop_signal)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])  # the fork server holds it back

    @property
    def folder(self) -> str:
        """In the artifact store."""
        return attempts_folder(self.id, self.run_id)

    def key(self, name: str) -> str:
        """Where in the artifact store this attempt may put a file."""
        return f"{self.folder}/{self.attempt}/{name}"

    def pulse(self) -> None:
        """Shows the worker that the job does not hang. Each write does too."""
        if time.monotonic() >= self._next_pulse:
            self._next_pulse = time.monotonic() + 0.25
            with suppress(OSError):
                self._pulse_file.touch()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that raises `FencedError` if the job has passed to another attempt."""
        self.pulse()
        with self.database.write() as session:
            jobs.fence(session, self.id, self.attempt)
            yield session

    @contextmanager
    def finishing(self, result: dict[str, Any] | None = None) -> Iterator[Session]:
        """The job's last transaction, for writes that must be committed together with its end."""
        with self.ending() as (session, row):
            yield session
            jobs.finish(session, row, result)

    @contextmanager
    def ending(self) -> Iterator[tuple[Session, Job]]:
        self.stops_by_itself = True
        with self.database.write() as session:
            yield session, jobs.fence(session, self.id, self.attempt)
        self.ended = True

    def _on_stop_signal(self, *_: object) -> None:
        first = not self.stop_requested
        self.stop_requested = True
        if first and not self.stops_by_itself:
            raise JobStopped
