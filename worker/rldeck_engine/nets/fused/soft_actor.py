"""Soft actors: squashed Gaussians whose samples can be differentiated."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.arrays import Floats
from rldeck_engine.kernels.gaussian import EPSILON, HALF_LOG_TWO_PI
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.critics import Critics
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import TrainedWeights

_LOG_STD_MIN, _LOG_STD_MAX = -20, 2


class Gaussian(NamedTuple):
    """A sample before squashing: `mean + offset`. Each field is (B, action_dim)."""

    mean: Floats
    offset: Floats
    deviation: Floats


class SoftActor(ABC):
    """`backward` differentiates the latest `sample`."""

    _network: Network

    @abstractmethod
    def _mean(self, outputs: Floats) -> Floats: ...

    @abstractmethod
    def _draw(self, outputs: Floats, noise: Floats) -> Gaussian: ...

    @abstractmethod
    def _backward(self, by_sample: Floats, log_prob_slope: float) -> None:
        """Given the loss's gradient in the unsquashed sample, and its slope in the Gaussian's log-density."""

    def act(self, observations: Floats, noise: Floats | None) -> Floats:
        if noise is None:
            return np.tanh(self._mean(self._network.infer(observations)))
        gaussian = self._draw(self._network.forward(observations), noise)
        actions: Floats = np.tanh(gaussian.mean + gaussian.offset)
        return actions

    def sample(self, observations: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Actions and their log-probabilities."""
        self._outputs, self._noise = self._network.forward(observations), noise
        self._gaussian = mean, offset, deviation = self._draw(self._outputs, noise)
        self._actions = np.tanh(mean + offset)
        stretch = 1 - np.square(self._actions) + EPSILON
        surprise = 0.5 * np.square(offset / deviation) + np.log(deviation * stretch) + HALF_LOG_TWO_PI
        return self._actions, -surprise.sum(axis=1)

    def backward(self, action_gradients: Floats, log_prob_slope: float) -> None:
        slope_of_tanh = 1 - np.square(self._actions)
        by_action = action_gradients + 2 * log_prob_slope * self._actions / (slope_of_tanh + EPSILON)
        self._backward(by_action * slope_of_tanh, log_prob_slope)


class DiagonalActor(SoftActor):
    """A second head gives the logarithm of the deviation."""

    def __init__(self, architecture: Architecture, weights: TrainedWeights) -> None:
        self._size = architecture.action_dim
        self._network = Network(weights, architecture.activation)

    def _mean(self, outputs: Floats) -> Floats:
        return outputs[:, : self._size]

    def _draw(self, outputs: Floats, noise: Floats) -> Gaussian:
        deviation = np.exp(outputs[:, self._size :].clip(_LOG_STD_MIN, _LOG_STD_MAX))
        return Gaussian(self._mean(outputs), deviation * noise, deviation)

    def _backward(self, by_sample: Floats, log_prob_slope: float) -> None:
        log_std = self._outputs[:, self._size :]
        unclipped = (log_std >= _LOG_STD_MIN) & (log_std <= _LOG_STD_MAX)
        by_log_std = (by_sample * self._gaussian.offset - log_prob_slope) * unclipped
        self._network.backward(np.concatenate([by_sample, by_log_std], axis=1))


class StateDependentActor(SoftActor):
    """gSDE: the offset is `latent @ (std * noise)`, and its gradient also trains the latent features."""

    def __init__(self, architecture: Architecture, weights: TrainedWeights) -> None:
        self._network = Network(weights, architecture.activation, side_gradients=True)
        self._log_std = weights.named["actor.log_std"]
        self._log_std_gradients = weights.named_gradients["actor.log_std"]
        self._shape = (len(self._log_std), architecture.action_dim)
        self._limit = architecture.clip_mean if architecture.clip_mean > 0 else np.inf
        self._use_expln = architecture.use_expln

    def _mean(self, outputs: Floats) -> Floats:
        return outputs.clip(-self._limit, self._limit)

    def _std(self) -> tuple[Floats, Floats]:
        """The deviations, (latent, action_dim), and their slopes in `log_std`."""
        std = slopes = np.exp(self._log_std)
        if self._use_expln:
            above_one, shifted = self._log_std > 0, np.maximum(self._log_std, 0) + EPSILON
            std = np.where(above_one, np.log1p(shifted) + 1, std)
            slopes = np.where(above_one, 1 / (1 + shifted), slopes)
        return std * np.ones(self._shape, np.float32), slopes

    def _draw(self, outputs: Floats, noise: Floats) -> Gaussian:
        latent, (std, _) = self._network.latent, self._std()
        # Acting has one matrix of noise for each row, and training one for the whole batch.
        offset = latent @ (std * noise) if noise.ndim == 2 else np.einsum("bl,bla->ba", latent, std * noise)
        return Gaussian(self._mean(outputs), offset, np.sqrt(np.square(latent) @ np.square(std) + EPSILON))

    def _backward(self, by_sample: Floats, log_prob_slope: float) -> None:
        latent, (std, std_slopes) = self._network.latent, self._std()
        offset, variance = self._gaussian.offset, np.square(self._gaussian.deviation)
        by_offset = by_sample - log_prob_slope * offset / variance
        twice_by_variance = log_prob_slope * (np.square(offset) / variance - 1) / variance

        by_std = (latent.T @ by_offset) * self._noise + (np.square(latent).T @ twice_by_variance) * std
        if self._log_std.shape != self._shape:
            by_std = by_std.sum(axis=1, keepdims=True)
        self._log_std_gradients[...] = by_std * std_slopes

        by_latent = np.dot(by_offset, (std * self._noise).T) + latent * np.dot(
            twice_by_variance, np.square(std).T
        )
        self._network.backward(by_sample * (np.abs(self._outputs) < self._limit), by_latent)


class FusedSoftActor(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        actor = StateDependentActor if architecture.use_sde else DiagonalActor
        self.actor = actor(architecture, self.groups["actor"])
        self.critics = Critics(architecture, self.groups["critic"], self.targets["critic"])

    @np.errstate(all="ignore")
    def act(self, observations: Any, noise: Floats | None, masks: object = None) -> Floats:
        return self.actor.act(observations, noise)
