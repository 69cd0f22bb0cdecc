import os

import numpy as np
import psutil
import pytest

from rldeck_engine.envs import EnvError, make_vec_env
from tests.envs.toys import random_actions, record, spec_for


def test_subprocesses_give_the_same_steps_and_take_the_same_state():
    hyperparams = {"n_envs": 2, "normalize": True}
    here = make_vec_env(spec_for("EverySpace-v0", hyperparams), 4)
    actions = random_actions(here, 60)
    with make_vec_env(spec_for("EverySpace-v0", hyperparams, vec_env_type="subproc"), 4) as there:
        here.reset()
        there.reset()
        assert record(there, actions[:30]) == record(here, actions[:30])
        state = there.state_dict()
        expected = record(here, actions[30:])
        there.reset(99)
        assert there.load_state_dict(state) == []
        assert record(there, actions[30:]) == expected


@pytest.mark.parametrize(
    ("fault", "message"), [("raise", "raised RuntimeError: the gearbox broke"), ("die", "killed by SIGKILL")]
)
def test_a_fault_in_a_subprocess_is_raised_and_leaves_no_process(fault, message):
    spec = spec_for("Counter-v0", {"n_envs": 2}, vec_env_type="subproc", env_kwargs={"fault": fault})
    with make_vec_env(spec, 0) as env:
        env.reset()
        env.step(np.zeros(2, int))
        pids = {int(info["pid"]) for info in env.infos()}
        assert len(pids - {os.getpid()}) == 2
        with pytest.raises(EnvError, match=message):
            env.step(np.zeros(2, int))
    assert not any(map(psutil.pid_exists, pids))


def test_an_environment_that_cannot_be_made_in_its_subprocess_says_why():
    with pytest.raises(EnvError, match="no licence"):
        make_vec_env(spec_for("Counter-v0", vec_env_type="subproc", env_kwargs={"fault": "init"}), 0)


@pytest.mark.slow
def test_a_worker_trains_in_subprocesses_to_the_same_score_and_fails_when_one_raises(server):
    fields = {"project": "subprocesses", "env_id": "FaultyCartPole-v0", "n_timesteps": 512}
    fields |= {"hyperparams": {"n_envs": 2, "n_steps": 128}, "eval_freq": 256, "save_freq": 0}
    here, there = (server.train(**fields, vec_env_type=kind)["runs"][0] for kind in ("dummy", "subproc"))
    assert there["score"] == here["score"]
    [run] = server.submit(**fields, vec_env_type="subproc", env_kwargs={"raise_at": 100})["runs"]
    failed = server.wait(f"/runs/{run['id']}", "failed")
    assert "Environment 0 raised" in failed["error"]
    assert "faulty_envs.py" in failed["traceback"]
