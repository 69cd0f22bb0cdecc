"""A stochastic policy and a state value."""

from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.torch import distributions
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.extractors import make_extractor
from rldeck_engine.nets.torch.layers import Dense, add_arrays
from rldeck_engine.nets.torch.networks import Networks


class ActorCritic(Networks):
    family = "actor_critic"
    log_std: nn.Parameter

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.features_extractor, n_features = make_extractor(architecture)
        shared = architecture.share_features_extractor or architecture.is_flat
        self.vf_features_extractor = None if shared else make_extractor(architecture)[0]
        (group,) = self.plan(n_features).values()
        self.actor, self.critic = (Dense(self, plan, architecture.activation) for plan in group.perceptrons)
        add_arrays(self, group)

    def act(self, inputs: Inputs, noise: Tensor | None, masks: Tensor | None = None) -> Tensor:
        distribution = self._distribution(self.features_extractor(inputs), masks)
        return distribution.mode() if noise is None else distribution.sample(noise)

    def values(self, inputs: Inputs) -> Tensor:
        separate = self.vf_features_extractor
        return self.critic((self.features_extractor if separate is None else separate)(inputs)).squeeze(1)

    def forward(
        self, inputs: Inputs, masks: Tensor | None = None
    ) -> tuple[distributions.Distribution, Tensor]:
        features = self.features_extractor(inputs)
        shared = self.vf_features_extractor is None
        values = self.critic(features).squeeze(1) if shared else self.values(inputs)
        return self._distribution(features, masks), values

    def _distribution(self, features: Tensor, masks: Tensor | None) -> distributions.Distribution:
        architecture = self.architecture
        latent = self.actor.latent(features)
        outputs = self.actor.heads[0](latent)
        if not architecture.is_continuous:
            return distributions.over_choices(architecture.action_space, outputs, masks)
        if not architecture.use_sde:
            return distributions.Gaussian(outputs, self.log_std)
        std = distributions.exploration_std(self.log_std, architecture.use_expln).expand(-1, outputs.shape[1])
        # On policy, the features that shape the noise are not trained through it.
        gaussian = distributions.StateDependentGaussian(outputs, latent.detach(), std)
        return distributions.Squashed(gaussian) if architecture.squash_output else gaussian
