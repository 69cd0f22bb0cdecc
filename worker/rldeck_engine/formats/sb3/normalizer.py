"""`vecnormalize.pkl`: the statistics of SB3's VecNormalize."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs import Normalizer
from rldeck_engine.envs.normalizer import RunningStats
from rldeck_engine.envs.spaces import State
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.formats.sb3 import pickles
from rldeck_engine.formats.sb3.pickles import Call, Name
from rldeck_engine.formats.sb3.spaces import describe, observation_space

_OPTIONS = ("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon")


class SavedNormalizer(NamedTuple):
    options: dict[str, Any]
    """For the spec's `normalize`."""
    state: State
    """For `Normalizer.load_state_dict`."""


def write_normalizer(bundle: Bundle, normalizer: Normalizer) -> bytes:
    """What `VecNormalize.load` reads."""
    pipeline = bundle.pipeline
    space = observation_space(bundle, stacked=not pipeline.normalizes_frames, transposed=False)
    stats = {key: _running_mean_std(part) for key, part in normalizer.obs_stats.items()}
    state = {name: getattr(normalizer.config, name) for name in _OPTIONS} | {
        "num_envs": 1,
        "observation_space": space,
        "action_space": describe(pipeline.actions.source),
        "norm_obs": bool(stats),
        "ret_rms": _running_mean_std(normalizer.return_stats),
        "norm_obs_keys": None,
        "training": True,
        "old_reward": np.zeros(0),
    }
    if isinstance(pipeline.input_space, spaces.Dict):
        state |= {"obs_rms": stats, "norm_obs_keys": list(stats), "obs_spaces": dict(space.args[0])}
    elif stats:
        state["obs_rms"] = stats["obs"]
    return pickles.write(Call(Name("stable_baselines3.common.vec_env", "VecNormalize"), (), state, new=True))


def _running_mean_std(stats: RunningStats) -> Call:
    state = {"mean": stats.mean, "var": stats.var, "count": stats.count}
    return Call(Name("stable_baselines3.common.running_mean_std", "RunningMeanStd"), (), state, new=True)


def read_normalizer(data: bytes) -> SavedNormalizer:
    try:
        saved = pickles.read(data)
        if not isinstance(saved, Call) or "ret_rms" not in saved.fields:
            raise ValueError("it holds no VecNormalize")
        return _convert(saved.fields)
    except ValueError as error:
        raise ValueError(
            f"The model's vecnormalize.pkl cannot be read: {error}. Upload the file that was saved with it."
        ) from None


def _convert(saved: dict[str, Any]) -> SavedNormalizer:
    options = {name: pickles.as_array(saved[name]).item() for name in _OPTIONS if name in saved}
    parts = saved.get("obs_rms") if options.get("norm_obs", True) else {}
    if not isinstance(parts, dict):
        parts = {"obs": parts}
    elif parts:
        options["norm_obs_keys"] = list(parts)
    state = {"obs": {key: _stats(part) for key, part in parts.items()}, "returns": _stats(saved["ret_rms"])}
    return SavedNormalizer(options, state)


def _stats(saved: Any) -> State:
    found = saved.fields if isinstance(saved, Call) else {}
    stats = {name: pickles.as_array(found.get(name)).astype(np.float64) for name in ("mean", "var", "count")}
    if not all(np.isfinite(values).all() for values in stats.values()) or (stats["var"] < 0).any():
        raise ValueError("its statistics are not finite means and variances")
    if stats["mean"].shape != stats["var"].shape or stats["count"].size != 1:
        raise ValueError("its statistics do not fit each other")
    return stats
