"""Running a grid's file, and running it again. The runs are ended by hand, on both databases."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from rldeck.store.tables import Experiment
from tests.support.catalogues import offer_cartpole

FILE = """\
# For table 2.
base:
  project: PROJECT
  env_id: CartPole-v1
  seeds: 2
  preset: defaults
grid:
  algo: [ppo, a2c]
  hyperparams.learning_rate: [1e-3, 3e-4]
"""


@pytest.fixture(scope="module")
def lab(lab_on_each_database):
    offer_cartpole(lab_on_each_database.database)
    return lab_on_each_database


@pytest.fixture
def project(request):
    return request.node.originalname[-40:]


@pytest.fixture
def run(lab, project):
    def run(text=FILE, expect=201, **params):
        answer = lab.api.post("/experiments/grid", content=text.replace("PROJECT", project), params=params)
        assert answer.status_code == expect, answer.text
        return answer.json()

    return run


def ids(started):
    return [each["id"] for each in started["items"]]


def queued(lab, project):
    found = lab.api.get("/experiments", params={"project": project}).json()["items"]
    return sorted(
        (each["name"], run["seed"]) for each in found for run in each["runs"] if run["status"] == "queued"
    )


def finish(lab, started):
    for key in ids(started):
        lab.train(key, lambda seed: seed)


def test_a_file_that_is_run_again_trains_only_what_is_missing(lab, run, project):
    assert run(dry_run=True, expect=200)["plan"]["summary"] == "4 experiments with 8 runs to train."
    assert queued(lab, project) == []
    first = run()
    finish(lab, first)
    again = run()
    assert (ids(again), again["grid"]["id"]) == (ids(first), first["grid"]["id"])
    assert (again["plan"]["summary"], again["grid"]["status"]) == (
        "4 experiments with 8 runs. None is missing.",
        "finished",
    )

    wider = FILE.replace("[1e-3,", "[0.01, 0.001,").replace("seeds: 2", "seeds: 3")
    plan = run(wider, dry_run=True, expect=200)["plan"]
    assert [(cell["step"], cell["seeds"]) for cell in plan["cells"][:2]] == [
        ("start", [0, 1, 2]),
        ("complete", [2]),
    ]
    assert plan["summary"] == "6 experiments with 18 runs: 10 to train, and 8 kept."
    grown = run(wider)
    assert set(ids(first)) < set(ids(grown))
    assert queued(lab, project) == sorted(
        (cell["name"], seed) for cell in plan["cells"] for seed in cell["seeds"]
    )
    file = lab.api.get(f"/grids/{first['grid']['id']}/file")
    assert file.text == wider.replace("PROJECT", project)


def test_stopped_runs_go_on_and_deleted_experiments_are_trained_afresh(lab, run, project):
    first = run()
    failed, cancelled, paused, deleted = ids(first)
    lab.train(failed, lambda seed: None if seed else 1)
    lab.api.post(f"/experiments/{cancelled}/cancel")
    lab.api.post(f"/experiments/{paused}/pause")
    lab.api.delete(f"/experiments/{deleted}")
    path = f"/grids/{first['grid']['id']}"
    cells = lab.api.get(path).json()["cells"]
    assert [cell["status"] for cell in cells] == ["failed", "cancelled", "paused", None]
    assert cells[0]["errors"] == ["It diverged."]

    again = run()
    assert [cell["seeds"] for cell in again["plan"]["cells"]] == [[1], [0, 1], [0, 1], [0, 1]]
    assert ids(again)[:3] == [failed, cancelled, paused]
    assert again["grid"]["runs"] == {"finished": 1, "queued": 7}
    assert lab.api.post(f"/experiments/{deleted}/restore").json()["grid_id"] is None
    assert lab.api.get(path).json()["experiments"] == ids(again)


def test_what_a_first_run_settles_in_the_spec_does_not_make_it_another(lab, run):
    first = run()
    with lab.database.write() as session:
        experiment = session.get_one(Experiment, ids(first)[0])
        settled = experiment.spec["hyperparams"] | {"action_masking": True}
        experiment.spec = experiment.spec | {"hyperparams": settled}
    assert ids(run()) == ids(first)


def test_requests_that_meet_make_one_grid(lab, run, project):
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(run, [FILE] * 4))
        assert len({(each["grid"]["id"], *ids(each)) for each in answers}) == 1
        list(threads.map(run, [FILE.replace("seeds: 2", "seeds: 3")] * 4))
    assert len(queued(lab, project)) == 12


def test_what_the_file_no_longer_makes_leaves_the_grid_and_can_rejoin(lab, run):
    named = FILE.replace("seeds: 2", "name: table-2")
    first = run(named)
    finish(lab, first)
    longer = run(named.replace("name:", "n_timesteps: 999\n  name:"))
    assert longer["grid"]["id"] == first["grid"]["id"]
    assert set(ids(longer)).isdisjoint(ids(first))
    assert "no longer makes 4 experiments" in longer["plan"]["warnings"][0]
    assert "differs in log_interval, n_timesteps" in longer["plan"]["warnings"][0]
    assert lab.api.get(f"/experiments/{ids(first)[0]}").json()["grid_id"] is None
    back = run(named)
    assert (ids(back), back["grid"]["status"]) == (ids(first), "finished")


def test_a_further_setting_keeps_the_grid_and_another_ablation_is_another(run):
    first = run()
    crossed = run(FILE + "  hyperparams: {gamma: [0.99, 0.9]}\n")
    assert ids(crossed)[::2] == ids(first)
    assert crossed["items"][0]["name"] == "ppo-CartPole-v1 learning_rate=0.001 gamma=0.99"
    around_a_cell = FILE.replace("seeds: 2", "hyperparams: {learning_rate: 1e-3, gamma: 0.99}")
    other = run(around_a_cell.replace("learning_rate: [1e-3,", "ent_coef: [0,"))
    assert other["items"][0]["spec"] == crossed["items"][0]["spec"]
    assert other["grid"]["id"] != first["grid"]["id"]
    assert other["grid"]["name"] == "algo × ent_coef"


def test_the_list_folds_a_grid_into_one_row_and_the_grid_is_steered_whole(lab, run, project):
    started = run()
    lab.train(ids(started)[2], lambda seed: 50)
    alone = lab.api.post(
        "/experiments", json={"algo": "ppo", "env_id": "CartPole-v1", "project": project}
    ).json()

    def listed(**params):
        return lab.api.get("/experiments", params={"project": project, **params}).json()

    folded = listed(fold=True, sort="-score")
    assert (folded["total"], ids(folded)) == (2, [ids(started)[2], alone["id"]])
    assert [(each["experiments"], each["progress"]) for each in folded["grids"]] == [(ids(started), 0.25)]
    assert (listed()["total"], listed(grid=started["grid"]["id"])["total"]) == (5, 4)

    path = f"/grids/{started['grid']['id']}"
    for action, status in {
        "pause": "paused",
        "resume": "queued",
        "cancel": "cancelled",
        "retry": "queued",
    }.items():
        assert lab.api.post(f"{path}/{action}").json()["runs"] == {"finished": 2, status: 6}
    lab.api.delete(path)
    assert (lab.api.get(path).status_code, listed(fold=True)["total"]) == (404, 1)
    lab.api.post(f"/experiments/{ids(started)[0]}/restore")
    assert lab.api.get("/grids", params={"project": project}).json()["total"] == 1


def test_a_file_reads_the_same_however_it_is_saved(lab, run, project):
    first = run()
    nested = FILE.replace("hyperparams.learning_rate:", "hyperparams:\n    learning_rate:")
    as_json = json.dumps(yaml.safe_load(FILE))  # whose 1e-3 is text
    for text in (nested, as_json, "\ufeff" + FILE.replace("\n", "\r\n")):
        assert ids(run(text)) == ids(first)


@pytest.mark.parametrize(
    ("written", "instead", "field", "cause"),
    [
        ("[1e-3, 3e-4]", "1e-3, 3e-4", "grid.hyperparams.learning_rate", "Must be a list"),
        ("[1e-3, 3e-4]", "[0,001, 0,003]", "grid.hyperparams.learning_rate", "line 9"),
        ("[1e-3, 3e-4]", "[1e-3, .nan]", "hyperparams.learning_rate", "learning_rate=NaN"),
        ("hyperparams.", "", "learning_rate", "belongs under hyperparams"),
        ("grid:", "name: x\ngrid:", "name", "belongs under base"),
        ("grid:", "grid:\n  seeds: [1, 2, 3]", "grid", "seeds belongs under base"),
        ("grid:", "grid:\n  hyperparams: {learning_rate: [1]}", "grid", "given twice"),
    ],
)
def test_a_mistake_is_named(run, written, instead, field, cause):
    (error,) = run(FILE.replace(written, instead), expect=422)["errors"]
    assert error["field"] == field
    assert cause in error["message"]


@pytest.mark.parametrize(("asked", "threads"), [("auto", 2), (3, 3)])
def test_a_grids_runs_share_the_cores(run, project, asked, threads):
    wide = {"compute": "torch", "hyperparams": {"policy_kwargs": {"net_arch": [1024, 1024]}}}
    base = {"algo": "ppo", "env_id": "CartPole-v1", "project": f"{project}{asked}", "threads": asked} | wide
    made = run(json.dumps({"base": base, "grid": {"hyperparams.gamma": [0.9, 0.99]}}))
    assert [each["spec"]["threads"] for each in made["items"]] == [threads, threads]


def test_a_removed_seed_stays_out_when_its_grid_is_retried_or_run_again(lab, run, project):
    started = run()
    for each in ids(started):
        lab.train(each, lambda seed, each=each: None if (each, seed) == (ids(started)[0], 1) else 1.0)
    failed = started["items"][0]["runs"][1]
    assert lab.api.post(f"/runs/{failed['id']}/remove").status_code == 200
    grid = lab.api.post(f"/grids/{started['grid']['id']}/retry").json()
    assert (grid["status"], grid["runs"], grid["cells"][0]["errors"]) == ("finished", {"finished": 7}, [])
    assert "None is missing" in run()["plan"]["summary"]
    assert queued(lab, project) == []

    lab.api.post(f"/runs/{failed['id']}/retry")
    assert len(lab.api.get(f"/experiments/{failed['experiment_id']}").json()["runs"]) == 2
    lab.train(failed["experiment_id"], lambda _: 1.0)
