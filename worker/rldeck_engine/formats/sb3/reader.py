"""An SB3 zip as a bundle, with what an RL Zoo run folder adds to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rldeck.spec import Catalogue, Spec, family_of
from rldeck.spec.submission import MAX_SEED
from rldeck_engine.algorithms.definition import Definition, architecture_of, fitted
from rldeck_engine.algorithms.sb3 import SB3Form
from rldeck_engine.envs import ObsPipeline, make_vec_env
from rldeck_engine.envs.spaces import space_parts
from rldeck_engine.errors import MismatchError
from rldeck_engine.formats.adopting import adopt_spec, check_finite, keep_frameskip
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.formats.sb3.hyperparams import algorithm, hyperparams
from rldeck_engine.formats.sb3.missing_normalizer import check_needs_no_statistics
from rldeck_engine.formats.sb3.networks import Weights, policy_kwargs, unshare_layers
from rldeck_engine.formats.sb3.normalizer import SavedNormalizer, read_normalizer
from rldeck_engine.formats.sb3.saved import SavedModel, open_sb3_zip
from rldeck_engine.formats.sb3.saved_spaces import (
    REMEDY,
    check_action_bounds,
    check_space,
    key_order,
    saved_shape,
)
from rldeck_engine.formats.sb3.spaces import is_integer_box
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.torch.learner import TorchLearner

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
    trained_on: str | None = None
    """The id that its files name, where `env_id` may be another."""


def read_sb3(path: Path, around: Surroundings, catalogue: Catalogue, warnings: list[str]) -> Bundle:
    """Makes the environment once, for its spaces. Raises ValueError with the cause and the remedy."""
    saved = open_sb3_zip(path)
    definition, form = algorithm(saved)
    weights = unshare_layers({form.our_name(name): values for name, values in saved.weights.items()})
    check_finite(weights)
    # Our own zip is complete, and the file beside it may be another model's.
    pickled = saved.normalizer if saved.spec else around.normalizer or saved.normalizer
    normalizer = read_normalizer(pickled) if pickled else None
    submission = _submission(saved, definition, form, around, warnings)
    submission["hyperparams"] |= {
        "policy_kwargs": policy_kwargs(saved, weights, form),
        "normalize": normalizer.options if normalizer else None,
    }
    _assume_atari_preprocessing(submission, saved, catalogue, warnings)
    if not saved.spec:
        keep_frameskip(submission, around.trained_on or submission["env_id"])
    spec = adopt_spec(submission, catalogue, warnings)

    with make_vec_env(spec, 0, n_envs=1) as env:
        pipeline = env.pipeline
    if normalizer and pipeline.normalizer and _has_statistics_of_frames(pipeline, normalizer):
        submission["hyperparams"]["normalize"]["before_stacking"] = True
        spec = adopt_spec(submission, catalogue, warnings)
        config = replace(pipeline.normalizer.config, before_stacking=True)
        pipeline = ObsPipeline(pipeline.input_space, pipeline.actions.source, pipeline.n_stack, config)
    check_space(saved, "observation", pipeline.observation_space, spec)
    check_space(saved, "action", pipeline.actions.space, spec)
    if normalizer is None:
        check_needs_no_statistics(
            saved, spec.hyperparams.replay, around.config, pipeline.observation_space, warnings
        )
    spec = fitted(spec, pipeline.observation_space, pipeline.actions.space)
    architecture = architecture_of(spec, pipeline.observation_space, pipeline.actions.space)
    architecture = replace(architecture, key_order=key_order(saved, pipeline.observation_space, spec))
    weights = _fit_weights(weights, form, spec, architecture)
    check_action_bounds(saved, pipeline.actions.space, spec)
    if is_integer_box(pipeline.actions.space) and not saved.spec:
        warnings.append("SB3 handed the environment fractions. Here they are rounded to its whole numbers.")
    elif saved.spec:  # the only zips of ours with such actions are of 0.1.0, which cut fractions off
        architecture = replace(architecture, rounds_actions=False)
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


def _submission(
    saved: SavedModel, definition: Definition, form: SB3Form, around: Surroundings, warnings: list[str]
) -> dict[str, Any]:
    env_id = around.env_id or saved.spec.get("env_id")
    if not env_id:
        raise ValueError(
            "An SB3 zip does not name its environment. Upload it with an env_id, or in its RL Zoo run folder."
        )
    ours = saved.spec.get("hyperparams")
    config = around.config or (ours if isinstance(ours, dict) else {})
    scoring = {key: saved.spec[key] for key in ("eval_env_kwargs", "deterministic_eval") if key in saved.spec}
    return scoring | {
        "algo": definition.name,
        "env_id": env_id,
        "preset": "defaults",
        "vec_env_type": "dummy",  # SB3 has no other form of the environment
        "n_timesteps": _count(saved.data.get("_total_timesteps"), 2**62) or saved.spec.get("n_timesteps"),
        "env_kwargs": around.env_kwargs or saved.spec.get("env_kwargs"),
        "hyperparams": hyperparams(saved, definition, form, config, warnings),
    }


def _count(value: object, most: int) -> int:
    return int(value) if isinstance(value, int | float) and 0 <= value <= most else 0


def _assume_atari_preprocessing(
    submission: dict[str, Any], saved: SavedModel, catalogue: Catalogue, warnings: list[str]
) -> None:
    given, shape = submission["hyperparams"], saved_shape(saved, "observation") or ()
    is_atari = family_of(str(submission["env_id"]), catalogue) == "atari"
    if is_atari and "env_wrapper" not in given and shape[1:] == (84, 84):
        given |= {"env_wrapper": "atari", "frame_stack": shape[0]}
        warnings.append(
            f"Its input suggests the usual Atari preprocessing with {shape[0]} frames, so it has that, as "
            f"make_atari_env gives it for {submission['env_id']}."
        )


def _has_statistics_of_frames(pipeline: ObsPipeline, saved: SavedNormalizer) -> bool:
    """VecNormalize lay beneath VecFrameStack, as RL Zoo puts it, if its statistics fit a single frame."""
    frames = {key: part.shape for key, part in space_parts(pipeline.adapter.space).items()}
    fitting = [np.shape(stats["mean"]) == frames.get(key) for key, stats in saved.state["obs"].items()]
    return pipeline.n_stack > 1 and bool(fitting) and all(fitting)


def _fit_weights(weights: Weights, form: SB3Form, spec: Spec, architecture: Architecture) -> Weights:
    expected = TorchLearner(architecture, spec.hyperparams, "cpu", seed=0).get_weights()
    weights = {name: expected[name] for name in form.variables if name in expected} | weights
    for name, values in expected.items():
        if name not in weights or weights[name].shape != values.shape:
            found = f"the shape {weights[name].shape}" if name in weights else "nothing"
            raise MismatchError(
                f"The model does not fit {spec.env_id}: {name} needs the shape {values.shape} there, and the "
                f"model has {found}. {REMEDY}"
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
