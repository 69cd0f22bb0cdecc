"""Running statistics that scale observations and rewards, as Stable-Baselines3's VecNormalize does."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.spaces import Array, Obs, Space, State, is_image, space_parts


@dataclass(frozen=True)
class NormalizerConfig:
    norm_obs: bool = True
    norm_reward: bool = True
    clip_obs: float = 10.0
    clip_reward: float = 10.0
    gamma: float = 0.99
    epsilon: float = 1e-8
    norm_obs_keys: tuple[str, ...] | None = None
    before_stacking: bool = False


class RunningStats:
    """Mean, variance and count. They are views of one array, which is all that a kernel needs to be given."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        size = int(np.prod(shape))
        self.packed = np.concatenate([np.zeros(size), np.ones(size), [1e-4]])
        self.mean = self.packed[:size].reshape(shape)
        self.var = self.packed[size:-1].reshape(shape)

    @property
    def count(self) -> float:
        return float(self.packed[-1])

    def state_dict(self) -> State:
        return {"mean": self.mean.copy(), "var": self.var.copy(), "count": self.packed[-1:].copy()}

    def load_state_dict(self, state: State) -> None:
        self.mean[...], self.var[...], self.packed[-1:] = state["mean"], state["var"], state["count"]


class Normalizer:
    """Applies the statistics. Only a training environment updates them.

    Images and discrete observations are left alone, so that frames stay bytes.
    """

    def __init__(self, space: Space, config: NormalizerConfig) -> None:
        self.config = config
        boxes = {
            key: part
            for key, part in space_parts(space).items()
            if isinstance(part, spaces.Box) and not is_image(part)
        }
        keys = list(boxes) if config.norm_obs_keys is None else config.norm_obs_keys
        if unknown := [key for key in keys if key not in boxes]:
            raise ValueError(f"norm_obs_keys names {unknown}, but only {list(boxes)} can be normalised")
        self.obs_stats = {key: RunningStats(boxes[key].shape) for key in keys if config.norm_obs}
        self.return_stats = RunningStats(())

    def normalize_obs(self, obs: Obs) -> Obs:
        """One raw observation or a batch. Parts that are not normalised are returned uncopied."""
        if isinstance(obs, dict):
            return {key: self._scale(key, part) for key, part in obs.items()}
        return self._scale("obs", obs)

    def _scale(self, key: str, values: Array) -> Array:
        stats = self.obs_stats.get(key)
        if stats is None:
            return values
        return _clip((values - stats.mean) / np.sqrt(stats.var + self.config.epsilon), self.config.clip_obs)

    def normalize_reward(self, rewards: Array) -> Array:
        """Rewards divided by the deviation of the discounted return."""
        if not self.config.norm_reward:
            return rewards
        return _clip(rewards / np.sqrt(self.return_stats.var + self.config.epsilon), self.config.clip_reward)

    def state_dict(self) -> State:
        return {
            "obs": {key: stats.state_dict() for key, stats in self.obs_stats.items()},
            "returns": self.return_stats.state_dict(),
        }

    def load_state_dict(self, state: State) -> None:
        for key, stats in self.obs_stats.items():
            stats.load_state_dict(state["obs"][key])
        self.return_stats.load_state_dict(state["returns"])


def _clip(values: Array, limit: float) -> Array:
    return np.asarray(values.clip(-limit, limit), np.float32)
