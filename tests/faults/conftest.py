import pytest

from tests.support import faults
from tests.support.waiting import wait_until


class Trial:
    """A run that is in training while something goes wrong, with a script logging beside it."""

    def __init__(self, setup, cues, undisturbed):
        self.setup, self.cues, self.undisturbed = setup, cues, undisturbed
        (cues / "slow").touch()
        self.path = f"/runs/{setup.submit(**faults.SPEC)['runs'][0]['id']}"
        self.script = faults.Script(setup).__enter__()
        self.wait_for_points_past_a_checkpoint()

    @property
    def run(self):
        return self.setup.get(self.path)

    def wait_for_points_past_a_checkpoint(self):
        def look():
            run = self.run
            return run["checkpoint_step"] and run["step"] > run["checkpoint_step"] and run

        self.checkpoint_step = wait_until(look, "points past a checkpoint")["checkpoint_step"]

    def wait_for_attempt(self, attempt):
        wait_until(lambda: self.run["attempt"] >= attempt, f"attempt {attempt}")

    def wait_for_reason(self, path, reason):
        wait_until(lambda: reason in (self.setup.get(path)["waiting"] or ""), reason)

    def ends_as_if_undisturbed(self, resumed=True):
        faults.bring_back(self.setup)
        (self.cues / "slow").unlink()
        run = self.setup.wait(self.path)
        assert faults.outcome(self.setup, run["id"]) == self.undisturbed
        assert run["notes"] == []
        self.check_the_time_axis(run)
        if resumed:
            assert run["attempt"] > 1
            log = wait_until(lambda: "Finished" in (text := self.log()) and text, "the log")
            last_start = log.rpartition("training from step ")[2].split()[0]
            assert int(last_start.replace(",", "")) >= self.checkpoint_step
        self.script.__exit__()
        self.script.check()
        wait_until(lambda: not faults.job_processes(self.setup), "the jobs' processes to end")

    def check_the_time_axis(self, run):
        """It keeps the points' order, and leaves out whatever time the run did not train."""
        tag = "time/fps"
        curve = self.setup.get(f"/experiments/{run['experiment_id']}/curve", tag=tag, x="time")
        assert curve["center"] == self.setup.get(f"{self.path}/series", tag=tag)["value"]
        assert 0 < curve["step"][0] < curve["step"][-1] <= run["training_seconds"]

    def log(self):
        return self.setup.get(f"{self.path}/log")["text"]


@pytest.fixture(scope="module")
def cues(tmp_path_factory):
    return tmp_path_factory.mktemp("cues")


@pytest.fixture(scope="module")
def undisturbed(setup):
    return faults.outcome(setup, setup.train(**faults.SPEC)["runs"][0]["id"])


@pytest.fixture
def trial(setup, cues, undisturbed):
    setup.wait_until_idle()  # the tests take the only job for the trial's
    faults.wait_until_gone(faults.job_processes(setup))
    trial = Trial(setup, cues, undisturbed)
    yield trial
    (cues / "slow").unlink(missing_ok=True)
    faults.bring_back(setup)
    trial.script.__exit__()
    setup.post(f"{trial.path}/cancel")
