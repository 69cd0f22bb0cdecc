import errno
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import datetime
from signal import SIGCONT, SIGKILL, SIGSTOP

import pytest

from rldeck.settings import Settings
from tests.faults.anywhere import FaultsAnywhere
from tests.support import faults
from tests.support.server import PLUGINS, Server
from tests.support.skipping import OPTIONAL
from tests.support.studies import start_study
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    """A folder, and whether it is a disk of its own that may be filled."""
    folder = tmp_path_factory.mktemp("disk")
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder], capture_output=True)
    yield folder, mounted.returncode == 0
    if mounted.returncode == 0:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="module")
def setup(small_disk, cues):
    with Server(small_disk[0] / "data", plugins=PLUGINS, env=faults.fault_settings(cues)) as server:
        yield server


@pytest.fixture
def broker_settings(setup):
    return Settings(data_dir=setup.data_dir, broker_url=None)


@pytest.fixture
def broker_outage(broker_settings):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(broker_settings.embedded_broker_file)) as file:
            file.execute("BEGIN IMMEDIATE")
            yield

    return locked


def fill(file):
    with file.open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))


class TestOneMachine(FaultsAnywhere):
    @pytest.mark.quick
    def test_the_api_is_killed(self, trial):
        apis = faults.parts(trial.setup, "rldeck.server")
        assert apis
        faults.signal_all(apis, SIGKILL)
        faults.wait_until_gone(apis)
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1

    def test_everything_is_killed_at_once(self, trial):
        queued = trial.setup.submit(seeds=2)
        everything = trial.setup.processes()
        faults.signal_all(everything, SIGKILL)
        faults.wait_until_gone(everything)
        trial.ends_as_if_undisturbed()
        trial.setup.wait(f"/experiments/{queued['id']}")

    def test_the_environment_hangs(self, trial):
        with faults.cue(trial.cues, "hang"):
            trial.wait_for_attempt(2)
        trial.ends_as_if_undisturbed()
        assert "it hung for" in trial.log()
        assert "faulty_envs.py" in trial.log()

    def test_a_cancel_arrives_while_a_checkpoint_is_written(self, trial):
        with faults.cue(trial.cues, "hold_checkpoint"):
            wait_until((trial.cues / "in_checkpoint").exists, "a checkpoint to begin")
            assert trial.setup.post(f"{trial.path}/cancel")["status"] == "running"
        trial.setup.wait(trial.path, "cancelled")
        trial.setup.post(f"{trial.path}/retry")
        trial.ends_as_if_undisturbed()

    def test_pause_and_resume(self, trial):
        trial.setup.post(f"{trial.path}/pause")
        paused = trial.setup.wait(trial.path, "paused")
        assert paused["checkpoint_step"] == paused["step"]
        trial.setup.post(f"{trial.path}/resume")
        trial.ends_as_if_undisturbed()
        run = trial.setup.get(trial.path)
        began, ended = (datetime.fromisoformat(run[moment]) for moment in ("started_at", "finished_at"))
        assert 0 < paused["training_seconds"] < run["training_seconds"] < (ended - began).total_seconds()

    def test_ctrl_c_saves_the_run_and_leaves_no_process(self, trial):
        step, everything = trial.run["step"], trial.setup.processes()
        assert trial.setup.stop() == 0
        faults.wait_until_gone(everything)
        trial.checkpoint_step = step
        trial.ends_as_if_undisturbed()

    def test_the_launcher_is_killed_and_the_rest_stops_in_order(self, trial):
        everything = trial.setup.processes()
        trial.setup.process.kill()
        faults.wait_until_gone(everything)
        trial.ends_as_if_undisturbed()

    def test_the_machine_sleeps_past_the_lease(self, trial):
        everything = trial.setup.processes()
        faults.signal_all(everything, SIGSTOP)
        time.sleep(faults.PAST_ALL_LIMITS)
        faults.signal_all(everything, SIGCONT)
        step = trial.run["step"]
        wait_until(lambda: trial.run["step"] > step + 200, "the run to go on")
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1

    def test_a_lost_checkpoint_fails_the_run_until_a_retry_starts_it_over(self, trial):
        trial.setup.post(f"{trial.path}/pause")
        run_id = trial.setup.wait(trial.path, "paused")["id"]
        (state,) = (trial.setup.data_dir / "artifacts" / "runs" / run_id).rglob("state-*")
        state.unlink()
        trial.setup.post(f"{trial.path}/resume")
        assert "missing from the artifact store" in trial.setup.wait(trial.path, "failed")["error"]
        (trial.cues / "slow").unlink()
        trial.setup.post(f"{trial.path}/retry")
        assert "started over" in trial.setup.wait(trial.path)["notes"][0]
        assert faults.outcome(trial.setup, run_id) == trial.undisturbed

    def test_the_disk_fills_up(self, trial, small_disk):
        folder, can_fill = small_disk
        if not can_fill:
            pytest.skip(f"{OPTIONAL} needs the right to mount a small disk")
        with pytest.raises(OSError, match=str(errno.ENOSPC)):
            fill(folder / "filler")
        time.sleep(4)
        (folder / "filler").unlink()
        trial.ends_as_if_undisturbed(resumed=False)


def test_long_jobs_hold_up_no_other_kind_and_only_a_render_that_hangs_is_ended(setup):
    run = f"/runs/{setup.train(env_id='FaultyCartPole-v0')['runs'][0]['id']}"
    setup.wait_until_idle()

    def order(kind, **body):
        return f"/{kind}/{setup.post(f'{run}/{kind}', body)['id']}"

    small = {"format": "gif", "width": 32}
    hanging = order("rollouts", **small, env_kwargs={"delay": 3600})
    slow = order("rollouts", **small, steps=4 * faults.PAST_ALL_LIMITS, env_kwargs={"delay": 0.25})
    long = [order("evaluations", episodes=10_000, seed=n, env_kwargs={"delay": 0.005}) for n in range(5)]
    for path in long[:4]:
        setup.wait(path, "running")
    busy = "Every slot for evaluations is busy."
    wait_until(lambda: setup.get(long[4])["waiting"] == busy, "the fifth to say why it waits")

    table = "name,tag,value,global_step,n_simu\nscript,reward,1,1,0\n"
    setup.wait(f"/imports/{setup.api.post('/imports', files={'files': ('table.csv', table)}).json()['id']}")
    assert setup.api.get(f"{run}/model", params={"format": "sb3"}).status_code == 200
    assert [setup.get(path)["status"] for path in long] == ["running"] * 4 + ["queued"]
    for path in reversed(long):
        setup.post(f"{path}/cancel")

    assert f"hung for {faults.STALL_SECONDS} s" in setup.wait(hanging, "failed")["error"]
    assert setup.wait(slow)["steps"] == 4 * faults.PAST_ALL_LIMITS


def test_a_study_ends_the_same_after_a_pause_a_killed_worker_and_a_power_cut(setup, cues):
    def start():
        spec = {"env_id": "FaultyCartPole-v0", "n_timesteps": 4096}
        return start_study(
            setup, spec, n_trials=2, n_jobs=1, n_startup_trials=1, n_evaluations=16, pruner="none"
        )

    def results(path):
        return [(trial["state"], trial["params"], trial["curve"]) for trial in setup.wait(path)["trials"]]

    def first_trial():
        return next(iter(setup.get(path)["trials"]), {"curve": []})

    def wait_for_an_evaluation():
        count = len(first_trial()["curve"])
        wait_until(lambda: len(first_trial()["curve"]) > count, "an evaluation")

    undisturbed = results(start())
    with faults.cue(cues, "slow"):
        path = start()
        wait_for_an_evaluation()
        setup.post(f"{path}/pause")
        wait_until(lambda: first_trial()["state"] == "paused", "the trial to pause")
        setup.post(f"{path}/resume")
        wait_for_an_evaluation()
        faults.signal_all(faults.parts(setup, "rldeck_worker"), SIGKILL)
        run = f"/runs/{setup.get('/experiments/' + first_trial()['experiment_id'])['runs'][0]['id']}"
        wait_until(lambda: setup.get(run)["attempt"] >= 3, "the run to be taken up again")
        setup.kill()
    setup.start()
    assert results(path) == undisturbed
    assert setup.get(run)["attempt"] >= 4
