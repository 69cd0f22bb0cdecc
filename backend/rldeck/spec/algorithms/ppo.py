"""PPO (Schulman et al. 2017)."""

from collections.abc import Iterator
from typing import Annotated

from rldeck.spec.hyperparams import (
    ONE_TRANSITION,
    ActionMasking,
    OnPolicyHyperparams,
)
from rldeck.spec.ranges import powers_of_two
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Count, Flag, Fraction, Positive, whole


class PPOHyperparams(OnPolicyHyperparams):
    """Several epochs of clipped policy-gradient updates on each rollout. A good first choice."""

    title = "Proximal Policy Optimization"
    position = 1
    sb3_class = "stable_baselines3.PPO"
    search_space = {
        **OnPolicyHyperparams.search_space,
        "n_steps": powers_of_two(32, 4096),
        "batch_size": powers_of_two(4, 1024),
        "n_epochs": [1, 5, 10, 20],
        "clip_range": [0.1, 0.2, 0.3, 0.4],
        "policy_kwargs.net_arch": [[64], [64, 64], [256, 256]],
    }

    learning_rate: PositiveSchedule = Schedule.constant(3e-4)
    """The optimiser's step size: a number, or a schedule such as `lin_3e-4`."""
    n_steps: Count = 2048
    """Steps of each environment in a rollout."""
    gae_lambda: Fraction = 0.95
    """Trades bias (0) against variance (1) in the advantage estimate."""
    normalize_advantage: Flag = True
    """Standardise the advantages of each minibatch."""
    batch_size: Count = 64
    """Transitions in each minibatch."""
    n_epochs: Annotated[int, whole(1, 10_000)] = 10
    """Passes over each rollout."""
    clip_range: PositiveSchedule = Schedule.constant(0.2)
    """How far the probability ratio may move from 1: a number or a schedule."""
    clip_range_vf: PositiveSchedule | None = None
    """How far value predictions may move, in units of reward. By default they are not clipped."""
    target_kl: Positive | None = None
    """End an update early once the approximate KL divergence passes 1.5 times this."""
    action_masking: ActionMasking = "auto"

    @property
    def largest_batch(self) -> tuple[str, int]:
        return "batch_size", min(self.rollout_size, self.batch_size)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.normalize_advantage and self.batch_size == 1:
            yield "batch_size", ONE_TRANSITION

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self.rollout_size > self.batch_size and (rest := self.rollout_size % self.batch_size):
            yield (
                f"batch_size {self.batch_size:,} does not divide the rollout of {self.rollout_size:,} steps, "
                f"so each epoch ends on a minibatch of {rest:,}."
            )
