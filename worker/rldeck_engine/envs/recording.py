"""What is kept of an evaluation, so that its very episodes can be looked at later.

It is a NumPy archive, with no pickle in it. Each episode's arrays are members of their own, so that one
is read without the others.
"""

import json
import math
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.spaces import Array, Obs, obs_parts
from rldeck_engine.envs.traits import Traits

_VERSION = 1


class Cut(NamedTuple):
    """Where an episode lies among a recording's actions, and what it is recognised by."""

    seed: int
    reset: int
    """The row before which the batch was reset with that seed."""
    start: int
    end: int
    env: int
    reward: float
    length: int
    first_obs: int
    last_obs: int
    """Both are fingerprints."""

    def is_like(self, other: "Cut") -> bool:
        marks = [(cut.end - cut.start, cut.length, cut.first_obs, cut.last_obs) for cut in (self, other)]
        return marks[0] == marks[1] and same_return(self.reward, other.reward)


class Steps(NamedTuple):
    """An episode with a row for each action."""

    observations: dict[str, Array]
    """Adapted, but neither stacked nor normalised. Their one more row is what the episode ended in."""
    actions: Array
    rewards: Array
    """The bare environment's, which add up to the episode's return."""
    paid: Array
    """The wrappers', from which the agent has learned."""
    terminated: Array
    truncated: Array
    masks: Array
    """It has no columns where the agent was given none."""
    infos: Array
    """Their packed forms, as lines of bytes."""


@dataclass
class Recording:
    pipeline: ObsPipeline
    """It holds the spaces, and only adapts."""
    traits: Traits
    actions: Array
    """A row for each step of the batch, and in that a row for each environment."""
    cuts: list[Cut]
    """In the evaluation's order. The last episodes are missing if the actions outgrew their room."""
    episodes: dict[int, Steps] = field(default_factory=dict)
    """Those that are kept in full, by their index."""

    def save(self, path: Path) -> None:
        about = {"version": _VERSION, "spaces": self.pipeline.to_json(), "traits": asdict(self.traits)}
        text = json.dumps(about | {"cuts": self.cuts})
        arrays = {"about": np.frombuffer(text.encode(), np.uint8), "actions": self.actions}
        for index, steps in self.episodes.items():
            arrays |= {f"{index}/{name}": getattr(steps, name) for name in Steps._fields[1:]}
            arrays |= {f"{index}/obs{n}": part for n, part in enumerate(steps.observations.values())}
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path, episode: int) -> Self:
        """With no episode in full but that one."""
        with np.load(path) as arrays:
            about = json.loads(arrays["about"].tobytes())
            pipeline, cuts = ObsPipeline.from_json(about["spaces"]), [Cut(*cut) for cut in about["cuts"]]
            recording = cls(pipeline, Traits(**about["traits"]), arrays["actions"], cuts)
            if f"{episode}/actions" in arrays:
                keys = list(pipeline.adapter.leaves) if pipeline.adapter.nested else ["obs"]
                recording.episodes[episode] = Steps(
                    {key: arrays[f"{episode}/obs{n}"] for n, key in enumerate(keys)},
                    *(arrays[f"{episode}/{name}"] for name in Steps._fields[1:]),
                )
        return recording


def fingerprint(batch: Obs, row: int) -> int:
    return zlib.crc32(b"".join(part[row].tobytes() for part in obs_parts(batch).values()))


def same_return(one: float, other: float) -> bool:
    """But for the last bits, in which two processors may differ."""
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-9)
