"""What a model expected at each step of an episode, in the units of the rewards."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces

from rldeck_engine.collect.acting import make_encoder
from rldeck_engine.envs.recording import Steps
from rldeck_engine.envs.spaces import Array, Obs, map_obs, obs_parts
from rldeck_engine.formats.bundle import Bundle, load_learner
from rldeck_engine.nets.answers import described
from rldeck_engine.nets.torch import Stretch
from rldeck_engine.nets.torch.learner import TorchLearner
from rldeck_engine.plugins import PluginError

_ROWS_AT_ONCE = 256
_ARRAYS = ("values", "probabilities", "q_values")


class Expectations(NamedTuple):
    values: Array | None = None
    probabilities: Array | None = None
    q_values: Array | None = None
    notes: tuple[str, ...] = ()


def discount_of(bundle: Bundle) -> float | None:
    gamma = getattr(bundle.spec.hyperparams, "gamma", None)
    return float(gamma) if isinstance(gamma, int | float) else None


@torch.no_grad()
def assess(bundle: Bundle, steps: Steps) -> Expectations:
    """On torch, which every model runs on."""
    learner = load_learner(bundle, "torch")
    assert isinstance(learner, TorchLearner)
    answers = [learner.networks.assess(stretch) for stretch in _stretches(bundle, learner, steps)]
    arrays: dict[str, Any] = {}
    for name in _ARRAYS:
        if getattr(answers[0], name) is not None:
            arrays[name] = torch.cat([getattr(answer, name) for answer in answers]).numpy().astype(np.float64)
            shape = (len(steps.actions), *([] if name == "values" else [bundle.architecture.n_outputs]))
            if arrays[name].shape != shape:
                source = f"{type(learner.networks).__name__}.assess"
                raise PluginError(f"{source} gave its {name} as {described(arrays[name])}, and not {shape}.")
    # An algorithm with no discount trains no critic, even where its networks come with one.
    if discount_of(bundle) is None or not arrays.keys() & {"values", "q_values"}:
        return Expectations(probabilities=arrays.get("probabilities"))
    notes = ["The critic's value includes a bonus for the policy's entropy."] * answers[0].includes_entropy
    normalizer = bundle.pipeline.normalizer
    if normalizer and normalizer.config.norm_reward:
        scale = float(np.sqrt(normalizer.return_stats.var + normalizer.config.epsilon))
        arrays |= {name: arrays[name] * scale for name in arrays.keys() & {"values", "q_values"}}
        if np.abs(steps.paid).max() > (bound := normalizer.config.clip_reward * scale):
            notes.append(f"The critic has learned from rewards that normalisation clipped to ±{bound:.4g}.")
    return Expectations(**arrays, notes=tuple(notes))


def _stretches(bundle: Bundle, learner: TorchLearner, steps: Steps) -> Iterator[Stretch]:
    """To the agent, each life in a game is an episode: its memory and its stack of frames begin anew."""
    encode, actions = make_encoder(bundle.architecture), _as_learned(bundle, steps.actions)
    start = 0
    for end in (np.flatnonzero(steps.terminated | steps.truncated) + 1).tolist():
        memory: dict[Any, Any] = {}
        for first in range(start, end, _ROWS_AT_ONCE):
            rows = slice(first, min(first + _ROWS_AT_ONCE, end))
            inputs = learner.inputs(encode(_network_inputs(bundle, steps, rows, first == start)))
            masks = learner.load(steps.masks[rows].copy()) if steps.masks.size else None
            yield Stretch(inputs, learner.load(actions[rows].copy()), masks, memory)
        start = end


def _network_inputs(bundle: Bundle, steps: Steps, rows: slice, is_first: bool) -> Obs:
    pipeline = bundle.pipeline
    frames: Obs = steps.observations if pipeline.adapter.nested else steps.observations["obs"]
    frames = map_obs(lambda part: part[rows].copy(), frames)
    if pipeline.stack is None:
        return pipeline.process(frames)
    stacks = [
        obs_parts(pipeline.process(map_obs(lambda part, n=n: part[n : n + 1], frames), is_first and n == 0))  # type: ignore[misc]
        for n in range(rows.stop - rows.start)
    ]
    parts = {key: np.concatenate([stack[key] for stack in stacks]) for key in stacks[0]}
    return parts if pipeline.adapter.nested else parts["obs"]


def _as_learned(bundle: Bundle, actions: Array) -> Array:
    space = bundle.architecture.action_space
    if not isinstance(space, spaces.Box):
        return actions.astype(np.int64)
    if bundle.architecture.squashes_actions:
        width = space.high.astype(np.float64) - space.low
        actions = 2 * (actions - space.low) / np.where(width > 0, width, np.inf) - 1
    return actions.reshape(len(actions), -1).astype(np.float32)
