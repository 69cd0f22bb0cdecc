"""PPO's and A2C's networks and losses. Evolution strategies use the same actor."""

import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import A2CStats, Array, Floats, Indices, Observations, PPOStats, Rollout
from rldeck_engine.learners.settings import ActorCriticSettings
from rldeck_engine.learners.torch import distributions
from rldeck_engine.learners.torch.base import Networks, TorchLearner
from rldeck_engine.learners.torch.devices import Inputs, take, to_array, to_inputs
from rldeck_engine.learners.torch.extractors import make_extractor
from rldeck_engine.learners.torch.layers import mlp

# PPO stops an update when the policy has moved this many times further than `target_kl`.
_KL_TOLERANCE = 1.5


class ActorCritic(Networks):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.n_outputs = architecture.n_outputs
        self.features_extractor, n_features = make_extractor(architecture)
        shared = architecture.share_features_extractor or architecture.is_flat
        self.vf_features_extractor = None if shared else make_extractor(architecture)[0]
        actor = [n_features, *architecture.actor_layers]
        critic = [n_features, *architecture.critic_layers]
        self.mlp_extractor = nn.ModuleDict(
            {
                "policy_net": mlp(actor, architecture.activation),
                "value_net": mlp(critic, architecture.activation),
            }
        )
        self.action_net = nn.Linear(actor[-1], self.n_outputs)
        self.value_net = nn.Linear(critic[-1], 1)
        if architecture.use_sde:
            self.log_std = nn.Parameter(
                torch.zeros(actor[-1], self.n_outputs if architecture.full_std else 1)
            )
        elif architecture.is_continuous:
            self.log_std = nn.Parameter(torch.zeros(self.n_outputs))

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        distribution = self._distribution(self.features_extractor(inputs))
        return distribution.mode() if noise is None else distribution.sample(noise)

    def values(self, inputs: Inputs) -> Tensor:
        separate = self.vf_features_extractor
        return self._values((self.features_extractor if separate is None else separate)(inputs))

    def forward(self, inputs: Inputs) -> tuple[distributions.Distribution, Tensor]:
        features = self.features_extractor(inputs)
        values = self._values(features) if self.vf_features_extractor is None else self.values(inputs)
        return self._distribution(features), values

    def _values(self, features: Tensor) -> Tensor:
        values: Tensor = self.value_net(self.mlp_extractor["value_net"](features))
        return values.squeeze(1)

    def _distribution(self, features: Tensor) -> distributions.Distribution:
        architecture = self.architecture
        latent = self.mlp_extractor["policy_net"](features)
        outputs = self.action_net(latent)
        space = architecture.action_space
        if isinstance(space, spaces.Discrete):
            return distributions.Categorical(outputs)
        if isinstance(space, spaces.MultiDiscrete):
            return distributions.MultiCategorical(outputs, space.nvec.tolist())
        if isinstance(space, spaces.MultiBinary):
            return distributions.Bernoulli(outputs)
        if not architecture.use_sde:
            return distributions.Gaussian(outputs, self.log_std)
        std = distributions.exploration_std(self.log_std, architecture.use_expln).expand(-1, self.n_outputs)
        # On policy, the features that shape the noise are not trained through it.
        gaussian = distributions.StateDependentGaussian(outputs, latent.detach(), std)
        return distributions.Squashed(gaussian) if architecture.squash_output else gaussian


class TorchActorCritic(TorchLearner[ActorCritic]):
    def __init__(
        self, architecture: Architecture, settings: ActorCriticSettings, device: torch.device, seed: int
    ) -> None:
        super().__init__(architecture, ActorCritic(architecture), device, seed)
        self.settings = settings
        self._optimizer = self._add_optimizer("policy", "", settings.optimizer, settings.max_grad_norm)

    @torch.no_grad()
    def values(self, observations: Observations) -> Floats:
        return to_array(self.networks.values(self._inputs(observations)))

    @torch.no_grad()
    def evaluate(self, observations: Observations, actions: Array) -> tuple[Floats, Floats]:
        distribution, values = self.networks(self._inputs(observations))
        return to_array(values), to_array(distribution.log_prob(self._tensor(actions)))

    @torch.no_grad()
    def act_and_evaluate(self, observations: Observations, noise: Floats) -> tuple[Array, Floats, Floats]:
        distribution, values = self.networks(self._inputs(observations))
        actions = distribution.sample(self._tensor(noise))
        # A diverged policy's discrete action is -1, which is no index.
        log_probs = distribution.log_prob(actions if actions.is_floating_point() else actions.clamp(min=0))
        return to_array(actions), to_array(values), to_array(log_probs)

    def update_ppo(
        self,
        rollout: Rollout,
        orders: Indices,
        learning_rate: float,
        clip_range: float,
        clip_range_vf: float | None,
    ) -> PPOStats:
        observations, actions = to_inputs(rollout.observations, self.device), self._tensor(rollout.actions)
        columns = (rollout.values, rollout.log_probs, rollout.advantages, rollout.returns)
        targets = torch.stack([self._tensor(column) for column in columns])
        target_kl = self.settings.target_kl
        epochs: list[list[Tensor]] = []
        with self._training(self.networks):
            for order in self._tensor(orders):
                epochs.append([])
                for rows in order.split(self.settings.batch_size):
                    inputs = self._encode(take(observations, rows))
                    loss, stats = self._ppo_loss(
                        inputs,
                        actions.index_select(0, rows),
                        targets.index_select(1, rows),
                        clip_range,
                        clip_range_vf,
                    )
                    epochs[-1].append(stats)
                    if target_kl is not None and stats[_APPROX_KL].item() > _KL_TOLERANCE * target_kl:
                        return _summarize(epochs)
                    self._optimizer.minimize(loss, learning_rate)
        return _summarize(epochs)

    def update_a2c(self, rollout: Rollout, learning_rate: float) -> A2CStats:
        with self._training(self.networks):
            inputs, actions = self._inputs(rollout.observations), self._tensor(rollout.actions)
            values, log_probs, entropy_loss = self._forward(inputs, actions)
            policy_loss = -(self._normalized(self._tensor(rollout.advantages)) * log_probs).mean()
            value_loss = functional.mse_loss(values, self._tensor(rollout.returns))
            self._optimizer.minimize(self._total(policy_loss, value_loss, entropy_loss), learning_rate)
        return A2CStats(*torch.stack([policy_loss, value_loss, entropy_loss]).tolist())

    def _ppo_loss(
        self, inputs: Inputs, actions: Tensor, targets: Tensor, clip_range: float, clip_range_vf: float | None
    ) -> tuple[Tensor, Tensor]:
        """The loss, and its statistics in the order of `PPOStats`."""
        old_values, old_log_probs, advantages, returns = targets.unbind()
        values, log_probs, entropy_loss = self._forward(inputs, actions)
        advantages = self._normalized(advantages)
        log_ratio = log_probs - old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
        policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).mean()
        if clip_range_vf is not None:
            values = old_values + (values - old_values).clamp(-clip_range_vf, clip_range_vf)
        value_loss = functional.mse_loss(values, returns)
        loss = self._total(policy_loss, value_loss, entropy_loss)
        with torch.no_grad():
            clip_fraction = (ratio != clipped).float().mean()
            approx_kl = (ratio - 1 - log_ratio).mean()
            return loss, torch.stack([policy_loss, value_loss, entropy_loss, clip_fraction, approx_kl, loss])

    def _forward(self, inputs: Inputs, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Values, log-probabilities and the entropy loss."""
        distribution, values = self.networks(inputs)
        log_probs = distribution.log_prob(actions)
        with torch.set_grad_enabled(self.settings.ent_coef != 0):
            entropy = distribution.entropy()
            entropy_loss = log_probs.mean() if entropy is None else -entropy.mean()
        return values, log_probs, entropy_loss

    def _normalized(self, advantages: Tensor) -> Tensor:
        if not self.settings.normalize_advantage or len(advantages) == 1:
            return advantages
        std, mean = torch.std_mean(advantages)
        return (advantages - mean) / (std + 1e-8)

    def _total(self, policy_loss: Tensor, value_loss: Tensor, entropy_loss: Tensor) -> Tensor:
        settings = self.settings
        return policy_loss.add(value_loss, alpha=settings.vf_coef).add(entropy_loss, alpha=settings.ent_coef)


_APPROX_KL = PPOStats._fields.index("approx_kl")


def _summarize(epochs: list[list[Tensor]]) -> PPOStats:
    table = torch.stack([stats for epoch in epochs for stats in epoch]).cpu()
    policy_loss, value_loss, entropy_loss, clip_fraction, _, _ = table.mean(0).tolist()
    approx_kl = table[-len(epochs[-1]) :, _APPROX_KL].mean().item()
    last_loss = table[-1, -1].item()
    return PPOStats(policy_loss, value_loss, entropy_loss, clip_fraction, approx_kl, last_loss, len(epochs))
