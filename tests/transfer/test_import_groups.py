"""An experiment's runs differ only by seed, also when they come in several uploads."""

import json

from tests.logs.files import EVENTS, ramp


def folder(name, **config):
    return {f"{name}/{EVENTS}": ramp([1], name)} | (
        {f"{name}/params.json": json.dumps(config)} if config else {}
    )


def test_the_report_says_which_folders_it_took_for_seeds(project):
    report = project.upload(folder("PPO_1") | folder("PPO_2") | folder("batch_32") | folder("batch_64"))
    assert project.seeds() == [("batch_32", [0]), ("batch_64", [0]), ("PPO", [1, 2])]
    assert report["notes"] == [
        "batch_32 and batch_64 were kept apart, since their numbers do not look like seeds.",
        "Took PPO_1 and PPO_2 as seeds of 'PPO'.",
    ]


def test_later_uploads_join_the_experiment_of_their_settings(project, server):
    project.upload(folder("PPO_1", lr=1))
    assert "settings differ" in project.upload(folder("PPO_2", lr=2))["warnings"][0]
    (run,) = project.upload(folder("PPO_3", lr=1, run_name="third"))["runs"]
    assert project.seeds() == [("PPO lr=1", [1, 3]), ("PPO lr=2", [2])]
    assert [each["config"]["lr"] for each in project.experiments()] == [1, 2]
    server.api.patch(f"/experiments/{run['experiment_id']}", json={"name": "Slow"})
    project.upload(folder("PPO_4", lr=2, n=5))
    assert project.seeds() == [("PPO lr=2 n=5", [4]), ("PPO lr=2 n=null", [2]), ("Slow", [1, 3])]


def test_numbers_that_come_one_by_one_are_judged_together(project):
    for name in ("a_1", "a_2", "b_4", "b_8", "batch_32", "batch_64"):
        project.upload(folder(name))
    assert dict(project.seeds()) == {"a": [1, 2], "b": [4], "b_8": [0], "batch_32": [0], "batch_64": [0]}


def test_a_repeated_seed_is_no_second_sample(project):
    first = folder("PPO_1", lr=1, seed=7)
    project.upload(first)
    report = project.upload(first | folder("PPO_2", lr=1, seed=7))
    assert project.seeds() == [("PPO", [7]), ("PPO (2)", [7])]
    assert "repeated seed" in report["warnings"][0]


def test_settings_that_come_after_the_logs_regroup_their_runs(project):
    project.upload(folder("PPO_1") | folder("PPO_2") | folder("PPO_3"))
    project.upload(folder("PPO_1", lr=1) | folder("PPO_2", lr=2) | folder("PPO_3", lr=1))
    assert project.seeds() == [("PPO lr=1", [1, 3]), ("PPO lr=2", [2])]
    assert [each["config"] for each in project.experiments()] == [{"lr": 1}, {"lr": 2}]
