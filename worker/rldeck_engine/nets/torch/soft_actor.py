"""A squashed Gaussian actor, and its critics."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch.critics import Critics, lowest_estimate
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.distributions import Gaussian, Squashed, StateDependentGaussian, exploration_std
from rldeck_engine.nets.torch.extractors import make_extractor
from rldeck_engine.nets.torch.layers import Dense, add_arrays
from rldeck_engine.nets.torch.networks import Assessment, Networks, Stretch

_LOG_STD_RANGE = (-20.0, 2.0)


class SoftActor(nn.Module):
    log_std: nn.Parameter

    def __init__(self, architecture: Architecture, plan: Callable[[int], Plan]) -> None:
        super().__init__()
        self.architecture = architecture
        self.features_extractor, self.n_features = make_extractor(architecture)
        group = plan(self.n_features)["actor"]
        self.dense = Dense(self, group.perceptrons[0], architecture.activation)
        add_arrays(self, group)

    def forward(self, inputs: Inputs) -> Squashed:
        architecture, heads = self.architecture, self.dense.heads
        latent = self.dense.latent(self.features_extractor(inputs))
        mean = heads[0](latent)
        if not architecture.use_sde:
            return Squashed(Gaussian(mean, heads[1](latent).clamp(*_LOG_STD_RANGE)))
        if architecture.clip_mean > 0:
            mean = functional.hardtanh(mean, -architecture.clip_mean, architecture.clip_mean)
        std = exploration_std(self.log_std, architecture.use_expln).expand(-1, mean.shape[1])
        return Squashed(StateDependentGaussian(mean, latent, std))


class SoftActorCritics(Networks):
    family = "soft_actor"

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.actor = SoftActor(architecture, self.plan)
        plan = self.plan(self.actor.n_features)
        shared = self.actor.features_extractor if architecture.share_features_extractor else None
        self.critic = Critics(architecture, plan["critic"], shared)
        self.critic_target = Critics(architecture, plan["critic"])
        self.log_ent_coef = nn.Parameter(torch.zeros(1)) if "log_ent_coef" in plan else None

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        distribution = self.actor.forward(inputs)
        return distribution.mode() if noise is None else distribution.sample(noise)

    def assess(self, steps: Stretch) -> Assessment:
        values = self.critic(steps.inputs, steps.actions)
        return Assessment(lowest_estimate(values, self.architecture.n_critics), includes_entropy=True)
