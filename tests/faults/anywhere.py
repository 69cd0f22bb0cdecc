"""The faults that apply to both set-ups. Each set-up's module inherits them."""

from datetime import datetime
from signal import SIGKILL

from rldeck.settings import Settings
from rldeck.store.broker import WAKE_TASK, create_celery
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

    def test_a_message_is_delivered_ten_times(self, trial, broker_settings):
        with create_celery(Settings(**broker_settings)) as celery:
            for _ in range(10):
                celery.send_task(WAKE_TASK, task_id="the-same-message")
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1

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
