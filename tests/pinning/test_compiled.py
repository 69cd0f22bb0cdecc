"""A compiled environment as a plugin that is edited under a real server."""

import pytest

from tests.pinning.files import write_files
from tests.support.api import QUICK_SPEC, TINY
from tests.support.server import Server

TILL = """
import prices
from gymnasium import spaces
from rldeck_engine.envs import CompiledEnv
from rldeck_engine.plugins import register_env

class Till(CompiledEnv):
    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, rng):
        return 0.0

    def step(self, action, rng):
        return 0.0, prices.price(), True

register_env("Till-v0", Till)
"""
SPEC = TINY | {"env_id": "Till-v0"}


@pytest.mark.slow
def test_each_experiment_runs_the_machine_code_of_its_own_version(tmp_path):
    def save(price):
        write_files(
            tmp_path / "plugin", {"till.py": TILL, "prices.py": f"def price():\n    return {price}\n"}
        )

    def paid(experiment):
        runs = server.get(f"/experiments/{experiment['id']}")["runs"]
        curves = (server.get(f"/runs/{run['id']}/series", tag="rollout/ep_rew_mean") for run in runs)
        return [(set(curve["value"]), run["score"]["mean"]) for curve, run in zip(curves, runs, strict=True)]

    save(10)
    with Server(tmp_path / "data", slots=1, plugins=[tmp_path / "plugin" / "till.py"]) as server:
        old = server.train(**SPEC)
        assert (old["spec"]["vec_env_type"], old["runs"][0]["notes"]) == ("compiled", [])
        save(20)
        assert paid(server.train(**SPEC)) == [({20}, 20)]
        server.post(f"/experiments/{old['id']}/seeds", {"count": 1})
        server.wait(f"/experiments/{old['id']}")
        assert paid(old) == [({10}, 10)] * 2

        save("eval('30')")
        refusal = server.api.post("/experiments", json=QUICK_SPEC | SPEC)
        assert refusal.status_code == 422
        assert f"price cannot be compiled ({tmp_path}/plugin/prices.py line 2)" in refusal.text
        assert paid(server.train(**SPEC | {"vec_env_type": "dummy"})) == [({30}, 30)]
