"""A plugin is edited under a real server with two workers. The second has a copy that stays as it was."""

import os
import py_compile
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import update

from rldeck.features.catalogue.pinning import Pinner
from rldeck.settings import Settings
from rldeck.spec import load_spec
from rldeck.store import jobs, snapshots
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Job
from tests.pinning.files import write_files
from tests.support.api import QUICK_SPEC, TINY
from tests.support.commands import run_command
from tests.support.lab import Part
from tests.support.server import Server
from tests.support.studies import start_study
from tests.support.waiting import wait_until

STALL = """
import os, time
from pathlib import Path

import gymnasium as gym
import numpy as np

class Stall(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}
    observation_space = gym.spaces.Box(0, 1, (1,))

    def __init__(self, shelves=2, render_mode=None):
        self.action_space = gym.spaces.Discrete(shelves) if shelves else gym.spaces.Box(-1, 1, (1,))
        self.render_mode, self.steps = render_mode, 0
        self.demand = float((Path(__file__).parent / "demand.csv").read_text())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        from prices import PRICE

        self.steps += 1
        if self.steps > 20 and os.path.exists(os.environ["SLOW"]):
            time.sleep(0.5)
        return np.zeros(1, np.float32), PRICE * self.demand, False, False, {}

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)

gym.register("Stall-v0", entry_point=Stall, max_episode_steps=1)
"""
FILES = {"stall.py": STALL, "prices.py": "PRICE = 10", "demand.csv": "1"}
SPEC = TINY | {"env_id": "Stall-v0"}


class Site(Server):
    def __init__(self, root, files):
        self.folder, self._slow = root / "plugin", root / "slow"
        write_files(self.folder, files)
        env = {"SLOW": str(self._slow)}
        super().__init__(root / "data", slots=1, plugins=[self.folder / "stall.py"], env=env)

    def save(self, **files):
        """With bytecode beside it that Python would take for the new text's."""
        for name, text in files.items():
            if (file := self.folder / f"{name}.py").exists():
                py_compile.compile(file, quiet=2)
            write_files(self.folder, {file.name: text})

    def set_price(self, price):
        self.save(prices=f"PRICE = {price}")

    @contextmanager
    def slowed(self):
        self._slow.touch()
        try:
            yield
        finally:
            self._slow.unlink()

    def statuses(self, experiment):
        return sorted(run["status"] for run in self.get(f"/experiments/{experiment['id']}")["runs"])

    def scores(self, experiment):
        return [run["score"]["mean"] for run in self.wait(f"/experiments/{experiment['id']}")["runs"]]

    def add_seeds(self, experiment, count=1):
        return self.post(f"/experiments/{experiment['id']}/seeds", {"count": count})

    def evaluate(self, experiment):
        queued = self.post(f"/runs/{experiment['runs'][0]['id']}/evaluations", {"episodes": 1})
        return self.wait(f"/evaluations/{queued['id']}")

    def refusal(self, **fields):
        response = self.api.post("/experiments", json=QUICK_SPEC | SPEC | fields)
        assert response.status_code == 422, response.text
        return {each["field"]: each["message"] for each in response.json()["errors"]}

    def paused_midway(self):
        with self.slowed():
            experiment = self.submit(**SPEC, log_interval=1)
            path = f"/runs/{experiment['runs'][0]['id']}"
            wait_until(lambda: self.get(path)["step"], "the first steps")
            self.post(f"{path}/pause")
            assert 0 < self.wait(path, "paused")["step"] < SPEC["n_timesteps"]
        return experiment

    def database(self):
        return closing(Database(Settings(data_dir=self.data_dir).database))


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    write_files(root / "copy", FILES)
    for name in FILES:
        os.utime(root / "copy" / name, (0, 0))
    with Site(root, FILES) as site:
        second = Part(site.data_dir, ["worker", "--slots=1", f"--plugin={root}/copy/stall.py"], site._env)
        try:
            wait_until(lambda: site.get("/health")["workers"] == 2, "both workers", timeout=600)
            yield site
        finally:
            second.stop()


@pytest.fixture
def site(two_workers):
    write_files(two_workers.folder, FILES)
    return two_workers


@pytest.fixture(scope="module")
def old(two_workers):
    """Worth 99, which is in no worker's files by the time that a test uses it."""
    write_files(two_workers.folder, FILES)
    two_workers.set_price(99)
    trained = two_workers.train(**SPEC)
    write_files(two_workers.folder, FILES)
    return trained


def test_an_edit_while_four_seeds_train_reaches_the_next_experiment_and_none_of_them(site):
    site.set_price(11)
    with site.slowed():
        first = site.submit(**SPEC, seeds=4)
        wait_until(lambda: site.statuses(first) == ["queued", "queued", "running", "running"], "full slots")
        site.set_price(22)
        second = site.submit(**SPEC)
    assert (site.scores(first), site.scores(second)) == ([11] * 4, [22])
    assert first["code"]["digest"] != second["code"]["digest"]
    assert any("The workers have different code" in each for each in first["warnings"])
    with site.database() as database, database.read() as session:
        trainings = jobs.lock(session, Job.experiment_id == first["id"], Job.kind == jobs.TRAIN)
        assert len({job.worker_id for job in trainings}) == 2


def test_a_paused_run_resumes_on_its_own_code(site):
    site.set_price(33)
    experiment = site.paused_midway()
    site.set_price(44)
    site.post(f"/experiments/{experiment['id']}/resume")
    assert site.scores(experiment) == [33]
    returns = site.get(f"/runs/{experiment['runs'][0]['id']}/series", tag="rollout/ep_rew_mean")
    assert set(returns["value"]) == {33}


def test_an_old_model_is_scored_by_its_own_code_or_by_one_that_is_named(site, old):
    site.set_price(55)
    own = site.evaluate(old)
    assert own["mean"] == 99
    with site.database() as database:
        spec = load_spec(old["spec"])
        today = Pinner(database).current_code(spec)
        with database.write() as session:
            earlier = session.get_one(Job, own["id"])
            experiment = session.get_one(Experiment, old["id"])
            code = snapshots.code_of(experiment).under(today, spec).model_dump(mode="json")
            job = jobs.enqueue(session, "evaluate", earlier.payload | {"code": code}, run=experiment.runs[0])
    assert site.wait(f"/evaluations/{job.id}")["mean"] == 55
    for evaluation_id, total in ((own["id"], 99), (job.id, 55)):  # side by side, it plays under the same code
        assert site.get(f"/evaluations/{evaluation_id}/episodes/0", checkpoint="final")["return"] == total
    [note] = site.get(f"/evaluations/{job.id}/episodes/0")["notes"]
    assert "was trained with another version of stall.py" in note
    assert site.scores(old)[0] == 99


def test_a_robustness_check_plays_the_pinned_code_unless_it_is_told_otherwise(site, old):
    site.save(stall=STALL.replace("shelves=2,", "shelves=2, tax=0,").replace("PRICE *", "5 *"))
    path = f"/experiments/{old['id']}/robustness"

    def check(argument, values, **options):
        queued = site.post(path, {"argument": argument, "values": values, "episodes": 1, **options})
        return site.wait(f"{path}/{queued['id']}")

    own, current = check("shelves", [2]), check("tax", [1], code="current")

    assert (own["points"][0]["score"]["mean"], own["code"]) == (99, None)
    assert current["points"][0]["score"]["mean"] == 5
    assert f"under the code {current['code']['digest'][:7]}" in current["conditions"]
    assert "has no argument 'tax'" in site.api.post(path, json={"argument": "tax", "values": [1]}).text


def test_a_download_s_snippet_plays_the_saved_code_as_it_was_scored(site, old, tmp_path):
    run, kept = f"/runs/{old['runs'][0]['id']}", tmp_path / "kept"
    assert run_command("code", old["id"], "-o", kept, **site.client_env).status == 0
    assert "exists already" in run_command("code", old["id"], "-o", site.folder, **site.client_env).err
    assert (site.folder / "prices.py").read_text() == FILES["prices.py"]

    write_files(kept, {"demand.csv": FILES["demand.csv"]})
    formats = {each["format"]: each for each in site.get(f"{run}/model/formats")["items"]}
    for name in ("bundle", "sb3"):
        assert old["code"]["digest"][:7] in formats[name]["snippet"]
        model = site.api.get(f"{run}/model", params={"format": name}).content
        (kept / formats[name]["filename"]).write_bytes(model)
    program = [sys.executable, "-c", f"{formats['sb3']['snippet']}\n{formats['bundle']['snippet']}"]
    printed = subprocess.run(program, cwd=kept, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert [float(line.split()[-1]) for line in printed.splitlines()] == [99, 99]


def test_an_uploaded_model_of_another_version_says_so(site, old):
    bundle = site.api.get(f"/runs/{old['runs'][0]['id']}/model").content
    site.post("/experiments/validate", QUICK_SPEC | SPEC)  # so that the worker has read today's version
    upload = site.api.post("/imports", files={"files": ("model.rldeck.zip", bundle)}).json()
    warnings = site.wait(f"/imports/{upload['id']}")["warnings"]
    assert any("trained on another version of stall.py" in each for each in warnings)


def test_a_half_typed_plugin_refuses_only_what_needs_it_anew(site, old):
    site.save(stall=STALL.replace("class Stall(gym.Env):", "class Stall(gym.En"))
    assert f"{site.folder}/stall.py, line 8" in site.refusal()["env_id"]
    site.save(stall=STALL.replace("import numpy as np", "import numpy as np; nq"))
    assert f"name 'nq' is not defined ({site.folder}/stall.py, line 6)" in site.refusal()["env_id"]
    assert "stall.py, line 6" in site.refusal(env_id="Kiosk-v0")["env_id"]

    stock = site.submit(**TINY, seeds=2)
    assert stock["code"] is None
    site.wait(f"/experiments/{stock['id']}")
    assert set(site.scores(site.add_seeds(old, 2))) == {99}
    video = site.post(f"/runs/{old['runs'][0]['id']}/rollouts", {"episodes": 1, "format": "gif"})
    assert site.wait(f"/rollouts/{video['id']}")["returns"] == [99]

    site.save(stall=STALL.replace("Stall-v0", "Kiosk-v0"))
    assert site.scores(site.submit(**SPEC | {"env_id": "Kiosk-v0"})) == [10]
    assert site.evaluate(old)["mean"] == 99


def test_it_is_checked_with_the_spec_s_own_arguments(site):
    refused = site.refusal(env_kwargs={"shelves": -1})["env_kwargs"]
    assert "Stall-v0 fails with these arguments" in refused
    assert "stall.py line 13" in refused
    assert "eval_env_kwargs" in site.refusal(eval_env_kwargs={"shelves": -1})
    continuous = SPEC | {"hyperparams": {}, "env_kwargs": {"shelves": 0}}
    assert "Discrete" in site.refusal(**continuous, algo="dqn")["algo"]
    assert (
        site.post("/experiments/validate", QUICK_SPEC | continuous | {"algo": "sac"})["spec"]["algo"] == "sac"
    )


def test_an_id_that_a_save_brings_back_is_not_taken_from_the_other_worker_s_older_copy(site):
    site.save(stall=STALL.replace("Stall-v0", "Kiosk-v0"))
    site.post("/experiments/validate", QUICK_SPEC | SPEC | {"env_id": "Kiosk-v0"})
    site.save(stall=STALL, prices="PRICE = 21")
    assert site.scores(site.submit(**SPEC)) == [21]


def test_a_study_keeps_its_code_to_the_end(site):
    site.set_price(66)
    with site.slowed():
        fields = {"n_trials": 2, "n_jobs": 1, "n_finalists": 1, "n_confirmation_seeds": 2}
        study = start_study(site, SPEC | {"n_eval_episodes": 1}, **fields)
        site.set_price(77)
    ended = site.wait(study)
    assert {trial["value"] for trial in ended["trials"]} == {66}
    assert {score for each in ended["confirmations"] for score in each["scores"]} == {66}


def test_training_on_takes_today_s_code_and_says_so(site, old):
    heir = site.submit(**SPEC, trained_agent={"run": old["runs"][0]["id"]})
    assert site.scores(heir) == [10]
    assert any("another version of stall.py" in each for each in heir["warnings"])

    dqn = SPEC | {"algo": "dqn", "hyperparams": {"buffer_size": 100}}
    source = site.train(**dqn, save_replay_buffer=True)
    site.set_price(12)
    refused = site.refusal(**dqn, trained_agent={"run": source["runs"][0]["id"], "replay_buffer": True})
    assert "rewards and dynamics of other code" in refused["trained_agent.replay_buffer"]


def test_a_changed_data_file_stops_added_seeds_until_it_is_back(site):
    write_files(site.folder, {"demand.csv": "3"})
    # Only the first worker has this id, so it cannot go to the other, whose file differs too.
    site.save(stall=STALL.replace("Stall-v0", "Kiosk-v0"))
    experiment = site.train(**SPEC | {"env_id": "Kiosk-v0"})
    write_files(site.folder, {"demand.csv": "4"})
    added = f"/runs/{site.add_seeds(experiment)['runs'][-1]['id']}"
    assert f"{site.folder}/demand.csv has changed" in site.wait(added, "failed")["error"]
    write_files(site.folder, {"demand.csv": "3"})
    site.post(f"{added}/retry")
    assert site.scores(experiment) == [30, 30]


def test_an_experiment_with_no_snapshot_is_pinned_when_it_is_next_used(site):
    experiment = site.train(**SPEC)
    with site.database() as database, database.write() as session:
        session.execute(update(Experiment).filter_by(id=experiment["id"]).values(code=None))
    assert site.evaluate(experiment)["mean"] == 10
    site.set_price(88)
    pinned = site.add_seeds(experiment, 2)
    assert (site.scores(pinned), pinned["code"]) == ([10] * 3, experiment["code"])
    assert any("next used" in each for each in pinned["warnings"])


@pytest.mark.slow
def test_subprocess_environments_run_the_snapshot(site):
    site.set_price(13)
    experiment = site.submit(**SPEC, vec_env_type="subproc")
    site.set_price(14)
    assert site.scores(experiment) == [13]
    assert set(
        site.get(f"/runs/{experiment['runs'][0]['id']}/series", tag="rollout/ep_rew_mean")["value"]
    ) == {13}


@pytest.mark.slow
def test_snapshots_outlast_a_backup_and_a_restore_in_another_place(site, old, tmp_path):
    site.set_price(15)
    paused = site.paused_midway()
    assert run_command("backup", tmp_path / "all.tar", "--data-dir", site.data_dir).status == 0
    site.post(f"/experiments/{paused['id']}/cancel")
    assert run_command("restore", tmp_path / "all.tar", "--data-dir", tmp_path / "data").status == 0
    with Site(tmp_path, FILES | {"prices.py": "PRICE = 16"}) as restored:
        restored.post(f"/experiments/{paused['id']}/resume")
        assert restored.scores(paused) == [15]
        assert set(restored.scores(restored.add_seeds(old))) == {99}


def with_demand(expression):
    """Under an id that only the first worker has."""
    source = STALL.replace("Stall-v0", "Kiosk-v0").replace("shelves=2,", "shelves=2, design='a',")
    return source.replace('float((Path(__file__).parent / "demand.csv").read_text())', expression)


def test_modules_that_only_the_arguments_name_are_pinned_for_a_grid_and_a_study(site):
    write_files(site.folder, {"designs/a.py": "DEMAND = 2", "designs/b.py": "DEMAND = 3"})
    site.save(stall=with_demand("eval('__imp' 'ort__')('designs.' + design, fromlist='*').DEMAND"))
    spec = SPEC | {"env_id": "Kiosk-v0", "n_eval_episodes": 1}
    with site.slowed():
        grid = {"base": QUICK_SPEC | spec, "grid": {"env_kwargs.design": ["a", "b"]}}
        experiments = site.post("/experiments/grid", grid)["items"]
        study = start_study(site, spec, space={"env_kwargs.design": ["b"]}, n_trials=1)
        write_files(site.folder, {"designs/a.py": "DEMAND = 4", "designs/b.py": None})
    assert [site.scores(each) for each in experiments] == [[20], [30]]
    assert site.wait(study)["trials"][0]["state"] == "complete"


def test_a_grid_that_is_run_again_after_an_edit_mixes_no_versions(site):
    # Only the first worker has this id. The other's data file is not edited, so it would refuse the last job.
    site.save(stall=STALL.replace("Stall-v0", "Kiosk-v0"))
    base = QUICK_SPEC | SPEC | {"name": "edited", "env_id": "Kiosk-v0"}

    def run(*gammas):
        file = {"base": base, "grid": {"hyperparams.gamma": gammas}}
        started = site.post("/experiments/grid", file)
        steps = [cell["step"] for cell in started["plan"]["cells"]]
        return steps, [site.scores(each) for each in started["items"]], " ".join(started["plan"]["warnings"])

    assert run(0.5)[:2] == (["start"], [[10]])
    site.set_price(11)
    steps, scores, warnings = run(0.5, 0.9)
    assert (steps, scores) == (["start_again", "start"], [[11], [11]])
    assert "was last run (stall.py)" in warnings
    site.set_price(10)
    assert run(0.5)[:2] == (["none"], [[10]])
    write_files(site.folder, {"demand.csv": "2"})
    assert run(0.5)[:2] == (["start_again"], [[20]])


def test_a_file_that_joins_a_folder_of_data_stops_added_seeds_but_no_download(site):
    write_files(site.folder, {"days/1.csv": "2"})
    site.save(stall=with_demand("float(max(Path(__file__).with_name('days').iterdir()).read_text())"))
    experiment = site.train(**SPEC | {"env_id": "Kiosk-v0"})
    write_files(site.folder, {"days/2.csv": "5"})
    added = f"/runs/{site.add_seeds(experiment)['runs'][-1]['id']}"
    assert f"files in {site.folder}/days has changed" in site.wait(added, "failed")["error"]
    assert site.api.get(f"/runs/{experiment['runs'][0]['id']}/model", params={"format": "sb3"}).is_success


def test_a_plugin_that_hangs_or_crashes_as_it_loads_is_got_over(site):
    site.post("/experiments/validate", QUICK_SPEC | SPEC)  # so that its last good version has this id
    site.save(stall=f"import time; open({str(site.folder / 'hung')!r}, 'w'); time.sleep(999)")
    wait_until((site.folder / "hung").exists, "the worker to load it")
    assert site.post("/experiments/validate", QUICK_SPEC)["spec"]["env_id"] == "CartPole-v1"
    site.save(stall="import ctypes; ctypes.string_at(0)")
    assert "crashed: Segmentation fault" in site.refusal()["env_id"]
    site.save(stall=STALL)
    assert site.scores(site.submit(**SPEC)) == [10]
