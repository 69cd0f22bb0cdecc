"""DQN (Mnih et al. 2013 and 2015), with double Q-learning and dueling heads as options."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rldeck.spec.hyperparams import (
    ActionMasking,
    OffPolicyHyperparams,
    Tau,
)
from rldeck.spec.policies import TrainedPolicyKwargs
from rldeck.spec.ranges import between, whole_numbers
from rldeck.spec.replay import TrainFreq, UnitName
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Count, Flag, Fraction, Positive, choice

Loss = Literal["huber", "mse"]


class DQNKwargs(TrainedPolicyKwargs):
    """The Q-network of DQN."""


class DQNHyperparams(OffPolicyHyperparams):
    """Q-learning from a replay buffer, for discrete actions."""

    title = "Deep Q-Network"
    position = 3
    networks = "q_network"
    takes_priorities = True
    paced_by_budget = ("exploration_fraction",)
    sb3_class = "stable_baselines3.DQN"
    beyond_sb3 = {
        "dueling": "dueling heads",
        "double_q": "double Q-learning",
        "target_network": "DQN without a target network",
        "target_update_unit": "target updates counted in episodes",
        "loss": "squared loss for DQN",
    }
    search_space = {
        **OffPolicyHyperparams.search_space,
        "subsample_steps": whole_numbers(1, 8),
        "exploration_final_eps": between(0, 0.2),
        "exploration_fraction": between(0, 0.5),
        "target_update_interval": whole_numbers(1, 20_000, "log"),
    }
    action_spaces = ("discrete",)

    policy_kwargs: DQNKwargs = Field(default_factory=DQNKwargs)
    """The network and its optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(1e-4)
    """The optimiser's step size: a number, or a schedule such as `lin_1e-4`."""
    batch_size: Count = 32
    """Transitions in each gradient step."""
    tau: Tau = 1.0
    """The share of the online weights that a target update takes; 1 copies them."""
    train_freq: TrainFreq = TrainFreq(4)
    """Steps of each environment between updates, or `[n, episode]`."""
    target_network: Flag = True
    """Bootstrap from a target network. Without it, from the online network (the 2013 paper)."""
    target_update_interval: Count = 10_000
    """Environment steps, or episodes, between target updates."""
    target_update_unit: UnitName = "step"
    """What `target_update_interval` counts."""
    double_q: Flag = False
    """Let the online network choose the next action, and the target network value it."""
    dueling: Flag = False
    """Split the last layer into a state value and mean-centred advantages."""
    loss: Annotated[Loss, choice("loss", Loss, {"squared": "mse", "smooth_l1": "huber"})] = "huber"
    """The loss on the TD error."""
    exploration_fraction: Fraction = 0.1
    """The fraction of the budget over which epsilon falls."""
    exploration_initial_eps: Fraction = 1.0
    """The first chance of a random action."""
    exploration_final_eps: Fraction = 0.05
    """The last chance of a random action."""
    max_grad_norm: Positive = 10.0
    """The gradient's norm is clipped to this."""
    action_masking: ActionMasking = "auto"

    def value_loss_at(self, error: float) -> float:
        """Huber's grows only linearly, and is summed over each action's outputs."""
        return error * (error if self.loss == "mse" else self.policy_kwargs.outputs_per_action)

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if not self.target_network:
            yield (
                ["double_q", "tau", "target_update_interval", "target_update_unit"],
                "without target_network",
            )
