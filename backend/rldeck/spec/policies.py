"""`policy_kwargs`: the networks and their optimiser."""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from rldeck.spec.arguments import Kwargs, null_as_empty
from rldeck.spec.base import Model, Named, located, written_as
from rldeck.spec.expressions import read_expression
from rldeck.spec.values import Flag, Line, NonNegative, Positive, chooser, real, whole

Activation = Literal["tanh", "relu", "elu", "gelu", "leaky_relu", "silu"]
Optimizer = Literal["adam", "adamw", "rmsprop", "rmsprop_tf", "sgd"]
OPTIMIZER_ARGUMENTS: dict[Optimizer, tuple[str, ...]] = {
    "adam": ("eps", "weight_decay", "betas"),
    "adamw": ("eps", "weight_decay", "betas"),
    "rmsprop": ("eps", "weight_decay", "alpha", "momentum"),
    "rmsprop_tf": ("eps", "weight_decay", "alpha", "momentum"),
    "sgd": ("weight_decay", "momentum"),
}
EXTRACTORS = ("flatten", "nature_cnn", "combined")
"""The built-in feature extractors: those of MlpPolicy, CnnPolicy and MultiInputPolicy."""

Width = Annotated[int, whole(1, 2**31 - 1)]
Layers = Annotated[tuple[Width, ...], Field(max_length=64)]
Decay = Annotated[float, real(ge=0, lt=1)]
_LAYERS: TypeAdapter[tuple[int, ...]] = TypeAdapter(Layers)


def _torch_class(what: str, literal: Any, **aliases: str) -> BeforeValidator:
    """Reads `relu`, `ReLU`, `nn.ReLU` and `torch.nn.ReLU` alike."""
    read = chooser(what, literal.__args__, aliases)
    modules = ("nn.", "th.", "torch.", "optim.", "stable_baselines3.")
    return BeforeValidator(
        lambda name: read(name.rpartition(".")[2] if str(name).startswith(modules) else name)
    )


ActivationName = Annotated[Activation, _torch_class("activation", Activation), Named("activation")]
OptimizerName = Annotated[
    Optimizer, _torch_class("optimiser", Optimizer, RMSpropTFLike="rmsprop_tf"), Named("optimizer")
]


class SeparateLayers(Model):
    """Hidden layers that differ between the actor and the critic."""

    pi: Layers = ()
    """The actor's layers."""
    vf: Layers | None = None
    """The value network's layers, in an on-policy algorithm."""
    qf: Layers | None = None
    """The Q-networks' layers, in an off-policy algorithm."""


@dataclass(frozen=True)
class NetArch:
    """Hidden layer widths. DQN's and ES's one network has `actor == critic`."""

    actor: tuple[int, ...]
    critic: tuple[int, ...]
    critic_key: Literal["vf", "qf"] | None = field(default=None, compare=False)

    @classmethod
    def read(cls, value: object) -> "NetArch":
        if isinstance(value, NetArch):
            return value
        value = read_expression(value)
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            value = value[0]  # as SB3 had it before 1.8
        if not isinstance(value, dict):
            layers = _LAYERS.validate_python(value)
            return cls(layers, layers)
        given = SeparateLayers.model_validate(value)
        if (given.vf is None) == (given.qf is None):
            raise ValueError("Give pi with either vf (on-policy, as in PPO) or qf (off-policy, as in SAC).")
        return cls(given.pi, given.vf or given.qf or (), "qf" if given.vf is None else "vf")

    def written(self) -> Any:
        if self.critic_key is None:
            return list(self.actor)
        return {"pi": list(self.actor), self.critic_key: list(self.critic)}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return written_as(list[int] | SeparateLayers, cls.read, cls.written, handler, Named("net_arch"))


class OptimizerKwargs(Model):
    """The optimiser's arguments, by torch's names."""

    eps: Positive = 1e-8
    """Added to the denominator. 1e-5 for PPO's and A2C's default optimisers, 1e-10 for `rmsprop_tf`."""
    weight_decay: NonNegative = 0.0
    """The L2 penalty; for `adamw` the decoupled decay, 0.01 by default."""
    betas: tuple[Decay, Decay] = (0.9, 0.999)
    """Decay of the first and second moments (`adam`, `adamw`)."""
    alpha: Decay = 0.99
    """Decay of the mean square (`rmsprop`, `rmsprop_tf`)."""
    momentum: Decay = 0.0
    """Momentum (`rmsprop`, `rmsprop_tf`, `sgd`)."""


class ExtractorKwargs(Model):
    """The arguments of the built-in feature extractors."""

    features_dim: Width = 512
    """The features that `nature_cnn` gives."""
    cnn_output_dim: Width = 256
    """The features that `combined` gives for each image."""


class Recurrence(NamedTuple):
    """The size of a policy's recurrent layers, which lie between its extractor and its hidden layers."""

    weights: int
    outputs: int
    state: int
    """The numbers that a rollout keeps of them for each step."""
    field: str = ""
    """The one that decides their size."""


class PolicyKwargs(Model):
    """What every policy has."""

    net_arch: NetArch | None = None
    """Hidden layer widths: a list, or `pi` with `vf` or `qf`. By default, SB3's for the policy."""
    activation_fn: ActivationName = "relu"
    """The activation after each hidden layer."""
    features_extractor_class: Line | None = None
    """`flatten`, `nature_cnn`, `combined` or a plugin's extractor. By default, the policy's own."""
    features_extractor_kwargs: Kwargs = Field(default_factory=dict)
    """The extractor's arguments: `features_dim` for `nature_cnn`, `cnn_output_dim` for `combined`."""
    normalize_images: Flag = True
    """Divide image observations by 255."""

    critic_key: ClassVar[str | None] = None
    default_layers: ClassVar[tuple[int, ...]] = (64, 64)
    default_cnn_layers: ClassVar[tuple[int, ...]] = ()

    @property
    def layers(self) -> NetArch:
        """`net_arch`, of a spec that has met its spaces."""
        if self.net_arch is None:
            raise RuntimeError("The layers depend on the observation space: call fit_spaces first.")
        return self.net_arch

    def default_net_arch(self, extractor: str) -> NetArch:
        layers = self.default_cnn_layers if extractor == "nature_cnn" else self.default_layers
        return NetArch(layers, layers)

    @property
    def outputs_per_action(self) -> int:
        return 1

    @property
    def squashes_actions(self) -> bool:
        """Whether one of these options stretches continuous actions over their bounds."""
        return False

    def recurrence(self, features: int) -> Recurrence:
        return Recurrence(0, features, 0)

    @model_validator(mode="after")
    def _settle_extractor(self) -> Self:
        names = {"FlattenExtractor": "flatten", "NatureCNN": "nature_cnn", "CombinedExtractor": "combined"}
        if self.features_extractor_class in names:
            self._settle(features_extractor_class=names[self.features_extractor_class])
        if self.features_extractor_class in (None, *EXTRACTORS):
            try:
                sizes = ExtractorKwargs.model_validate(self.features_extractor_kwargs)
            except ValidationError as error:
                faults = error.errors()
                raise located((("features_extractor_kwargs", *e["loc"]), e["msg"]) for e in faults) from None
            self._settle(features_extractor_kwargs=sizes.model_dump(exclude_unset=True))
        return self


class TrainedPolicyKwargs(PolicyKwargs):
    """A policy that is trained by gradient descent."""

    optimizer_class: OptimizerName = "adam"
    """The optimiser. `rmsprop_tf` is RMSprop as TensorFlow has it (SB3's `RMSpropTFLike`)."""
    optimizer_kwargs: Annotated[OptimizerKwargs, BeforeValidator(null_as_empty)] = Field(
        default_factory=OptimizerKwargs
    )
    """The optimiser's arguments."""

    adam_eps: ClassVar[float] = 1e-8

    @property
    def optimizer_arguments(self) -> dict[str, Any]:
        """Those of `optimizer_kwargs` that this optimiser takes."""
        return {key: getattr(self.optimizer_kwargs, key) for key in OPTIMIZER_ARGUMENTS[self.optimizer_class]}

    @model_validator(mode="after")
    def _settle_optimizer(self) -> Self:
        given = self.optimizer_kwargs.model_fields_set
        defaults = {
            "adam": {} if given else {"eps": self.adam_eps},
            "adamw": {"weight_decay": 0.01},
            "rmsprop_tf": {"eps": 1e-10},
        }.get(self.optimizer_class, {})
        unset = {key: value for key, value in defaults.items() if key not in given}
        self._settle(optimizer_kwargs=self.optimizer_kwargs.model_copy(update=unset))
        return self


LogStd = Annotated[float, real(ge=-20, le=20)]


class ActorCriticKwargs(TrainedPolicyKwargs):
    """The networks of PPO and A2C."""

    activation_fn: ActivationName = "tanh"
    """The activation after each hidden layer."""
    ortho_init: Flag = True
    """Start from orthogonal weights."""
    log_std_init: LogStd = 0.0
    """The first log standard deviation of continuous actions."""
    full_std: Flag = True
    """With gSDE, learn a deviation per feature and action, not one per feature."""
    use_expln: Flag = False
    """With gSDE, let the deviation grow slowly above 1 (`expln` instead of `exp`)."""
    squash_output: Flag = False
    """Squash continuous actions with tanh. An actor-critic needs gSDE for that."""
    share_features_extractor: Flag = True
    """The actor and the critic use one feature extractor."""

    critic_key = "vf"
    adam_eps = 1e-5

    @property
    def squashes_actions(self) -> bool:
        return self.squash_output


class ContinuousCriticKwargs(TrainedPolicyKwargs):
    """An actor with Q-networks over continuous actions."""

    n_critics: Annotated[int, whole(1, 32)] = 2
    """Q-networks, of which the lowest estimate is the target."""
    share_features_extractor: Flag = False
    """The actor and the critics use one feature extractor."""

    critic_key = "qf"
    default_cnn_layers = (256, 256)

    @property
    def critic_outputs(self) -> int:
        """The values that each Q-network gives."""
        return 1
