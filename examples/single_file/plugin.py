"""A plugin that offers the script beside it, unchanged, as the algorithm `linear_pg`.

rldeck train --plugin examples/single_file/plugin.py --algo linear_pg --env CartPole-v1 -n 50000 --seeds 5
"""

import sys

from rldeck_engine.plugins import register_command

register_command(
    "linear_pg",
    [
        sys.executable,
        "linear_pg.py",
        "--env-id={env_id}",
        "--seed={seed}",
        "--total-timesteps={n_timesteps}",
        "--learning-rate={learning_rate}",
        "--gamma={gamma}",
    ],
    hyperparams={"learning_rate": 0.02, "gamma": 0.99},
    search_space={"learning_rate": {"low": 1e-3, "high": 0.3, "log": True}},
    description="The policy gradient with a linear softmax policy.",
)
