"""What all algorithms share: their parts, their statistics, and their state."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, cast

import numpy as np

from rldeck.spec import Hyperparams, Schedule
from rldeck.spec.plugins.definition import is_plugins
from rldeck_engine.algorithms.attributes import from_state, left_to_init, to_state
from rldeck_engine.algorithms.definition import Definition, Setup, define
from rldeck_engine.algorithms.sb3 import SB3Form
from rldeck_engine.arrays import Array, Observations
from rldeck_engine.buffers.replay import ReplayBuffer
from rldeck_engine.collect.collector import Collector
from rldeck_engine.collect.compiled.stepper import stepper_for
from rldeck_engine.collect.randomness import generator
from rldeck_engine.envs.spaces import State
from rldeck_engine.errors import CheckpointError
from rldeck_engine.nets.answers import described
from rldeck_engine.nets.deferred import torch
from rldeck_engine.nets.learner import Learner, OptimizerSettings
from rldeck_engine.plugins import PluginError

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.nets.torch import Inputs
    from rldeck_engine.nets.torch.layers import Target
    from rldeck_engine.nets.torch.learner import TorchLearner
    from rldeck_engine.nets.torch.optimizers import FlatOptimizer

Stats: TypeAlias = dict[str, Any]
"""An update's numbers or one-element tensors, by their tags under `train/`."""


class Algorithm(ABC):
    """Advances one environment step at a time, and can be saved between any two.

    Every attribute that a subclass sets is saved with the run, so a resume is exact with no further code.
    """

    unsaved: ClassVar[Sequence[str]] = (
        "architecture",
        "budget",
        "buffer",
        "env",
        "for_small_tasks",
        "hyperparams",
        "learner",
        "networks",
        "setup",
        "writer",
        "_learners_parts",
        "_made_by_init",
    )
    """Attributes that a state leaves out, because `__init__` makes them again. A subclass's add to these."""

    hyperparams: Hyperparams
    networks: Any
    """The torch networks. A fused form has none, and reaches its kernels through `learner`."""
    buffer: ReplayBuffer | None = None
    is_warmed_up: ClassVar[bool] = True
    """Whether a worker compiles a fused form's kernels as it starts. Otherwise its first run does."""
    for_small_tasks: ClassVar[Mapping[str, Any]] = {}
    """The hyperparameters with which `check_algorithm` can see it learn, beside those that all get."""
    updating = False
    """Whether the next `step` continues a long update instead of stepping the environments."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.hyperparams = setup, setup.hyperparams
        self.env, self.architecture, self.budget = setup.env, setup.architecture, setup.budget
        self.writer = setup.writer
        """For what is no single number, as in `add_histogram(tag, values, self.budget.steps)`."""
        self.learner: Learner = setup.make_learner()
        self.networks = getattr(self.learner, "networks", None)
        self.collector = Collector(self.env, self.architecture, self.budget)
        self.n_updates = 0
        self._metrics: dict[str, float] = {}
        self._learners_parts: list[object] = []
        self._made_by_init: set[tuple[str, str]] | None = None

    def check_built(self) -> None:
        """Called after `__init__`. What a plugin's could not save is refused now, and not mid-run."""
        if is_plugins(type(self)):
            self.collector.author = type(self).__name__
            self._made_by_init = set(self._left_to_init(self._attributes()))
        else:  # a leap would pass over a plugin's own methods
            self.collector.stepper = stepper_for(self.env, self.architecture, self.learner)

    @abstractmethod
    def step(self) -> bool:
        """Step every environment once, update if that is due, and return whether any episode ended."""

    def leap(self, rounds: int, each_episode: bool) -> int:
        """Do in one compiled call what up to `rounds` calls of `step` would, and return how many that was.

        It may be none, since what is rare is left to `step`. With `each_episode`, an episode's end ends it.
        """
        return 0

    def advance(self, until: int, deadline: float, each_episode: bool = True) -> bool:
        """Go on as far as the step `until` or the time `deadline`, and return whether any episode ended.

        With `each_episode`, no step follows an episode's end. Where a call ends never changes a result.
        """
        step, budget, stepper = self.step, self.budget, self.collector.stepper
        if stepper is not None:
            rounds = 0 if self.updating else min(-((budget.steps - until) // self.env.n_envs), stepper.reach)
            return bool(self.env.episodes) if rounds > 1 and self.leap(rounds, each_episode) else step()
        while not (ended := step()) and budget.steps < until and perf_counter() < deadline:
            pass
        return ended

    @property
    def can_finish(self) -> bool:
        """Whether to stop now if the steps are spent. As in SB3, a rollout that has begun is completed."""
        return True

    @property
    def steps_to_finish(self) -> int:
        """At least this many steps will pass before it `can_finish`."""
        return 0

    @property
    def exploration_rate(self) -> float:
        """The chance of a random action when an epsilon-greedy policy is asked not to be deterministic."""
        return 0.0

    def restart_episodes(self) -> None:
        """Called when the environments could not continue the episodes that were in progress."""
        self.collector.restart_episodes()

    # What an update is made with.

    def add_optimizer(
        self,
        name: str,
        network: str = "",
        *,
        max_grad_norm: float = math.inf,
        settings: OptimizerSettings | None = None,
    ) -> FlatOptimizer:
        """The optimiser that `policy_kwargs` names, for one attribute of the networks or for all of them."""
        settings = settings or OptimizerSettings.of(self.hyperparams)
        optimizer: FlatOptimizer = self.learner.add_optimizer(name, network, settings, max_grad_norm)
        self._learners_parts.append(optimizer)
        return optimizer

    def add_target(self, network: str) -> Target:
        """Copies `network` into the networks' `<network>_target`, which then follows it by `update(tau)`."""
        target: Target = self.learner.add_target(network)
        self._learners_parts.append(target)
        return target

    def generator(self, purpose: str, *indices: int) -> np.random.Generator:
        """Random numbers from the run's seed. Each purpose has a stream of its own."""
        return generator(self.setup.seed, purpose, *indices)

    def scheduled(self, value: Schedule | float) -> float:
        """A hyperparameter's value at this point of the run."""
        return value.at(self.budget.progress) if isinstance(value, Schedule) else value

    def tensor(self, array: Array) -> Tensor:
        """The array on the networks' device."""
        return self.torch_learner.load(array)

    def inputs(self, observations: Observations) -> Inputs:
        """A batch of observations as the networks take it."""
        return self.torch_learner.inputs(observations)

    @property
    def torch_learner(self) -> TorchLearner:
        return cast("TorchLearner", self.learner)

    # Statistics.

    def record(self, stats: Stats) -> None:
        """Keep an update's statistics for the next log, and stop if a loss is not finite."""
        for name, value in self._checked(stats).items():
            if type(value) is not float:
                try:
                    value = float(value.item() if hasattr(value, "item") else value)
                except (TypeError, ValueError, RuntimeError):
                    raise self._not_a_number(name, value) from None
            if not math.isfinite(value) and name.endswith("loss"):
                self.collector.diverged(f"train/{name} is {'NaN' if math.isnan(value) else 'infinite'}")
            self._metrics[name] = value

    def _checked(self, stats: Stats) -> Stats:
        if not isinstance(stats, dict):
            raise PluginError(
                f"{type(self).__name__}.update must return a dict of statistics, such as "
                f'{{"loss": loss}}, not {described(stats)}.'
            )
        return stats

    def _not_a_number(self, name: str, value: object) -> PluginError:
        return PluginError(
            f"The statistic {name!r} of {type(self).__name__}.update must be one number, not "
            f"{described(value)}."
        )

    def pop_metrics(self) -> dict[str, float]:
        """The latest update's statistics by tag, if there has been one since the last call."""
        metrics = {f"train/{name}": value for name, value in self._metrics.items()}
        if metrics:
            metrics["train/n_updates"] = self.n_updates
        self._metrics = {}
        return metrics

    def check_weights(self, weights: Mapping[str, Array]) -> None:
        for name, values in weights.items():
            if not np.isfinite(values).all():
                self.collector.diverged(f"the weights {name} hold NaN or infinity")

    # State.

    def state_dict(self) -> State:
        """All but the learner, replay buffer, environments and budget, which the trainer saves."""
        state = self._attributes()
        if self._made_by_init is not None:
            for path, _ in sorted(set(self._left_to_init(state)) - self._made_by_init):
                raise CheckpointError(
                    f"{path} is not what __init__ made, so a resume could not bring it back. Make objects "
                    "and functions in __init__, and choose between them by a number or a flag."
                )
        return state

    @classmethod
    def all_unsaved(cls) -> set[str]:
        return {name for base in cls.__mro__ for name in vars(base).get("unsaved", ())}

    def _attributes(self) -> State:
        unsaved, given = self.all_unsaved(), self.setup.hyperparams
        kept = {
            name: value
            for name, value in vars(self).items()
            if name not in unsaved and not any(value is part for part in self._learners_parts)
        }
        if self.hyperparams is not given:  # it tunes its own, with `model_copy`
            kept["hyperparams"] = {
                name: value for name, value in self.hyperparams if value is not getattr(given, name, None)
            }
        return {name: to_state(value, f"{type(self).__name__}.{name}") for name, value in kept.items()}

    def _left_to_init(self, state: State) -> Iterator[tuple[str, str]]:
        for name, saved in state.items():
            yield from left_to_init(saved, f"{type(self).__name__}.{name}")

    def load_state_dict(self, state: State) -> None:
        if "collector" not in state:
            state = self._from_first_release(state)
        for name, saved in state.items():
            path = f"{type(self).__name__}.{name}"
            if name == "hyperparams":
                changes = from_state(saved, dict(self.hyperparams), path)
                self.hyperparams = self.setup.hyperparams.model_copy(update=changes)
            else:
                setattr(self, name, from_state(saved, vars(self).get(name), path))

    def _from_first_release(self, state: State) -> State:
        """Release 0.1.0 listed the collector's entries among the algorithm's."""
        own = {name: saved for name, saved in state.items() if name in vars(self)}
        return own | {"_metrics": state["metrics"], "collector": state}

    @classmethod
    def define(
        cls,
        name: str,
        hyperparams: type[Hyperparams] | None,
        networks: type[Any] | None,
        fused: type[Algorithm] | None,
        sb3: SB3Form | None,
    ) -> Definition:
        """For `register_algorithm`, whose module is loaded without the engine."""
        return define(name, cls, hyperparams, networks, fused, sb3)


def mean_stats(steps: Sequence[Stats]) -> Stats:
    """Each statistic's mean over the steps that gave it. Tensors stay on their device until it is read."""
    if len(steps) == 1:
        return steps[0]
    means: Stats = {}
    for name in dict.fromkeys(chain.from_iterable(steps)):
        values = [stats[name] for stats in steps if name in stats]
        if hasattr(values[0], "detach"):
            with torch.no_grad():
                means[name] = torch.stack(values).float().mean()
        else:  # unlike `statistics.fmean`, this lets a diverged run's infinities through
            means[name] = sum(values) / len(values)
    return means
