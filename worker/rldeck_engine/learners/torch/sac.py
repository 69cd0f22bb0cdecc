"""SAC's networks and losses."""

import torch
from torch import Tensor, nn

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats, SACStats, Transitions
from rldeck_engine.learners.settings import Optimizer, SACSettings
from rldeck_engine.learners.torch.base import Minibatch, Networks, TorchLearner, mean_of
from rldeck_engine.learners.torch.critics import Critics, squared_errors
from rldeck_engine.learners.torch.devices import Inputs
from rldeck_engine.learners.torch.distributions import (
    Gaussian,
    Squashed,
    StateDependentGaussian,
    exploration_std,
)
from rldeck_engine.learners.torch.extractors import make_extractor
from rldeck_engine.learners.torch.layers import Target, mlp

_LOG_STD_RANGE = (-20.0, 2.0)


class SoftActor(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.use_expln = architecture.use_expln
        self.n_outputs = architecture.n_outputs
        self.features_extractor, self.n_features = make_extractor(architecture)
        widths = [self.n_features, *architecture.actor_layers]
        self.latent_pi = mlp(widths, architecture.activation)
        self.mu: nn.Module = nn.Linear(widths[-1], self.n_outputs)
        self.log_std: nn.Linear | nn.Parameter
        if architecture.use_sde:
            self.log_std = nn.Parameter(
                torch.zeros(widths[-1], self.n_outputs if architecture.full_std else 1)
            )
            if architecture.clip_mean > 0:
                self.mu = nn.Sequential(self.mu, nn.Hardtanh(-architecture.clip_mean, architecture.clip_mean))
        else:
            self.log_std = nn.Linear(widths[-1], self.n_outputs)

    def forward(self, inputs: Inputs) -> Squashed:
        latent = self.latent_pi(self.features_extractor(inputs))
        mean = self.mu(latent)
        if isinstance(self.log_std, nn.Linear):
            return Squashed(Gaussian(mean, self.log_std(latent).clamp(*_LOG_STD_RANGE)))
        std = exploration_std(self.log_std, self.use_expln).expand(-1, self.n_outputs)
        return Squashed(StateDependentGaussian(mean, latent, std))


class SACNetworks(Networks):
    def __init__(self, architecture: Architecture, learn_ent_coef: bool) -> None:
        super().__init__()
        self.actor = SoftActor(architecture)
        shared = self.actor.features_extractor if architecture.share_features_extractor else None
        self.critic = Critics(architecture, self.actor.n_features, shared)
        self.critic_target = Critics(architecture, self.actor.n_features)
        self.log_ent_coef = nn.Parameter(torch.zeros(1)) if learn_ent_coef else None

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        distribution = self.actor.forward(inputs)
        return distribution.mode() if noise is None else distribution.sample(noise)


class TorchSAC(TorchLearner[SACNetworks]):
    def __init__(
        self, architecture: Architecture, settings: SACSettings, device: torch.device, seed: int
    ) -> None:
        super().__init__(architecture, SACNetworks(architecture, settings.learn_ent_coef), device, seed)
        self.settings = settings
        self._actor_optimizer = self._add_optimizer("actor", "actor.", settings.optimizer)
        self._critic_optimizer = self._add_optimizer("critic", "critic.", settings.optimizer)
        if settings.learn_ent_coef:
            self._ent_coef_optimizer = self._add_optimizer("ent_coef", "log_ent_coef", Optimizer())
        self._fixed_ent_coef = torch.tensor([settings.ent_coef], device=device)
        self._target = Target(self.networks.critic, self.networks.critic_target)

    def update(self, batches: Transitions, noise: Floats, learning_rate: float, first_step: int) -> SACStats:
        settings, actor, critic = self.settings, self.networks.actor, self.networks.critic
        log_ent_coef = self.networks.log_ent_coef
        noises = self._tensor(noise)
        critic_losses, actor_losses, ent_coefs, ent_coef_losses = [], [], [], []
        with self._training(actor, critic):
            for step, batch in enumerate(self._minibatches(batches)):
                now, following = [noises[step]] * 2 if self.architecture.use_sde else noises[step]
                actions, log_probs = actor(batch.inputs).sample_with_log_prob(now)

                # This step's other losses use the coefficient from before its own update.
                ent_coef = self._fixed_ent_coef if log_ent_coef is None else log_ent_coef.detach().exp()
                ent_coefs.append(ent_coef)
                if log_ent_coef is not None:
                    ent_coef_loss = -log_ent_coef[0] * (log_probs.detach().mean() + settings.target_entropy)
                    self._ent_coef_optimizer.minimize(ent_coef_loss, learning_rate)
                    ent_coef_losses.append(ent_coef_loss.detach())

                targets = self._target_values(batch, following, ent_coef)
                critic_loss = self._critic_loss(critic(batch.inputs, batch.actions), targets)
                self._critic_optimizer.minimize(critic_loss, learning_rate)
                critic_losses.append(critic_loss.detach())

                values = self._for_actor(critic.judge(batch.inputs, actions, critic.count))
                actor_loss = (ent_coef * log_probs - values).mean()
                self._actor_optimizer.minimize(actor_loss, learning_rate)
                actor_losses.append(actor_loss.detach())

                if (first_step + step) % settings.target_update_interval == 0:
                    self._target.update(settings.tau)
        return SACStats(
            mean_of(critic_losses),
            mean_of(actor_losses),
            mean_of(ent_coefs),
            mean_of(ent_coef_losses) if ent_coef_losses else None,
        )

    @torch.no_grad()
    def _target_values(self, batch: Minibatch, noise: Tensor, ent_coef: Tensor) -> Tensor:
        actions, log_probs = self.networks.actor(batch.next_inputs).sample_with_log_prob(noise)
        values = self._for_target(self.networks.critic_target(batch.next_inputs, actions))
        return torch.addcmul(batch.rewards, batch.discounts, values - ent_coef * log_probs)

    def _for_target(self, values: Tensor) -> Tensor:
        """What the target is made of, given all the critics' values."""
        return values.amin(0)

    def _for_actor(self, values: Tensor) -> Tensor:
        """What the actor maximises, given all the critics' values."""
        return values.min(0).values

    def _critic_loss(self, values: Tensor, targets: Tensor) -> Tensor:
        return 0.5 * squared_errors(values, targets)
