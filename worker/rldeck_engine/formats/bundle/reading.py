"""Loading a bundle, and checking that its parts agree with one another."""

from __future__ import annotations

import json
import math
from typing import IO, Any, get_args

import numpy as np
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.numpy import load

from rldeck.spec import Activation, SpecError, load_spec, with_plugin
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.errors import BundleError
from rldeck_engine.formats.bundle.archive import AGAIN, MODEL, NORMALIZER, WEIGHTS, label_of, read_archive
from rldeck_engine.formats.bundle.contents import Bundle, Score
from rldeck_engine.formats.bundle.writing import named_statistics
from rldeck_engine.formats.state_file import PathLike
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.families import build_learner
from rldeck_engine.nets.fitting import check_shapes, set_checked_weights
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.plan import shapes_of

MAX_OBSERVATION_SIZE = 1 << 26


def read_bundle(source: PathLike | IO[bytes]) -> Bundle:
    """Raises BundleError, with the cause and the remedy, for anything but a whole bundle."""
    label = label_of(source)
    files = read_archive(source, label)
    try:
        bundle = _assemble(files, label)
        _check_weights(bundle)
    except KeyError as error:
        raise BundleError(f"{label} is not a valid model: it lacks {error}. {AGAIN}") from error
    except BundleError:
        raise
    except (
        SpecError,
        SafetensorError,
        ValueError,
        TypeError,
        AttributeError,
        AssertionError,
        RecursionError,
    ) as error:
        raise BundleError(f"{label} is not a valid model: {str(error).rstrip('.')}. {AGAIN}") from error
    return bundle


def load_learner(bundle: Bundle, compute: str | None = None, device: str = "cpu") -> Learner:
    """The bundle's networks with its weights; by default on the kind of learner that trained them."""
    architecture, spec = bundle.architecture, with_plugin(bundle.spec)
    choice = definition_of(spec.algo).choose_compute(
        architecture, spec.hyperparams, compute or bundle.compute, device
    )
    learner = build_learner(architecture, spec.hyperparams, choice.compute, device=device)
    if missing := sorted(learner.get_weights().keys() - bundle.weights.keys()):
        raise BundleError(
            f"The model lacks the weights {missing[0]!r}. Was the plugin of its networks changed?"
        )
    set_checked_weights(learner, bundle.weights)
    return learner


def _assemble(files: dict[str, bytes], label: str) -> Bundle:
    model = json.loads(files[MODEL])
    stored = load_spec(model["spec"])
    try:
        spec = with_plugin(stored)
    except SpecError as error:
        raise BundleError(
            f"{label} cannot be loaded here. {' '.join(e.message for e in error.errors)}"
        ) from None
    # A space's bounds are written as one number, so a tiny file could ask for any amount of memory.
    described = model["pipeline"]
    size = _size(described["observation_space"]) * int(described["frame_stack"]) + _size(
        described["action_space"]
    )
    if size > MAX_OBSERVATION_SIZE:
        raise ValueError(f"its spaces have {size:,} numbers, and the limit is {MAX_OBSERVATION_SIZE:,}")
    pipeline = ObsPipeline.from_json(described)
    if pipeline.normalizer is not None:
        arrays = load(files[NORMALIZER])
        for name, stats in named_statistics(pipeline.normalizer).items():
            stats.load_state_dict({part: arrays[f"{name}.{part}"] for part in ("mean", "var", "count")})
    return Bundle(
        spec=spec,
        architecture=Architecture.from_json(
            model["architecture"], pipeline.observation_space, pipeline.actions.space
        ),
        weights={
            name: values.astype(np.float32, copy=False) for name, values in load(files[WEIGHTS]).items()
        },
        pipeline=pipeline,
        step=int(model["step"]),
        episodes=int(model["episodes"]),
        seed=int(model["seed"]),
        compute=str(model["compute"]),
        exploration_rate=float(model["exploration_rate"]),
        score=TypeAdapter(Score).validate_python(model["score"]) if model["score"] else None,
        versions=dict(model["versions"]),
        plugins={name: str(digest) for name, digest in model.get("plugins", {}).items()},
    )


def _size(space: dict[str, Any]) -> int:
    parts = [part if isinstance(part, dict) else part[1] for part in space.get("spaces", [])]
    return sum(map(_size, parts)) + math.prod(abs(int(length)) for length in space.get("shape", []))


def _check_weights(bundle: Bundle) -> None:
    """Before any network is built, so that a description cannot ask for more than the file holds."""
    architecture, weights = bundle.architecture, bundle.weights
    if not definition_of(bundle.spec.algo).takes(architecture):
        raise ValueError(f"its network is not one of {bundle.spec.algo}")
    if architecture.activation not in get_args(Activation):
        raise ValueError(f"its activation, {architecture.activation!r}, is unknown")
    if architecture.kind.own_networks:
        from rldeck_engine.nets.torch.networks import count_parameters

        size = count_parameters(architecture.kind.own_networks, architecture, bundle.spec.hyperparams)
        if size > sum(values.size for values in weights.values()):
            raise BundleError(
                f"The networks of {bundle.spec.algo} have {size:,} weights, and the model holds fewer. Was "
                "their plugin changed?"
            )
        return
    if architecture.n_critics * (len(architecture.critic_layers) + 1) > 2 * len(weights):
        raise ValueError("it describes more layers than it has weights for")
    # What an extractor puts out is known only once it is built, so there the first layers' inputs are open.
    n_features = architecture.n_inputs if architecture.is_flat else 1
    shapes = shapes_of(architecture.kind.plan(architecture, bundle.spec.hyperparams, n_features))
    if missing := sorted(shapes.keys() - weights.keys()):
        raise KeyError(missing[0])
    if architecture.is_flat:
        check_shapes(weights, shapes)
    elif any(math.prod(shape) > weights[name].size for name, shape in shapes.items()):
        raise ValueError("its layers are wider than its weights")
