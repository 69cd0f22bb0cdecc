"""The torch learner: any `Networks` behind numpy, with their weights and optimisers' state by name."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.arrays import Array, Floats, Masks, Observations
from rldeck_engine.nets.answers import checked_actions, described
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples, Transitions
from rldeck_engine.nets.learner import OptimizerSettings
from rldeck_engine.nets.plan import full_name, is_target, target_of
from rldeck_engine.nets.torch.critics import Critics
from rldeck_engine.nets.torch.devices import (
    Inputs,
    resolve_device,
    seeded,
    take,
    to_array,
    to_inputs,
    to_tensor,
)
from rldeck_engine.nets.torch.distributions import Distribution
from rldeck_engine.nets.torch.extractors import Encoder
from rldeck_engine.nets.torch.layers import Target
from rldeck_engine.nets.torch.networks import Networks, check_weights_are_held
from rldeck_engine.nets.torch.optimizers import FlatOptimizer
from rldeck_engine.plugins import PluginError


class TorchLearner:
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams, device: str, seed: int) -> None:
        """`seed` is for what a plugin's modules draw by themselves: their first weights, and dropout."""
        self.architecture, self.device, self._seed = architecture, resolve_device(device), seed
        family = architecture.kind
        with seeded(seed, torch.device("cpu")):
            networks: Networks = (family.own_networks or family.torch_networks)(architecture, hyperparams)
        self.networks = networks.to(self.device).eval()
        self._state_size = architecture.state_size
        self._has_own_networks = family.own_networks is not None
        if self._has_own_networks:
            check_weights_are_held(networks)
        self._encode: Callable[[Inputs], Inputs] = (
            (lambda rows: rows) if architecture.is_flat else Encoder(architecture)
        )
        self._optimizers: dict[str, FlatOptimizer] = {}
        self._targets: list[Target] = []
        self._slices = {
            full_name(owner, stacked): [full_name(owner, name) for name in names]
            for owner, module in networks.named_modules()
            if isinstance(module, Critics)
            for stacked, names in module.slices.items()
        }
        self._saved = set(networks.state_dict())

    @torch.no_grad()
    def act(
        self,
        observations: Observations,
        noise: Floats | None,
        masks: Masks | None = None,
        state: Floats | None = None,
    ) -> Array:
        """Networks with a memory need a `state`, which this advances in place."""
        inputs, drawn = self.inputs(observations), None if noise is None else self.load(noise)
        if self._state_size:
            if state is None:
                raise PluginError(
                    "These networks have a memory, so acting needs its state. Extend RecurrentPPO."
                )
            inputs, after = self.networks.recall(inputs, self.load(state))
            state[:] = to_array(after)
        actions = self.networks.act(inputs, drawn, *self._given(masks))
        if not self._has_own_networks:
            return to_array(actions)
        source = f"{type(self.networks).__name__}.act"
        if not isinstance(actions, Tensor):
            raise PluginError(f"{source} must return a tensor of actions, not {described(actions)}.")
        return checked_actions(to_array(actions), self.architecture.action_space, _rows(observations), source)

    @torch.no_grad()
    def values(self, observations: Observations) -> Floats:
        return self._column(self.networks.values(self.inputs(observations)), observations, "values")

    @torch.no_grad()
    def evaluate(
        self, observations: Observations, actions: Array, masks: Masks | None = None
    ) -> tuple[Floats, Floats]:
        distribution, values = self.networks(self.inputs(observations), *self._given(masks))
        return self._evaluated(values, distribution.log_prob(self.load(actions)), observations)

    @torch.no_grad()
    def act_and_evaluate(
        self, observations: Observations, noise: Floats, masks: Masks | None = None
    ) -> tuple[Array, Floats, Floats]:
        distribution, values = self.networks(self.inputs(observations), *self._given(masks))
        return self.sampled(distribution, values, noise, observations)

    def sampled(
        self, distribution: Distribution, values: Tensor, noise: Floats, observations: Observations
    ) -> tuple[Array, Floats, Floats]:
        """Actions, values and log-probabilities."""
        actions = distribution.sample(self.load(noise))
        # A diverged policy's discrete action is -1, which is no index.
        log_probs = distribution.log_prob(actions if actions.is_floating_point() else actions.clamp(min=0))
        return to_array(actions), *self._evaluated(values, log_probs, observations)

    def _given(self, masks: Masks | None) -> tuple[Tensor, ...]:
        """Networks that never mask need no argument for it."""
        return () if masks is None else (self.load(masks),)

    def _evaluated(self, values: Tensor, log_probs: Tensor, rows: Observations) -> tuple[Floats, Floats]:
        return self._column(values, rows, "forward"), self._column(log_probs, rows, "forward(...).log_prob")

    def _column(self, numbers: Tensor, observations: Observations, method: str) -> Floats:
        if numbers.shape != (rows := _rows(observations),):
            raise PluginError(
                f"{type(self.networks).__name__}.{method} must give one number for each row, in the shape "
                f"{(rows,)}, not {described(numbers)}."
            )
        return to_array(numbers)

    def load(self, array: Array) -> Tensor:
        return to_tensor(array, self.device)

    def inputs(self, observations: Observations) -> Inputs:
        """What the networks take: floats on the device."""
        return self._encode(to_inputs(observations, self.device))

    def load_samples(self, samples: Samples[Array]) -> Samples[Tensor]:
        """The whole rollout crosses to the device at once, images as bytes. `select` makes them floats."""
        columns: list[Any] = [None if column is None else self.load(column) for column in samples[1:]]
        return Samples(to_inputs(samples.observations, self.device), *columns)

    def select(self, samples: Samples[Tensor], rows: Tensor | None = None) -> Samples[Tensor]:
        """Some or all of the loaded samples, with their observations as the networks take them."""
        if rows is None:
            return samples._replace(observations=self._encode(samples.observations))
        columns: list[Any] = [None if each is None else each.index_select(0, rows) for each in samples[1:]]
        return Samples(self._encode(take(samples.observations, rows)), *columns)

    def minibatches(self, batches: Transitions[Array]) -> Iterator[Transitions[Tensor]]:
        """All steps cross to the device at once; images become floats one step at a time."""
        before = to_inputs(batches.observations, self.device)
        after = to_inputs(batches.next_observations, self.device)
        actions, rewards, discounts = map(self.load, (batches.actions, batches.rewards, batches.discounts))
        weights = None if batches.weights is None else self.load(batches.weights)
        masks = None if batches.next_masks is None else self.load(batches.next_masks)
        for step in range(len(rewards)):
            yield Transitions(
                self._encode(take(before, step)),
                actions[step],
                rewards[step],
                self._encode(take(after, step)),
                discounts[step],
                None if weights is None else weights[step],
                None if masks is None else masks[step],
            )

    def add_optimizer(
        self, name: str, network: str, settings: OptimizerSettings, max_grad_norm: float
    ) -> FlatOptimizer:
        """A weight that two networks share belongs to the first of them. Targets are not trained."""
        if name in self._optimizers:
            raise ValueError(f"There is already an optimiser called {name!r}.")
        parameters = {
            key: parameter
            for key, parameter in self.networks.named_parameters()
            if parameter.requires_grad
            and (f"{key}.".startswith(f"{network}.") if network else not is_target(key))
        }
        if not parameters:
            raise ValueError(f"The optimiser {name!r} has nothing to train: no weights are in {network!r}.")
        # An optimiser moves its parameters into one tensor, so the earlier one would no longer reach them.
        for other, optimizer in self._optimizers.items():
            if both := parameters.keys() & optimizer.named.keys():
                raise ValueError(f"The optimisers {other!r} and {name!r} would both train {min(both)}.")
        self._optimizers[name] = FlatOptimizer(name, parameters, settings, max_grad_norm)
        return self._optimizers[name]

    def add_target(self, network: str) -> Target:
        target = Target(*map(self.networks.get_submodule, (network, target_of(network))))
        target.update(1)  # a plugin's starts with weights of its own
        self._targets.append(target)
        return target

    @contextmanager
    def training(self) -> Iterator[None]:
        """Dropout and batch normalisation need to know, and any plugin's modules may hold them."""
        with torch.enable_grad():
            if not (self.networks.has_training_mode or self.architecture.has_own_parts):
                yield
                return
            self.networks.train()
            for target in self._targets:
                target.network.eval()
            try:
                with seeded(self._training_seed(), self.device):
                    yield
            finally:
                self.networks.eval()

    def _training_seed(self) -> int:
        """It follows from what a state holds, so a resumed run draws the same masks on any device."""
        if self._has_own_networks or not self._optimizers:
            return int(torch.randint(2**62, ()))
        steps = sum(optimizer.steps for optimizer in self._optimizers.values())
        return int(np.random.SeedSequence([self._seed, steps]).generate_state(1)[0])

    def get_weights(self) -> dict[str, Floats]:
        return {name: to_array(view).astype(np.float32) for name, view in self._weights().items()}

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        views = self._weights()
        for name, values in weights.items():
            views[name].copy_(self.load(values))

    def get_optimizer_state(self) -> dict[str, Array]:
        state: dict[str, Array] = {}
        for name, optimizer in self._optimizers.items():
            state |= {key: to_array(view).copy() for key, view in self._moments(optimizer).items()}
            state[f"{name}/step"] = np.array(optimizer.steps, np.int64)
        return state

    def set_optimizer_state(self, state: Mapping[str, Array]) -> None:
        for name, optimizer in self._optimizers.items():
            for key, view in self._moments(optimizer).items():
                view.copy_(self.load(state[key]))
            optimizer.steps = int(state[f"{name}/step"].item())

    def _weights(self) -> dict[str, Tensor]:
        """Found anew each time, since an optimiser moves parameters, and a module may replace a buffer."""
        tensors: Iterator[tuple[str, Tensor | nn.Parameter]] = chain(
            self.networks.named_parameters(), self.networks.named_buffers()
        )
        return dict(
            view for name, tensor in tensors if name in self._saved for view in self._views(name, tensor)
        )

    def _moments(self, optimizer: FlatOptimizer) -> dict[str, Tensor]:
        return {
            f"{weight}/{moment}": view
            for (name, moment), tensor in optimizer.moments().items()
            for weight, view in self._views(name, tensor)
        }

    def _views(self, name: str, tensor: Tensor) -> list[tuple[str, Tensor]]:
        """A parameter, or anything shaped like it, under the plan's names."""
        if name in self._slices:
            return list(zip(self._slices[name], tensor.detach(), strict=True))
        return [(name, tensor.detach())]


def _rows(observations: Observations) -> int:
    return len(next(iter(observations.values())) if isinstance(observations, dict) else observations)
