import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from rldeck import Writer

EXAMPLE = Path(__file__).parents[2] / "examples" / "sb3_writer.py"


def start(project, **fields):
    return project.server.post("/runs", {"experiment": "mine", "project": project.name} | fields)


def log(server, run, headers=None, **series):
    body = {"series": [{"tag": "r", "step": [1], "value": [1]} | series]}
    return server.api.post(f"/runs/{run['id']}/metrics", json=body, headers=headers)


def script(project, code):
    """Runs Python with `writer` open, and returns the process and the run."""
    opening = f"import rldeck, sys; writer = rldeck.Writer('script', project={project.name!r})\n"
    process = subprocess.run(
        [sys.executable, "-c", opening + code], env=project.server.client_env, capture_output=True, text=True
    )
    return process, project.experiments()[-1]["runs"][0]


def test_a_script_logs_over_rest(project, server):
    run = start(project, seed=5, config={"env_id": "Hop-v0", "lr": 0.1})
    assert run["status"] == "running"
    log(
        server, run, step=[2**63 - 1, 2, 2], value=["NaN", "-Infinity", 0.1], wall_time=[1, 2, 3]
    ).raise_for_status()
    series = server.get(f"/runs/{run['id']}/series", tag="r")
    assert (series["step"], series["value"]) == ([2**63 - 1, 2, 2], ["NaN", "-Infinity", 0.1])
    assert series["wall_time"] == [1, 2, 3]
    assert [server.post(f"/runs/{run['id']}/finish")["status"] for _ in range(2)] == ["finished"] * 2
    assert log(server, run).status_code == 409
    (experiment,) = project.experiments()
    assert (experiment["status"], experiment["source"], experiment["env_id"]) == (
        "finished",
        "logged",
        "Hop-v0",
    )


def test_scripts_that_start_together_are_seeds_of_one_experiment(project):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: start(project), range(4)))
    assert project.seeds() == [("mine", [0, 1, 2, 3])]


def test_a_batch_sent_twice_with_one_key_is_stored_once(project, server):
    run = start(project)
    assert [log(server, run, {"Idempotency-Key": key}).json()["points"] for key in "aab"] == [1, 1, 1]
    assert project.steps(run) == [1, 1]


@pytest.mark.parametrize(
    "series",
    [
        {"value": [1, 2]},
        {"wall_time": []},
        {"step": [1.5]},
        {"step": [2**63]},
        {"value": [None]},
        {"tag": ""},
    ],
)
def test_a_bad_batch_is_refused_whole(project, server, series):
    run, good = start(project), {"tag": "r", "step": [1], "value": [1]}
    response = server.api.post(f"/runs/{run['id']}/metrics", json={"series": [good, good | series]})
    assert response.status_code == 422
    assert response.json()["errors"][0]["field"].startswith("series.1")
    assert project.points(run) == []


def test_only_a_scripts_run_takes_metrics(project, server):
    (imported,) = project.upload({"progress.csv": "step,r\n1,1\n"})["runs"]
    assert log(server, imported).status_code == 409
    assert server.api.post(f"/runs/{imported['id']}/finish").status_code == 409


def test_logs_can_be_told_their_environment_but_a_spec_cannot(project, server):
    def tell(experiment_id):
        return server.api.patch(f"/experiments/{experiment_id}", json={"env_id": "CartPole-v1"})

    assert tell(server.submit(project=project.name)["id"]).status_code == 422
    told = tell(start(project)["experiment_id"]).json()
    assert (told["env_id"], told["reward_threshold"]) == ("CartPole-v1", 475)


def test_a_better_return_tag_replaces_a_guess_but_not_a_choice(project, server):
    run = start(project)
    found = []
    for tag in ("loss", "my_reward", "charts/episodic_return"):
        log(server, run, tag=tag)
        found.append(project.experiments()[0]["return_tag"])
    assert found == [None, "my_reward", "charts/episodic_return"]
    server.api.patch(f"/experiments/{run['experiment_id']}", json={"return_tag": "loss"})
    log(server, run, tag="rollout/ep_rew_mean")
    assert project.experiments()[0]["return_tag"] == "loss"


def test_the_writer_takes_what_a_summary_writer_takes(project, server, client):
    config = {"lr": np.float32(0.5), "net": np.array([2, 2]), "path": Path("a"), "activation": math.tanh}
    with Writer(
        "mine", np.int64(7), config, project=project.name, url=server.url, token=server.token
    ) as writer:
        writer.add_scalar("r", np.array([0.5]), np.int32(1), walltime=10)
        writer.add_scalar("r", math.inf)
        writer.add_scalars("loss", {"actor": 1, "critic": 2}, 3)
        with pytest.raises(ValueError, match="A tag is text"):
            writer.add_scalar("", 1)
        assert writer.flush(120)
        assert client.tags(writer.run_id) == {"r": 2, "loss/actor": 1, "loss/critic": 1}
    series, run = client.series(writer.run_id, "r"), client.run(writer.run_id)
    assert (series.step, series.value, series.wall_time[0]) == ([1, 0], [0.5, math.inf], 10)
    assert (run.status, run.seed, run.config["net"], run.config["lr"]) == ("finished", 7, [2, 2], 0.5)


@pytest.mark.parametrize(
    ("ending", "status", "error"),
    [
        ("assert not {'torch', 'numba', 'sqlalchemy'} & set(sys.modules)", "finished", None),
        ("1 / 0", "failed", "ZeroDivisionError: division by zero"),
        ("raise KeyboardInterrupt", "cancelled", None),
    ],
)
def test_the_writer_flushes_at_exit(project, ending, status, error):
    _, run = script(project, f"for step in range(50_000): writer.add_scalar('r', step, step)\n{ending}")
    assert (run["status"], run["error"]) == (status, error)
    assert project.steps(run) == list(range(50_000))


def test_the_writer_in_and_beside_child_processes(project):
    process, run = script(
        project,
        "import multiprocessing\n"
        f"def child(): rldeck.Writer('child', project={project.name!r}).add_scalar('r', 1, 1)\n"
        "writer.add_scalar('r', 1, 1); writer.flush(120)\n"
        "each = multiprocessing.get_context('fork').Process(target=child); each.start(); each.join()\n"
        "writer.add_scalar('r', 2, 2)",
    )
    child = project.experiments()[0]["runs"][0]
    assert (project.steps(run), project.steps(child), child["status"]) == ([1, 2], [1], "finished")
    assert process.returncode == 0


def test_points_that_cannot_be_delivered_are_saved_for_an_import(
    project, server, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    with Writer("=mine", 4, project=project.name, url=server.url, token="wrong") as writer:
        writer.add_scalar("r", 0.1, 1)
        assert not writer.flush(120)
        writer.add_scalar("r", math.nan, 2)
    (file,) = tmp_path.iterdir()
    assert "refused the token" in caplog.text
    assert f"rldeck import {file}" in caplog.text
    (run,) = project.upload({file.name: file.read_bytes()})["runs"]
    assert (project.seeds(), project.points(run)) == ([("=mine", [4])], [(1, 0.1), (2, "NaN")])


def test_the_example_logs_from_sb3(server, client):
    subprocess.run([sys.executable, EXAMPLE, "--steps=1024"], env=server.client_env, check=True)
    experiment = client.experiment("sb3-ppo")
    assert (experiment.status, experiment.return_tag) == ("finished", "rollout/ep_rew_mean")
    assert client.series(experiment.runs[0].id, "rollout/ep_rew_mean").step == [512, 1024]
    assert "train/approx_kl" in client.tags(experiment.runs[0].id)
