"""An SB3 zip as a bundle, with what an RL Zoo run folder adds to it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck.spec import NETWORKS, Algo, Catalogue, Spec, family_of
from rldeck.spec.models import MAX_SEED
from rldeck_engine.blueprint import architecture_of, fitted, settings_of
from rldeck_engine.bundle import Bundle
from rldeck_engine.envs import ObsPipeline, make_vec_env
from rldeck_engine.envs.spaces import Space
from rldeck_engine.errors import MismatchError
from rldeck_engine.formats.adopting import adopt_spec, check_finite
from rldeck_engine.formats.sb3.hyperparams import algorithm, hyperparams
from rldeck_engine.formats.sb3.networks import Weights, policy_kwargs, unshare_layers
from rldeck_engine.formats.sb3.normalizer import SavedNormalizer, read_normalizer
from rldeck_engine.formats.sb3.saved import SavedModel, open_sb3_zip
from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.torch import make_learner

_REMEDY = "Give the env_id that it was trained on, and if it had wrappers, upload its whole RL Zoo folder."
_ALIASES = tuple(f"{user}features_extractor." for user in ("pi_", "vf_", "critic.", "critic_target."))


@dataclass(frozen=True)
class Surroundings:
    """What SB3 does not put in the zip."""

    env_id: str | None = None
    env_kwargs: Any = None
    config: Mapping[str, Any] = field(default_factory=dict)
    """RL Zoo's `config.yml`."""
    normalizer: bytes | None = None
    """`vecnormalize.pkl`."""


def read_sb3(path: Path, around: Surroundings, catalogue: Catalogue, warnings: list[str]) -> Bundle:
    """Makes the environment once, for its spaces. Raises ValueError with the cause and the remedy."""
    saved = open_sb3_zip(path)
    algo = algorithm(saved)
    weights = unshare_layers(saved.weights)
    check_finite(weights)
    # Our own zip is complete, and the file beside it may be another model's.
    pickled = saved.normalizer if saved.spec else around.normalizer or saved.normalizer
    normalizer = read_normalizer(pickled) if pickled else None
    submission = _submission(saved, algo, around, warnings)
    submission["hyperparams"] |= {
        "policy_kwargs": policy_kwargs(saved, weights, NETWORKS[algo]),
        "normalize": normalizer.options if normalizer else None,
    }
    if normalizer is None and _was_normalized(saved, algo, around.config):
        warnings.append(
            "It was trained with VecNormalize, but no vecnormalize.pkl came with it, so it will play worse "
            "than it did. Upload the two files together."
        )
    _assume_atari_preprocessing(submission, saved, catalogue, warnings)
    spec = adopt_spec(submission, catalogue, warnings)

    with make_vec_env(spec, 0, n_envs=1) as env:
        pipeline = env.pipeline
    _check_space(saved, "observation", pipeline.observation_space, spec)
    _check_space(saved, "action", pipeline.actions.space, spec)
    spec = fitted(spec, pipeline.observation_space, pipeline.actions.space)
    architecture = architecture_of(spec, pipeline.observation_space, pipeline.actions.space)
    weights = _fit_weights(weights, spec, architecture)
    if normalizer:
        _load_statistics(pipeline, normalizer)
    exploration_rate = saved.data.get("exploration_rate")
    return Bundle(
        spec=spec,
        architecture=architecture,
        weights=weights,
        pipeline=pipeline,
        step=_count(saved.data.get("num_timesteps"), 2**62),
        seed=_count(saved.data.get("seed"), MAX_SEED),
        exploration_rate=exploration_rate if isinstance(exploration_rate, float) else 0.0,
    )


def _submission(saved: SavedModel, algo: Algo, around: Surroundings, warnings: list[str]) -> dict[str, Any]:
    env_id = around.env_id or saved.spec.get("env_id")
    if not env_id:
        raise ValueError(
            "An SB3 zip does not name its environment. Upload it with an env_id, or in its RL Zoo run folder."
        )
    ours = saved.spec.get("hyperparams")
    config = around.config or (ours if isinstance(ours, dict) else {})
    return {
        "algo": algo,
        "env_id": env_id,
        "preset": "defaults",
        "n_timesteps": _count(saved.data.get("_total_timesteps"), 2**62) or saved.spec.get("n_timesteps"),
        "env_kwargs": around.env_kwargs or saved.spec.get("env_kwargs"),
        "hyperparams": hyperparams(saved, algo, config, warnings),
    }


def _count(value: object, most: int) -> int:
    return int(value) if isinstance(value, int | float) and 0 <= value <= most else 0


def _was_normalized(saved: SavedModel, algo: Algo, config: Mapping[str, Any]) -> bool:
    if config:
        return bool(config.get("normalize"))
    # On policy, SB3 keeps the observation from before normalisation only if there is such a thing.
    raw = saved.data.get("_last_original_obs")
    return NETWORKS[algo] == "actor_critic" and raw is not None and raw != saved.data.get("_last_obs")


def _assume_atari_preprocessing(
    submission: dict[str, Any], saved: SavedModel, catalogue: Catalogue, warnings: list[str]
) -> None:
    given, shape = submission["hyperparams"], _saved_shape(saved, "observation") or ()
    is_atari = family_of(str(submission["env_id"]), catalogue) == "atari"
    if is_atari and "env_wrapper" not in given and shape[1:] == (84, 84):
        given |= {"env_wrapper": "atari", "frame_stack": shape[0]}
        warnings.append(
            f"Its input suggests the usual Atari preprocessing with {shape[0]} frames, so it has that."
        )


def _saved_shape(saved: SavedModel, role: str) -> tuple[int, ...] | None:
    fields = saved.fields(f"{role}_space")
    shape = fields.get("_shape", fields.get("shape"))
    if not isinstance(shape, list | str):
        return None
    return tuple(map(int, re.findall(r"\d{1,10}", json.dumps(shape)[:200])))


def _check_space(saved: SavedModel, role: str, space: Space, spec: Spec) -> None:
    """By the space's readable fields. What they leave open shows in the weights."""
    fields = saved.fields(f"{role}_space")
    kind = re.search(r"(\w+)'>$", str(fields.get(":type:"))[-100:])
    if kind is None:
        return
    theirs, ours = kind[1], type(space).__name__
    if theirs == "Discrete":
        theirs += f"({str(fields.get('n'))[:20]})"
    elif theirs == "Box":
        theirs += f" of shape {_saved_shape(saved, role)}"
    if isinstance(space, spaces.Discrete):
        ours += f"({space.n})"
    elif isinstance(space, spaces.Box):
        ours += f" of shape {space.shape}"
    if theirs != ours:
        raise MismatchError(
            f"The model does not fit {spec.env_id}: its {role}s are {theirs}, and the environment's "
            f"are {ours}. {_REMEDY}"
        )


def _fit_weights(weights: Weights, spec: Spec, architecture: Architecture) -> Weights:
    learner = make_learner(architecture, settings_of(spec, architecture), device="cpu", seed=0)
    expected = learner.get_weights()
    if "log_ent_coef" in expected:
        weights = {"log_ent_coef": expected["log_ent_coef"]} | weights
    for name, values in expected.items():
        if name not in weights or weights[name].shape != values.shape:
            found = f"the shape {weights[name].shape}" if name in weights else "nothing"
            raise MismatchError(
                f"The model does not fit {spec.env_id}: {name} needs the shape {values.shape} there, and the "
                f"model has {found}. {_REMEDY}"
            )
    if extra := [name for name in weights if name not in expected and not name.startswith(_ALIASES)]:
        raise ValueError(
            f"The model has layers that SB3's standard policies lack, such as {extra[0][:100]}. "
            "Its logs can be imported without it."
        )
    return {name: weights[name] for name in expected}


def _load_statistics(pipeline: ObsPipeline, saved: SavedNormalizer) -> None:
    assert pipeline.normalizer is not None
    ours = {key: stats.mean.shape for key, stats in pipeline.normalizer.obs_stats.items()}
    theirs = {key: np.shape(stats["mean"]) for key, stats in saved.state["obs"].items()}
    if ours != theirs or np.size(saved.state["returns"]["mean"]) != 1:
        raise MismatchError(
            f"vecnormalize.pkl has statistics of the shapes {theirs}, and this model can take {ours}. Upload "
            "the file that was saved with it. Normalised images are not supported."
        )
    pipeline.normalizer.load_state_dict(saved.state)
