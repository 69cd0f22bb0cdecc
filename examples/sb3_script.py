"""A plugin that trains any algorithm of Stable-Baselines3 or sb3-contrib, by name.

rldeck train --plugin examples/sb3_script.py --algo sb3 --env CartPole-v1 -params algo_cls:A2C
"""

import inspect
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import stable_baselines3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import KVWriter, Logger, make_output_format
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from rldeck_engine.plugins import register_script
from rldeck_engine.scripts import Predict, Run


class Losses(KVWriter):
    """Hands on what SB3 logs of its updates. `make_env` logs the episodes."""

    def __init__(self, run: Run) -> None:
        self._writer = run.writer

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        for tag, value in key_values.items():
            is_logged = tag.startswith(("time/", "rollout/ep_", "rollout/success"))
            if isinstance(value, Real) and not is_logged and "tensorboard" not in key_excluded[tag]:
                self._writer.add_scalar(tag, value, step)


def algorithm_named(name: str) -> Any:
    offered = dict(vars(stable_baselines3))
    with suppress(ImportError):
        import sb3_contrib

        offered |= vars(sb3_contrib)
    for key, found in offered.items():
        if key.lower() == name.lower() and isinstance(found, type) and issubclass(found, BaseAlgorithm):
            return found
    raise ValueError(f"Neither Stable-Baselines3 nor an installed sb3-contrib has the algorithm {name!r}.")


@register_script(
    "sb3", hyperparams={"algo_cls": "PPO", "policy": "MlpPolicy", "n_envs": 1, "verbose": 0, "kwargs": {}}
)
def train(run: Run) -> Predict:
    """The Stable-Baselines3 algorithm `algo_cls`, whose further arguments are in `kwargs`."""
    values = run.hyperparams
    envs = DummyVecEnv([lambda: Monitor(run.make_env())] * values["n_envs"])
    model = algorithm_named(values["algo_cls"])(values["policy"], envs, seed=run.seed, **values["kwargs"])
    printed = [make_output_format("stdout", str(run.folder))] if values["verbose"] else []
    model.set_logger(Logger(str(run.folder), [Losses(run), *printed]))
    model.learn(run.n_timesteps)
    model.save(run.folder / "model.zip")

    memory = None  # of a recurrent policy
    can_mask = "action_masks" in inspect.signature(model.predict).parameters

    def predict(obs: Any, episode_start: bool, action_masks: Any) -> Any:
        nonlocal memory
        masks = {"action_masks": action_masks} if can_mask else {}
        action, memory = model.predict(obs, memory, np.array([episode_start]), deterministic=True, **masks)
        return action

    return predict
