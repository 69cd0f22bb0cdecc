"""What the batches that step real environments have in common."""

from abc import abstractmethod

import numpy as np

from rldeck.spec.masking import action_obstacle
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.masks import UNMASKED, Masking, choice_sizes
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.spaces import Obs, Space, State, describe_space


class SourceVecEnv(VecEnv):
    """A batch whose observations are adapted, but neither stacked nor normalised."""

    def __init__(
        self, n_envs: int, input_space: Space, action_space: Space, seed: int, masking: Masking = UNMASKED
    ) -> None:
        self.pipeline = ObsPipeline(input_space, action_space)
        super().__init__(n_envs, self.pipeline.observation_space, self.pipeline.actions.space)
        self.restarted: list[int] = []
        """The environments that the last `load_state_dict` had to give a new episode."""
        self._first_seed: int | None = seed
        self._reset_ahead = False
        width = sum(choice_sizes(action_space))
        if masking.wanted is True and not width:
            raise ValueError(f"{action_obstacle(describe_space(action_space))}. Leave action_masking out.")
        self.masking = masking if width else UNMASKED
        """It stays `auto` for as long as no mask has been seen."""
        if self.masking.wanted:
            self.masks = np.ones((n_envs, width), np.bool_)
            self.final_masks = self.masks.copy() if masking.of_final_obs else None

    def look_for_masks(self) -> None:
        """Settle `auto`. That takes the first reset, which is therefore made now and not again."""
        if self.masking.wanted == "auto" and self.masks is not None:
            self.reset()
            self._reset_ahead = True

    def settle_masking(self, are_given: bool) -> None:
        """A reset has shown whether the environment gives masks."""
        if self.masking.wanted != "auto":
            return
        if are_given:
            self.masking = self.masking._replace(wanted=True)
        else:
            self.masks = self.final_masks = None

    def reset(self, seed: int | None = None) -> Obs:
        if seed is not None or not self._reset_ahead:
            self._reset(self._first_seed if seed is None else seed)
        self._first_seed, self._reset_ahead = None, False
        self.terminated[:] = self.truncated[:] = False
        self.episodes.clear()
        return self.obs

    def load_state_dict(self, state: State) -> list[str]:
        self.restarted = self._restore(state)
        self._first_seed, self._reset_ahead = None, False
        self.terminated[:] = self.truncated[:] = False
        self.episodes.clear()
        if not self.restarted:
            return []
        return [
            f"The resume is not exact: {len(self.restarted)} of {self.n_envs} environments could not be "
            "returned to their saved state, and began a new episode."
        ]

    @abstractmethod
    def _reset(self, seed: int | None) -> None: ...

    @abstractmethod
    def _restore(self, state: State) -> list[int]:
        """Rebuild the episodes in progress, and return the environments where that failed."""
