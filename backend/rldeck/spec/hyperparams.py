"""What the algorithms' hyperparameters have in common.

Names and defaults are Stable-Baselines3's, and the search spaces have the ranges of RL Baselines3 Zoo 2.9.
"""

import operator
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

from rldeck.spec.base import Model
from rldeck.spec.components import Wrappers
from rldeck.spec.errors import show
from rldeck.spec.expressions import read_expression
from rldeck.spec.policies import ActorCriticKwargs, OptimizerKwargs, PolicyKwargs, TrainedPolicyKwargs
from rldeck.spec.ranges import Tie, between, is_count, powers_of_two, whole_numbers
from rldeck.spec.replay import (
    BUFFER_OPTIONS,
    BufferName,
    HerOptions,
    PrioritizedOptions,
    ReplayOptions,
    TrainFreq,
)
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import (
    Auto,
    Count,
    Flag,
    Fraction,
    NonNegative,
    Positive,
    Real,
    Steps,
    auto_or,
    choice,
    meaning,
    real,
    whole,
)

MAX_ENVS = 4096
ENTRY_KEYS = ("n_timesteps", "env_kwargs", "callback")
"""No hyperparameters, though they may stand among them, as in an RL Zoo entry."""
Policy = Literal["auto", "MlpPolicy", "CnnPolicy", "MultiInputPolicy"]
NoiseType = Literal["normal", "ornstein-uhlenbeck"]
ActionKind = Literal["discrete", "box", "multi_discrete", "multi_binary"]
Tau = Annotated[float, real(gt=0, le=1)]
ActionMasking = Annotated[
    bool | Auto,
    auto_or(Flag),
    Field(description="Choose only among the valid actions. `auto` does where the environment gives masks."),
]
"""An algorithm can mask if its hyperparameters have `action_masking`, of this type."""
ONE_TRANSITION = (
    "Advantages cannot be normalised over one transition. Raise it, or unset normalize_advantage."
)


class Normalize(Model):
    """Running normalisation, as SB3's `VecNormalize`. It is frozen in evaluation and saved with the model."""

    norm_obs: Flag = True
    """Normalise observations."""
    norm_reward: Flag = True
    """Scale rewards by the deviation of the discounted return."""
    clip_obs: Positive = 10.0
    """The bound on normalised observations."""
    clip_reward: Positive = 10.0
    """The bound on scaled rewards."""
    gamma: Fraction | None = None
    """The discount of that return. By default, the algorithm's `gamma`."""
    epsilon: Positive = 1e-8
    """Added to variances."""
    norm_obs_keys: tuple[str, ...] | None = None
    """The entries of a Dict observation to normalise. By default, every Box that is not an image."""
    # Not written when off, so that a stored spec or training state without it compares equal.
    before_stacking: Flag = Field(False, exclude_if=operator.not_)
    """With `frame_stack`, normalise each frame and then stack, as RL Zoo does, and not the whole stack.
    Not for algorithms with a replay buffer."""


def _read_normalize(value: object) -> object:
    value = read_expression(value)
    if isinstance(value, bool):
        return {} if value else None
    if value is None or isinstance(value, dict | Normalize):
        return value
    raise ValueError(f"Must be true, false or a mapping, not {show(value)}.")


class Hyperparams(Model):
    """The hyperparameters that every algorithm has."""

    # A subclass is all that is known of an algorithm outside the engine. Its docstring describes it, its
    # class variables say what it can do, and its methods hold the rules between its fields.

    model_config = ConfigDict(validate_default=True)

    title: ClassVar[str] = ""
    position: ClassVar[int] = 100
    """Its place in lists. Ties go by name."""
    action_spaces: ClassVar[tuple[ActionKind, ...]] = ("discrete", "box", "multi_discrete", "multi_binary")
    needs_bounded_actions: ClassVar[bool] = False
    networks: ClassVar[str] = ""
    """Algorithms with one kind of networks take each other's models. Empty for a kind of its own."""
    takes_any_networks: ClassVar[bool] = False
    """It starts from a model of any built-in kind without memory, and hands on whichever it started from."""
    replay: ClassVar[bool] = False
    """It learns from a replay buffer, which can be kept and handed on."""
    remembers: ClassVar[bool] = False
    """Its policy carries a state from each step of an episode to the next."""
    takes_priorities: ClassVar[bool] = False
    has_fused_update: ClassVar[bool] = True
    """Without one it always trains on torch. So does a plugin's algorithm, whatever its parent."""
    paced_by_budget: ClassVar[tuple[str, ...]] = ()
    """The fields that are shares of the budget, beside schedules."""
    sb3_class: ClassVar[str | None] = None
    """The class that loads its models as SB3 zips. A plugin's algorithm has none, whatever its parent."""
    beyond_sb3: ClassVar[Mapping[str, str]] = {}
    """The fields that SB3 lacks, each with the name of what it switches on."""
    search_space: ClassVar[Mapping[str, Any]] = {}
    """What a study searches if it is given no space."""
    policy_extractors: ClassVar[Mapping[str, str]] = {
        "MlpPolicy": "flatten",
        "CnnPolicy": "nature_cnn",
        "MultiInputPolicy": "combined",
    }
    """The feature extractor that each `policy` has, unless `policy_kwargs` names another."""
    hints: ClassVar[Mapping[str, str]] = {
        "lr": "Did you mean 'learning_rate'?",
        "discount": "Did you mean 'gamma'?",
        "net_arch": "It belongs under policy_kwargs.",
        "activation_fn": "It belongs under policy_kwargs.",
        "seed": "Set seeds, beside algo.",
        "device": "It belongs beside algo.",
        "action_masking": "This algorithm cannot mask actions.",
        "action_noise": "Set noise_type and noise_std.",
        "prioritized_replay": "Set replay_buffer_class to PrioritizedReplayBuffer.",
        "tensorboard_log": "Metrics are always stored, and can be exported as TensorBoard files.",
        "monitor_kwargs": "Set info_metrics, beside algo.",
        "vec_env_wrapper": "Set normalize or frame_stack, or give a plugin's wrapper in env_wrapper.",
    }

    policy: Annotated[Policy, choice("policy", Policy)] = "auto"
    """`auto` takes CnnPolicy for images, MultiInputPolicy for Dict and Tuple observations, else MlpPolicy."""
    policy_kwargs: PolicyKwargs = Field(default_factory=PolicyKwargs)
    """The networks."""
    n_envs: Annotated[int, whole(1, MAX_ENVS)] = 1
    """Copies of the environment that are stepped together."""
    normalize: Annotated[
        Normalize | None, BeforeValidator(_read_normalize, json_schema_input_type=bool | Normalize | None)
    ] = None
    """Normalise observations and rewards by running statistics: true, or a mapping of options."""
    frame_stack: Annotated[int, whole(1, 64), BeforeValidator(lambda n: 1 if n is None else n)] = 1
    """Observations stacked along the channel axis, or the last one, after the wrappers."""
    env_wrapper: Wrappers = ()
    """Wrappers around each environment, innermost first: names, or `{name: arguments}`."""
    stats_window_size: Annotated[int, whole(1, 100_000)] = 100
    """Episodes averaged in `rollout/ep_rew_mean` and `rollout/ep_len_mean`."""

    @property
    def normalization_gamma(self) -> float:
        """The discount that reward normalisation uses."""
        if self.normalize is not None and self.normalize.gamma is not None:
            return self.normalize.gamma
        gamma = getattr(self, "gamma", None)
        return gamma if isinstance(gamma, float) else 0.99

    @property
    def uses_sde(self) -> bool:
        return False

    @property
    def masking(self) -> bool | Auto:
        masking: bool | Auto = getattr(self, "action_masking", False)
        return masking

    @property
    def rollout_size(self) -> int:
        """The steps that are collected for each update; 0 where it does not learn from rollouts."""
        return 0

    def searched(self) -> Mapping[str, Any]:
        """`search_space`, with what these values bring into play."""
        return self.search_space

    @classmethod
    def ties(cls) -> Mapping[str, Tie]:
        """What a search space may have beside the fields."""
        return {}

    def value_loss_at(self, error: float) -> float:
        """The value loss that it logs when its estimates are far off, by `error`."""
        return error * error

    def conflicts(self) -> Iterator[tuple[str, str]]:
        """The faults that lie between fields: the field to change, and a message."""
        kwargs = self.policy_kwargs
        if kwargs.net_arch and kwargs.net_arch.critic_key not in (None, key := kwargs.critic_key):
            form = f"a list, or pi with {key}" if key else "a list: there is one network"
            yield "policy_kwargs.net_arch", f"For this algorithm it must be {form}."

    def unused(self) -> Iterator[tuple[list[str], str]]:
        """The fields that training will not read, and the condition under which that is so."""
        yield from ()

    def warnings(self) -> Iterator[str]:
        """What will run, but probably not as its author expects."""
        yield from ()

    @field_validator("policy_kwargs", mode="before")
    @classmethod
    def _read_policy_kwargs(cls, value: object) -> Any:
        return {} if value is None else read_expression(value)


class GradientHyperparams(Hyperparams):
    """What the algorithms that follow a gradient share."""

    search_space = {
        "learning_rate": between(1e-5, 2e-3, "log"),
        "gamma": between(0.97, 0.9999, "log_complement"),
    }

    policy_kwargs: TrainedPolicyKwargs = Field(default_factory=TrainedPolicyKwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(1e-3)
    """The optimiser's step size: a number, or a schedule such as `lin_1e-3`."""
    gamma: Fraction = 0.99
    """The discount of future rewards."""

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        kwargs = self.policy_kwargs
        foreign = [key for key in OptimizerKwargs.model_fields if key not in kwargs.optimizer_arguments]
        # Each optimiser has its own default `eps`, so that one can differ without anybody having set it.
        names = [f"policy_kwargs.optimizer_kwargs.{key}" for key in foreign if key != "eps"]
        yield names, f"with {kwargs.optimizer_class}"


class RolloutHyperparams(GradientHyperparams):
    """What the algorithms that update on each rollout, and then drop it, share."""

    n_steps: Count = 2048
    """Steps of each environment in a rollout."""

    @property
    def rollout_size(self) -> int:
        return self.n_steps * self.n_envs


class OnPolicyHyperparams(RolloutHyperparams):
    """What those of them with an actor and a critic share."""

    networks = "actor_critic"
    search_space = {
        **GradientHyperparams.search_space,
        "gae_lambda": between(0.9, 0.9999, "log_complement"),
        "ent_coef": between(1e-8, 0.1, "log"),
        "max_grad_norm": between(0.3, 2),
        "policy_kwargs.activation_fn": ["tanh", "relu"],
    }

    policy_kwargs: ActorCriticKwargs = Field(default_factory=ActorCriticKwargs)
    """The networks and their optimiser."""
    gae_lambda: Fraction = 0.95
    """Trades bias (0) against variance (1) in the advantage estimate."""
    normalize_advantage: Flag = True
    """Standardise the advantages."""
    ent_coef: Real = 0.0
    """The weight of the entropy bonus."""
    vf_coef: NonNegative = 0.5
    """The weight of the value loss."""
    max_grad_norm: Positive = 0.5
    """The gradient's norm is clipped to this."""
    use_sde: Flag = False
    """Explore with state-dependent noise (gSDE). Needs Box actions."""
    sde_sample_freq: Annotated[int, whole(-1)] = -1
    """With gSDE, steps between new noise matrices; -1 for once a rollout."""

    @property
    def uses_sde(self) -> bool:
        return self.use_sde

    @property
    def largest_batch(self) -> tuple[str, int]:
        """The field that decides how many transitions a gradient step takes, and how many."""
        return "n_steps", self.rollout_size

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.policy_kwargs.squash_output and not self.use_sde:
            yield "policy_kwargs.squash_output", "Squashing needs use_sde."
        if self.normalize_advantage and self.rollout_size == 1:
            yield "n_steps", ONE_TRANSITION

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if not self.use_sde:
            yield ["sde_sample_freq", "policy_kwargs.full_std", "policy_kwargs.use_expln"], "without use_sde"


class OffPolicyHyperparams(GradientHyperparams):
    """What the algorithms with a replay buffer share."""

    replay = True
    needs_bounded_actions = True
    search_space = {
        **GradientHyperparams.search_space,
        "batch_size": powers_of_two(4, 2048),
        "train_freq": whole_numbers(1, 10),
        "subsample_steps": [1],
        "policy_kwargs.net_arch": [[64, 64], [256, 256], [400, 300]],
    }

    buffer_size: Count = 1_000_000
    """Transitions that the replay buffer holds, over all environments."""
    learning_starts: Steps = 100
    """Environment steps of random actions before the first update."""
    batch_size: Count = 256
    """Transitions in each gradient step."""
    tau: Tau = 0.005
    """The share of the online weights that a target update takes; 1 copies them."""
    train_freq: TrainFreq = TrainFreq(1)
    """Steps of each environment between updates, or `[n, episode]`."""
    gradient_steps: Annotated[int, whole(-1)] = 1
    """Gradient steps in each update; -1 for one per transition collected."""
    n_steps: Annotated[int, whole(1, 1000), meaning("rewards summed")] = 1
    """Rewards summed before bootstrapping (n-step returns)."""
    replay_buffer_class: Annotated[BufferName, BeforeValidator(lambda name: name or "ReplayBuffer")] = (
        "ReplayBuffer"
    )
    """Uniform replay, hindsight replay for goal environments, or prioritised replay (discrete actions)."""
    replay_buffer_kwargs: HerOptions | PrioritizedOptions | ReplayOptions = Field({}, validate_default=True)
    """The arguments of that buffer."""
    optimize_memory_usage: Flag = False
    """Store each observation once, not twice. Images always are."""

    @property
    def her(self) -> HerOptions | None:
        return self.replay_buffer_kwargs if isinstance(self.replay_buffer_kwargs, HerOptions) else None

    @property
    def prioritized(self) -> PrioritizedOptions | None:
        options = self.replay_buffer_kwargs
        return options if isinstance(options, PrioritizedOptions) else None

    def searched(self) -> Mapping[str, Any]:
        hindsight = {
            "replay_buffer_kwargs.n_sampled_goal": whole_numbers(1, 5),
            "replay_buffer_kwargs.goal_selection_strategy": ["final", "episode", "future"],
        }
        return {**super().searched(), **(hindsight if self.her else {})}

    @classmethod
    def ties(cls) -> Mapping[str, Tie]:
        rule = "It and train_freq must both be in the space, as whole numbers from 1 up."
        return {"subsample_steps": Tie("train_freq", "gradient_steps", is_count, operator.floordiv, rule)}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.her and self.n_steps > 1:
            yield "n_steps", "Hindsight replay relabels single steps, so n_steps must be 1."
        if self.her and self.frame_stack > 1:
            yield "frame_stack", "Hindsight replay cannot relabel stacked goals."
        if self.buffer_size < (least := self.n_envs * self.n_steps):
            yield "buffer_size", f"Must be at least n_envs times n_steps, which is {least:,}."

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self.gradient_steps == 0:
            yield "gradient_steps is 0. Nothing will be learned."

    @field_validator("normalize")
    @classmethod
    def _normalize_whole_stacks(cls, normalize: Normalize | None) -> Normalize | None:
        if normalize and normalize.before_stacking:
            raise ValueError("A replay buffer normalises whole stacks, so leave before_stacking out.")
        return normalize

    @field_validator("replay_buffer_kwargs", mode="before")
    @classmethod
    def _read_buffer_kwargs(cls, value: object, info: ValidationInfo) -> ReplayOptions:
        if "replay_buffer_class" not in info.data:  # that field has its own error
            return ReplayOptions()
        options = BUFFER_OPTIONS[info.data["replay_buffer_class"]]
        return options.model_validate({} if value is None else read_expression(value))


class ContinuousHyperparams(OffPolicyHyperparams):
    """What those of them with continuous actions share."""

    action_spaces = ("box",)
    search_space = {**OffPolicyHyperparams.search_space, "tau": between(0.001, 0.08, "log")}

    noise_type: Annotated[NoiseType, choice("noise", NoiseType, {"ou": "ornstein-uhlenbeck"})] | None = None
    """Noise added to actions during training."""
    noise_std: NonNegative = 0.1
    """The deviation of that noise, on actions scaled to [-1, 1]."""

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if self.noise_type is None:
            yield ["noise_std"], "without noise_type"
