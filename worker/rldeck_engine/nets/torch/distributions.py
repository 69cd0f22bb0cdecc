"""Action distributions. Each turns noise that the caller drew into actions, so none holds a generator.

They are a few tensor operations each: `torch.distributions` validates and broadcasts its arguments on
every call, which costs more than a small network's forward pass.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import torch
from gymnasium import spaces
from torch import Tensor
from torch.nn import functional

from rldeck_engine.envs.spaces import Space
from rldeck_engine.kernels.categorical import RULED_OUT

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
EPSILON = 1e-6
_LARGEST_TANH = 1.0 - torch.finfo(torch.float32).eps


class Distribution(Protocol):
    """A batch of distributions over actions. Log-probabilities and entropies have one value a row."""

    def mode(self) -> Tensor: ...

    def sample(self, noise: Tensor) -> Tensor: ...

    def log_prob(self, actions: Tensor) -> Tensor: ...

    def entropy(self) -> Tensor | None:
        """None where there is no closed form."""


def only_valid(values: Tensor, masks: Tensor | None) -> Tensor:
    """Logits or action values, with those of invalid actions so low that they have no chance."""
    return values if masks is None else torch.where(masks, values, float(RULED_OUT))


class Categorical:
    """One choice among `n`. The noise is one uniform number a row, read against the cumulative sum."""

    def __init__(self, logits: Tensor, masks: Tensor | None = None) -> None:
        self.log_probs, self.masks = only_valid(logits, masks).log_softmax(-1), masks

    def mode(self) -> Tensor:
        return self._checked(self.log_probs.argmax(-1))

    def sample(self, noise: Tensor) -> Tensor:
        # Leaving out the last bound keeps the choice in range when the sum rounds to below one.
        bounds = self.log_probs[:, :-1].exp().cumsum(-1)
        choices = (bounds <= noise.reshape(-1, 1)).sum(-1)
        if self.masks is not None:  # rounding may then also lead to an invalid one: take the valid one before
            order = torch.arange(self.masks.shape[1], device=choices.device)
            choices = (order * (self.masks & (order <= choices.unsqueeze(1)))).amax(1)
        return self._checked(choices)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(1, actions.long().reshape(-1, 1)).squeeze(1)

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum(-1)

    def _checked(self, choices: Tensor) -> Tensor:
        """An integer cannot carry NaN, so -1 stands for it. The softmax spreads one NaN over its row."""
        return choices.masked_fill(self.log_probs[:, 0].isnan(), -1)


class MultiCategorical:
    """Independent choices. The noise is one uniform number for each."""

    def __init__(self, logits: Tensor, sizes: Sequence[int], masks: Tensor | None = None) -> None:
        shares = [None] * len(sizes) if masks is None else masks.split(list(sizes), dim=1)
        self.parts = list(map(Categorical, logits.split(list(sizes), dim=1), shares))

    def mode(self) -> Tensor:
        return torch.stack([part.mode() for part in self.parts], dim=1)

    def sample(self, noise: Tensor) -> Tensor:
        return torch.stack([part.sample(noise[:, i]) for i, part in enumerate(self.parts)], dim=1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return torch.stack([part.log_prob(actions[:, i]) for i, part in enumerate(self.parts)]).sum(0)

    def entropy(self) -> Tensor:
        return torch.stack([part.entropy() for part in self.parts]).sum(0)


class Bernoulli:
    """Independent switches. The noise is one uniform number for each."""

    def __init__(self, logits: Tensor) -> None:
        self.logits = logits

    def mode(self) -> Tensor:
        return (self.logits > 0).float()

    def sample(self, noise: Tensor) -> Tensor:
        return (noise < self.logits.sigmoid()).float()

    def log_prob(self, actions: Tensor) -> Tensor:
        return -self._cross_entropy(actions.float())

    def entropy(self) -> Tensor:
        return self._cross_entropy(self.logits.sigmoid())

    def _cross_entropy(self, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.logits, targets, reduction="none").sum(-1)


def over_choices(space: Space, logits: Tensor, masks: Tensor | None = None) -> Distribution:
    """The distribution that `logits` give over a Discrete, MultiDiscrete or MultiBinary space."""
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(logits, space.nvec.tolist(), masks)
    return Bernoulli(logits) if isinstance(space, spaces.MultiBinary) else Categorical(logits, masks)


def probabilities_of(distribution: object) -> Tensor | None:
    """Of each choice, or of each switch being on. None for any but those distributions."""
    if isinstance(distribution, MultiCategorical):
        return torch.cat([part.log_probs for part in distribution.parts], dim=1).exp()
    if isinstance(distribution, Bernoulli):
        return distribution.logits.sigmoid()
    return distribution.log_probs.exp() if isinstance(distribution, Categorical) else None


class Gaussian:
    """A diagonal Gaussian. The noise is standard normal, shaped like the mean."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean = mean
        self.log_std = log_std

    def mode(self) -> Tensor:
        return self.mean

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise)

    def log_prob(self, actions: Tensor) -> Tensor:
        scaled = (actions - self.mean) / self.log_std.exp()
        return -(torch.addcmul(self.log_std, scaled, scaled, value=0.5) + HALF_LOG_TWO_PI).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + (0.5 + HALF_LOG_TWO_PI)).sum(-1).expand(len(self.mean))


class StateDependentGaussian(Gaussian):
    """Generalised state-dependent exploration (gSDE): the offset is `latent @ (std * noise)`.

    The noise is standard normal, either one `(latent, actions)` matrix for the whole batch or one a row.
    """

    def __init__(self, mean: Tensor, latent: Tensor, std: Tensor) -> None:
        variance = latent.square() @ std.square()
        super().__init__(mean, 0.5 * (variance + EPSILON).log())
        self.latent = latent
        self.std = std

    def sample(self, noise: Tensor) -> Tensor:
        weights = self.std * noise
        if weights.dim() == 2:
            return torch.addmm(self.mean, self.latent, weights)
        return self.mean + (self.latent.unsqueeze(1) @ weights).squeeze(1)


def exploration_std(log_std: Tensor, use_expln: bool) -> Tensor:
    """gSDE's deviations. With `use_expln` they grow like a logarithm above one, so they cannot explode."""
    if not use_expln:
        return log_std.exp()
    above_one = (log_std.clamp(min=0) + EPSILON).log1p() + 1
    return torch.where(log_std > 0, above_one, log_std.clamp(max=0).exp())


class Squashed:
    """The tanh of a Gaussian, for actions in (-1, 1)."""

    def __init__(self, gaussian: Gaussian) -> None:
        self.gaussian = gaussian

    def mode(self) -> Tensor:
        return self.gaussian.mode().tanh()

    def sample(self, noise: Tensor) -> Tensor:
        return self.gaussian.sample(noise).tanh()

    def log_prob(self, actions: Tensor) -> Tensor:
        inside = actions.clamp(-_LARGEST_TANH, _LARGEST_TANH)
        return self._log_prob(inside.atanh(), inside)

    def sample_with_log_prob(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Skips the round trip through `atanh`, which loses the sample where tanh saturates."""
        unbounded = self.gaussian.sample(noise)
        actions = unbounded.tanh()
        return actions, self._log_prob(unbounded, actions)

    def entropy(self) -> None:
        return None

    def _log_prob(self, unbounded: Tensor, actions: Tensor) -> Tensor:
        return self.gaussian.log_prob(unbounded) - (1 - actions.square() + EPSILON).log().sum(-1)
