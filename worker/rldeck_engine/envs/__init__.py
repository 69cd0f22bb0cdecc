"""Environments: making them from a spec, stepping them in batches, and resuming them exactly."""

from rldeck_engine.envs.base import EnvError, Episode, VecEnv
from rldeck_engine.envs.compiled.base import CompiledEnv
from rldeck_engine.envs.factory import make_env, make_vec_env
from rldeck_engine.envs.in_process import InProcessVecEnv
from rldeck_engine.envs.normalizer import Normalizer, NormalizerConfig
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.spaces import (
    Obs,
    allocate,
    describe_space,
    is_image,
    map_obs,
    obs_parts,
    space_from_json,
    space_parts,
    space_to_json,
)

__all__ = [
    "CompiledEnv",
    "EnvError",
    "Episode",
    "InProcessVecEnv",
    "Normalizer",
    "NormalizerConfig",
    "Obs",
    "ObsPipeline",
    "VecEnv",
    "allocate",
    "describe_space",
    "is_image",
    "make_env",
    "make_vec_env",
    "map_obs",
    "obs_parts",
    "space_from_json",
    "space_parts",
    "space_to_json",
]
