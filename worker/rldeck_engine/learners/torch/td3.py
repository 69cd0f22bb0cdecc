"""TD3's networks and losses. DDPG is TD3 with one critic, no delay and no target noise."""

import torch
from torch import Tensor, nn

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats, TD3Stats, Transitions
from rldeck_engine.learners.settings import TD3Settings
from rldeck_engine.learners.torch.base import Minibatch, Networks, TorchLearner, mean_of
from rldeck_engine.learners.torch.critics import Critics, squared_errors
from rldeck_engine.learners.torch.devices import Inputs
from rldeck_engine.learners.torch.extractors import make_extractor
from rldeck_engine.learners.torch.layers import Target, mlp


class DeterministicActor(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.features_extractor, self.n_features = make_extractor(architecture)
        widths = [self.n_features, *architecture.actor_layers]
        self.mu = mlp(widths, architecture.activation, architecture.n_outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        return torch.tanh(self.mu(self.features_extractor(inputs)))


class TD3Networks(Networks):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.actor = DeterministicActor(architecture)
        self.actor_target = DeterministicActor(architecture)
        self.critic, self.critic_target = (
            Critics(
                architecture,
                actor.n_features,
                actor.features_extractor if architecture.share_features_extractor else None,
            )
            for actor in (self.actor, self.actor_target)
        )

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        return self.actor.forward(inputs)


class TorchTD3(TorchLearner[TD3Networks]):
    def __init__(
        self, architecture: Architecture, settings: TD3Settings, device: torch.device, seed: int
    ) -> None:
        super().__init__(architecture, TD3Networks(architecture), device, seed)
        self.settings = settings
        self._actor_optimizer = self._add_optimizer("actor", "actor.", settings.optimizer)
        self._critic_optimizer = self._add_optimizer("critic", "critic.", settings.optimizer)
        networks = self.networks
        self._targets = (
            Target(networks.critic, networks.critic_target),
            Target(networks.actor, networks.actor_target),
        )

    def update(self, batches: Transitions, noise: Floats, learning_rate: float, n_updates: int) -> TD3Stats:
        settings, actor, critic = self.settings, self.networks.actor, self.networks.critic
        limit = settings.target_noise_clip
        smoothing = (self._tensor(noise) * settings.target_policy_noise).clamp_(-limit, limit)
        critic_losses, actor_losses = [], []
        with self._training(actor, critic):
            for step, batch in enumerate(self._minibatches(batches)):
                targets = self._target_values(batch, smoothing[step])
                critic_loss = squared_errors(critic(batch.inputs, batch.actions), targets)
                self._critic_optimizer.minimize(critic_loss, learning_rate)
                critic_losses.append(critic_loss.detach())
                if (n_updates + step + 1) % settings.policy_delay == 0:
                    actor_loss = -critic.judge(batch.inputs, actor(batch.inputs), count=1).mean()
                    self._actor_optimizer.minimize(actor_loss, learning_rate)
                    actor_losses.append(actor_loss.detach())
                    for target in self._targets:
                        target.update(settings.tau)
        return TD3Stats(mean_of(critic_losses), mean_of(actor_losses) if actor_losses else None)

    @torch.no_grad()
    def _target_values(self, batch: Minibatch, smoothing: Tensor) -> Tensor:
        actions = (self.networks.actor_target(batch.next_inputs) + smoothing).clamp_(-1, 1)
        values = self.networks.critic_target(batch.next_inputs, actions).amin(0)
        return torch.addcmul(batch.rewards, batch.discounts, values)
