"""What the algorithms' hyperparameters have in common. Names and defaults are Stable-Baselines3's."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from rldeck.spec.base import Model
from rldeck.spec.components import Wrappers
from rldeck.spec.errors import show
from rldeck.spec.expressions import read_expression
from rldeck.spec.policies import ActorCriticKwargs, PolicyKwargs, TrainedPolicyKwargs
from rldeck.spec.replay import (
    BUFFER_OPTIONS,
    BufferName,
    HerOptions,
    PrioritizedOptions,
    ReplayOptions,
    TrainFreq,
)
from rldeck.spec.schedules import PositiveSchedule
from rldeck.spec.values import Count, Flag, Fraction, NonNegative, Positive, Real, Steps, choice, real, whole

MAX_ENVS = 4096
Policy = Literal["auto", "MlpPolicy", "CnnPolicy", "MultiInputPolicy"]
NoiseType = Literal["normal", "ornstein-uhlenbeck"]
ActionKind = Literal["discrete", "box", "multi_discrete", "multi_binary"]
Tau = Annotated[float, real(gt=0, le=1)]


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

    title: ClassVar[str]
    action_spaces: ClassVar[tuple[ActionKind, ...]] = ("discrete", "box", "multi_discrete", "multi_binary")
    hints: ClassVar[Mapping[str, str]] = {
        "lr": "Did you mean 'learning_rate'?",
        "discount": "Did you mean 'gamma'?",
        "net_arch": "It belongs under policy_kwargs.",
        "activation_fn": "It belongs under policy_kwargs.",
        "seed": "Set seeds, beside algo.",
        "device": "It belongs beside algo.",
        "action_noise": "Set noise_type and noise_std.",
        "prioritized_replay": "Set replay_buffer_class to PrioritizedReplayBuffer.",
        "tensorboard_log": "Metrics are always stored, and can be exported as TensorBoard files.",
        "monitor_kwargs": "Returns, lengths and is_success are always monitored.",
        "vec_env_wrapper": "Set normalize or frame_stack, or give a plugin's wrapper in env_wrapper.",
    }

    policy: Annotated[Policy, choice("policy", Policy)] = "auto"
    """`auto` takes CnnPolicy for images, MultiInputPolicy for Dict and Tuple observations, else MlpPolicy."""
    policy_kwargs: PolicyKwargs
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
        return self.gamma if isinstance(self, GradientHyperparams) else 0.99

    @field_validator("policy_kwargs", mode="before")
    @classmethod
    def _read_policy_kwargs(cls, value: object) -> Any:
        return {} if value is None else read_expression(value)


class GradientHyperparams(Hyperparams):
    policy_kwargs: TrainedPolicyKwargs
    learning_rate: PositiveSchedule
    gamma: Fraction = 0.99
    """The discount of future rewards."""


class OnPolicyHyperparams(GradientHyperparams):
    """What PPO and A2C share."""

    policy_kwargs: ActorCriticKwargs = Field(default_factory=ActorCriticKwargs)
    """The networks and their optimiser."""
    n_steps: Count
    gae_lambda: Fraction
    normalize_advantage: Flag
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


class OffPolicyHyperparams(GradientHyperparams):
    """What the algorithms with a replay buffer share."""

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
    n_steps: Annotated[int, whole(1, 1000)] = 1
    """Rewards summed before bootstrapping (n-step returns)."""
    replay_buffer_class: Annotated[BufferName, BeforeValidator(lambda name: name or "ReplayBuffer")] = (
        "ReplayBuffer"
    )
    """Uniform replay, hindsight replay for goal environments, or prioritised replay (DQN only)."""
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

    noise_type: Annotated[NoiseType, choice("noise", NoiseType, {"ou": "ornstein-uhlenbeck"})] | None = None
    """Noise added to actions during training."""
    noise_std: NonNegative = 0.1
    """The deviation of that noise, on actions scaled to [-1, 1]."""
