"""Functions and commands on a real server."""

import json
import re
import shutil
from pathlib import Path

import psutil
import pytest

from rldeck import Client
from tests.support.api import TINY
from tests.support.commands import run_command
from tests.support.server import PLUGINS, Server
from tests.support.waiting import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
SHORT = {"env_id": "CartPole-v1", "n_timesteps": 100, "video": False}
SECRETS = {"AWS_SECRET_ACCESS_KEY": "hush-1", "NVIDIA_API_KEY": "hush-2", "RLDECK_TOKEN": "hush-3" * 6}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(Path(__file__).with_name("plugin"), tmp_path_factory.mktemp("site") / "plugin")


@pytest.fixture(scope="module")
def site(folder):
    examples = [EXAMPLES / "sb3_script.py", EXAMPLES / "single_file" / "plugin.py"]
    with Server(
        folder.parent / "data", plugins=[folder / "doers.py", *examples, *PLUGINS], env=SECRETS
    ) as up:
        yield up


@pytest.fixture
def client(site):
    with Client(site.url, site.token) as connected:
        yield connected


def submit(site, algo, hyperparams=None, **fields):
    return site.post("/experiments", SHORT | {"algo": algo, "hyperparams": hyperparams} | fields)


def ended(site, experiment, status="finished"):
    return site.wait(f"/runs/{experiment['runs'][0]['id']}", status)


def points(client, run, tag):
    series = client.series(run["id"], tag)
    return dict(zip(series.step, series.value, strict=True))


def output(site, run, awaited):
    return wait_until(lambda: re.search(awaited, site.get(f"/runs/{run['id']}/log")["text"]), awaited)


def rldeck(site, *arguments):
    return run_command(*arguments, RLDECK_URL=site.url, RLDECK_TOKEN=site.token)


def test_a_functions_episodes_are_logged_and_its_predict_is_scored_and_filmed(site, client, tmp_path):
    shop = {"env_id": "Shop-v0", "info_metrics": {"fill_rate": "last", "lost": "sum"}, "log_interval": 40}
    run = ended(site, submit(site, "wanderer", **shop))
    assert points(client, run, "rollout/ep_len_mean") == {40: 4, 80: 4, 100: 4}
    returns, lost = (points(client, run, tag) for tag in ("rollout/ep_rew_mean", "info/lost"))
    assert 0 < returns[100] < 4
    assert [returns[step] + lost[step] for step in returns] == pytest.approx([4, 4, 4])
    assert points(client, run, "script/rollout/ep_rew_mean") == {0: -1}
    assert points(client, run, "train/loss") == {7: 0.5}
    assert (run["step"], run["score"]["mean"], run["score"]["episodes"]) == (100, 4, 30)
    assert run["score"]["metrics"] == {"fill_rate": 1, "lost": 0}
    again = ended(site, submit(site, "wanderer", **shop))
    assert points(client, again, "rollout/ep_rew_mean") == returns

    filmed = ended(site, submit(site, "wanderer", video=True))
    [video] = client.rollouts(filmed["id"])
    assert 8 <= video.returns[0] == video.steps <= 11  # pushing one way
    assert rldeck(site, "render", filmed["id"], "-o", tmp_path / "it.mp4").status == 0
    assert b"ftyp" in (tmp_path / "it.mp4").read_bytes()[:12]


def test_a_policy_scores_the_same_from_a_script_as_from_the_engine(site, client, folder):
    scoring = {"env_id": "Pendulum-v1", "env_kwargs": {"max_episode_steps": 9}, "seeds": [7]}
    scoring |= {"n_final_episodes": 5, "n_eval_envs": 2}
    [ours] = site.train(**TINY | scoring)["runs"]
    client.download_model(ours["id"], folder / "borrowed.zip")
    theirs = ended(site, submit(site, "wanderer", {"act": "borrowed"}, **scoring))
    for figure in ("mean", "std", "episodes"):
        assert theirs["score"][figure] == pytest.approx(ours["score"][figure], rel=1e-6)
    by_us, by_them = (
        client.episode(client.scored_evaluation(run["id"]).id, "median") for run in (ours, theirs)
    )
    assert by_them.reward == pytest.approx(by_us.reward, rel=1e-5)
    assert (sum(by_them.reward), by_them.value) == (pytest.approx(by_them.return_), [])


def test_steps_in_other_processes_count_and_with_no_predict_the_curve_scores(site, client):
    experiment = submit(site, "wanderer", {"act": "none", "elsewhere": True}, env_id="Shop-v0")
    run = ended(site, experiment)
    assert (run["step"], run["score"]) == (140, None)
    score = client.experiment(experiment["id"]).score
    assert (score.mean, score.basis) == (run["last_tenth"], "last_tenth")


def test_a_wrong_predict_fails_with_advice_and_the_files_stay(site, client):
    run = ended(site, submit(site, "wanderer", {"act": "pair"}), "failed")
    assert "Return the action alone" in run["error"]
    assert [file.path for file in client.files(run["id"])] == ["notes.txt"]


def test_a_command_gets_single_arguments_and_no_secret(site, client, tmp_path):
    word = "a b; $(touch x) {seed}"
    values = {"task": "tell", "word": word, "level": -1e-5}
    cores = min(worker["cores"] for worker in site.get("/workers")["items"])
    experiment = submit(site, "doer", values, seeds=[5], env_id="OnlyItKnows-v0", threads=cores)
    run = ended(site, experiment)
    saved = client.download_files(run["id"], tmp_path)
    assert saved == [tmp_path / "a folder" / "told ü.json", tmp_path / "progress.csv"]
    told = json.loads(saved[0].read_text())
    assert told["argv"] == ["tell", word, "--level=-0.00001", "5", "OnlyItKnows-v0", "100"]
    assert (told["leads"], told["run"], told["env"]["GIVEN"]) == (True, run["id"], "yes")
    assert told["env"]["OMP_NUM_THREADS"] == str(cores)
    assert "hush" not in saved[0].read_text()
    assert points(client, run, "joined") == {4: 3}
    assert client.experiment(experiment["id"]).return_tag == "charts/episodic_return"
    assert run["last_tenth"] == pytest.approx(0.04999)
    assert site.api.get(f"/runs/{run['id']}/files/..%2F..%2Ftoken").status_code == 404


def test_a_non_zero_exit_fails_the_run_with_the_end_of_its_output(site):
    run = ended(site, submit(site, "doer", {"task": "fail"}), "failed")
    assert run["error"].startswith("The script exited with status 3. Its output ends:\nhello")
    assert run["error"].endswith("\n100%\nout of luck")
    assert run["attempt"] == 1


@pytest.mark.slow
def test_a_command_shows_live_takes_no_pause_and_a_cancel_ends_all_its_processes(site, client):
    [run] = submit(site, "doer", {"task": "linger"})["runs"]
    processes = [psutil.Process(int(pid)) for pid in output(site, run, r"pids (\d+) (\d+)").groups()]
    wait_until(lambda: client.tags(run["id"]) == {"charts/episodic_return": 2}, "its curve")
    refusal = site.api.post(f"/runs/{run['id']}/pause")
    assert (refusal.status_code, "cannot resume" in refusal.text) == (409, True)
    site.post(f"/runs/{run['id']}/cancel")
    site.wait(f"/runs/{run['id']}", "cancelled")
    assert not any(process.is_running() for process in processes)
    assert [file.path for file in client.files(run["id"])] == ["pids", "progress.csv"]


def test_a_script_that_ends_well_on_a_cancel_has_not_finished(site):
    [run] = submit(site, "graceful", n_final_episodes=1)["runs"]
    output(site, run, "listening")
    site.post(f"/runs/{run['id']}/cancel")
    assert site.wait(f"/runs/{run['id']}", "cancelled")["score"] is None


def test_a_command_dies_with_its_job_and_starts_again(site):
    [run] = submit(site, "doer", {"task": "linger"})["runs"]
    processes = [psutil.Process(int(pid)) for pid in output(site, run, r"pids (\d+) (\d+)").groups()]
    processes[0].parent().parent().kill()
    wait_until(
        lambda: not any(each.is_running() and each.status() != "zombie" for each in processes), "its end"
    )
    output(site, run, "Attempt 2: running")
    site.post(f"/runs/{run['id']}/cancel")
    assert "started again" in site.wait(f"/runs/{run['id']}", "cancelled")["notes"][0]


def test_pausing_a_grid_holds_back_only_the_scripts_that_wait(site):
    base = SHORT | {"algo": "climber", "hyperparams": {"height": -1}, "name": "held"}
    first, *_ = site.post("/experiments/grid", {"base": base, "grid": {"n_timesteps": [80, 90, 100]}})[
        "items"
    ]
    grid = f"/grids/{first['grid_id']}"
    wait_until(lambda: site.get(grid)["running_scripts"] == 2, "both slots to be taken")
    assert "is running, not paused" in rldeck(site, "pause", first["grid_id"]).err
    assert site.get(grid)["runs"] == {"running": 2, "paused": 1}
    site.post(f"{grid}/cancel")
    site.wait(grid, "cancelled")


def test_after_a_crash_it_starts_again_with_its_old_points_and_files_dropped(site, client):
    run = ended(site, submit(site, "fragile"))
    assert (run["attempt"], client.tags(run["id"])) == (2, {"return": 1})
    assert [file.path for file in client.files(run["id"])] == ["new"]
    assert len(list((site.data_dir / "artifacts" / "runs" / run["id"]).rglob("file-*"))) == 1
    assert "earlier points and files were dropped" in run["notes"][0]


def test_a_commands_code_is_pinned_and_its_data_is_checked(site, client, folder):
    first = submit(site, "doer")
    ended(site, first)
    assert set(client.code(first["id"]).files) == {"doers.py", "program.py", "neighbour.py"}
    program, neighbour, motto = (folder / name for name in ("program.py", "neighbour.py", "motto.txt"))
    originals = {file: file.read_text() for file in (program, neighbour, motto)}
    try:
        neighbour.write_text('GREETING = "howdy"\n')
        program.write_text(originals[program].replace("print(GREETING", "print('well', GREETING"))
        output(site, ended(site, submit(site, "doer")), "well howdy festina")
        added = client.add_seeds(first["id"], 1).runs[-1]
        output(site, site.wait(f"/runs/{added.id}"), r"\nhello festina")
        grid = {"base": SHORT | {"algo": "doer", "name": "mottos"}, "grid": {"hyperparams.level": [1]}}
        ended(site, site.post("/experiments/grid", grid)["items"][0])
        motto.write_text("carpe diem")
        [cell] = site.post("/experiments/grid?dry_run=true", grid)["plan"]["cells"]
        assert cell["step"] == "start_again"
        added = client.add_seeds(first["id"], 1).runs[-1]
        assert "motto.txt has changed" in site.wait(f"/runs/{added.id}", "failed")["error"]
    finally:
        for file, text in originals.items():
            file.write_text(text)


def test_a_study_prunes_on_a_tag_and_confirms_by_it(site):
    request = {"spec": SHORT | {"algo": "climber"}, "tag": "height", "space": {"height": [2, -1]}}
    request |= {"sampler": "grid", "n_trials": 2, "n_jobs": 1, "n_startup_trials": 1, "seed": 0}
    request |= {"n_finalists": 1, "n_confirmation_seeds": 1}
    study = site.wait(f"/studies/{site.post('/studies', request)['id']}")
    high, low = study["trials"]
    assert (high["curve"], high["value"]) == ([40, 80, 120, 160, 200], 200)
    assert (low["state"], low["value"] < 0) == ("pruned", True)
    assert (study["best"]["value"], study["best"]["untuned_value"]) == (200, 100)
    assert site.get(f"/studies/{study['id']}/trials/best")["hyperparams"] == {"height": 2}

    request |= {"tag": "heigth", "space": {"height": [2]}, "n_trials": 1}
    study = site.wait(f"/studies/{site.post('/studies', request)['id']}", "failed")
    assert "Did you mean 'height'?" in study["error"]


def test_a_sequential_test_scores_each_by_its_own_tag_of_the_return(site, client):
    ids = [submit(site, "doer", {"level": 500})["id"], submit(site, "wanderer")["id"]]
    test = site.post("/sequential-tests", {"experiments": ids, "batch_size": 4, "max_seeds": 4})
    test = site.wait(f"/sequential-tests/{test['id']}")
    assert test["batches"][0]["tags"] == {ids[0]: "charts/episodic_return", ids[1]: "rollout/ep_rew_mean"}
    assert test["pairs"][0]["verdict"] == client.compare(ids).pairs[0].verdict == "a"


def test_what_needs_a_model_is_refused_with_the_reason(site):
    function, command = (ended(site, submit(site, algo)) for algo in ("wanderer", "doer"))
    ids = [run["experiment_id"] for run in (function, command)]
    for answer in (
        site.api.get(f"/runs/{function['id']}/model"),
        site.api.post(f"/runs/{function['id']}/evaluations"),
        site.api.post(f"/runs/{function['id']}/rollouts"),
        site.api.post(f"/runs/{command['id']}/rollouts", json={"checkpoint": "random"}),
        site.api.post("/experiments", json=SHORT | {"algo": "ppo", "trained_agent": {"run": function["id"]}}),
        site.api.post("/comparisons", json={"experiments": ids, "under": ids[0]}),
        site.api.post("/specs/to-zoo", json=SHORT | {"algo": "doer"}),
    ):
        assert answer.is_client_error, answer.text
        assert re.search("script|command", answer.json()["detail"]), answer.text


def test_files_go_into_a_backup_and_leave_with_the_trash(site, client, tmp_path):
    run = ended(site, submit(site, "doer", {"task": "tell"}))
    stored = Path("artifacts", "runs", run["id"])
    assert run_command("backup", tmp_path / "all.tar", "--data-dir", site.data_dir).status == 0
    assert run_command("restore", tmp_path / "all.tar", "--data-dir", tmp_path / "data").status == 0
    sizes = sorted(file.size for file in client.files(run["id"]))
    assert sorted(file.stat().st_size for file in (tmp_path / "data" / stored).rglob("file-*")) == sizes
    site.api.delete(f"/experiments/{run['experiment_id']}")
    assert site.get("/storage")["trash_bytes"] >= sum(sizes)
    site.api.delete("/trash")
    assert not (site.data_dir / stored).exists()


def test_the_command_line_hands_a_script_its_own_names_and_writes_its_files(site, tmp_path):
    flags = (
        "--env",
        "CartPole-v1",
        "-n",
        20,
        "--no-video",
        "-params",
        "device:mine",
        "-f",
        tmp_path,
        "--json",
    )
    done = rldeck(site, "train", "--algo", "wanderer", *flags)
    assert done.status == 0, done.err
    [run] = json.loads(done.out)["runs"]
    output(site, run, "wandering on mine")
    assert (tmp_path / "wanderer" / "CartPole-v1_1" / "notes.txt").read_text() == "seed 0"
    folder = rldeck(site, "download", run["id"], "-o", tmp_path).out.strip()
    assert Path(folder, "notes.txt").read_text() == "seed 0"


def test_the_sb3_example_and_our_ppo_get_one_verdict_scored_alike(site, client):
    budget = {"n_timesteps": 64, "seeds": 2, "n_final_episodes": 2}
    theirs = submit(site, "sb3", {"algo_cls": "PPO", "kwargs": {"n_steps": 32, "batch_size": 32}}, **budget)
    ours = site.train(**TINY | budget)
    run = site.wait(f"/experiments/{theirs['id']}")["runs"][0]
    assert {"rollout/ep_rew_mean", "train/value_loss"} <= client.tags(run["id"]).keys()
    assert [file.path for file in client.files(run["id"])] == ["model.zip"]
    comparison = client.compare([theirs["id"], ours["id"]])
    assert [seed.source for group in comparison.groups for seed in group.scores] == ["closing_evaluation"] * 4
    assert comparison.pairs[0].reason == "too_few_seeds"


def test_the_single_file_example_learns_in_a_grid(site, client):
    base = SHORT | {"algo": "linear_pg", "n_timesteps": 8000}
    file = {"base": base, "grid": {"hyperparams.learning_rate": [0, 0.02]}}
    grid = site.post("/experiments/grid", file)
    idle, learning = (ended(site, experiment) for experiment in grid["items"])
    assert client.submit_grid(file).plan.summary.endswith("None is missing.")
    points = client.ablation(grid["grid"]["id"]).panels[0].points
    assert [point.mean for point in points] == pytest.approx([idle["last_tenth"], learning["last_tenth"]])
    assert learning["last_tenth"] > 2 * idle["last_tenth"]
    assert learning["step"] >= 8000
    assert [file.path for file in client.files(learning["id"])] == ["progress.csv", "weights.npy"]
