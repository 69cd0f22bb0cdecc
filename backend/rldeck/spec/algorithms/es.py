"""Evolution strategies, in the form of the cross-entropy method."""

from typing import Annotated

from pydantic import Field

from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.policies import ActivationName, PolicyKwargs
from rldeck.spec.ranges import between, powers_of_two
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import meaning, real, whole


class ESKwargs(PolicyKwargs):
    """The network of evolution strategies."""

    activation_fn: ActivationName = "tanh"
    """The activation after each hidden layer."""


class ESHyperparams(Hyperparams):
    """Perturbs the policy's weights, and moves to the mean of the best candidates. Needs no gradients."""

    title = "Evolution Strategies"
    position = 8
    networks = "actor_critic"
    takes_any_networks = True
    search_space = {
        "population_size": powers_of_two(8, 128),
        "elite_fraction": between(0.05, 0.5),
        "noise_std": between(0.01, 1, "log"),
        "policy_kwargs.net_arch": [[], [16], [64]],
    }

    policy_kwargs: ESKwargs = Field(default_factory=ESKwargs)
    """The network."""
    population_size: Annotated[int, whole(2, 100_000)] = 50
    """Candidates in each generation."""
    elite_fraction: Annotated[float, real(gt=0, le=1)] = 0.2
    """The share of the candidates whose weights are averaged."""
    noise_std: Annotated[PositiveSchedule, meaning("noise on weights")] = Schedule.constant(0.1)
    """The deviation of the noise on each weight: a number or a schedule."""
    n_candidate_episodes: Annotated[int, whole(1, 10_000)] = 1
    """Episodes that score each candidate."""

    @property
    def n_elite(self) -> int:
        return max(1, round(self.population_size * self.elite_fraction))
