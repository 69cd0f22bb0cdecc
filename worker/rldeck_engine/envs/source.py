"""What the batches that step real environments have in common."""

from abc import abstractmethod

from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.spaces import Obs, Space, State


class SourceVecEnv(VecEnv):
    """A batch whose observations are adapted, but neither stacked nor normalised."""

    def __init__(self, n_envs: int, input_space: Space, action_space: Space, seed: int) -> None:
        self.pipeline = ObsPipeline(input_space, action_space)
        super().__init__(n_envs, self.pipeline.observation_space, self.pipeline.actions.space)
        self.restarted: list[int] = []
        """The environments that the last `load_state_dict` had to give a new episode."""
        self._first_seed: int | None = seed

    def reset(self, seed: int | None = None) -> Obs:
        self._reset(self._first_seed if seed is None else seed)
        self._first_seed = None
        self.terminated[:] = self.truncated[:] = False
        self.episodes.clear()
        return self.obs

    def load_state_dict(self, state: State) -> list[str]:
        self.restarted = self._restore(state)
        self._first_seed = None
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
