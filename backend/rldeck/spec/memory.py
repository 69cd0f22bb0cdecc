"""A lower bound on the memory that one run needs, so that a refusal is never wrong."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from pydantic import ByteSize

from rldeck.spec.catalogue import SpaceInfo
from rldeck.spec.errors import FieldError
from rldeck.spec.hyperparams import Hyperparams, OffPolicyHyperparams, OnPolicyHyperparams
from rldeck.spec.policies import ContinuousCriticKwargs, NetArch, PolicyKwargs, TrainedPolicyKwargs

FLOAT = 4
UNKNOWN_SPACE = SpaceInfo(kind="box", shape=(1,))


def memory_errors(
    hyperparams: Hyperparams, observation: SpaceInfo, action: SpaceInfo, available: int
) -> Iterator[FieldError]:
    parts = list(_needs(hyperparams, observation, action))
    total = sum(size for _, _, size in parts)
    if total > available:
        field, what, size = max(parts, key=lambda part: part[2])
        rest = "" if size > available else f" ({_readable(total)} with the rest of the run)"
        yield FieldError(
            f"hyperparams.{field}",
            f"{what} would need {_readable(size)} of memory{rest}, and the largest worker has "
            f"{_readable(available)}.",
        )


def _readable(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


def _needs(
    hyperparams: Hyperparams, observation: SpaceInfo, action: SpaceInfo
) -> Iterator[tuple[str, str, int]]:
    """The field that decides each part's size, the part, and its bytes."""
    kwargs = hyperparams.policy_kwargs
    layers = kwargs.net_arch or NetArch((), ())
    extractor, features = _extractor(kwargs, observation)
    recurrent = kwargs.recurrence(features)
    features = recurrent.outputs
    weights = _mlp(features, *layers.actor, action.flat_size * kwargs.outputs_per_action)
    if isinstance(kwargs, ContinuousCriticKwargs):
        weights += kwargs.n_critics * _mlp(features + action.flat_size, *layers.critic, kwargs.critic_outputs)
    elif kwargs.critic_key:
        weights += _mlp(features, *layers.critic, 1)
    parts = {"net_arch": weights, "features_extractor_kwargs": extractor, recurrent.field: recurrent.weights}
    field, weights = f"policy_kwargs.{max(parts, key=parts.__getitem__)}", sum(parts.values())
    copies = 4 if isinstance(kwargs, TrainedPolicyKwargs) else 2  # with gradients and the optimiser's moments
    yield field, f"A network of {weights:,} weights", weights * copies * FLOAT

    seen, step = _stored(observation), _stored(action) + FLOAT
    step += action.flat_size if hyperparams.masking is True else 0
    if isinstance(hyperparams, OffPolicyHyperparams):
        count = hyperparams.buffer_size
        vectors = sum(_stored(leaf) for leaf in observation.leaves if not leaf.is_image)
        following = 0 if hyperparams.optimize_memory_usage else vectors  # images are always stored once
        size = count * (seen + following + step)
        yield "buffer_size", f"A replay buffer of {count:,} transitions", size
        batch, field = hyperparams.batch_size, "batch_size"
    elif count := hyperparams.rollout_size:
        yield (
            "n_steps",
            f"A rollout of {count:,} steps",
            count * (seen + step + (4 + recurrent.state) * FLOAT),
        )
        if not isinstance(hyperparams, OnPolicyHyperparams):  # its batches are not known
            return
        field, batch = hyperparams.largest_batch
    else:
        return
    yield field, f"A batch of {batch:,}", batch * (observation.flat_size + sum(layers.actor)) * FLOAT


def _mlp(*widths: int) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def _stored(space: SpaceInfo) -> int:
    """Bytes of one sample. Floats are kept as float32."""
    bits = [re.sub(r"\D", "", leaf.dtype) or "8" for leaf in space.leaves]
    return sum(
        math.prod(leaf.shape) * min(int(size) // 8, FLOAT)
        for leaf, size in zip(space.leaves, bits, strict=True)
    )


def _extractor(kwargs: PolicyKwargs, observation: SpaceInfo) -> tuple[int, int]:
    """The weights of the extractor's largest layers, and the number of its features."""
    name, given = kwargs.features_extractor_class, kwargs.features_extractor_kwargs
    if name == "flatten":
        return 0, observation.flat_size
    if name not in ("nature_cnn", "combined"):
        return 0, 1
    width = given.get("features_dim", 512) if name == "nature_cnn" else given.get("cnn_output_dim", 256)
    weights = features = 0
    for leaf in observation.leaves:
        if leaf.is_image or name == "nature_cnn":
            sides = leaf.image_shape[1:] if leaf.is_image else ()
            pixels = math.prod(max(1, ((side - 8) // 4 - 3) // 2 - 1) for side in sides)
            weights += _mlp(64 * pixels, width)
            features += width
        else:
            features += leaf.flat_size
    return weights, features
