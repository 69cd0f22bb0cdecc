"""A tiny training and its evaluation, run once by the fork server in a folder and a database of their own.

Much is done on first use: SQLAlchemy compiles its statements, pydantic builds its models, numba works out
its arguments' types, and modules import others. A job that is forked afterwards finds all of that done.
"""

import io
import math
import tempfile
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path

from rldeck.features.experiments import submissions
from rldeck.settings import Settings
from rldeck.spec import Catalogue, resolve
from rldeck.spec.code import Code
from rldeck.store import jobs
from rldeck.store.database import Database
from rldeck.store.tables import Base, Job
from rldeck_worker import job_main
from rldeck_worker.running_job import Assignment, RunningJob

SUBMISSION = {
    "algo": "ppo",
    "env_id": "CartPole-v1",
    "preset": "defaults",
    "hyperparams": {"n_envs": 2, "n_steps": 16, "batch_size": 32, "n_epochs": 1},
    "device": "cpu",
    "n_timesteps": 64,
    "eval_freq": 32,
    "save_freq": 32,
    "log_interval": 32,
    "n_eval_episodes": 1,
    "n_final_episodes": 2,
    "video": False,
}
_NAME = "rehearsal"


def rehearse() -> None:
    with tempfile.TemporaryDirectory(prefix="rldeck-") as folder, redirect_stdout(io.StringIO()):
        # Without validation, which would read the operator's stores from the environment.
        settings = Settings.model_construct(data_dir=Path(folder), checkpoint_seconds=math.inf)
        with closing(Database(settings.database)) as database:
            with database.write() as session:
                Base.metadata.create_all(session.connection(), checkfirst=False)
                submissions.create(session, replace(resolve(SUBMISSION), code=Code()), Catalogue())
            while job := _claim(database, settings):
                _run(job, settings)
                with database.read() as session:
                    if error := session.get_one(Job, job.id).error:
                        raise RuntimeError(error)


def _claim(database: Database, settings: Settings) -> Job | None:
    with database.write() as session:
        return jobs.claim(session, _NAME, settings.lease_seconds)


def _run(job: Job, settings: Settings) -> None:
    assignment = Assignment(
        job_id=job.id,
        kind=job.kind,
        attempt=job.attempt,
        run_id=job.run_id,
        experiment_id=job.experiment_id,
        payload=job.payload,
        scratch=settings.scratch_dir / job.id,
        settings=settings,
        worker_id=_NAME,
        plugins=(),
        created_by=None,
        environment={},
    )
    assignment.scratch.mkdir(parents=True)
    running = RunningJob(assignment)
    with closing(running.database):
        job_main.run(running, assignment)
