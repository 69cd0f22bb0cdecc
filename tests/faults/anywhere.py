"""The faults whose course depends on the database or the broker. Each set-up's module inherits them."""

from signal import SIGKILL

from tests.support import faults
from tests.support.waiting import wait_until


class FaultsAnywhere:
    def test_the_job_is_killed(self, trial):
        faults.signal_all(faults.job_processes(trial.setup), SIGKILL)
        trial.wait_for_attempt(2)
        trial.ends_as_if_undisturbed()
        assert "its process was killed" in trial.log()

    def test_the_worker_is_killed_and_takes_its_processes_along(self, trial):
        (job,) = faults.job_processes(trial.setup)
        worker = job.parent().parent()
        its_processes = worker.children(recursive=True)
        worker.kill()
        faults.wait_until_gone(its_processes)
        trial.ends_as_if_undisturbed()

    def test_a_message_is_delivered_ten_times(self, trial, broker_settings):
        faults.deliver_ten_times(broker_settings)
        wait_until(lambda: not faults.queue_length(broker_settings, "rldeck.train"), "the queue to empty")
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1

    def test_no_job_starts_while_the_broker_is_down(self, trial, broker_outage):
        with broker_outage():
            path = f"/runs/{trial.setup.submit()['runs'][0]['id']}"
            trial.wait_for_reason(path, "The broker is down")
            step = trial.run["step"]
            wait_until(lambda: trial.run["step"] > step + 300, "the running job to go on")
            assert trial.setup.get(path)["attempt"] == 0
        trial.setup.wait(path)
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1
