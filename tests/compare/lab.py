"""The real API on a database whose experiments a test writes itself, with no worker."""

from contextlib import contextmanager

import numpy as np
from fastapi.testclient import TestClient

from rldeck.points import make_points
from rldeck.server.app import create_app
from rldeck.settings import Settings
from rldeck.spec import resolve
from rldeck.store import jobs, series
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from rldeck.store.tables import Experiment, Job, Run

RETURN = "rollout/ep_rew_mean"


class Lab:
    def __init__(self, database, api):
        self.database, self.api = database, api

    def trained(self, name, scores, *, logs=(), threshold=None, **submission):
        """A run for each of `scores`: a closing evaluation, or the status of a run that has none."""
        spec = resolve({"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", **submission}).spec
        runs = [
            Run(status=score) if isinstance(score, str) else Run(status="finished", score=evaluation(score))
            for score in scores
        ]
        fields = {"spec": spec.model_dump(mode="json"), "algo": spec.algo, "env_id": spec.env_id}
        return self._store(Experiment(name=name, reward_threshold=threshold, **fields), runs, logs)

    def imported(self, name, logs, *, status="finished", runs=None, **fields) -> str:
        """`logs` has, for each run, its values by tag, and `runs` its own fields."""
        runs = [Run(status=status, **own) for own in runs or [{}] * len(logs)]
        return self._store(Experiment(name=name, source="imported", **fields), runs, logs)

    def train(self, experiment, score_of, seeds=None):
        """Ends the queued runs as a worker would. A score of None is a failure."""
        with self.database.write() as session:
            for job in jobs.lock(session, Job.experiment_id == experiment, Job.status == "queued"):
                run = session.get_one(Run, job.run_id)
                if seeds is not None and run.seed not in seeds:
                    continue
                if (score := score_of(run.seed)) is None:
                    jobs.fail(session, job, "It diverged.")
                else:
                    run.score = evaluation(score)
                    jobs.finish(session, job)

    def post(self, path, experiments, *, params=None, expect=200, **fields):
        response = self.api.post(path, json={"experiments": experiments, **fields}, params=params)
        assert response.status_code == expect, response.text
        return response

    def compare(self, *experiments, expect=201, **fields):
        return self.post("/comparisons", experiments, expect=expect, **fields).json()

    def _store(self, experiment, runs, logs):
        experiment.return_tag = experiment.return_tag or RETURN
        experiment.status = "finished"
        with self.database.write() as session:
            for seed, run in enumerate(runs):
                run.seed = seed if run.seed is None else run.seed
                experiment.runs.append(run)
            session.add(experiment)
            session.flush()
            for run, log in zip(runs, logs, strict=False):
                series.append(session, run, {tag: _points(values) for tag, values in log.items()})
        return experiment.id


def evaluation(mean):
    return {"mean": float(mean), "std": 0.0, "episodes": 30}


def _points(values):
    return make_points(100 * np.arange(1, len(values) + 1), values, 0.0)


@contextmanager
def open_lab(folder, database_url=None):
    settings = Settings(data_dir=folder, token="a-token-for-tests")
    database = Database(database_url or f"sqlite:///{folder}/lab.db")
    migrate(database)
    app = create_app(settings, database, Artifacts(str(folder / "artifacts")))
    headers = {"Authorization": "Bearer a-token-for-tests"}
    try:
        yield Lab(database, TestClient(app, base_url="http://localhost/api/v1", headers=headers))
    finally:
        database.close()
