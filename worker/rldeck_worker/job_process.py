"""A job's process as its worker sees it."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import connection
from multiprocessing.context import ForkServerContext, SpawnContext
from multiprocessing.process import BaseProcess
from pathlib import Path

from rldeck.store import jobs
from rldeck.text import storable
from rldeck_engine.catalogue.trial import WATCH_SECONDS
from rldeck_worker import job_main
from rldeck_worker.running_job import Assignment

MAX_LOG_LENGTH = 64_000
_SECONDS_TO_STOP = 60
_MAX_WATCH_GAP_SECONDS = 2
# These show a pulse as their environment steps. Others may show none between their start and their end.
_PULSING = (jobs.TRAIN, jobs.TRACE, "evaluate", "render")


def process_context() -> ForkServerContext | SpawnContext:
    """On Linux jobs are forked from a process that has loaded everything. Forking is not safe elsewhere."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    return multiprocessing.get_context("forkserver")


def run_forked_trial(handles: threading.Lock, folder: Path, give_up: Callable[[], bool]) -> int | None:
    """Its exit code, or None if it was given up. `handles` keeps other threads from multiprocessing's."""
    process = process_context().Process(target=job_main.trial_main, args=(folder,))
    with handles:
        process.start()
    try:
        while not connection.wait([process.sentinel], WATCH_SECONDS):
            if give_up():
                return None
        with handles:
            process.join()
            return process.exitcode
    finally:
        with handles:
            _kill(process)
            process.join()
            process.close()


def _kill(process: BaseProcess) -> None:
    """With all that it started."""
    if process.exitcode is None:
        process.kill()
    assert process.pid is not None
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class JobProcess:
    def __init__(self, assignment: Assignment, gpu: int | None) -> None:
        self.assignment = assignment
        self.gpu = gpu
        self._pulse = self._silent_seconds = 0.0
        self._pulse_checked_at = time.monotonic()
        self._asked_to_stop_at: float | None = None
        self._log_position = 0
        assignment.scratch.mkdir(parents=True, exist_ok=True)
        self._process = process_context().Process(target=job_main.main, args=(assignment,))
        self._process.start()

    @property
    def exited(self) -> bool:
        return self._process.exitcode is not None

    @property
    def asked_to_stop(self) -> bool:
        return self._asked_to_stop_at is not None

    @property
    def hung(self) -> bool:
        return self._silent_seconds > self._stall_seconds

    @property
    def cause_of_exit(self) -> str:
        code = self._process.exitcode or 0
        if self.hung:
            where = "; the log shows where" if self.assignment.kind == jobs.TRAIN else ""
            return f"it hung for {self._stall_seconds:g} s{where}"
        if code == -signal.SIGKILL:
            return "its process was killed, perhaps for lack of memory"
        if code < 0:
            return f"its process crashed: {signal.strsignal(-code)}"
        return f"its process ended with status {code}"

    @property
    def _stall_seconds(self) -> float:
        return self.assignment.settings.stall_seconds * (1 if self.assignment.kind in _PULSING else 6)

    def wait(self, lock: threading.Lock) -> None:
        """Until it has exited. `lock` keeps other threads from this handle."""
        while True:
            connection.wait([self._process.sentinel], 1)
            with lock:
                if self.exited:
                    return

    def abort_if_hung(self) -> None:
        pulse, now = 0.0, time.monotonic()
        with suppress(OSError):
            pulse = self.assignment.pulse_file.stat().st_mtime
        # Time in which this worker did not look, frozen or asleep, is not held against the job.
        watched = min(now - self._pulse_checked_at, _MAX_WATCH_GAP_SECONDS)
        self._silent_seconds = self._silent_seconds + watched if pulse == self._pulse else 0.0
        self._pulse, self._pulse_checked_at = pulse, now
        if self.hung and self._process.pid and not self.exited:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGABRT)  # the job's fault handler prints its stack

    def stop(self) -> None:
        """Asks once. Called again after a minute, it kills."""
        if self._asked_to_stop_at is None:
            self._asked_to_stop_at = time.monotonic()
            self._process.terminate()
        elif time.monotonic() - self._asked_to_stop_at > _SECONDS_TO_STOP:
            self.kill()

    def kill(self) -> None:
        _kill(self._process)

    def new_output(self) -> str:
        with suppress(FileNotFoundError), self.assignment.log_file.open("rb") as file:
            file.seek(max(self._log_position, file.seek(0, os.SEEK_END) - MAX_LOG_LENGTH))
            data = file.read(MAX_LOG_LENGTH)
            self._log_position = file.tell()
            return storable(data.decode(errors="replace"))
        return ""

    def close(self) -> None:
        self._process.close()

    def remove_scratch(self) -> None:
        shutil.rmtree(self.assignment.scratch, ignore_errors=True)
