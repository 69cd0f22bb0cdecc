"""Robustness checks: on a real worker, and with evaluations that a test ends itself."""

import csv
import io

import numpy as np
import pytest
from scipy import stats

from rldeck.errors import UserError
from rldeck.spec import Catalogue
from rldeck.store import checkpoints, jobs
from rldeck.store.artifacts import StoredFile
from rldeck.store.tables import Experiment, Job
from rldeck_engine import load_policy
from tests.compare.test_documents import svg_texts
from tests.support.api import TINY


def test_each_seed_is_scored_at_each_value_and_no_score_of_its_own_changes(server, client, tmp_path):
    arguments = {"g": 10, "max_episode_steps": 10}
    trained = server.train(project="robust", env_id="Pendulum-v1", env_kwargs=arguments, seeds=2, **TINY)

    check = client.robustness(trained["id"], "g", np.array([20.0, 10.0]), episodes=2)

    usual, heavy = check.points
    assert (check.x.labels, check.trained_with, check.warnings) == (["10", "20"], "10", [])
    assert [each.mean for each in usual.evaluations] == [run["score"]["mean"] for run in trained["runs"]]
    models = (server.api.get(f"/runs/{run['id']}/model").content for run in trained["runs"])
    scores = [load_policy(io.BytesIO(each)).evaluate(env_kwargs={"g": 20}).mean for each in models]
    assert [each.mean for each in heavy.evaluations] == scores
    assert heavy.score.mean == pytest.approx(np.mean(scores)) != usual.score.mean
    assert heavy.score.ci == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())
    assert server.get(f"/experiments/{trained['id']}")["score"] == trained["score"]
    assert server.get(f"/runs/{trained['runs'][0]['id']}/evaluations")["items"] == []
    assert server.get(f"/evaluations/{heavy.evaluations[0].id}")["purpose"] == "robustness"
    with client.save_robustness(check, tmp_path / "g.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["mean"]) for row in csv.DictReader(file)] == [usual.score.mean, heavy.score.mean]


def test_deleting_a_check_deletes_its_episodes_and_no_others(server, client):
    lake = server.train(project="robust", env_id="FrozenLake-v1", **TINY)
    folder = server.data_dir / "artifacts" / "runs" / lake["runs"][0]["id"]
    checks = [client.robustness(lake["id"], "map_name", ["4x4"], episodes=1) for _ in range(2)]
    for check in checks:
        server.get(f"/evaluations/{check.points[0].evaluations[0].id}/episodes/0")
    for check, left in zip(checks, (1, 0), strict=True):
        assert server.api.delete(f"/experiments/{lake['id']}/robustness/{check.id}").status_code == 204
        assert len(list(folder.rglob("episode.parquet"))) == left


def test_a_value_that_changes_the_spaces_is_named_and_the_others_are_kept(server, client):
    lake = server.train(project="robust", env_id="FrozenLake-v1", **TINY)["id"]
    with pytest.raises(UserError, match=r"With map_name = 8x8: The model does not fit .* Discrete\(64\)"):
        client.robustness(lake, "map_name", ["8x8", "4x4"], episodes=1)
    (check,) = client.robustness_checks(lake)
    assert [(each.value, each.score.n) for each in check.points] == [("8x8", 0), ("4x4", 1)]

    refusal = server.api.post(f"/experiments/{lake}/robustness", json={"argument": "map", "values": [1]})
    assert refusal.json()["errors"][0]["field"] == "argument"
    assert "FrozenLake-v1 has no argument 'map'" in refusal.text


class Checks:
    """Of an experiment whose finished runs have a final model."""

    def __init__(self, lab, scores=(1, 2, 3), **submission):
        self.lab, self.id = lab, lab.trained("checked", scores, **submission)
        self.path = f"/experiments/{self.id}/robustness"
        with lab.database.write() as session:
            for run in session.get_one(Experiment, self.id).runs:
                if run.status == "finished":
                    checkpoints.add(session, run.id, "final", 64, StoredFile(f"{run.id}/model", 1, "0"), 1.0)

    def ask(self, argument="wind", values=(1, 2), expect=202, **options):
        response = self.lab.api.post(self.path, json={"argument": argument, "values": values, **options})
        assert response.status_code == expect, response.text
        return response.json()

    def end(self, check, outcomes):
        """By value, each seed's mean return and its metrics: None for a failure, and nothing to wait on."""
        with self.lab.database.write() as session:
            for point, own in zip(check["points"], outcomes, strict=True):
                for evaluation, outcome in zip(point["evaluations"], own, strict=False):
                    job = session.get_one(Job, evaluation["id"])
                    if outcome is None:
                        jobs.fail(session, job, "It blew over.")
                    else:
                        mean, metrics = outcome if isinstance(outcome, tuple) else (outcome, {})
                        result = {"mean": mean, "returns": [mean] * 4, "metrics": metrics, "metric_gaps": {}}
                        jobs.finish(session, job, result)
        return self.lab.api.get(f"{self.path}/{check['id']}").json()


@pytest.fixture
def no_catalogue(monkeypatch):
    monkeypatch.setattr("rldeck.features.compare.robustness.router.current_catalogue", lambda _: Catalogue())


def test_partial_results_say_what_they_lack(lab, no_catalogue):
    checks = Checks(lab, [1, 2, 3, "failed"])
    check = checks.end(checks.ask(), [[(10, {"hits": 1}), (20, {"hits": 3}), 30], [5, None]])
    calm, windy = check["points"]
    assert (check["status"], check["progress"], check["seeds"]) == ("running", 5 / 6, 4)
    assert windy["score"] == {"mean": 5, "ci": None, "n": 1, "gaps": 0}
    assert [calm["metrics"]["hits"][key] for key in ("mean", "n", "gaps")] == [2, 2, 4]
    assert check["error"] == "With wind = 2: It blew over."
    assert [each[:28] for each in check["warnings"]] == [
        "1 of 4 seeds had no such mod",
        "With wind = 2, the means lea",
    ]

    path = f"{checks.path}/{check['id']}"
    assert lab.api.post(f"{path}/cancel").json()["status"] == "failed"
    assert "5 (1 of 4 seeds)" in lab.api.get(f"{path}/table").text
    words = " ".join(
        svg_texts(lab.api.get(f"{path}/figure", params={"format": "svg", "metric": "hits"}).text)
    )
    assert "wind in evaluation" in words
    assert "Each seed's final model plays" in words
    assert "episodes that gave no number" in words
    assert "Did you mean 'hits'" in lab.api.get(f"{path}/table", params={"metric": "hit"}).text

    retried = lab.api.post(f"{path}/retry").json()
    statuses = [[each["status"] for each in point["evaluations"]] for point in retried["points"]]
    assert statuses == [["finished"] * 3, ["finished", "queued", "queued"]]
    assert (retried["status"], retried["error"]) == ("running", None)


def test_an_argument_that_changes_nothing_is_pointed_out(lab, no_catalogue):
    checks = Checks(lab, [1, 2])
    (warning,) = checks.end(checks.ask(), [[7, 8], [7, 8]])["warnings"]
    assert "the environment ignores it" in warning
    assert checks.end(checks.ask(), [[7, 8], [7, 9]])["warnings"] == []


def test_a_dotted_name_changes_one_key_of_a_mapping(lab, no_catalogue):
    checks = Checks(lab, [1], env_kwargs={"config": {"lanes": 2, "cars": 9}})
    check = checks.ask("config.lanes", [3], env_kwargs={"fog": True})
    evaluation = lab.api.get(f"/evaluations/{check['points'][0]['evaluations'][0]['id']}").json()
    assert evaluation["env_kwargs"] == {"fog": True, "config": {"lanes": 3, "cars": 9}}
    assert check["trained_with"] == "2"
    assert "no mapping" in checks.ask("config.lanes.width", expect=422)["detail"]


def test_checks_are_listed_and_deleted_apart_and_wait_behind_other_evaluations(lab, no_catalogue):
    checks = Checks(lab, [1])
    first, second = checks.ask(), checks.ask("fog")
    assert [each["id"] for each in lab.api.get(checks.path).json()["items"]] == [second["id"], first["id"]]
    with lab.database.write() as session:
        later = jobs.enqueue(session, "evaluate", run=session.get_one(Experiment, checks.id).runs[0])
    with lab.database.write() as session:
        assert jobs.claim(session, "worker", 1, Job.experiment_id == checks.id).id == later.id

    assert lab.api.delete(f"{checks.path}/{second['id']}").status_code == 204
    assert lab.api.get(f"{checks.path}/{second['id']}").status_code == 404
    assert [each["id"] for each in lab.api.get(checks.path).json()["items"]] == [first["id"]]


def test_a_bad_request_names_its_field_and_queues_nothing(lab, no_catalogue):
    checks = Checks(lab, range(21))
    for body, field, words in [
        ({"values": list(range(48))}, "values", "1,008 evaluations; the limit is 1,000"),
        ({"episodes": 2500}, "episodes", "105,000; the limit is 100,000"),
        ({"values": [1, 1.0]}, "values", "twice"),
        ({"values": ["", ""]}, "values", "twice"),
        ({"values": ["../secret"]}, "values", "looks like a path"),
        ({"argument": "max_episode_steps", "values": [0]}, "values", "above 0"),
        ({"argument": "render_mode"}, "argument", "Leave it out"),
        ({"env_kwargs": {"wind": 3}}, "env_kwargs", "is varied"),
        ({"checkpoint": "best"}, "checkpoint", "It has: final"),
    ]:
        (error,) = checks.ask(expect=422, **body)["errors"]
        assert (error["field"], words in error["message"]) == (field, True), error
    assert lab.api.get(checks.path).json()["items"] == []
    assert "No run has finished" in Checks(lab, ["running"]).ask(expect=409)["detail"]
