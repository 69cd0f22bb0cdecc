"""An episode in its environment's own terms: named values, with a row for each step."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from rldeck.spec import Spec
from rldeck.text import counted, listed, storable
from rldeck_engine.envs.adapters import ObsLeaf
from rldeck_engine.envs.infos import left_out_of, unpack_infos
from rldeck_engine.envs.recipe import describe
from rldeck_engine.envs.recording import Recording, Steps
from rldeck_engine.envs.spaces import Array, Space, is_image
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.rendering.stage import steps_per_second
from rldeck_engine.traces.assessing import Expectations, assess, discount_of

MAX_INFO_KEYS = 100
_SMALLEST_PICTURE = 1024
"""In values. Smaller arrays of bytes, such as MiniGrid's, are codes and no picture."""

Kind = Literal["continuous", "discrete", "picture"]


class Part(NamedTuple):
    """An array of the observation, or the action."""

    key: str
    values: Array
    kind: Kind
    names: list[str]
    """One for each value, or none."""


class Choice(NamedTuple):
    """An option of one of a discrete action's values."""

    name: str
    component: int
    value: int


@dataclass
class Trace:
    total: float
    observations: list[Part]
    """Their one more row is what the episode ended in. A picture's channels come last."""
    action: Part
    choices: list[Choice]
    """The columns of masks, probabilities and Q-values."""
    series: dict[str, Array]
    info: dict[str, list[Any]]
    gamma: float
    fps: float
    notes: list[str] = field(default_factory=list)


def trace_of(spec: Spec, recording: Recording, index: int, bundle: Bundle | None) -> Trace:
    """Of an episode that the recording holds in full. Without the model it lacks what that expected."""
    steps, notes = recording.episodes[index], list[str]()
    expected = Expectations()
    try:
        expected = assess(bundle, steps) if bundle else expected
    except Exception as error:
        if not (bundle and bundle.architecture.kind.own_networks):
            raise
        notes.append(f"The plugin's networks gave no values or probabilities. {describe(error)}")
    gamma = discount_of(bundle) if bundle else None
    gamma = 1.0 if gamma is None else gamma
    is_shaped = not np.allclose(steps.paid, steps.rewards, rtol=1e-5, atol=1e-6)
    if is_shaped:
        notes.append(
            "Wrappers change the reward. The discounted return is of theirs, as the critic's value is."
        )
    series = {
        "reward": steps.rewards,
        "wrapped_reward": steps.paid if is_shaped else None,
        "terminated": steps.terminated,
        "truncated": steps.truncated,
        "value": expected.values,
        "discounted_return": discounted(steps.paid if is_shaped else steps.rewards, steps, gamma),
        "probabilities": expected.probabilities,
        "q_values": expected.q_values,
        "mask": steps.masks if steps.masks.size else None,
    }
    names = _Names(notes if recording.traits.has_own_names else [])
    leaves, adapter = recording.pipeline.adapter.leaves, recording.pipeline.actions
    observations = [
        _observed(key, leaf, values, names, recording.traits.observation_names.get(key, []))
        for (key, leaf), values in zip(leaves.items(), steps.observations.values(), strict=True)
    ]
    if unknown := sorted(recording.traits.observation_names.keys() - leaves.keys()):
        names.notes.append(
            f"observation_names is for the parts {unknown}, and the observation has {list(leaves)}."
        )
    action, choices = _acted(adapter.source, adapter(steps.actions), names, recording.traits.action_names)
    return Trace(
        recording.cuts[index].reward,
        observations,
        action,
        choices,
        {name: values for name, values in series.items() if values is not None},
        _info_columns(steps, notes),
        gamma,
        min(max(steps_per_second(recording.traits.render_fps, spec), 1.0), 120.0),
        [*expected.notes, *notes],
    )


def discounted(rewards: Array, steps: Steps, gamma: float) -> Array:
    """What followed each step, until the episode or the life ended."""
    returns, following = np.empty(len(rewards)), 0.0
    goes_on = (~(steps.terminated | steps.truncated)).tolist()
    for step, reward in reversed(list(enumerate(rewards.tolist()))):
        returns[step] = following = reward + gamma * following * goes_on[step]
    return returns


class _Names(NamedTuple):
    notes: list[str]

    def fitting(self, names: list[str], count: int, what: str) -> list[str]:
        """Names that do not fit are left out, since they might stand beside the wrong values."""
        if names and (len(names) != count or len(set(names)) != count):
            self.notes.append(
                f"{what} is not used: it needs a different name for each of {counted(count, 'value')}, "
                f"and is {listed(names)}."
            )
            return []
        return names


def _observed(key: str, leaf: ObsLeaf, values: Array, names: _Names, given: list[str]) -> Part:
    source, shape = leaf.source, leaf.source.shape or ()
    if is_image(source) and math.prod(shape) >= _SMALLEST_PICTURE:
        return Part(key, np.moveaxis(values, 1, -1), "picture", [])
    values = np.moveaxis(values, 1, -1) if leaf.channels_last else values.reshape(-1, *shape)
    what = f"observation_names[{key!r}]" if key else "observation_names"
    values = values if leaf.start is None else values + leaf.start
    return Part(key, values, _kind_of(source), names.fitting(given, math.prod(shape), what))


def _acted(space: Space, actions: Array, names: _Names, given: list[str]) -> tuple[Part, list[Choice]]:
    if isinstance(space, spaces.Discrete):
        values = range(space.start, space.start + space.n)
        labels = names.fitting(given, len(values), "action_names") or list(map(str, values))
        return Part("", actions, "discrete", []), [
            Choice(labels[n], 0, value) for n, value in enumerate(values)
        ]
    part = Part("", actions, _kind_of(space), names.fitting(given, actions[0].size, "action_names"))
    labels = part.names or [str(n) for n in range(actions[0].size)]
    if isinstance(space, spaces.MultiDiscrete):
        ranges = map(range, space.start.flat, (space.start + space.nvec).flat)
        return part, [
            Choice(f"{labels[n]}={value}", n, value) for n, values in enumerate(ranges) for value in values
        ]
    is_binary = isinstance(space, spaces.MultiBinary)
    return part, [Choice(label, n, 1) for n, label in enumerate(labels) if is_binary]


def _kind_of(space: Space) -> Kind:
    return "continuous" if np.issubdtype(space.dtype, np.floating) else "discrete"


def _info_columns(steps: Steps, notes: list[str]) -> dict[str, list[Any]]:
    """None stands where a step did not give the key."""
    infos = unpack_infos(steps.infos.tobytes().splitlines())
    columns: dict[str, list[Any]] = {}
    left_out: dict[str, None] = {}
    for step, info in enumerate(infos):
        left_out |= dict.fromkeys(left_out_of(info))
        for key, value in _leaves(info, ()):
            if key not in columns and len(columns) < MAX_INFO_KEYS:
                columns[key] = [None] * len(infos)
            if key in columns:
                columns[key][step] = value
            elif len(left_out) < MAX_INFO_KEYS:
                left_out[key] = None
    if left_out:
        notes.append(
            storable(f"Too large or of another type, and so left out of info: {listed([*left_out])}.")
        )
    return columns


def _leaves(value: Any, path: tuple[object, ...]) -> Iterator[tuple[str, Any]]:
    """Numbers and texts, under dotted keys."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*path, key))
    elif value is not None:
        yield storable(".".join(map(str, path))), storable(value) if isinstance(value, str) else value
