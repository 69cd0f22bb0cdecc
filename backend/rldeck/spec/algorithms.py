"""The hyperparameters of each algorithm."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from rldeck.spec.errors import show
from rldeck.spec.hyperparams import (
    ContinuousHyperparams,
    Hyperparams,
    OffPolicyHyperparams,
    OnPolicyHyperparams,
    Tau,
)
from rldeck.spec.policies import DDPGKwargs, DQNKwargs, ESKwargs, SACKwargs, TD3Kwargs, TQCKwargs
from rldeck.spec.replay import TrainFreq, UnitName
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import (
    Auto,
    Count,
    Flag,
    Fraction,
    NonNegative,
    Positive,
    Real,
    auto_or,
    choice,
    chooser,
    read_number,
    real,
    whole,
)

Loss = Literal["huber", "mse"]


class PPOHyperparams(OnPolicyHyperparams):
    """Several epochs of clipped policy-gradient updates on each rollout. A good first choice."""

    title = "Proximal Policy Optimization"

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


class A2CHyperparams(OnPolicyHyperparams):
    """One policy-gradient step on each short rollout."""

    title = "Advantage Actor-Critic"

    learning_rate: PositiveSchedule = Schedule.constant(7e-4)
    """The optimiser's step size: a number, or a schedule such as `lin_7e-4`."""
    n_steps: Count = 5
    """Steps of each environment in a rollout."""
    gae_lambda: Fraction = 1.0
    """Trades bias (0) against variance (1) in the advantage estimate."""
    normalize_advantage: Flag = False
    """Standardise the advantages of each rollout."""
    use_rms_prop: Flag = True
    """Use RMSprop, not Adam, where `policy_kwargs` names no optimiser."""
    rms_prop_eps: Positive = 1e-5
    """That RMSprop's `eps`."""

    @model_validator(mode="after")
    def _settle_optimizer(self) -> Self:
        policy = self.policy_kwargs
        if self.use_rms_prop and "optimizer_class" not in policy.model_fields_set:
            kwargs = policy.optimizer_kwargs
            if kwargs.eps == policy.adam_eps or "eps" not in kwargs.model_fields_set:
                kwargs = kwargs.model_copy(update={"eps": self.rms_prop_eps})
            changes = {"optimizer_class": "rmsprop", "optimizer_kwargs": kwargs}
            self._settle(policy_kwargs=policy.model_copy(update=changes))
        return self


class DQNHyperparams(OffPolicyHyperparams):
    """Q-learning from a replay buffer, for discrete actions."""

    title = "Deep Q-Network"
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


class DDPGHyperparams(ContinuousHyperparams):
    """A deterministic actor and one critic, for continuous actions."""

    title = "Deep Deterministic Policy Gradient"
    # DDPG is TD3 with these fixed.
    policy_delay: ClassVar[int] = 1
    target_policy_noise: ClassVar[float] = 0.0
    target_noise_clip: ClassVar[float] = 0.0

    policy_kwargs: DDPGKwargs = Field(default_factory=DDPGKwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(1e-3)
    """The optimisers' step size: a number, or a schedule such as `lin_1e-3`."""


class TD3Hyperparams(ContinuousHyperparams):
    """DDPG with two critics, delayed actor updates and smoothed targets."""

    title = "Twin Delayed DDPG"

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


def _read_ent_coef(value: object) -> float | str:
    if isinstance(value, str) and value.lower() == "auto":
        return "auto"
    learned = isinstance(value, str) and value.lower().startswith("auto_")
    number = float(read_number(str(value)[5:] if learned else value, "a number, auto or auto_0.1"))
    if number < 0 or (learned and number == 0):
        raise ValueError(f"Must be {'greater than' if learned else 'at least'} 0, not {show(value)}.")
    return f"auto_{number!r}" if learned else number


class SACHyperparams(ContinuousHyperparams):
    """A stochastic actor that maximises reward and entropy. Needs few samples on continuous actions."""

    title = "Soft Actor-Critic"

    policy_kwargs: SACKwargs = Field(default_factory=SACKwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(3e-4)
    """The optimisers' step size: a number, or a schedule such as `lin_3e-4`."""
    ent_coef: Annotated[float | str, PlainValidator(_read_ent_coef, json_schema_input_type=float | str)] = (
        "auto"
    )
    """The weight of entropy: a number, `auto` to learn it from 1, or `auto_0.1` to learn it from 0.1."""
    target_entropy: Annotated[float | Auto, auto_or(Real)] = "auto"
    """The entropy that a learned weight aims for; `auto` is minus the number of action dimensions."""
    target_update_interval: Count = 1
    """Gradient steps between target updates. As in SB3, the first step of every update has one."""
    use_sde: Flag = False
    """Explore with state-dependent noise (gSDE)."""
    sde_sample_freq: Annotated[int, whole(-1)] = -1
    """With gSDE, steps between new noise matrices; -1 for once a rollout."""
    use_sde_at_warmup: Flag = False
    """Explore with gSDE, not uniformly, before learning starts."""

    @property
    def learns_ent_coef(self) -> bool:
        return isinstance(self.ent_coef, str)

    @property
    def initial_ent_coef(self) -> float:
        return float(self.ent_coef[5:] or 1) if isinstance(self.ent_coef, str) else self.ent_coef


class TQCHyperparams(SACHyperparams):
    """SAC whose critics learn the distribution of returns, and leave its top out of their targets."""

    title = "Truncated Quantile Critics"

    policy_kwargs: TQCKwargs = Field(default_factory=TQCKwargs)
    """The networks and their optimiser."""
    top_quantiles_to_drop_per_net: Annotated[int, whole(0, 999)] = 2
    """The highest quantiles left out of the target, per Q-network. More makes the values more cautious."""


class ESHyperparams(Hyperparams):
    """Perturbs the policy's weights, and moves to the mean of the best candidates. Needs no gradients."""

    title = "Evolution Strategies"

    policy_kwargs: ESKwargs = Field(default_factory=ESKwargs)
    """The network."""
    population_size: Annotated[int, whole(2, 100_000)] = 50
    """Candidates in each generation."""
    elite_fraction: Annotated[float, real(gt=0, le=1)] = 0.2
    """The share of the candidates whose weights are averaged."""
    noise_std: PositiveSchedule = Schedule.constant(0.1)
    """The deviation of the noise on each weight: a number or a schedule."""
    n_candidate_episodes: Annotated[int, whole(1, 10_000)] = 1
    """Episodes that score each candidate."""

    @property
    def n_elite(self) -> int:
        return max(1, round(self.population_size * self.elite_fraction))


Algo = Literal["ppo", "a2c", "dqn", "ddpg", "td3", "sac", "tqc", "es"]
AnyHyperparams = (
    PPOHyperparams
    | A2CHyperparams
    | DQNHyperparams
    | DDPGHyperparams
    | TD3Hyperparams
    | SACHyperparams
    | TQCHyperparams
    | ESHyperparams
)
HYPERPARAMS: Mapping[Algo, type[AnyHyperparams]] = {
    "ppo": PPOHyperparams,
    "a2c": A2CHyperparams,
    "dqn": DQNHyperparams,
    "ddpg": DDPGHyperparams,
    "td3": TD3Hyperparams,
    "sac": SACHyperparams,
    "tqc": TQCHyperparams,
    "es": ESHyperparams,
}
Networks = Literal["actor_critic", "q_network", "deterministic_actor", "soft_actor", "quantile_critics"]
# Algorithms of one family of networks take each other's models.
NETWORKS: Mapping[str, Networks] = {
    "ppo": "actor_critic",
    "a2c": "actor_critic",
    "dqn": "q_network",
    "ddpg": "deterministic_actor",
    "td3": "deterministic_actor",
    "sac": "soft_actor",
    "tqc": "quantile_critics",
    "es": "actor_critic",
}

read_algo = chooser("algorithm", tuple(HYPERPARAMS))
AlgoName = Annotated[Algo, BeforeValidator(read_algo)]
