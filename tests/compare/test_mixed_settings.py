"""Runs of different settings in one experiment, as 0.1.0 pooled them, get no verdict until they are split."""

import pytest

from rldeck.store.tables import Experiment
from rldeck.store.tables.experiments import StartingModel
from tests.compare.lab import RETURN
from tests.compare.test_fair_verdicts import HIGH, LOW, logs, outcome


def split(lab, key):
    return lab.api.post(f"/experiments/{key}/split")


def test_a_pooled_experiment_gets_verdicts_once_it_is_split(lab):
    runs = [{"config": {"lr": lr, "seed": seed}} for lr in (0.1, 0.01) for seed in range(5)]
    for number, run in enumerate(runs):
        run |= {"seed": number, "source": f"PPO_{number}"}
    pooled = lab.imported("pooled", logs(HIGH + LOW), runs=runs, config=runs[0]["config"], labels=["old"])
    other = lab.imported("other", logs(range(5)))
    comparison = lab.compare(pooled, other)
    assert outcome(comparison) == ("undecided", "mixed_settings")
    assert "(lr=0.1 and lr=0.01)" in comparison["summary"]
    assert outcome(lab.compare(pooled, other, as_they_are=True)) == ("a", "decided")
    kinds = lab.api.get(f"/experiments/{pooled}/settings").json()["items"]
    assert [(each["label"], len(each["runs"])) for each in kinds] == [("lr=0.1", 5), ("lr=0.01", 5)]

    parts = split(lab, pooled).json()["items"]
    assert [(each["name"], each["config"]["lr"], each["score"]["mean"]) for each in parts] == [
        ("pooled lr=0.1", 0.1, 480),
        ("pooled lr=0.01", 0.01, 240),
    ]
    assert [[run["seed"] for run in each["runs"]] for each in parts] == [[0, 1, 2, 3, 4]] * 2
    assert (parts[0]["id"], parts[1]["labels"]) == (pooled, ["old"])
    assert outcome(lab.compare(pooled, parts[1]["id"])) == ("a", "decided")
    assert split(lab, pooled).status_code == 409


@pytest.mark.parametrize(
    ("rates", "names"),
    [
        ([[0.1, 0.1], [0.1, 0.05]], ["PPO learning_rate=0.1", "PPO learning_rate=schedule"]),
        (
            [[0.1, 0.1], [0.2, 0.2], []],
            ["PPO learning_rate=0.1", "PPO learning_rate=0.2", "PPO (no settings)"],
        ),
        ([[0.1, 0.1], [0.1, 0.1], []], []),
    ],
)
def test_the_rate_that_sb3_logs_is_a_setting(lab, rates, names):
    pooled = lab.imported("PPO", [{RETURN: [1], "train/learning_rate": rate} for rate in rates])
    assert (outcome(lab.compare(pooled, lab.imported("other", logs(LOW))))[1] == "mixed_settings") == bool(
        names
    )
    assert [each["name"] for each in split(lab, pooled).json().get("items", [])] == names


def test_a_script_goes_on_to_the_part_that_has_its_settings(lab):
    def start(seed, env_id):
        body = {"experiment": "swept", "seed": seed, "config": {"env_id": env_id}}
        return lab.api.post("/runs", json=body).json()

    first, second = start(0, "A-v0"), start(1, "B-v0")
    lab.api.post("/runs/move", json={"runs": [second["id"]], "experiment_id": first["experiment_id"]})
    lab.api.patch(f"/experiments/{first['experiment_id']}", json={"name": "swept"})
    parts = split(lab, first["experiment_id"]).json()["items"]
    assert [(each["name"], each["env_id"]) for each in parts] == [
        (f"swept env_id={e}", e) for e in ("A-v0", "B-v0")
    ]
    assert start(2, "B-v0")["experiment_id"] == parts[1]["id"]


def test_seeds_that_may_have_begun_from_different_models_get_no_verdict(lab):
    tuned = lab.trained("tuned", HIGH)
    with lab.database.write() as session:
        start = {"run_id": "gone", "experiment_name": "source", "seed": 0, "kind": "best", "step": 500}
        session.get_one(Experiment, tuned).starting_model = StartingModel(**start, presumed=True)
    assert outcome(lab.compare(tuned, lab.trained("other", LOW))) == ("undecided", "mixed_settings")
