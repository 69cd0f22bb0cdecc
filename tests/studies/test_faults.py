from signal import SIGKILL

from tests.support import faults
from tests.support.server import PLUGINS, Server
from tests.support.studies import start_study
from tests.support.waiting import wait_until


def test_a_study_ends_the_same_after_a_pause_a_killed_worker_and_a_power_cut(tmp_path):
    def start():
        spec = {"env_id": "FaultyCartPole-v0", "n_timesteps": 4096}
        return start_study(
            server, spec, n_trials=2, n_jobs=1, n_startup_trials=1, n_evaluations=16, pruner="none"
        )

    def results(path):
        return [(trial["state"], trial["params"], trial["curve"]) for trial in server.wait(path)["trials"]]

    def first_trial():
        return next(iter(server.get(path)["trials"]), {"curve": []})

    def wait_for_an_evaluation():
        count = len(first_trial()["curve"])
        wait_until(lambda: len(first_trial()["curve"]) > count, "an evaluation")

    with Server(tmp_path / "data", plugins=PLUGINS, env=faults.fault_settings(tmp_path)) as server:
        undisturbed = results(start())
        with faults.cue(tmp_path, "slow"):
            path = start()
            wait_for_an_evaluation()
            server.post(f"{path}/pause")
            wait_until(lambda: first_trial()["state"] == "paused", "the trial to pause")
            server.post(f"{path}/resume")
            wait_for_an_evaluation()
            faults.signal_all(faults.parts(server, "rldeck_worker"), SIGKILL)
            run = f"/runs/{server.get('/experiments/' + first_trial()['experiment_id'])['runs'][0]['id']}"
            wait_until(lambda: server.get(run)["attempt"] >= 3, "the run to be taken up again")
            server.kill()
        server.start()
        assert results(path) == undisturbed
        assert server.get(run)["attempt"] >= 4
