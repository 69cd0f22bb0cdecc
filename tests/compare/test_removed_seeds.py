"""Removing a seed tidies its experiment, loses nothing, and changes no verdict."""

import csv

from tests.compare.lab import RETURN


def experiment(lab, experiment_id):
    return lab.api.get(f"/experiments/{experiment_id}").json()


def test_an_agent_does_not_win_by_removing_its_failures(lab):
    risky = lab.trained("risky", [200, 201, 202, 203, 204, *["failed"] * 5])
    steady = lab.trained("steady", [100, 150, 151, 152, 153])
    before = lab.compare(risky, steady)
    assert before["pairs"][0]["reason"] == "failed_runs"
    for run in experiment(lab, risky)["runs"][5:]:
        assert lab.api.post(f"/runs/{run['id']}/remove").json()["removed"]
    after = lab.compare(risky, steady)
    assert [after[key] for key in ("pairs", "warnings")] == [before[key] for key in ("pairs", "warnings")]


def test_a_removed_seed_leaves_the_status_and_the_curve_and_comes_back_whole(lab):
    logs = [{RETURN: [10, 20]}, {RETURN: [0, 0]}]
    made = lab.trained("one failed", [20, "failed"], logs=logs)
    failed = experiment(lab, made)["runs"][1]["id"]

    def seen(**params):
        curve = lab.api.get(f"/experiments/{made}/curve", params={"tag": RETURN, **params}).json()
        shown = experiment(lab, made)
        return shown["status"], len(shown["runs"]), len(shown["removed_runs"]), curve["center"]

    lab.api.post(f"/runs/{failed}/remove")
    assert seen() == ("finished", 1, 1, [10, 20])
    assert seen(run_id=failed)[-1] == [0, 0]
    rows = csv.DictReader(lab.api.get("/results", params={"name": "one failed"}).text.splitlines())
    assert [row["status"] for row in rows] == ["finished", "failed"]
    lab.api.post(f"/runs/{failed}/restore")
    assert seen() == ("failed", 2, 0, [5, 10])


def test_neither_a_finished_seed_nor_the_last_can_be_removed(lab):
    finished, _ = experiment(lab, lab.trained("good", [1, 2]))["runs"]
    first, last = experiment(lab, lab.trained("bad", ["failed", "cancelled"]))["runs"]
    answers = [lab.api.post(f"/runs/{run['id']}/remove") for run in (finished, first, last)]
    assert [answer.status_code for answer in answers] == [409, 200, 409]


def test_a_regrouping_that_leaves_only_removed_seeds_brings_them_back(lab):
    made = lab.imported("all failed", [{RETURN: [1]}, {RETURN: [2]}], status="failed")
    removed, moved = experiment(lab, made)["runs"]
    lab.api.post(f"/runs/{removed['id']}/remove")
    lab.api.post("/runs/move", json={"runs": [moved["id"]], "name": "moved"}).raise_for_status()
    assert [run["id"] for run in experiment(lab, made)["runs"]] == [removed["id"]]
