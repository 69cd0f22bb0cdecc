"""Trainings and jobs that stand still where a test wants them."""

from contextlib import contextmanager

from tests.support.waiting import wait_until

SMALL = {"policy_kwargs": {"net_arch": [8]}, "buffer_size": 2000}
DQN = {"algo": "dqn", "env_id": "FaultyCartPole-v0", "eval_freq": 0, "save_freq": 0, "n_final_episodes": 1}
# It never updates, so its final weights are those that it started from.
HEIR = DQN | {"n_timesteps": 100, "hyperparams": SMALL | {"learning_starts": 10**7}}
ENDLESS = DQN | {"n_timesteps": 10**7, "env_kwargs": {"delay": 0.0005}, "hyperparams": SMALL}


@contextmanager
def nothing_starting(server):
    (worker,) = server.get("/workers")["items"]
    server.post(f"/workers/{worker['id']}/drain")
    try:
        yield
    finally:
        server.post(f"/workers/{worker['id']}/resume")


def stop_after(server, run_id, step, action="pause", status="paused"):
    wait_until(lambda: server.get(f"/runs/{run_id}")["step"] > step, f"step {step}")
    server.post(f"/runs/{run_id}/{action}")
    return server.wait(f"/runs/{run_id}", status)
