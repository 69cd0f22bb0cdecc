"""RLtools' SAC through its Python interface, on Gymnasium's environment. Its compilation is not timed."""

import json
import sys
import time
from importlib.metadata import version
from typing import Any

import gymnasium
import numpy as np
import rltools


def main() -> None:
    spec = json.load(sys.stdin)["spec"]
    hyperparams, warm_up = spec["hyperparams"], spec["hyperparams"]["learning_starts"]
    (width, *others) = hyperparams["policy_kwargs"]["net_arch"]
    assert set(others) <= {width}, "its layers are all equally wide"

    def make_env() -> Any:
        env = gymnasium.wrappers.RescaleAction(gymnasium.make(spec["env_id"]), np.float32(-1), np.float32(1))
        env.reset(seed=0)
        return env

    networks = {"HIDDEN_DIM": width, "NUM_LAYERS": len(others) + 2, "BATCH_SIZE": hyperparams["batch_size"]}
    module = rltools.SAC(
        make_env,
        enable_evaluation=False,
        force_blas=True,
        GAMMA=hyperparams["gamma"],
        OPTIMIZER_ALPHA=hyperparams["learning_rate"],
        N_WARMUP_STEPS=warm_up,
        STEP_LIMIT=hyperparams["buffer_size"],  # not the budget, since a new limit is compiled anew
        **{f"{role}_{name}": value for role in ("ACTOR", "CRITIC") for name, value in networks.items()},
    )
    state = module.State(0)
    for _ in range(warm_up):
        state.step()
    steps, started = spec["n_timesteps"], time.perf_counter()
    for _ in range(steps):
        assert not state.step(), "the budget is past its limit"
    seconds = time.perf_counter() - started
    print(json.dumps({"steps": steps, "seconds": seconds, "versions": {"rltools": version("rltools")}}))


if __name__ == "__main__":
    main()
