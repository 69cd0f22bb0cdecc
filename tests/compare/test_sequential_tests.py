from concurrent.futures import ThreadPoolExecutor

import pytest

from rldeck.features.compare.sequential.looks import advance
from tests.compare.lab import RETURN
from tests.support.waiting import wait_until

PATH = "/sequential-tests"


@pytest.fixture(scope="module")
def lab(lab_on_each_database):
    return lab_on_each_database


def start(lab, *experiments, expect=201, **fields):
    return lab.post(PATH, experiments, expect=expect, **fields).json()


def advanced(lab, test):
    advance(lab.database)
    return lab.api.get(f"{PATH}/{test['id']}").json()


def statuses(lab, experiment):
    return [run["status"] for run in lab.api.get(f"/experiments/{experiment}").json()["runs"]]


def run_to_the_end(lab, test, scores):
    while test["status"] == "running":
        for experiment, score_of in scores.items():
            lab.train(experiment, score_of)
        test = advanced(lab, test)
    return test


def test_it_tops_up_waits_and_stops_at_the_verdict(lab):
    a, b = lab.trained("a", [10, 11]), lab.trained("b", [20])
    test = start(lab, a, b, batch_size=3, max_seeds=12)
    lab.train(a, lambda seed: 10 + seed)
    assert advanced(lab, test) == test
    assert statuses(lab, b) == ["finished", "queued", "queued"]

    test = run_to_the_end(lab, test, {a: lambda seed: 10 + seed, b: lambda seed: 20 + seed})
    (pair,) = test["pairs"]
    assert (test["status"], pair["verdict"], pair["seeds"], pair["difference"]) == ("finished", "b", 6, -10)
    assert pair["sentence"] == "“b” is better than “a”, decided after 6 seeds each."
    assert statuses(lab, a) == statuses(lab, b) == ["finished"] * 6
    assert lab.api.get(PATH, params={"experiment": [b, a, "other"]}).json()["items"] == [test]
    assert lab.api.get(PATH, params={"experiment": [a, "other"]}).json()["items"] == []
    assert (lab.compare(a, b)["summary"], lab.compare(a, b)["warnings"]) == (pair["sentence"], [])
    assert pair["sentence"] in lab.post("/comparisons/report", [a, b]).text


def test_an_experiment_that_is_settled_gets_no_more_seeds_and_the_rest_spend_the_budget(lab):
    a, b, poor = (lab.trained(name, []) for name in ("a", "b", "poor"))
    scores = {a: lambda _: 500, b: lambda _: 500, poor: lambda seed: seed}
    test = run_to_the_end(lab, start(lab, a, b, poor, batch_size=4, max_seeds=14), scores)
    assert [pair["verdict"] for pair in test["pairs"]] == ["undecided", "a", "a"]
    assert "could not be told apart within the budget of 14 seeds" in test["pairs"][0]["sentence"]
    assert [len(statuses(lab, each)) for each in (a, b, poor)] == [14, 14, 8]


def test_many_callers_at_once_add_one_batch(lab):
    a, b = lab.trained("a", [1, 2, 3]), lab.trained("b", [1, 2, 3])
    start(lab, a, b, batch_size=3)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(advance, [lab.database] * 6))
    assert statuses(lab, a) == statuses(lab, b) == ["finished"] * 3 + ["queued"] * 3


def test_fresh_seeds_ignore_the_present_ones(lab):
    a, b = lab.trained("a", [9] * 8), lab.trained("b", [1] * 8)
    test = start(lab, a, b, fresh=True, max_seeds=10, higher_is_better=False)
    test = run_to_the_end(lab, test, {a: lambda _: 1, b: lambda _: 2})
    assert (test["pairs"][0]["verdict"], len(statuses(lab, a))) == ("a", 13)


def test_failed_runs_are_left_out_and_count_as_spent(lab):
    a, b = lab.trained("a", []), lab.trained("b", [])
    scores = {a: lambda seed: 5 if seed < 2 else None, b: lambda _: 5}
    test = run_to_the_end(lab, start(lab, a, b, batch_size=3, max_seeds=9), scores)
    assert (test["status"], test["left_out"], len(statuses(lab, a))) == ("finished", 7, 9)


def test_an_experiment_that_only_fails_ends_the_test(lab):
    a, b = lab.trained("a", []), lab.trained("b", [])
    test = run_to_the_end(lab, start(lab, a, b), {a: lambda _: 1, b: lambda _: None})
    assert (test["status"], test["error"]) == ("failed", "No run of “b” gave a score. It diverged.")


@pytest.mark.parametrize(
    ("requests", "error"),
    [
        (["POST /experiments/{}/cancel"], "A run of “b” that the test needs was cancelled."),
        (["DELETE /experiments/{}"], "“b” was deleted."),
        (["DELETE /experiments/{}", "DELETE /trash"], "“b” was deleted."),
        (["POST /experiments/{}/pause"], None),
    ],
)
def test_stopping_an_experiment_stops_the_test(lab, requests, error):
    a, b = lab.trained("a", [1] * 5), lab.trained("b", [])
    test = start(lab, a, b)
    for request in requests:
        lab.api.request(*request.format(b).split()).raise_for_status()
    test = advanced(lab, test)
    assert (test["status"], test["error"]) == ("cancelled" if error else "running", error)
    assert len(statuses(lab, a)) == 5


def test_undoing_the_deletions_that_cancelled_a_test_takes_it_on_to_its_verdict(lab):
    a, b = lab.trained("a", []), lab.trained("b", [])
    test = start(lab, a, b)
    for each in (a, b):
        lab.api.delete(f"/experiments/{each}")
    assert advanced(lab, test)["error"] in ("“a” was deleted.", "“b” was deleted.")
    lab.api.post(f"/experiments/{a}/restore")
    assert advanced(lab, test)["error"] == "“b” was deleted."
    lab.api.post(f"/experiments/{b}/restore")
    assert advanced(lab, test) == test
    test = run_to_the_end(lab, test, {a: lambda seed: seed, b: lambda seed: 100 + seed})
    assert (test["status"], test["pairs"][0]["verdict"]) == ("finished", "b")


def test_undoing_a_deletion_revives_no_test_that_was_cancelled_or_replaced_since(lab):
    a, b, c = (lab.trained(name, []) for name in "abc")
    cancelled, replaced = start(lab, a, b), start(lab, a, c)
    lab.api.delete(f"/experiments/{a}")
    advance(lab.database)
    lab.api.post(f"{PATH}/{cancelled['id']}/cancel")
    lab.api.post(f"/experiments/{a}/restore")
    newer = start(lab, a, c)
    found = [advanced(lab, test)["status"] for test in (cancelled, replaced, newer)]
    assert found == ["cancelled", "cancelled", "running"]
    assert statuses(lab, b) == ["cancelled"] * 5


def test_cancelling_stops_its_own_seeds_but_not_those_that_another_test_awaits(lab):
    a, b, c = (lab.trained(name, [1]) for name in "abc")
    lab.api.post(f"/experiments/{b}/seeds", json={"count": 1})
    test, other = start(lab, a, b, batch_size=3), start(lab, a, c, batch_size=3)
    assert lab.api.post(f"{PATH}/{test['id']}/cancel").json()["status"] == "cancelled"
    assert statuses(lab, a) == ["finished", "queued", "queued"]
    assert statuses(lab, b) == ["finished", "queued", "cancelled"]
    assert advanced(lab, other)["status"] == "running"


def test_refusals_name_their_cause_and_queue_nothing(lab):
    a, b = lab.trained("a", [1, 2]), lab.trained("b", [1, 2])
    assert "not trained here" in start(lab, a, lab.imported("logs", [{RETURN: [1]}]), expect=409)["detail"]
    assert "already" in start(lab, a, b, max_seeds=2, expect=422)["detail"]
    assert "could not give a verdict" in start(lab, a, b, max_seeds=3, expect=422)["detail"]
    assert "batches" in start(lab, a, b, batch_size=1, max_seeds=100, expect=422)["detail"]
    assert lab.api.get(f"{PATH}/nothing").status_code == 404
    assert len(statuses(lab, a)) == 2

    def keyed():
        return lab.api.post(PATH, json={"experiments": [a, b]}, headers={"Idempotency-Key": a}).json()

    first = keyed()
    assert keyed() == first
    assert first["id"] in start(lab, b, a, expect=409)["detail"]


@pytest.mark.slow
def test_real_trainings_are_decided_across_a_power_cut(server):
    good = server.submit(name="good", n_timesteps=8192, n_final_episodes=5)["id"]
    broken = server.submit(name="broken", hyperparams={"learning_rate": 1.0})["id"]
    test = server.post(PATH, {"experiments": [good, broken], "batch_size": 3, "max_seeds": 15})
    path = f"{PATH}/{test['id']}"
    wait_until(lambda: len(server.get(path)["batches"]) > 1, "the second batch", timeout=300)
    server.kill()
    test = server.start().wait(path)
    assert test["pairs"][0]["verdict"] == "a"
    seeds = [run["seed"] for run in server.get(f"/experiments/{good}")["runs"]]
    assert seeds == list(range(test["pairs"][0]["seeds"]))
