"""CrossQ's actor and critics, with batch renormalisation: Ioffe (2017), Algorithm 1."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.crossq.family import NormalizedPerceptron
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Group, Perceptron, Plan
from rldeck_engine.nets.torch import Assessment, Inputs, Networks, Stretch, make_extractor
from rldeck_engine.nets.torch.layers import Dense
from rldeck_engine.nets.torch.soft_actor import SoftActor

_MOST_STRETCH, _MOST_SHIFT = 3.0, 5.0  # the paper's r_max and d_max


class BatchRenorm(nn.Module):
    ra_mean: Tensor
    ra_var: Tensor
    steps: Tensor

    def __init__(self, width: int, architecture: Architecture) -> None:
        super().__init__()
        options = architecture.options
        self.momentum, self.eps = float(options["batch_norm_momentum"]), float(options["batch_norm_eps"])
        self.warmup_steps = int(options["renorm_warmup_steps"])
        self.scale, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("ra_mean", torch.zeros(width))
        self.register_buffer("ra_var", torch.ones(width))
        self.register_buffer("steps", torch.zeros(()))
        self.uses_batch = False

    def forward(self, rows: Tensor) -> Tensor:
        """All but the last product is on one number a feature, which spares passes over the batch."""
        if not self.uses_batch:
            return torch.addcmul(
                self.bias, rows - self.ra_mean, self.scale * (self.ra_var + self.eps).rsqrt()
            )
        mean = rows.mean(0)
        centred = rows - mean
        variance = (centred * centred).sum(0) / (len(rows) - 1)
        stretch, shift = self._corrections(mean.detach(), variance.detach())
        gain = self.scale * (variance / stretch.square() + self.eps).rsqrt()
        # A dead unit has no variance, and there the root has no slope.
        deviation = variance.clamp(min=torch.finfo(variance.dtype).tiny).sqrt()
        return torch.addcmul(self.bias + gain * deviation * (shift / stretch), centred, gain)

    def _corrections(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The paper's r and d, which turn the batch's statistics into the running ones. These then move."""
        deviation, is_warm = (self.ra_var + self.eps).sqrt(), self.steps > self.warmup_steps
        stretch = ((variance + self.eps).sqrt() / deviation).clamp(1 / _MOST_STRETCH, _MOST_STRETCH)
        shift = ((mean - self.ra_mean) / deviation).clamp(-_MOST_SHIFT, _MOST_SHIFT)
        self.ra_mean.lerp_(mean, self.momentum)
        self.ra_var.lerp_(variance, self.momentum)
        self.steps += 1
        return stretch.where(is_warm, 1.0), shift.where(is_warm, 0.0)


class NormalizedDense(Dense):
    """With the norms that its plan has, if any: one before each layer."""

    def __init__(self, owner: nn.Module, plan: Perceptron, architecture: Architecture) -> None:
        super().__init__(owner, plan, architecture.activation)
        self.norms: list[Callable[[Tensor], Tensor]] = []
        for name, width in plan.norms.items() if isinstance(plan, NormalizedPerceptron) else ():
            owner.set_submodule(name, norm := BatchRenorm(width, architecture))
            self.norms.append(norm)

    def latent(self, features: Tensor) -> Tensor:
        if not self.norms:
            return super().latent(features)
        features = self.norms[0](features)
        for layer, norm in zip(self.hidden, self.norms[1:], strict=True):
            features = norm(self.activate(layer(features)))
        return features


class NormalizedActor(SoftActor):
    def __init__(self, architecture: Architecture, plan: Callable[[int], Plan]) -> None:
        super().__init__(architecture, plan)
        self.dense = NormalizedDense(self, plan(self.n_features)["actor"].perceptrons[0], architecture)


class NormalizedCritics(nn.Module):
    """Several Q-functions, too wide to gain from stacking. They may borrow the actor's extractor."""

    def __init__(self, architecture: Architecture, plan: Group, borrowed: nn.Module | None) -> None:
        super().__init__()
        self.features_extractor = make_extractor(architecture)[0] if borrowed is None else borrowed
        self.trains_extractor = borrowed is None
        self.critics = [NormalizedDense(self, critic, architecture) for critic in plan.perceptrons]

    def forward(self, inputs: Inputs, actions: Tensor, train_extractor: bool = True) -> Tensor:
        """Every critic's values, shaped (critics, batch)."""
        with torch.set_grad_enabled(train_extractor and self.trains_extractor and torch.is_grad_enabled()):
            features = self.features_extractor(inputs)
        rows = torch.cat([features, actions], dim=1)
        return torch.stack([critic(rows).squeeze(1) for critic in self.critics])

    def judge(self, inputs: Inputs, actions: Tensor) -> Tensor:
        """The values by which the actor is trained."""
        return self.forward(inputs, actions, train_extractor=False)


class CrossQNetworks(Networks):
    family = "renormalized_soft_actor"

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.actor = NormalizedActor(architecture, self.plan)
        plan = self.plan(self.actor.n_features)
        shared = self.actor.features_extractor if architecture.share_features_extractor else None
        self.critic = NormalizedCritics(architecture, plan["critic"], shared)
        self.log_ent_coef = nn.Parameter(torch.zeros(1)) if "log_ent_coef" in plan else None

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        distribution = self.actor.forward(inputs)
        return distribution.mode() if noise is None else distribution.sample(noise)

    def assess(self, steps: Stretch) -> Assessment:
        return Assessment(self.critic(steps.inputs, steps.actions).amin(0), includes_entropy=True)

    @staticmethod
    @contextmanager
    def on_batch_statistics(network: nn.Module) -> Iterator[None]:
        """Within it, each pass of `network` normalises by its batch, and moves the running statistics."""
        norms = [module for module in network.modules() if isinstance(module, BatchRenorm)]
        for norm in norms:
            norm.uses_batch = True
        try:
            yield
        finally:
            for norm in norms:
                norm.uses_batch = False
