"""Which messages there are, and what they say. Several notifiers look at once, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from rldeck.features.compare.sequential import looks
from rldeck.features.notifications import service
from rldeck.features.notifications.service import Notifier
from rldeck.store import notices
from rldeck.store.tables import utc_now
from tests.studies.bench import Bench
from tests.support.catalogues import offer_cartpole

SPEC = {"algo": "ppo", "env_id": "CartPole-v1"}


class Inbox:
    """Stands where the sender does."""

    def __init__(self, database):
        self._messages = []
        self._notifiers = [Notifier(database, self, "https://lab.example/rl/") for _ in range(3)]

    def has_room(self):
        return True

    def send(self, messages):
        self._messages.extend(messages)

    def __call__(self):
        """What is new."""
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(Notifier.__call__, self._notifiers))
        new, self._messages = self._messages, []
        return new


@pytest.fixture(scope="module")
def lab(lab_on_each_database):
    offer_cartpole(lab_on_each_database.database)
    lab_on_each_database.train(submit(lab_on_each_database, name="before anyone listened"), lambda seed: 1)
    return lab_on_each_database


@pytest.fixture
def told(lab):
    inbox = Inbox(lab.database)
    assert inbox() == []
    return inbox


def submit(lab, **fields):
    return lab.api.post("/experiments", json=SPEC | fields).json()["id"]


def titles(messages):
    return [message.title for message in messages]


def test_an_experiment_is_told_of_once_with_its_score_and_a_link(lab, told):
    key = submit(lab, name="<!channel> [a](b)", seeds=3)
    lab.train(key, lambda seed: 10 + seed, seeds=[0])
    lab.api.post(f"/experiments/{key}/pause")
    lab.api.post(f"/experiments/{key}/resume")
    assert told() == []
    lab.train(key, lambda seed: 10 + seed)
    ((title, body, tone),) = told()
    assert (title, tone) == ("Experiment “‹!channel› [a] (b)” has finished", "success")
    assert body.splitlines() == [
        "Score: 11.0 (95% interval 8.5 to 13.5, 3 seeds).",
        "Of 3 runs: 3 finished.",
        f"https://lab.example/rl/experiments/{key}",
    ]
    lab.api.patch(f"/experiments/{key}", json={"name": "renamed"})
    lab.api.delete(f"/experiments/{submit(lab)}")
    assert told() == []
    lab.api.post(f"/experiments/{key}/seeds", json={"count": 1})
    lab.api.post(f"/experiments/{key}/cancel")
    assert titles(told()) == ["Experiment “renamed” was cancelled"]


def test_only_a_first_failure_is_told_and_then_an_end_that_has_a_result(lab, told):
    key = submit(lab, name="a", seeds=3)
    lab.train(key, lambda seed: None, seeds=[1])
    (message,) = told()
    assert message.title == "Experiment “a” has had a failure"
    assert message.body.startswith("Seed 1 of “a” failed: It diverged.")
    for seed in (0, 2):
        lab.train(key, lambda seed: None, seeds=[seed])
        assert told() == []
    lab.api.post(f"/experiments/{key}/retry")
    lab.train(key, lambda seed: None, seeds=[0])
    assert titles(told()) == ["Experiment “a” has had a failure"]
    lab.train(key, lambda seed: 5)
    (message,) = told()
    assert (message.title, message.tone) == ("Experiment “a” has failed", "failure")
    assert "2 finished, 1 failed" in message.body


def test_an_end_is_told_right_after_the_machine_has_slept_for_days(lab, told, monkeypatch):
    monday = utc_now() + timedelta(days=3)
    for module in (service, notices):
        monkeypatch.setattr(module, "utc_now", lambda: monday)
    with lab.database.write() as session:
        notices.prune(session)
    assert told() == []
    lab.train(submit(lab, name="a"), lambda seed: 1)
    assert titles(told()) == ["Experiment “a” has finished"]


def test_a_grid_speaks_for_its_experiments(lab, told):
    file = {"base": SPEC | {"name": "g", "seeds": 2}, "grid": {"hyperparams.gamma": [0.5, 0.7, 0.9]}}
    started = lab.api.post("/experiments/grid", json=file).json()
    first, second, third = started["grid"]["experiments"]
    lab.train(first, lambda seed: 1)
    assert told() == []
    lab.train(second, lambda seed: 7)
    lab.train(third, lambda seed: 3)
    (message,) = told()
    assert message.title == "Grid “g” has finished"
    assert "Highest score on CartPole-v1: 7 (95% interval 7 to 7, 2 seeds), by “g gamma=0.7”." in message.body
    assert message.body.endswith(f"/grids/{started['grid']['id']}")
    lab.api.post("/experiments/grid", json=file)
    assert told() == []


def test_a_sequential_test_gives_its_verdict_and_its_batches_are_silent(lab, told):
    a, b = lab.trained("a", [10]), lab.trained("b", [20])
    test = lab.post("/sequential-tests", [a, b], expect=201, batch_size=3, max_seeds=12).json()
    messages = []
    while lab.api.get(f"/sequential-tests/{test['id']}").json()["status"] == "running":
        lab.train(a, lambda seed: 10 + seed / 10)
        messages += told()
        lab.train(b, lambda seed: 20 + seed / 10)
        looks.advance(lab.database)
    (message,) = messages + told()
    assert message.title == "Sequential test of “a” and “b” has finished"
    assert message.body.startswith("“b” is better than “a”, decided after")
    assert message.body.endswith(f"/compare?experiments={a},{b}")


def test_a_study_names_its_winner_and_its_trials_are_silent(lab, told):
    bench = Bench(lab.database, name="s", n_jobs=3)
    trials = bench.look().trials
    bench.end(trials[0], 1)
    bench.end(trials[1], None)
    assert titles(told()) == ["Study “s” has had a failure"]
    bench.end(trials[2], 4)
    assert told() == []
    assert bench.look().status == "finished"
    (message,) = told()
    assert message.body.startswith("The winner is trial 2, with a score of 4.\nlearning_rate=")


def test_a_script_that_logs_seed_after_seed_is_told_of_once(lab, told, monkeypatch):
    for seed in range(2):
        run = lab.api.post("/runs", json={"experiment": "loop", "seed": seed}).json()
        lab.api.post(f"/runs/{run['id']}/finish").raise_for_status()
        assert told() == []
    monkeypatch.setattr(service, "_QUIET_AFTER_A_LOGGED_RUN", timedelta(0))
    assert titles(told()) == ["Experiment “loop” has finished"]
