"""DDPG (Lillicrap et al. 2016)."""

from typing import Annotated, ClassVar

from pydantic import Field

from rldeck.spec.algorithms.td3 import TD3Hyperparams, TD3Kwargs
from rldeck.spec.hyperparams import ContinuousHyperparams
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import whole


class DDPGKwargs(TD3Kwargs):
    """The networks of DDPG."""

    n_critics: Annotated[int, whole(1, 32)] = 1
    """Q-networks, of which the lowest estimate is the target."""


class DDPGHyperparams(ContinuousHyperparams):
    """A deterministic actor and one critic, for continuous actions."""

    title = "Deep Deterministic Policy Gradient"
    position = 4
    networks = TD3Hyperparams.networks
    sb3_class = "stable_baselines3.DDPG"
    search_space = TD3Hyperparams.search_space
    # DDPG is TD3 with these fixed.
    policy_delay: ClassVar[int] = 1
    target_policy_noise: ClassVar[float] = 0.0
    target_noise_clip: ClassVar[float] = 0.0

    policy_kwargs: DDPGKwargs = Field(default_factory=DDPGKwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(1e-3)
    """The optimisers' step size: a number, or a schedule such as `lin_1e-3`."""
