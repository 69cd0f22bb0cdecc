"""DQN's networks and loss, with double Q-learning, dueling heads and weighted samples."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import DQNStats, Transitions
from rldeck_engine.learners.settings import DQNSettings
from rldeck_engine.learners.torch.base import Minibatch, Networks, TorchLearner, mean_of
from rldeck_engine.learners.torch.devices import Inputs, to_array
from rldeck_engine.learners.torch.extractors import make_extractor
from rldeck_engine.learners.torch.layers import Target, mlp


class QNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.features_extractor, n_features = make_extractor(architecture)
        widths = [n_features, *architecture.actor_layers]
        self.q_net = mlp(widths, architecture.activation, architecture.n_outputs)
        self.value = nn.Linear(widths[-1], 1) if architecture.dueling else None

    def forward(self, inputs: Inputs) -> Tensor:
        *hidden, head = self.q_net
        latent = self.features_extractor(inputs)
        for layer in hidden:
            latent = layer(latent)
        values: Tensor = head(latent)
        if self.value is not None:
            values = self.value(latent) + values - values.mean(1, keepdim=True)
        return values


class QNetworks(Networks):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.q_net = QNetwork(architecture)
        self.q_net_target = QNetwork(architecture)

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        best, actions = torch.max(self.q_net(inputs), dim=1)
        return actions.masked_fill(best.isnan(), -1)


class TorchDQN(TorchLearner[QNetworks]):
    def __init__(
        self, architecture: Architecture, settings: DQNSettings, device: torch.device, seed: int
    ) -> None:
        super().__init__(architecture, QNetworks(architecture), device, seed)
        self.settings = settings
        self._optimizer = self._add_optimizer("policy", "q_net.", settings.optimizer, settings.max_grad_norm)
        self._target = Target(self.networks.q_net, self.networks.q_net_target)

    def update(self, batches: Transitions, learning_rate: float) -> DQNStats:
        measure = functional.smooth_l1_loss if self.settings.huber else functional.mse_loss
        weights = None if batches.weights is None else self._tensor(batches.weights)
        losses, errors = [], []
        with self._training(self.networks.q_net):
            for step, batch in enumerate(self._minibatches(batches)):
                targets = self._targets(batch)
                values = self.networks.q_net(batch.inputs).gather(1, batch.actions.unsqueeze(1)).squeeze(1)
                if weights is None:
                    loss = measure(values, targets)
                else:
                    loss = (weights[step] * measure(values, targets, reduction="none")).mean()
                self._optimizer.minimize(loss, learning_rate)
                losses.append(loss.detach())
                errors.append(values.detach() - targets)
        return DQNStats(mean_of(losses), to_array(torch.stack(errors)))

    def update_target(self, tau: float) -> None:
        self._target.update(tau)

    @torch.no_grad()
    def _targets(self, batch: Minibatch) -> Tensor:
        online = self.networks.q_net
        judge = self.networks.q_net_target if self.settings.target_network else online
        values = judge(batch.next_inputs)
        if self.settings.double_q and judge is not online:
            best = values.gather(1, online(batch.next_inputs).argmax(1, keepdim=True)).squeeze(1)
        else:
            best = values.amax(1)
        return torch.addcmul(batch.rewards, batch.discounts, best)
