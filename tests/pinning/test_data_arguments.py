"""Data files as arguments, and checks of environments, on a real worker."""

from pathlib import Path

import pytest

from tests.pinning.files import write_files
from tests.pinning.kiosk import FILES, KIOSK, guest_worker
from tests.support.api import QUICK_SPEC, TINY
from tests.support.studies import start_study
from tests.support.waiting import wait_until

CHECK = "/environments/check"


@pytest.fixture(scope="module")
def root(server, tmp_path_factory):
    root = tmp_path_factory.mktemp("kiosk")
    write_files(root, {"shared/far.csv": "5", "private/pay.csv": "6"})
    with guest_worker(server, root / "plugin", f"--allow-folder={root}/shared"):
        yield root


@pytest.fixture(autouse=True)
def folder(root):
    write_files(root / "plugin", FILES)
    return root / "plugin"


def spec_with(demand, **fields):
    return TINY | {"env_id": "Kiosk-v0", "env_kwargs": {"demand": str(demand)}} | fields


def error_of_another_seed(server, experiment):
    runs = server.post(f"/experiments/{experiment['id']}/seeds", {"count": 1})["runs"]
    return server.wait(f"/runs/{runs[-1]['id']}", "failed")["error"]


@pytest.mark.parametrize(("demand", "score"), [("demand.csv", 3), ("weeks/", 4), ("far.csv", 5)])
def test_it_trains_on_a_file_of_its_own_folder_or_a_named_one(server, demand, score):
    experiment = server.train(**spec_with(demand))
    assert (experiment["score"]["mean"], experiment["spec"]["env_kwargs"]) == (score, {"demand": demand})


def test_other_files_are_refused_at_submission(server, root):
    for demand, words in {
        root / "private/pay.csv": "--allow-folder",
        server.data_dir / "token": "own data",
    }.items():
        response = server.api.post("/experiments", json=QUICK_SPEC | spec_with(demand))
        [error] = response.json()["errors"]
        assert (response.status_code, error["field"]) == (422, "env_kwargs")
        assert words in error["message"]


def test_an_evaluation_is_held_to_the_same_rules(server):
    [run] = server.train(**spec_with("demand.csv"))["runs"]

    def evaluate(demand, status):
        queued = server.post(
            f"/runs/{run['id']}/evaluations", {"episodes": 1, "env_kwargs": {"demand": demand}}
        )
        return server.wait(f"/evaluations/{queued['id']}", status)

    assert evaluate("far.csv", "finished")["mean"] == 5
    assert "--allow-folder" in evaluate("../private/pay.csv", "failed")["error"]


@pytest.mark.parametrize(
    ("fields", "changed"),
    [
        (spec_with("demand.csv"), "demand.csv"),
        (spec_with("weeks/"), "weeks/2.csv"),
        (spec_with("far.csv", eval_env_kwargs={"demand": "demand.csv"}), "demand.csv"),
        (
            spec_with(
                "far.csv",
                callbacks=[{"evaluate": {"tag": "eval_near", "env_kwargs": {"demand": "demand.csv"}}}],
            ),
            "demand.csv",
        ),
    ],
)
def test_a_changed_file_stops_an_added_seed(server, folder, fields, changed):
    experiment = server.train(**fields)
    write_files(folder, {changed: "7"})
    try:
        assert f"{folder / Path(changed).parts[0]} has changed" in error_of_another_seed(server, experiment)
    finally:
        (folder / changed).unlink()


def test_a_study_pins_each_file_that_it_searches(server, folder):
    space = {"env_kwargs.demand": ["far.csv", "demand.csv"]}
    study = start_study(server, spec=spec_with("far.csv"), space=space, sampler="grid", n_trials=2)
    trials = server.wait(study)["trials"]
    assert [trial["value"] for trial in trials] == [5, 5]  # both are evaluated on the spec's own
    write_files(folder, {"demand.csv": "7"})
    assert "has changed" in error_of_another_seed(server, {"id": trials[0]["experiment_id"]})


def test_a_check_is_remembered_until_the_code_changes(server, folder):
    first = server.get(CHECK, env_id="Stand-v0")
    report = first["report"]
    assert (report["faults"], report["returns"]["mean"], report["resumes_exactly"]) == ([], 6, True)
    assert server.get(CHECK, env_id="Stand-v0") == first

    write_files(folder, {"kiosk.py": KIOSK.replace("self.demand, False", "1 / 0, False")})
    [fault] = server.get(CHECK, env_id="Stand-v0")["report"]["faults"]
    assert f"division by zero (in step, {folder}/kiosk.py line 20)" in fault


def test_a_check_takes_arguments_under_the_same_rules(server):
    def report(demand):
        return server.post(CHECK, {"env_id": "Kiosk-v0", "env_kwargs": {"demand": demand}})["report"]

    assert report("far.csv")["rewards"]["mean"] == 5
    assert "--allow-folder" in report("../private/pay.csv")["faults"][0]


def test_only_a_plugin_s_environment_is_checked_and_a_lone_one_only_on_a_post(server):
    codes = [
        server.api.get(CHECK, params={"env_id": each}).status_code for each in ("CartPole-v1", "Booth-v0")
    ]
    assert codes == [404, 409]
    assert server.post(CHECK, {"env_id": "Booth-v0"})["report"]["allows_second_instance"] is False


def test_a_command_s_worker_takes_no_other_work(server):
    [host] = (each["id"] for each in server.get("/workers")["items"] if not each["guest"])
    server.post(f"/workers/{host}/drain")
    try:
        other = server.submit(**TINY)
        server.train(**spec_with("demand.csv"))
        path = f"/runs/{other['runs'][0]['id']}"
        wait_until(lambda: "for its plugins" in (server.get(path)["waiting"] or ""), "the reason")
        assert server.get(path)["status"] == "queued"
    finally:
        server.post(f"/workers/{host}/resume")
    server.wait(f"/experiments/{other['id']}")
