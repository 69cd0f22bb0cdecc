"""An actor that gives one continuous action, and its critics."""

from collections.abc import Callable

from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch.critics import Critics, lowest_estimate
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.extractors import make_extractor
from rldeck_engine.nets.torch.layers import Dense
from rldeck_engine.nets.torch.networks import Assessment, Networks, Stretch


class DeterministicActor(nn.Module):
    def __init__(self, architecture: Architecture, plan: Callable[[int], Plan]) -> None:
        super().__init__()
        self.features_extractor, self.n_features = make_extractor(architecture)
        self.dense = Dense(self, plan(self.n_features)["actor"].perceptrons[0], architecture.activation)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.dense(self.features_extractor(inputs)).tanh()


class DeterministicActorCritics(Networks):
    family = "deterministic_actor"

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.actor = DeterministicActor(architecture, self.plan)
        self.actor_target = DeterministicActor(architecture, self.plan)
        plan, shared = self.plan(self.actor.n_features)["critic"], architecture.share_features_extractor
        self.critic, self.critic_target = (
            Critics(architecture, plan, actor.features_extractor if shared else None)
            for actor in (self.actor, self.actor_target)
        )

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        return self.actor.forward(inputs)

    def assess(self, steps: Stretch) -> Assessment:
        values = self.critic(steps.inputs, steps.actions)
        return Assessment(lowest_estimate(values, self.architecture.n_critics))
