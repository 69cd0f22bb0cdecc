import errno
import subprocess
import time
from signal import SIGCONT, SIGSTOP

import pytest

from tests.faults.anywhere import FaultsAnywhere
from tests.support import faults
from tests.support.server import PLUGINS, Server
from tests.support.skipping import OPTIONAL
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
    return {"data_dir": setup.data_dir, "broker_url": None}


def fill(file):
    with file.open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))


class TestOneMachine(FaultsAnywhere):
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
        time.sleep(max(faults.LEASE_SECONDS, faults.STALL_SECONDS) + 1)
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
