"""TD3 (Fujimoto et al. 2018)."""

from pydantic import Field

from rldeck.spec.hyperparams import ContinuousHyperparams
from rldeck.spec.policies import ContinuousCriticKwargs
from rldeck.spec.ranges import between
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Count, NonNegative


class TD3Kwargs(ContinuousCriticKwargs):
    """The networks of TD3."""

    default_layers = (400, 300)


class TD3Hyperparams(ContinuousHyperparams):
    """DDPG with two critics, delayed actor updates and smoothed targets."""

    title = "Twin Delayed DDPG"
    position = 5
    networks = "deterministic_actor"
    sb3_class = "stable_baselines3.TD3"
    search_space = {
        **ContinuousHyperparams.search_space,
        "noise_type": ["ornstein-uhlenbeck", "normal", None],
        "noise_std": between(0, 0.5),
    }

    policy_kwargs: TD3Kwargs = Field(default_factory=TD3Kwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(1e-3)
    """The optimisers' step size: a number, or a schedule such as `lin_1e-3`."""
    policy_delay: Count = 2
    """Critic updates for each update of the actor and the targets."""
    target_policy_noise: NonNegative = 0.2
    """The deviation of the noise on target actions."""
    target_noise_clip: NonNegative = 0.5
    """The bound on that noise."""
