"""The life of a job's process: set itself apart, run the job, and record how that went."""

import faulthandler
import importlib
import io
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import OperationalError

from rldeck.settings import Settings
from rldeck.store import jobs, needed_files
from rldeck_engine.catalogue.trial import carry_out
from rldeck_engine.code.data import NotPinned
from rldeck_worker.failures import account_of
from rldeck_worker.follow_ups import after_training
from rldeck_worker.job_code import load_pinned
from rldeck_worker.running_job import Assignment, JobStopped, RunningJob


def main(assignment: Assignment) -> None:
    _set_apart()
    os.environ.update(assignment.environment)
    _capture_output(assignment)
    _die_with_worker()
    tempfile.tempdir = str(assignment.scratch)
    status = 0
    try:
        with suppress(JobStopped), _clearing_up(RunningJob(assignment)) as job:
            job.listen_for_stop()
            run(job, assignment)
    except jobs.FencedError as error:
        print(error)
    except Exception:
        traceback.print_exc()
        status = 1
    # Not through the interpreter's shutdown, which takes a good part of a second with torch loaded.
    sys.stdout.flush()
    os._exit(status)


def trial_main(folder: Path) -> None:
    """A trial of plugins is no job, and is set apart like one."""
    _set_apart()
    _die_with_worker()
    carry_out(folder)


def _set_apart() -> None:
    os.setsid()
    os.environ.update(Settings().file_rules().environment)  # the fork server began before they were read


@contextmanager
def _clearing_up(job: RunningJob) -> Iterator[RunningJob]:
    """A training that is deleted for good saves its state as it stops, after its folder has gone."""
    try:
        yield job
    finally:
        job.stops_by_itself = True
        if not job.ended:
            needed_files.clear_if_gone(job.database, job.artifacts, job.id, job.run_id)


def run(job: RunningJob, assignment: Assignment) -> None:
    """Does the work, and records its end or its failure."""
    try:
        if assignment.is_script:
            module = "scripts.job"
        else:
            load_pinned(job)
            module = f"jobs.{assignment.kind}"
        result = importlib.import_module(f"rldeck_worker.{module}").run(job)
    except (jobs.FencedError, OperationalError):
        raise  # not the job's fault, so it is not failed for them
    except (Exception, SystemExit, NotPinned) as error:
        if job.stop_requested:  # a signal to all of the machine's processes also ends its environments'
            raise
        _fail(job, error)
        return
    if not job.ended:
        with job.ending() as (session, row):
            jobs.finish(session, row, result)


def _fail(job: RunningJob, error: BaseException) -> None:
    message, trace = account_of(error)
    print(trace or message)
    with job.ending() as (session, row):
        jobs.fail(session, row, message, trace)
        if row.kind == jobs.TRAIN and row.run_id:
            after_training(session, row.run_id)


def _capture_output(assignment: Assignment) -> None:
    """By descriptor, so that a C library's last words and a crash's stack are in the log too."""
    log = os.open(assignment.log_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    faulthandler.enable()


def _die_with_worker() -> None:
    """PDEATHSIG would watch the real parent, the fork server. This watches the worker's pipe instead."""
    worker = multiprocessing.parent_process()
    assert worker is not None

    def watch() -> None:
        worker.join()
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="worker-watch", daemon=True).start()
