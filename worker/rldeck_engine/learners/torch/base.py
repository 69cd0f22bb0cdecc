"""What the torch learners share: acting, and weights and optimiser state by name."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Array, Floats, Observations, Transitions
from rldeck_engine.learners.settings import Optimizer
from rldeck_engine.learners.torch.critics import public_views
from rldeck_engine.learners.torch.devices import Inputs, seeded, take, to_array, to_inputs, to_tensor
from rldeck_engine.learners.torch.extractors import Encoder, is_plugin
from rldeck_engine.learners.torch.optimizers import FlatOptimizer


class Networks(nn.Module):
    """All the networks of one algorithm, named as in SB3's policy."""

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        """`Learner.act`, on encoded observations."""
        raise NotImplementedError


class Minibatch(NamedTuple):
    """One gradient step's share of `Transitions`, encoded and on the device."""

    inputs: Inputs
    actions: Tensor
    rewards: Tensor
    next_inputs: Inputs
    discounts: Tensor


NetworksT = TypeVar("NetworksT", bound=Networks)


class TorchLearner(Generic[NetworksT]):
    def __init__(
        self, architecture: Architecture, networks: NetworksT, device: torch.device, seed: int
    ) -> None:
        self.architecture = architecture
        self.networks = networks.to(device).eval()
        self.device = device
        self._seed = seed
        self._encode: Callable[[Inputs], Inputs] = (
            (lambda rows: rows) if architecture.is_flat else Encoder(architecture)
        )
        self._optimizers: dict[str, FlatOptimizer] = {}

    @torch.no_grad()
    def act(self, observations: Observations, noise: Floats | None) -> Array:
        drawn = None if noise is None else self._tensor(noise)
        return to_array(self.networks.act(self._inputs(observations), drawn))

    def get_weights(self) -> dict[str, Floats]:
        return {name: to_array(view).astype(np.float32) for name, view in self._weights.items()}

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        for name, values in weights.items():
            self._weights[name].copy_(self._tensor(values))

    def get_optimizer_state(self) -> dict[str, Array]:
        state: dict[str, Array] = {}
        for name, optimizer in self._optimizers.items():
            state |= {key: to_array(view).copy() for key, view in optimizer.moments().items()}
            state[f"{name}/step"] = np.array(optimizer.steps, np.int64)
        return state

    def set_optimizer_state(self, state: Mapping[str, Array]) -> None:
        for name, optimizer in self._optimizers.items():
            for key, view in optimizer.moments().items():
                view.copy_(self._tensor(state[key]))
            optimizer.steps = int(state[f"{name}/step"].item())

    @cached_property
    def _weights(self) -> dict[str, Tensor]:
        """Found on first use, when the optimisers have moved the parameters to their final place."""
        saved = self.networks.state_dict()
        views: dict[str, Tensor] = {}
        for name, tensor in chain(self.networks.named_parameters(), self.networks.named_buffers()):
            if name in saved:
                views |= public_views(name, tensor.detach())
        return views

    def _add_optimizer(
        self, name: str, prefix: str, settings: Optimizer, max_grad_norm: float = math.inf
    ) -> FlatOptimizer:
        """An optimiser of the weights whose names start with `prefix`. A shared weight has its first name."""
        parameters = {
            key: parameter
            for key, parameter in self.networks.named_parameters()
            if key.startswith(prefix) and parameter.requires_grad
        }
        self._optimizers[name] = FlatOptimizer(parameters, settings, max_grad_norm)
        return self._optimizers[name]

    @contextmanager
    def _training(self, *online: nn.Module) -> Iterator[None]:
        """Only a plugin's extractor can hold dropout or batch normalisation, which need to know."""
        with torch.enable_grad():
            if not is_plugin(self.architecture):
                yield
                return
            # Dropout's masks follow from the number of steps taken, so a resumed run draws the same ones.
            steps = sum(optimizer.steps for optimizer in self._optimizers.values())
            seed = np.random.SeedSequence([self._seed, steps]).generate_state(1)[0]
            for network in online:
                network.train()
            try:
                with seeded(int(seed), self.device):
                    yield
            finally:
                self.networks.eval()

    def _tensor(self, array: Array) -> Tensor:
        return to_tensor(array, self.device)

    def _inputs(self, observations: Observations) -> Inputs:
        return self._encode(to_inputs(observations, self.device))

    def _minibatches(self, batches: Transitions) -> Iterator[Minibatch]:
        """All steps cross to the device at once; images become floats one step at a time."""
        observations = to_inputs(batches.observations, self.device)
        next_observations = to_inputs(batches.next_observations, self.device)
        actions, rewards, discounts = map(self._tensor, (batches.actions, batches.rewards, batches.discounts))
        for step in range(len(rewards)):
            inputs, next_inputs = (
                self._encode(take(part, step)) for part in (observations, next_observations)
            )
            yield Minibatch(inputs, actions[step], rewards[step], next_inputs, discounts[step])


def mean_of(values: list[Tensor]) -> float:
    """Statistics stay on the device until the update is over, so that no step waits for one."""
    return torch.stack(values).mean().item()
