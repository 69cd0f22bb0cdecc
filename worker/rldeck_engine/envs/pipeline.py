"""All that stands between an environment and a policy's network. A saved model carries it along."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rldeck_engine.envs.adapters import ActionAdapter, ObsAdapter
from rldeck_engine.envs.frame_stack import FrameStack
from rldeck_engine.envs.normalizer import Normalizer, NormalizerConfig
from rldeck_engine.envs.spaces import (
    Obs,
    Space,
    State,
    allocate,
    map_obs,
    obs_parts,
    space_from_json,
    space_parts,
    space_to_json,
)


class ObsPipeline:
    """Adapts, stacks and normalises observations. `actions` converts the way back.

    `input_space` and `actions.source` are the wrapped environment's spaces; `observation_space` and
    `actions.space` are the network's.
    """

    def __init__(
        self,
        input_space: Space,
        action_space: Space,
        n_stack: int = 1,
        normalize: NormalizerConfig | None = None,
    ) -> None:
        self.input_space = input_space
        self.n_stack = n_stack
        self.adapter = ObsAdapter(input_space)
        self.actions = ActionAdapter(action_space)
        self.stack = FrameStack(self.adapter.space, n_stack) if n_stack > 1 else None
        self.observation_space = self.stack.space if self.stack else self.adapter.space
        self.normalizer = Normalizer(self._space_under(normalize), normalize) if normalize else None
        self._stacks: Obs | None = None

    @property
    def normalizes_frames(self) -> bool:
        """Whether frames are normalised and then stacked, so that the zeros before an episode stay zeros."""
        return bool(self.stack and self.normalizer and self.normalizer.config.before_stacking)

    def _space_under(self, config: NormalizerConfig) -> Space:
        return self.adapter.space if config.before_stacking else self.observation_space

    def follow(self, normalizer: Normalizer) -> None:
        """Use another pipeline's statistics, also as they move."""
        space = self._space_under(normalizer.config)
        shapes = {key: part.shape for key, part in space_parts(space).items()}
        for key, stats in normalizer.obs_stats.items():
            if shapes.get(key) != stats.mean.shape:
                raise ValueError(
                    f"the model was trained on observations of shape {stats.mean.shape}, but these arguments "
                    f"give {space}. Use env_kwargs that keep that shape."
                )
        self.normalizer = normalizer

    def __call__(self, obs: Any, episode_start: ArrayLike | None = None) -> tuple[Obs, bool]:
        """The network's input as a batch, and whether `obs` was a single observation.

        With frame stacking, calls must follow the episodes' order, and `episode_start` marks first
        observations: one flag for all, or one per row.
        """
        batched = self.adapter.is_batch(obs)
        batch = self.adapter(obs, batched)
        if not batched:
            batch = map_obs(lambda part: part[None], batch)
        return self.process(batch, episode_start), not batched

    def process(self, batch: Obs, episode_start: ArrayLike | None = None) -> Obs:
        """Stacks and normalises a batch that is adapted already."""
        if self.normalizer and self.normalizes_frames:
            batch = self.normalizer.normalize_obs(batch)
        if self.stack:
            batch = self._stacked(self.stack, batch, episode_start)
        if self.normalizer and not self.normalizes_frames:
            batch = self.normalizer.normalize_obs(batch)
        return map_obs(np.ascontiguousarray, batch)

    def _stacked(self, stack: FrameStack, frames: Obs, episode_start: ArrayLike | None) -> Obs:
        rows = _rows(frames)
        if self._stacks is None or _rows(self._stacks) != rows:
            self._stacks = allocate(stack.space, rows)
        elif episode_start is not None:
            stack.clear(self._stacks, np.broadcast_to(np.asarray(episode_start, np.bool_), rows))
        stack.push(self._stacks, frames)
        return map_obs(np.copy, self._stacks)

    def to_json(self) -> dict[str, Any]:
        """All but the normaliser's statistics, which are in `state_dict`."""
        return {
            "observation_space": space_to_json(self.input_space),
            "action_space": space_to_json(self.actions.source),
            "frame_stack": self.n_stack,
            "normalize": asdict(self.normalizer.config) if self.normalizer else None,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            space_from_json(data["observation_space"]),
            space_from_json(data["action_space"]),
            data["frame_stack"],
            NormalizerConfig(**data["normalize"]) if data["normalize"] else None,
        )

    def state_dict(self) -> State:
        """Nested dicts of arrays only."""
        return self.normalizer.state_dict() if self.normalizer else {}

    def load_state_dict(self, state: State) -> None:
        if self.normalizer:
            self.normalizer.load_state_dict(state)


def _rows(batch: Obs) -> int:
    return len(next(iter(obs_parts(batch).values())))
