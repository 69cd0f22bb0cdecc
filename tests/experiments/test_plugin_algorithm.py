"""A plugin's algorithm on a real server, whose own worker lacks the plugin. The tests run in order."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import QUICK_SPEC
from tests.support.lab import Part
from tests.support.server import RLDECK, Server
from tests.support.studies import start_study
from tests.support.waiting import wait_until

PLUGIN = Path(__file__).parents[1] / "support" / "robust_ppo.py"
SHORT = {"n_steps": 64, "n_epochs": 2}
SPEC = QUICK_SPEC | {"algo": "robust", "n_timesteps": 128, "eval_freq": 0, "hyperparams": SHORT}


class Site(Server):
    def add_worker(self):
        """With a copy of the plugin."""
        folder = self.data_dir.with_name(f"plugin-{len(self.workers)}")
        folder.mkdir()
        (plugin := folder / PLUGIN.name).write_text(PLUGIN.read_text())
        ready = self.ready()
        self.workers.append(Part(self.data_dir, ["worker", "--slots=1", f"--plugin={plugin}"], self._env))
        wait_until(lambda: self.ready() - ready, "the worker", timeout=600)
        return plugin

    def stop_worker(self):
        ready = self.ready()
        self.workers.pop(0).stop()
        wait_until(lambda: self.ready() < ready, "the worker to leave")

    def add_seed(self, experiment):
        path = f"/experiments/{experiment['id']}"
        self.post(f"{path}/seeds", {"count": 1})
        return f"/runs/{self.get(path)['runs'][-1]['id']}"

    def waits_because(self, run, reason):
        wait_until(lambda: reason in (self.get(run)["waiting"] or ""), reason)

    def ready(self):
        return {each["id"] for each in self.get("/workers")["items"] if each["state"] == "ready"}

    def refusal(self, **fields):
        response = self.api.post("/experiments", json=SPEC | fields)
        assert response.status_code == 422
        return {each["field"]: each["message"] for each in response.json()["errors"]}

    def failure(self, **fields):
        [run] = self.submit(**SPEC | fields)["runs"]
        return self.wait(f"/runs/{run['id']}", "failed")["error"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site") / "data", slots=1) as running:
        running.workers = []
        try:
            wait_until(running.ready, "the server's own worker", timeout=600)
            running.plugin = running.add_worker()
            yield running
        finally:
            for worker in running.workers:
                worker.stop()


@pytest.fixture(scope="module")
def trained(site):
    own = {"delta": "lin_2", "weighting": {"scale": 0.5}}
    return site.train(**SPEC | {"seeds": 2, "hyperparams": SHORT | own})


def test_it_is_listed_checked_trained_and_stored_as_it_ran(site, trained):
    [listed] = [each for each in site.get("/algorithms")["items"] if each["plugin"]]
    assert (listed["name"], listed["plugin"]) == ("robust", PLUGIN.name)
    assert site.refusal(hyperparams={"weighting": {"scale": 0}, "gamma": 2}).keys() == {
        "hyperparams.weighting.scale",
        "hyperparams.gamma",
    }
    values = trained["spec"]["hyperparams"]
    assert (values["delta"], values["weighting"]["scale"], values["patience"]) == ("lin_2.0", 0.5, 4)
    assert {run["compute"] for run in trained["runs"]} == {"torch"}
    assert "hyperparams.patience: Must be at least n_epochs." in site.failure(hyperparams={"patience": 1})


def test_a_grid_beside_its_parent_is_compared(site):
    grid = {"base": SPEC | {"seeds": 2}, "grid": {"algo": ["ppo", "robust"]}}
    ids = [each["id"] for each in site.post("/experiments/grid", grid)["items"]]
    for each in ids:
        site.wait(f"/experiments/{each}")
    comparison = site.post("/comparisons", {"experiments": ids})
    assert {"algo", "delta"} <= {each["key"] for each in comparison["differences"]}


def test_its_models_are_trained_on_by_it_and_by_its_parent(site, trained):
    start = {"trained_agent": {"run": trained["runs"][0]["id"]}}
    for algo in ("robust", "ppo"):
        assert site.train(**SPEC | start | {"algo": algo})["trained_from"]["step"] == 128
    assert "Use robust, or es." in site.refusal(**start, algo="dqn", hyperparams={})["algo"]


def test_a_study_searches_its_own_fields_and_saves_a_preset(site):
    assert "clip_range" in site.post("/studies/validate", {"spec": SPEC, "n_trials": 2})["space"]
    spec = SPEC | {"hyperparams": SHORT | {"weighting": {"reduction": "sum"}}}
    study = start_study(site, spec, space={"weighting.scale": [0.25]}, n_trials=1)
    assert site.wait(study)["trials"][0]["state"] == "complete"
    site.post(f"{study}/trials/0/preset", {"name": "mine"})
    resolved = site.post(
        "/experiments/validate", {"algo": "robust", "env_id": "CartPole-v1", "preset": "mine"}
    )
    assert resolved["spec"]["hyperparams"]["weighting"] == {"scale": 0.25, "reduction": "sum"}


def test_the_commands_flags_take_it(site):
    flags = ["--algo", "robust", "-params", "weighting.scale:3", "n_steps:16", "--log-interval", "2"]
    command = [*RLDECK, "train", *flags, "--preset=defaults", "--dry-run", "--json"]
    spec = json.loads(subprocess.check_output(command, env=site.client_env))["spec"]
    assert (spec["hyperparams"]["weighting"]["scale"], spec["log_interval"]) == (3, 32)


def test_its_downloads_play_by_their_snippets(site, trained, tmp_path):
    run = f"/runs/{trained['runs'][0]['id']}"
    formats = {each["format"]: each for each in site.get(f"{run}/model/formats")["items"]}
    assert [name for name, each in formats.items() if not each["available"]] == ["sb3"]
    shutil.copy(PLUGIN, tmp_path)
    for name in ("bundle", "onnx"):
        model = site.api.get(f"{run}/model", params={"format": name}).raise_for_status()
        (tmp_path / formats[name]["filename"]).write_bytes(model.content)
        printed = subprocess.check_output([sys.executable, "-c", formats[name]["snippet"]], cwd=tmp_path)
        assert float(printed) >= 8  # no episode of CartPole is shorter


def test_after_an_edit_its_seeds_and_models_keep_the_version_that_they_began_with(site, trained):
    site.plugin.write_text(PLUGIN.read_text().replace("weighting", "weights"))
    assert "hyperparams.weighting" in site.refusal(hyperparams={"weighting": {"scale": 0.5}})
    assert site.train(**SPEC)["spec"]["plugin"] != trained["spec"]["plugin"]
    site.wait(site.add_seed(trained))
    run = trained["runs"][0]["id"]
    site.wait(f"/evaluations/{site.post(f'/runs/{run}/evaluations', {'episodes': 1})['id']}")
    site.train(**SPEC | {"algo": "ppo", "trained_agent": {"run": run}})


def test_its_experiments_outlast_it(site, trained):
    site.stop_worker()
    path, run = f"/experiments/{trained['id']}", trained["runs"][0]["id"]
    assert trained["id"] in {each["id"] for each in site.get("/experiments", algo="robust")["items"]}
    assert site.get(path)["spec"] == trained["spec"]
    for part in (f"{path}/diagnostics", f"{path}/export", f"/runs/{run}/model/formats", f"/runs/{run}/model"):
        assert site.api.get(part).status_code == 200, part
    assert "Unknown algorithm 'robust'" in site.refusal()["algo"]

    [heir] = site.submit(**SPEC | {"algo": "ppo", "trained_agent": {"run": run}})["runs"]
    for waiting in (site.add_seed(trained), f"/runs/{heir['id']}"):
        site.waits_because(waiting, f"Start one with the plugin {PLUGIN.name}")
